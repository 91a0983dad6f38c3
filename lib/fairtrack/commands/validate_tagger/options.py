"""The options of `validate-tagger`."""

from typing import Annotated

from fairtrack.commands.options import SPARK, Destination, GivenTagger, Location, Options, Text
from fairtrack.core.options import Option


class ValidateTaggerOptions(Options):
    """Measure how much more often a dialect's known features occur in the posts tagged with it."""

    command = "validate-tagger"
    needs = SPARK
    writes = ("markers",)

    tagger: GivenTagger
    markers: Annotated[
        Location | None, Option("FILE", "A word or phrase a line. By default, features of AAE.")
    ] = None
    group: Annotated[str | None, Option("CLASS", "Whose markers they are. By default the score's class.")] = (
        None
    )
    out: Annotated[Destination, Option("DIR", "Also write the `markers` table there.")] = None
    id: Annotated[str | None, Option("COL", "Not needed: each text counts once.")] = None
    text: Text = "text"
