"""The `changes` table: which figures moved between intervals by more than chance would give.

A year of weeks makes hundreds of comparisons, and its report is read anew every week. The ranges therefore
hold all at once, over all those reports (Bonferroni), and a change is claimed only where its range excludes
zero. Wilson's limits are too narrow so far into the tails, so MOVER joins Clopper and Pearson's.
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
# The risk is planned for this many intervals from the start. A longer history shares it out anew.
_PLANNED = 52


def _exact(rate: Any, size: Any, risk: Any) -> Estimate:
    rate, size = np.asarray(rate, float), np.asarray(size, float)
    low, complement = (
        np.where(share > 0, betaincinv(share * size, (1 - share) * size + 1, risk / 2), 0)
        for share in (rate, 1 - rate)
    )
    return Estimate(rate, low, 1 - complement)


def _risks(steps: pd.Series) -> np.ndarray:
    """Of each comparison, by the number of intervals before its later one.

    Sharing the whole risk among the comparisons so far would spend it again with every report. Half is spread
    evenly over the planned intervals, and half favours the early ones, since many histories stay short.
    """
    early = 1 / np.arange(1, max(_PLANNED, steps.to_numpy().max(initial=0) + 1))
    shares = (early / early.sum() + 1 / len(early)) / 2
    return _RISK * shares[steps.to_numpy() - 1] / steps.map(steps.value_counts()).to_numpy()


def _pairs(
    points: pd.DataFrame, series: list[str], with_ends: bool
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Each point with the one before it, and the risk. `with_ends` adds the last with the first."""
    points = points.reset_index(drop=True)
    places = points.index.to_series().groupby([points[name] for name in series], dropna=False)
    earlier = places.shift().dropna().astype(int)
    is_shown = np.ones(len(earlier), bool)
    if with_ends:
        # Every point was the last in some report, and keeps the share of the risk that it spent there.
        is_far = places.cumcount() > 1
        earlier = pd.concat([earlier, places.transform("first")[is_far]])
        is_shown = np.r_[is_shown, places.cumcount(ascending=False)[is_far] == 0]
    risks = _risks(pd.Series(pd.factorize(points["interval"])[0][earlier.index]))
    before, after = (points.loc[rows[is_shown]].reset_index(drop=True) for rows in (earlier, earlier.index))
    return before, after, risks[is_shown]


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
    before, after, risk = _pairs(gaps.dropna(subset="gap"), GAP_SERIES, with_ends=True)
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
    posts = shown["posts"]
    # The same texts may be copied in all of an interval's periods, so their parts add up before squaring.
    copied = np.sqrt((posts**2 / shown.get("effective_posts", posts).fillna(posts) - posts).clip(lower=0))
    shown = shown.assign(flagged=(shown["raw"] * posts).round(), copied=copied)
    by_interval = shown.groupby(["interval", "model", *SIGNAL_SERIES], dropna=False, sort=False)
    sums = by_interval[["flagged", "posts", "copied"]].sum().reset_index()
    sums["effective"] = sums["posts"] ** 2 / (sums["posts"] + sums["copied"] ** 2)
    before, after, risk = _pairs(sums, SIGNAL_SERIES, False)
    same = before["model"] == after["model"]
    before, after, risk = before[same], after[same], risk[same]
    was, now = (_exact(rows["flagged"] / rows["posts"], rows["effective"], risk) for rows in (before, after))
    return _judged(before, after, was, now).assign(metric=FLAGGED)
