"""The report on a folder of intervals, and its tables."""

import pandas as pd

from fairtrack.commands.interval.layout import COMMAND
from fairtrack.commands.report.history import TABLES, History, load_history
from fairtrack.report import history_charts, history_findings, phrases
from fairtrack.report.grids import Grid, grid_of
from fairtrack.report.page import templates, write_page
from fairtrack.report.terminal import print_sentences
from fairtrack.stats.changes import FLAGGED
from fairtrack.storage.manifest import writing_to
from fairtrack.storage.results import REPORT_FILES
from fairtrack.storage.small_tables import write_small

_INTERVAL = {"ci_low": "95% low", "ci_high": "95% high"}


def _grid(name: str, title: str, table: pd.DataFrame, names: list[str], figures: dict[str, str]) -> Grid:
    """The latest first, since the page shows only a table's first rows. Empty columns of names go."""
    table = table.sort_values("interval", ascending=False, kind="stable")
    shown = [column for column in names if table[column].notna().any() or table.empty]
    counts = {column: "Int64" for column in figures if column == "posts" or column.endswith("_rows")}
    table = table.fillna(dict.fromkeys(shown, "")).astype(counts).astype(dict.fromkeys(counts, object))
    return grid_of(name, title, table, {column: column.replace("_", " ") for column in shown}, figures)


def _grids(history: History) -> dict[str, Grid]:
    def marks(table: pd.DataFrame, column: str) -> pd.DataFrame:
        return table.assign(**{column: table[column].map({1: "yes"}).astype(object)})

    series = ["task", "classifier", "attribute", "group", "reference"]
    changes = marks(history.changes, "other_model")
    changes["metric"] = changes["metric"].where(changes["metric"] == FLAGGED, changes["metric"] + " gap")
    grids = [
        _grid(
            "gap_history",
            "The gaps of each interval",
            history.gap_history,
            ["interval", *series, "metric", "verdict"],
            {"n": "n", "reference_n": "reference n", "gap": "gap", **_INTERVAL},
        ),
        _grid(
            "signal_history",
            "The signal of each interval",
            marks(history.signal_history, "outside"),
            ["interval", "task", "period", "outside", "region", "group", "reason"],
            {"posts": "posts", "raw": "raw", "corrected": "corrected", **_INTERVAL},
        ),
        _grid(
            "changes",
            "Every comparison",
            changes,
            ["interval", "since", *series, "region", "metric", "other_model", "verdict"],
            {
                "before": "before",
                "after": "after",
                "change_low": "change, low",
                "change_high": "change, high",
            },
        ),
        _grid(
            "intervals",
            "The intervals",
            history.intervals,
            ["interval", "track", "track_model", "audit", "audit_model"],
            {"track_rows": "posts", "audit_rows": "labelled posts"},
        ),
    ]
    return {grid.name: grid for grid in grids}


def _findings(history: History) -> list[tuple[str, list[str]]]:
    makers = (history_findings.of_gaps, history_findings.of_latest_audit, history_findings.of_signal)
    return [finding for make in makers if (finding := make(history))]


def _about_dialect(history: History) -> bool:
    tagged = any(step.manifest["model"]["groups"]["tagger"] for step in history.steps["track"].values())
    return tagged or any("dialect" in name.lower() for name in history.gap_history["attribute"].unique())


def write_history_report(folder: str) -> tuple[str, History]:
    """Returns the page's path too. Nothing in an interval's own folder is touched."""
    with writing_to(folder, COMMAND, [*TABLES, *REPORT_FILES]) as manifest:
        assert manifest
        history = load_history(folder)
        grids = _grids(history)
        page = (
            templates()
            .get_template("history.html")
            .render(
                history=history,
                when=history_findings.when,
                findings=_findings(history),
                cautions=history_findings.cautions(history),
                dialect_note=phrases.DIALECT_NOTE * _about_dialect(history),
                gap_charts=history_charts.gap_charts(history),
                signal_charts=history_charts.signal_charts(history),
                most_lines=history_charts.MOST_LINES,
                most_charts=history_charts.MOST_CHARTS,
                grids=grids,
            )
        )
        manifest.save(stages={})
        for name in TABLES:
            write_small(getattr(history, name), name, f"{folder}/{name}")
        path = write_page(folder, page, grids.values())
        manifest.save(stages={COMMAND: {command: list(done) for command, done in history.steps.items()}})
    return path, history


def print_history(history: History) -> None:
    for headline, details in _findings(history):
        print_sentences(headline)
        for detail in details:
            print_sentences(detail, "- ")
    for caution in [*history_findings.cautions(history), *[phrases.DIALECT_NOTE] * _about_dialect(history)]:
        print_sentences(caution)
