"""The commands that take a study."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fairtrack.cli.options import Master, Out, Verbose, configure_spark, out_folder
from fairtrack.core.errors import InputError

if TYPE_CHECKING:
    from fairtrack.commands.study.model import Study

StudyFile = Annotated[str, Argument(metavar="STUDY", help="The study's YAML file.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Replace a dotted key's value with a YAML value. May repeat."),
]


def _load(study: str, assignments: list[str] | None) -> "Study":
    from fairtrack.commands.study.file import load_study, parse_overrides

    return load_study(study, parse_overrides(assignments or []))


def plan(study: StudyFile, assignments: Set = None, master: Master = None, verbose: Verbose = False) -> None:
    """Check a study, and print its examples by group and the runs to come."""
    configure_spark(master, verbose)
    loaded = _load(study, assignments)
    from fairtrack.commands.run.plan import plan_study, print_plan

    print_plan(plan_study(loaded))


def run(
    study: StudyFile,
    out: Out,
    assignments: Set = None,
    stage: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Run only one of: read, groups, examples, embed, fit, explain, calibrate, fairness, deploy.",
        ),
    ] = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Run a study: tag, join labels, fit, judge the gaps, save models and write the report."""
    configure_spark(master, verbose)
    loaded = _load(study, assignments)
    from fairtrack.commands.run.failures import FitsFailed
    from fairtrack.commands.run.job import run_study
    from fairtrack.report import terminal

    try:
        results = run_study(loaded, out_folder(out), stage)
    except FitsFailed as failure:
        if failure.results:
            terminal.print_results(failure.results, out_folder(out))
        raise
    if results:
        terminal.print_results(results, out_folder(out))


def demo(
    out: Out = "out/demo",
    gap: Annotated[
        float, Option(metavar="X", help="The FNR gap to plant, up to 0.3. With 0 there is none.")
    ] = 0.2,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Run the whole flow on a synthetic corpus with a planted gap."""
    if not 0 <= gap <= 0.3:
        raise InputError(f"--gap is {gap:g}. Allowed: 0 to 0.3.")
    configure_spark(master, verbose)
    from fairtrack.commands.demo.job import print_planted_and_measured, run_demo
    from fairtrack.report import terminal

    results = run_demo(out_folder(out), gap)
    terminal.print_results(results, out_folder(out))
    print_planted_and_measured(results, gap)
