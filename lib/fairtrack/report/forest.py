"""Gaps with their intervals against the noise floor, laid out as rows of a table."""

from dataclasses import dataclass

import pandas as pd

from fairtrack.core.words import GAP
from fairtrack.report import phrases
from fairtrack.storage.results import Results

MOST_ROWS = 100
_REACHES = (0.02, 0.04, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Forest:
    title: str
    reference: str
    # The axis runs from minus this to plus this.
    reach: float
    found: int
    # The rows of `gaps` for each metric, each with its `name`.
    metrics: dict[str, list]
    not_shown: int

    def at(self, gap: float) -> float:
        """The place on the axis, in percent of its width, with room for the end labels."""
        return round(50 + 44 * max(-1, min(gap / self.reach, 1)), 2)


def forests_of(results: Results) -> list[Forest]:
    by_block = phrases.in_order(results.gaps, results).groupby(
        ["task", "condition", "mitigation", "attribute"], sort=False
    )
    return [_forest(rows) for _, rows in by_block]


def _forest(rows: pd.DataFrame) -> Forest:
    first = rows.iloc[0]
    parts = [
        name
        for name in ("model", "group")
        if name == "group" or first.condition != "audit" or rows[name].nunique() > 1
    ]
    rows = rows.assign(name=[phrases.title_of(names) for names in rows[parts].itertuples(index=False)])
    surest = rows.groupby("metric")["p_value"].rank(method="first", na_option="bottom") <= MOST_ROWS
    shown = rows[surest]
    if rows["model"].nunique() == 1:
        shown = shown.sort_values("gap", ascending=False, kind="stable")
    widest = shown[["ci_low", "ci_high"]].abs().max().max()
    return Forest(
        phrases.title_of([first.task, phrases.setting(first), f"by {first.attribute}"]),
        first.reference,
        next((reach for reach in _REACHES if reach >= widest), 1),
        int((rows["verdict"] == GAP).sum()),
        {metric: list(shown[shown["metric"] == metric].itertuples()) for metric in phrases.METRIC_NAMES},
        int((~surest).sum()),
    )
