"""Gaps with their intervals against the noise floor, laid out as rows of a table."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from fairtrack.core.words import GAP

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


def forest_of(title: str, rows: pd.DataFrame, within: list[str], most: int, metrics: Iterable[str]) -> Forest:
    """Of the rows that are equal in `within`, it draws the `most` with the most evidence of a gap."""
    shown = rows[rows.groupby(within)["p_value"].rank(method="first", na_option="bottom") <= most]
    widest = shown[["ci_low", "ci_high"]].abs().max().max()
    by_metric = {metric: list(own.itertuples()) for metric, own in shown.groupby("metric")}
    return Forest(
        title,
        rows["reference"].iloc[0],
        next((reach for reach in _REACHES if reach >= widest), 1),
        int((rows["verdict"] == GAP).sum()),
        {metric: by_metric[metric] for metric in metrics if metric in by_metric},
        len(rows) - len(shown),
    )
