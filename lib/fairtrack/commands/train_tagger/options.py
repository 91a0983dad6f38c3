"""The options of `train-tagger`."""

from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from fairtrack.commands.options import NETWORKS, Id, Location, ReadingOptions, TaggerPlace, Text
from fairtrack.core.options import Option
from fairtrack.core.outputs import TAGGER_FILES
from fairtrack.core.settings import Settings
from fairtrack.core.values import TokenizerName

LEARNT = "learnt.json"


class TaggerSettings(Settings):
    """Those that its card records."""

    tokenizer: Annotated[TokenizerName, Option("NAME", "tweet or spark-nlp.")] = "tweet"
    filters: Annotated[
        Annotated[PositiveInt, Field(multiple_of=3)] | None,
        Option("N", "Over the three widths together. By default 900, or 288 with --teacher."),
    ] = None
    embeddings: Annotated[Location | None, Option("FILE", "Pretrained word vectors to start from.")] = None
    dimensions: Annotated[
        PositiveInt | None,
        Option("N", "Of vectors learnt anew. By default 300, or none with --teacher."),
    ] = None
    vocabulary: Annotated[
        PositiveInt | None,
        Option("N", "The most words to know. By default 50,000, or 100,000 with --teacher."),
    ] = None
    epochs: Annotated[PositiveInt | None, Option("N", "By default 2, or more for a small corpus.")] = None
    learning_rate: Annotated[
        PositiveFloat | None, Option("RATE", "By default 0.001, or 0.005 with --teacher.")
    ] = None
    score_class: Annotated[
        str | None, Option("CLASS", "Whose probability `score` is. By default AAE, or else the rarest.")
    ] = None
    seed: Annotated[NonNegativeInt, Field(lt=2**31), Option("N", "Another gives another tagger.")] = 0


class TrainTaggerOptions(TaggerSettings, ReadingOptions):
    """Train the dialect CNN, from --label, from --teacher, or from --format twitteraae."""

    command = "train-tagger"
    needs = NETWORKS
    writes = (*TAGGER_FILES, LEARNT, "rejects")

    label: Annotated[str | None, Option("COL", "Learn the classes in this column.")] = None
    teacher: Annotated[
        TaggerPlace | None,
        Option("DIR", "Learn from the TwitterAAE model in DIR. `twitteraae` downloads it."),
    ] = None
    id: Id = "id"
    text: Text = "text"
