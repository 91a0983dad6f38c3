"""The commands that take the folder of a `run`, an `audit` or `raters`."""

from typing import Annotated

from typer import Argument, Exit, Option

from fairtrack.storage.files import absolute

ResultsFolder = Annotated[str, Argument(metavar="DIR", help="The --out folder of `run` or `audit`.")]
Chosen = Annotated[str | None, Option(metavar="NAME", help="Judge only this one.")]
_STATUS = {"pass": 0, "fail": 3, "too-little-evidence": 4}


def report(
    folder: Annotated[
        str,
        Argument(
            metavar="DIR",
            help="The --out folder of `run`, `audit`, `raters` or `track`, or one of intervals.",
        ),
    ],
    examples: Annotated[
        bool,
        Option(
            "--examples", help="Show posts that nearly all runs get wrong, with handles and links masked."
        ),
    ] = False,
) -> None:
    """Write report.html, and its tables as CSV, Markdown and LaTeX."""
    from fairtrack.commands.interval.layout import holds_intervals
    from fairtrack.commands.raters.results import load_rater_results
    from fairtrack.report.history_page import print_history, write_history_report
    from fairtrack.report.page import write_report
    from fairtrack.report.raters_page import write_raters_report
    from fairtrack.report.signal_page import is_tracked, write_signal_report
    from fairtrack.storage.results import load_results

    folder = absolute(folder)
    if holds_intervals(folder):
        path, history = write_history_report(folder)
        print_history(history)
    elif is_tracked(folder):
        path = write_signal_report(folder)
    elif of_raters := load_rater_results(folder):
        path = write_raters_report(of_raters, folder, examples)
    else:
        path = write_report(load_results(folder), folder, examples)
    print(f"The report is {path}")


def gate(
    folder: ResultsFolder,
    max_gap: Annotated[
        float, Option(metavar="X", help="The largest FPR or FNR gap to accept, such as 0.05.")
    ],
    task: Chosen = None,
    model: Chosen = None,
    condition: Chosen = None,
    mitigation: Chosen = None,
) -> None:
    """Exit with 0 if all gaps are within a limit, 3 if one is beyond it, or 4 with too little evidence."""
    from fairtrack.commands.gate.job import print_gate
    from fairtrack.commands.raters.results import refuse_raters
    from fairtrack.stats import gate as gating
    from fairtrack.storage.results import load_results

    refuse_raters(absolute(folder), "gate")
    chosen = {"task": task, "model": model, "condition": condition, "mitigation": mitigation}
    judged = gating.gate(load_results(absolute(folder)), max_gap, chosen)
    print_gate(judged, max_gap)
    raise Exit(_STATUS[judged.outcome])
