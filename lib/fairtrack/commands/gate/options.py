"""The options of `gate`."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from fairtrack.commands.options import Limit, Options, as_path
from fairtrack.core.options import Option

Chosen = Annotated[str | None, Option("NAME", "Judge only this one.")]


class GateOptions(Options):
    """Exit with 0 if all gaps are within a limit, 3 if one is beyond it, or 4 with too little evidence."""

    command = "gate"
    takes = "nothing"
    may_use_spark = False

    # From Python, also `Results`.
    results: Annotated[
        Any, BeforeValidator(as_path), Option("DIR", "The --out folder of `run` or `audit`.", positional=True)
    ]
    max_gap: Annotated[Limit, Option("X", "The largest FPR or FNR gap to accept, such as 0.05.")]
    task: Chosen = None
    model: Chosen = None
    condition: Chosen = None
    mitigation: Chosen = None
