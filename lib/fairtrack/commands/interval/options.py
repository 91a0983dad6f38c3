"""The options of `interval`."""

from typing import Annotated, Literal

from pydantic import Field

from fairtrack.commands.options import SPARK, Destination, Location, Options, Task
from fairtrack.core.options import Option


class IntervalOptions(Options):
    """Run one step of one interval, for a scheduler. Exits with 5 if the interval has nothing to read."""

    command = "interval"
    takes = "commands"
    may_use_spark = False
    needs = SPARK

    step: Annotated[
        Literal["tag", "track", "audit", "report", "gate"],
        Option("STEP", "tag, track, audit, report or gate.", positional=True),
    ]
    folder: Annotated[Destination, Option("DIR", "The folder of all the intervals.", positional=True)]
    passed_on: Annotated[
        list[str],
        Option("[-- OPTIONS]", "Further options for the step's command.", repeats=True, positional=True),
    ] = []
    start: Annotated[str | None, Option("TIME", "In ISO 8601. UTC if it has no offset.")] = None
    end: Annotated[str | None, Option("TIME", "The start of the next interval.")] = None
    input: Annotated[
        list[Location], Option("PATH", "This interval's posts, which may not exist.", repeats=True)
    ] = []
    run: Annotated[
        Location | None, Option("RUN_DIR", "The run whose saved model is used.", flag="--from")
    ] = None
    task: Task = None
    succeed_on: Annotated[
        list[Annotated[int, Field(ge=3, le=5)]],
        Option("STATUS", "Exit with 0 in the place of this status: 3, 4 or 5.", repeats=True),
    ] = []
