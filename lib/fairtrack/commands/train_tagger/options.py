"""The options of `train-tagger`."""

import os
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from fairtrack.commands.options import NETWORKS, Id, Location, ReadingOptions, Text
from fairtrack.core.options import Option
from fairtrack.core.outputs import TAGGER_FILES
from fairtrack.core.settings import Settings
from fairtrack.core.values import TokenizerName


class TaggerSettings(Settings):
    """Those that its card records."""

    tokenizer: Annotated[TokenizerName, Option("NAME", "tweet or spark-nlp.")] = "tweet"
    filters: Annotated[PositiveInt, Field(multiple_of=3), Option("N", "Over the three widths together.")] = (
        900
    )
    embeddings: Annotated[Location | None, Option("FILE", "Pretrained word vectors to start from.")] = None
    dimensions: Annotated[PositiveInt, Option("N", "Of vectors learnt from scratch.")] = 300
    vocabulary: Annotated[PositiveInt, Option("N", "The most words to know.")] = 50_000
    epochs: Annotated[PositiveInt | None, Option("N", "By default 2, or up to 10 for a small corpus.")] = None
    learning_rate: PositiveFloat = 0.001
    score_class: Annotated[
        str | None, Option("CLASS", "Whose probability `score` is. By default AAE, or else the rarest.")
    ] = None
    seed: Annotated[NonNegativeInt, Field(lt=2**31), Option("N", "Another gives another tagger.")] = 0


class TrainTaggerOptions(TaggerSettings, ReadingOptions):
    """Train the dialect CNN, from --label, from --teacher, or from --format twitteraae."""

    command = "train-tagger"
    needs = NETWORKS
    writes = (*TAGGER_FILES, "rejects")

    label: Annotated[str | None, Option("COL", "Learn the classes in this column.")] = None
    teacher: Annotated[
        str | None,
        BeforeValidator(os.fspath),
        Option("DIR", "Learn from the TwitterAAE model in DIR. `twitteraae` downloads it."),
    ] = None
    id: Id = "id"
    text: Text = "text"
