"""The `interval` command, for a scheduler."""

from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from fairtrack.cli import options
from fairtrack.core.errors import InputError, choices
from fairtrack.storage.files import absolute

_STEPS = ("tag", "track", "audit", "report", "gate")
_SET_HERE = ("--out", "--from", "--task")


def interval(
    context: Context,
    step: Annotated[str, Argument(metavar="STEP", help="tag, track, audit, report or gate.")],
    folder: Annotated[str, Argument(metavar="DIR", help="The folder of all the intervals.")],
    passed_on: Annotated[
        list[str] | None, Argument(metavar="[-- OPTIONS]", help="Further options for the step's command.")
    ] = None,
    start: Annotated[str | None, Option(metavar="TIME", help="In ISO 8601. UTC if it has no offset.")] = None,
    end: Annotated[str | None, Option(metavar="TIME", help="The start of the next interval.")] = None,
    inputs: Annotated[
        list[str] | None,
        Option("--input", metavar="PATH", help="This interval's posts, which may not exist. May repeat."),
    ] = None,
    run: Annotated[
        str | None, Option("--from", metavar="RUN_DIR", help="The run whose saved model is used.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="Which of its models, if it has several tasks.")
    ] = None,
    succeed_on: Annotated[
        list[int] | None,
        Option(metavar="STATUS", min=3, max=5, help="Exit with 0 in the place of this status. May repeat."),
    ] = None,
) -> None:
    """Run one step of one interval, for a scheduler. Exits with 5 if the interval has nothing to read."""
    from fairtrack.commands.interval import steps
    from fairtrack.commands.interval.layout import interval_between

    def runner(arguments: list[str]) -> int:
        commands: Any = context.find_root().command
        return commands.main(arguments, prog_name="fairtrack", standalone_mode=False) or 0

    folder, passed_on = options.out_folder(folder), passed_on or []
    if step not in _STEPS:
        raise InputError(f"There is no step {step!r}. {choices(step, _STEPS)}")
    if clash := [word for word in passed_on if word.partition("=")[0] in _SET_HERE]:
        raise InputError(f"{clash[0]} cannot be passed on to the step: `interval` sets it.")
    if step == "report":
        raise Exit(runner(["report", folder, *passed_on]))
    own = f"{folder}/{interval_between(start, end).name}"
    if step == "gate":
        status = steps.gate(own, passed_on, runner)
    elif inputs and run:
        status = steps.fill(step, own, [*map(absolute, inputs)], absolute(run), task, passed_on, runner)
    else:
        raise InputError(f"The step {step} needs --input PATH and --from RUN_DIR.")
    raise Exit(0 if status in (succeed_on or []) else status)
