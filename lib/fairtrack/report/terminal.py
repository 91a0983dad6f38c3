"""The tables that commands print on standard output."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairtrack.report import phrases
from fairtrack.report.findings import findings_of
from fairtrack.report.grids import Cell
from fairtrack.report.page import optional_sections
from fairtrack.report.phrases import DIALECT_NOTE
from fairtrack.storage.results import Results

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
