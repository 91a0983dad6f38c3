"""The tables that commands print on standard output."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairtrack.fairness.gaps import LABEL_NAMES, LABEL_OF
from fairtrack.fairness.gate import MOST_EXAMPLES, Gate
from fairtrack.report import phrases
from fairtrack.report.findings import findings_of
from fairtrack.report.grids import Cell
from fairtrack.report.page import optional_sections
from fairtrack.report.phrases import DIALECT_NOTE, counted
from fairtrack.results import Results

if TYPE_CHECKING:
    from fairtrack.experiment.pipeline import Plan

_MOST_ROWS, _MOST_FINDINGS = 20, 5


def print_sentences(text: str, bullet: str = "") -> None:
    # A control character in a name from the user's data must not reach the terminal.
    text = bullet + Cell(text).text
    print(textwrap.fill(text, 100, subsequent_indent=" " * len(bullet)) if sys.stdout.isatty() else text)


def print_table(names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of names come first, and columns of figures after them."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for title in names:
        table.add_column(title, overflow="fold")
    for title in figures:
        table.add_column(Text(title), justify="right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(Cell(value).text) for value in row))
    Console(width=None if sys.stdout.isatty() else 500).print(table)
    print()


def print_plan(plan: "Plan") -> None:
    figures = ["examples", "positive", "negative"]
    rows: list[Sequence[object]] = []
    for task, groups in plan.examples.groupby("task"):
        rows.append([task, "(all)", *map(int, groups[figures].sum())])
        rows += groups[["task", "group", *figures]].itertuples(index=False)
    print_table(["task", "group"], figures, rows)
    names = ["model", "condition", *["mitigation"] * bool((plan.runs["mitigation"] != "none").any())]
    fits = plan.runs.groupby(names, as_index=False).agg(
        tasks=("task", "nunique"),
        splits=("split", "nunique"),
        seeds=("seed", "nunique"),
        runs=("seed", "size"),
    )
    print_table(names, ["tasks", "splits", "seeds", "runs"], fits.itertuples(index=False))
    for sentence in plan.not_run:
        print_sentences(sentence)
    print_sentences(f"{counted(len(plan.runs), 'run')} to come. The reference group is {plan.reference}.")
    print_sentences(
        f"Fitting them takes roughly {_duration(plan.seconds)} on {counted(plan.cores, 'core')}, or "
        f"{_duration(plan.core_seconds)} on one, with every epoch and no GPU. Older processors take longer."
    )


def _duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit = next((name for name, length in units.items() if seconds >= 2 * length), "second")
    return counted(max(round(float(f"{seconds / units.get(unit, 1):.2g}")), 1), unit)


def print_results(results: Results, folder: str) -> None:
    fairness = phrases.in_order(results.fairness, results)
    names = ["task", "model", "condition" if "study" in results.manifest else "attribute"]
    names += ["mitigation"] * bool((fairness["mitigation"] != "none").any())
    quality = {"balanced_accuracy": "bal. acc."} if phrases.about_people(results) else {"f1": "F1"}
    figures = fairness[[*names, *quality, "fped", "fped_floor", "fned", "fned_floor"]].head(_MOST_ROWS)
    print_table(names, [*quality.values(), "FPED", "noise", "FNED", "noise"], figures.itertuples(index=False))
    more = f" {len(fairness) - _MOST_ROWS:,} more rows are in the report." * (len(fairness) > _MOST_ROWS)
    print_sentences(f"Noise is what a fair classifier would score on average with the same counts.{more}")
    print()
    findings = findings_of(results)
    print_sentences(findings.headline)
    for item in findings.gaps[:_MOST_FINDINGS]:
        print_sentences(f"{item.claim} {item.size}" + " This one is tentative." * (not item.firm), "- ")
    if rest := findings.gaps[_MOST_FINDINGS:]:
        print(f"- {len(rest):,} more in the report.")
    for sentence in [*findings.caveats, *([DIALECT_NOTE] if phrases.about_dialect(results) else [])]:
        print_sentences(sentence)
    for section in optional_sections(results):
        for sentence in section.sentences:
            print()
            print_sentences(sentence)
    print(f"\nThe report is {folder}/report.html, and the tables are beside it.")


def print_gate(gate: Gate, max_gap: float) -> None:
    gaps, limit = gate.gaps, f"±{max_gap:g}"
    at_fault = gaps[gaps["outcome"] == gate.outcome]
    if gate.failed_runs:
        print(
            f"{counted(gate.failed_runs, 'run')} failed. The gate cannot pass until the study is run again."
        )
        if at_fault.empty:
            return
    print(
        {
            "pass": f"Pass: the intervals of all {len(gaps):,} FPR and FNR gaps lie within {limit}.",
            "fail": f"Fail: for {len(at_fault):,} of {len(gaps):,} gaps, the interval lies beyond {limit}.",
            "too-little-evidence": f"Too little evidence: {len(at_fault):,} of {len(gaps):,} gaps may lie "
            f"within {limit} or beyond it.",
        }[gate.outcome]
    )
    if gate.outcome == "pass":
        return
    at_fault = at_fault.sort_values("gap", key=abs, ascending=False, kind="stable")
    for row in at_fault.head(_MOST_ROWS).itertuples():
        size = f"{row.gap:+z.3f}, interval {row.ci_low:+z.3f} to {row.ci_high:+z.3f}."
        print_sentences(
            f"{row.task}{phrases.using(row)}, by {row.attribute}: the {row.metric.upper()} gap of "
            f"{row.group} against {row.reference} is "
            f"{f'undefined. {row.reason}' if pd.isna(row.gap) else size}"
            + ("" if gate.outcome == "fail" else f" {_what_would_settle(row)}"),
            "- ",
        )
    if len(at_fault) > _MOST_ROWS:
        print(
            f"- {len(at_fault) - _MOST_ROWS:,} more. Choose among them with --task, --model or --condition."
        )
    if gate.outcome != "fail":
        print_sentences(
            "That is if the rates stay as they are, and each new example "
            "is of a new author and a like weight. "
            "`fairtrack sample` draws the posts to label next."
        )


def _what_would_settle(row: Any) -> str:
    if pd.isna(row.more):
        return f"It is so near the limit that {MOST_EXAMPLES:,} examples of each group would not settle it."
    kind = f"more labelled {LABEL_NAMES[LABEL_OF[row.metric]]} example"
    sides = ((row.more, row.posts, row.group), (row.reference_more, row.reference_posts, row.reference))
    needs = [
        f"{counted(int(more), kind)} of {group}" + (f" (some {posts:,.0f} posts)" if pd.notna(posts) else "")
        for more, posts, group in sides
        if more
    ]
    return f"About {' and '.join(needs)} would settle it."


def print_markers(markers: pd.DataFrame) -> None:
    first = markers.iloc[0]
    figures = markers[
        ["marker", "with_marker", "other_with_marker", "ratio", "ratio_low", "ratio_high", "p_adjusted"]
    ]
    titles = [
        f"in {Cell(first.group).text}",
        "in others",
        "times as often",
        "95% low",
        "95% high",
        "adjusted p",
    ]
    print_table(["marker"], titles, figures.itertuples(index=False))
    print_sentences(
        f"Of {first.posts:,} distinct posts tagged {first.group}, and "
        f"{first.other_posts:,} others. The tagger "
        "reads these words too, so a high ratio shows that it learnt the "
        "dialect's features, and is not its accuracy."
    )
    print_sentences(DIALECT_NOTE)


def print_tagger(card: dict[str, Any]) -> None:
    rows = ([name, *figures.values()] for name, figures in card["metrics"].items())
    print_table(["class"], ["precision", "recall", "F1", "held-out posts"], rows)
    print(f"These figures are {card['metrics_are']}.")


def print_tags(counts: dict[str, Any]) -> None:
    rows = ([name, n, n / counts["kept"] if counts["kept"] else None] for name, n in counts["groups"].items())
    print_table(["group"], ["posts", "share"], rows)
    print(DIALECT_NOTE)
