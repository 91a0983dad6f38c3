"""The options of `validate-tagger`."""

from typing import Annotated, Self

from pydantic import model_validator

from fairtrack.commands.options import (
    SPARK,
    Destination,
    GivenTagger,
    Location,
    Options,
    TaggerPlace,
    Text,
    Values,
)
from fairtrack.core.options import Option


class ValidateTaggerOptions(Options):
    """Check a tagger against a dialect's known features, pairs, other languages or another tagger."""

    command = "validate-tagger"
    needs = SPARK
    writes = ("markers", "tagger_checks")

    tagger: GivenTagger
    markers: Annotated[
        Location | None, Option("FILE", "A word or phrase a line. By default, features of AAE.")
    ] = None
    group: Annotated[str | None, Option("CLASS", "The tag to check. By default the score's class.")] = None
    other: Annotated[str | None, Option("COL", "The same post in the standard dialect.")] = None
    language: Annotated[str | None, Option("COL", "Each post's language.")] = None
    own_language: Annotated[
        Values, Option("VALUE", "What that column calls the tagger's.", repeats=True)
    ] = []
    against: Annotated[TaggerPlace | None, Option("TAGGER", "Another tagger, such as its teacher.")] = None
    out: Annotated[Destination, Option("DIR", "Also write the tables there.")] = None
    id: Annotated[str | None, Option("COL", "Not needed: each text counts once.")] = None
    text: Text = "text"

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.language) != bool(self.own_language):
            raise ValueError(
                "--language and --own-language go together, as in --language lang --own-language en."
            )
        if self.against == self.tagger:
            raise ValueError("--against is the same tagger as --tagger.")
        return self
