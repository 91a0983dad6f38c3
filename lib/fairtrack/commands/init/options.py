"""The options of `init`."""

from typing import Annotated

from fairtrack.commands.options import Id, Options, Text
from fairtrack.core.options import Option


class InitOptions(Options):
    """Write a commented study for the columns of your data."""

    command = "init"

    out: Annotated[str, Option("FILE", "The study to write. It must not exist.")] = "study.yaml"
    tagger: Annotated[
        str | None, Option("MODEL", "Take the groups from this tagger, and not from a column.")
    ] = None
    id: Id = "id"
    text: Text = "text"
