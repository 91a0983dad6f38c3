"""The options of `demo`."""

from typing import Annotated

from pydantic import Field

from fairtrack.commands.options import NETWORKS, Destination, Options
from fairtrack.core.options import Option


class DemoOptions(Options):
    """Run the whole flow on a synthetic corpus with two planted gaps."""

    command = "demo"
    takes = "nothing"
    needs = NETWORKS

    out: Annotated[Destination, Field(validate_default=True), Option("DIR", "The folder to write to.")] = (
        "out/demo"
    )
    gap: Annotated[
        float,
        Field(ge=0, le=0.3),
        Option("X", "The FNR gap to plant, up to 0.3. The FPR gap is half of it. With 0 there is none."),
    ] = 0.2
