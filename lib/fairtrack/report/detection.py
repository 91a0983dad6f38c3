"""The anorexia paper's first question: balanced accuracy and FNR by group, pooled and per group."""

import pandas as pd

from fairtrack.core.words import ALPHA, GAP, GROUP
from fairtrack.report import phrases
from fairtrack.report.grids import Cell, Grid, grid_of, names_of
from fairtrack.report.sections import Section
from fairtrack.storage.results import Results

_METRICS = {"balanced_accuracy": "bal. acc.", "fnr": "FNR"}
_POOLING = {"balanced_accuracy": "balanced accuracy", "fped": "FPED", "fned": "FNED"}


def detection_section(results: Results) -> Section | None:
    if results.pooling.empty and not phrases.about_people(results):
        return None
    about = "A ratio is a group's figure over the reference group's, so 1 is equal."
    parts = [_ratios(results), *([_pooling(results)] if len(results.pooling) else [])]
    return Section("ratios", "Ratios", "Ratios by group", _pooling_sentences(results), about, [*parts])


def _ratios(results: Results) -> Grid:
    gaps = phrases.in_order(results.gaps[results.gaps["metric"].isin(_METRICS)], results)
    names = names_of(gaps, ["model", "group"], ["task", "condition", "mitigation"])
    rows = []
    for _, both in gaps.groupby(GROUP, sort=False):
        rows.append([Cell(both.iloc[0][name]) for name in names])
        for row in both.set_index("metric").loc[list(_METRICS)].itertuples():
            ratio = Cell(row.ratio, "†" * (row.verdict == GAP))
            rows[-1] += [
                Cell(row.rate),
                Cell(row.reference_rate),
                ratio,
                Cell(row.ratio_low),
                Cell(row.ratio_high),
            ]
    figures = [
        title
        for name in _METRICS.values()
        for title in (name, f"reference {name}", f"{name} ratio", f"{name} ratio, low", f"{name} ratio, high")
    ]
    title = f"Balanced accuracy and FNR, against {gaps['reference'].iloc[0]}"
    note = "Low and high are the 95% interval. † marks a verdict of “gap”."
    return Grid("ratios", title, list(names), figures, rows, note)


def _pooling(results: Results) -> Grid:
    table = phrases.in_order(results.pooling, results)
    table = table.assign(metric=table["metric"].map(_POOLING))
    names = names_of(table, ["model", "metric"], ["task", "mitigation"])
    figures = {"difference": "per-group minus pooled", "p_adjusted": "adjusted p"}
    note = "Using a different model for each group may be unlawful, whatever it gains."
    return grid_of("pooling", "A model for each group, against one for all", table, names, figures, note)


def _pooling_sentences(results: Results) -> list[str]:
    def told(rows: pd.DataFrame) -> str:
        return "; and ".join(
            f"{'raises' if rises else 'lowers'} the {_POOLING[metric]} of "
            + ", ".join(f"{row.model} (by {abs(row.difference):.3f})" for row in own.itertuples())
            for (metric, rises), own in rows.groupby(["metric", rows["difference"] > 0])
        )

    return [
        f"In “{task}”, fitting each group apart {told(found)}."
        if len(found := rows[rows["p_adjusted"] < ALPHA])
        else f"In “{task}”, fitting each group apart makes no difference that chance could not explain."
        for task, rows in phrases.in_order(results.pooling, results).groupby("task", sort=False)
        if rows["p_adjusted"].notna().any()
    ]
