"""The sections on kinds of example: each gap like for like, and the slices in which a model errs most."""

from typing import Any

import pandas as pd

from fairtrack.core.words import CELL, LABEL_NAMES, LABEL_OF
from fairtrack.report import causes, phrases
from fairtrack.report.grids import grid_of, interval, names_of
from fairtrack.report.page_model import Section, Step, Steps
from fairtrack.report.phrases import SHORT_NAMES, metric_name, percent, using
from fairtrack.storage.results import Results

_MOST_DRAWN, _MOST_SAID = 12, 4
_SMALLEST_STEP = 0.0025
_ERRS = {"fpr": "wrongly flags", "fnr": "misses"}


def like_for_like_section(results: Results, quoted: list[pd.Series]) -> Section | None:
    """`quoted` are the rows of `like_for_like` that the findings speak of."""
    table = phrases.in_order(results.like_for_like, results)
    if table.empty:
        return None
    drawn = [_steps(row, results) for row in quoted if pd.notna(row.adjusted_gap)][:_MOST_DRAWN]
    names = names_of(table, ["group", "metric", "verdict"], [*CELL, "attribute"])
    figures = {"gap": "plain gap", "adjusted_gap": "like for like", **interval(), "overlap": "overlap"}
    note = f"Adjusted for: {'; '.join(table['adjusted_for'].unique())}. The verdict is of the adjusted gap."
    grid = grid_of("like-for-like", "Every gap, plain and like for like", _short(table), names, figures, note)
    parts = phrases.in_order(results.gap_parts, results)
    names = names_of(parts, ["group", "metric", "trait"], [*CELL, "attribute"])
    files = [grid_of("gap-parts", "The parts of each gap", _short(parts), names, ["part"])]
    folded = [grid] if drawn else []
    return Section("like-for-like", "Why: like for like", drawn or [grid], (), folded, files, link="Why")


def _short(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(metric=table["metric"].map(SHORT_NAMES))


def _steps(row: Any, results: Results) -> Steps:
    parts = causes.parts_of(row, results).sort_values(key=abs, ascending=False, kind="stable")
    if (small := parts.abs() < _SMALLEST_STEP).sum() > 1:
        parts = pd.concat([parts[~small], pd.Series({", ".join(parts.index[small]): parts[small].sum()})])
    ends = row.gap - parts.cumsum()
    steps = [Step(str(name), end + part, end) for (name, part), end in zip(parts.items(), ends, strict=True)]
    title = f"“{row.task}”{using(row)}: the {metric_name(row.metric)} of {row.group} minus {row.reference}"
    return Steps(title, row, steps)


def slices_section(results: Results) -> Section | None:
    if results.like_for_like.empty:
        return None
    table = phrases.in_order(results.slices, results)
    if table.empty:
        return Section("slices", "Where the model errs most", link="Slices")
    # As the findings do, it quotes the first classifier of each task.
    quoted = table.drop_duplicates(["task", "metric"])
    noun = causes.noun_of(results.like_for_like.iloc[0], results)
    sentences = [
        f"In “{row.task}”{using(row)}, the model {_ERRS[row.metric]} {percent(row.rate)} of the "
        f"{LABEL_NAMES[LABEL_OF[row.metric]]} {noun} in the slice “{row.slice}” ({row.n:,}), and "
        f"{percent(row.rest_rate)} of the rest. That slice holds {row.share_of_errors:.0%} of those errors."
        for row in quoted.nlargest(_MOST_SAID, "share_of_errors").sort_index().itertuples()
    ]
    figures = {"n": "examples", "rate": "rate", **interval(), "rest_rate": "the rest's"}
    figures |= {"share_of_errors": "share of errors"}
    names = names_of(table, ["metric", "slice"], CELL)
    grid = grid_of("slices", "Slices with more errors than chance would give", _short(table), names, figures)
    return Section("slices", "Where the model errs most", [grid], sentences, link="Slices")
