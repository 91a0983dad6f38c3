"""The options of `init`."""

from typing import Annotated

from fairtrack.commands.options import A_TAGGER, Id, Options, TaggerPlace, Text
from fairtrack.core.options import Option


class InitOptions(Options):
    """Write a commented study for the columns of your data."""

    command = "init"

    out: Annotated[str, Option("FILE", "The study to write. It must not exist.")] = "study.yaml"
    tagger: Annotated[
        TaggerPlace | None, Option("TAGGER", f"Infer dialects as the groups. Give {A_TAGGER}")
    ] = None
    id: Id = "id"
    text: Text = "text"
