"""The `changes` table: which figures moved between intervals by more than chance would give.

A year of weeks makes hundreds of comparisons. Their intervals therefore hold all at once (Bonferroni), and a
change is claimed only where its interval excludes zero. Wilson's limits are too narrow so far into the
tails, so these are Clopper and Pearson's, joined by MOVER.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from fairtrack.core.words import ALPHA, FLAGGED, NO_EVIDENCE
from fairtrack.stats.intervals import Estimate, difference

ROSE, FELL = "rose", "fell"
GAP_SERIES = ["task", "classifier", "attribute", "group", "reference", "metric"]
SIGNAL_SERIES = ["task", "group", "region"]
# Half for the gaps and half for the signal, so that many regions cannot hide a gap's change.
_RISK = ALPHA / 2


def _exact(rate: Any, size: Any, risk: float) -> Estimate:
    rate, size = np.asarray(rate, float), np.asarray(size, float)
    low, complement = (
        np.where(share > 0, betaincinv(share * size, (1 - share) * size + 1, risk / 2), 0)
        for share in (rate, 1 - rate)
    )
    return Estimate(rate, low, 1 - complement)


def _pairs(points: pd.DataFrame, series: list[str], with_ends: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each point with the one before it. `with_ends` adds the last with the first, for a slow drift."""
    points = points.reset_index(drop=True)
    places = points.index.to_series().groupby([points[name] for name in series], dropna=False)
    earlier = places.shift().dropna().astype(int)
    if with_ends:
        is_last = (places.cumcount(ascending=False) == 0) & (places.cumcount() > 1)
        earlier = pd.concat([earlier, places.transform("first")[is_last]])
    return points.loc[earlier].reset_index(drop=True), points.loc[earlier.index].reset_index(drop=True)


def _judged(before: pd.DataFrame, after: pd.DataFrame, was: Estimate, now: Estimate) -> pd.DataFrame:
    change = difference(now, was)
    return after.assign(
        since=before["interval"],
        other_model=(before["model"] != after["model"]).astype(int),
        before=was.value,
        after=now.value,
        **change.columns("change"),
        verdict=np.select([change.low > 0, change.high < 0], [ROSE, FELL], NO_EVIDENCE),
    )


def gap_changes(gaps: pd.DataFrame) -> pd.DataFrame:
    """`gaps` are rows of `gap_history`, the earliest first."""
    before, after = _pairs(gaps.dropna(subset="gap"), GAP_SERIES, with_ends=True)
    risk = _RISK / max(len(after), 1)
    was, now = (
        difference(
            _exact(rows["rate"], rows["effective_n"], risk),
            _exact(rows["reference_rate"], rows["reference_effective_n"], risk),
        )
        for rows in (before, after)
    )
    return _judged(before, after, was, now)


def signal_changes(signal: pd.DataFrame) -> pd.DataFrame:
    """`signal` are rows of `signal_history`, the earliest first.

    The share that is flagged is compared, since all the corrected shares err together. Two models flag
    different shares of the same posts, so there is no comparison across a change of model.
    """
    shown = signal[signal["raw"].notna() & (signal["outside"] == 0)]
    shown = shown.assign(flagged=(shown["raw"] * shown["posts"]).round())
    by_interval = shown.groupby(["interval", "model", *SIGNAL_SERIES], dropna=False, sort=False)
    before, after = _pairs(by_interval[["flagged", "posts"]].sum().reset_index(), SIGNAL_SERIES, False)
    same = before["model"] == after["model"]
    before, after, risk = before[same], after[same], _RISK / max(same.sum(), 1)
    was, now = (_exact(rows["flagged"] / rows["posts"], rows["posts"], risk) for rows in (before, after))
    return _judged(before, after, was, now).assign(metric=FLAGGED)
