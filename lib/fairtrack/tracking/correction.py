"""From the share of posts that a classifier flags to the share that is positive.

The estimate is Rogan and Gladen's. Its interval holds every share p for which the interval of
flagged - (1 - p) FPR - p (1 - FNR), by MOVER on the three Wilson intervals, includes zero.
"""

import numpy as np
import pandas as pd

from fairtrack.fairness.intervals import Estimate, difference, wilson

SUPPRESSED = "too few posts to show"
NO_RATES = "no error rates for this group"
UNREPRESENTATIVE = "the labelled posts are only one kind of those that the model meets"
NO_BETTER_THAN_CHANCE = "the model is not clearly better than chance for this group"
IMPOSSIBLE = "no share could give this raw one, so the error rates do not hold here"
_HALVINGS = 50


def _lowest_share(flagged: Estimate, fpr: Estimate, recall: Estimate) -> np.ndarray:
    """The least p from 0 to 1 that the raw share is not clearly too high for, or NaN."""

    def too_low(p: np.ndarray) -> np.ndarray:
        reach = (
            flagged.value - flagged.low,
            (1 - p) * (fpr.high - fpr.value),
            p * (recall.high - recall.value),
        )
        return flagged.value - (1 - p) * fpr.value - p * recall.value > np.linalg.norm(reach, axis=0)

    low, high = np.zeros(len(flagged.value)), np.ones(len(flagged.value))
    beyond = too_low(high)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = np.where(too_low(middle), [middle, high], [low, middle])
    return np.where(beyond, np.nan, low)


def _complement(share: Estimate) -> Estimate:
    return Estimate(1 - share.value, 1 - share.high, 1 - share.low)


def signal_of(
    cells: pd.DataFrame, rates: pd.DataFrame, min_posts: int, representative: bool = True
) -> pd.DataFrame:
    """`cells` has `group, posts, flagged`, and `rates` each group's FPR and FNR with their intervals."""
    own = rates.set_index("group").reindex(cells["group"])
    fpr, fnr = (
        Estimate(*(own[name + end].to_numpy(float) for end in ("", "_low", "_high")))
        for name in ("fpr", "fnr")
    )
    posts, recall = cells["posts"].to_numpy(), _complement(fnr)
    flagged = wilson(cells["flagged"].to_numpy() / posts, posts)
    low = _lowest_share(flagged, fpr, recall)
    high = 1 - _lowest_share(_complement(flagged), fnr, _complement(fpr))
    separation = difference(recall, fpr)
    reasons = {
        SUPPRESSED: posts < min_posts,
        UNREPRESENTATIVE: np.full(len(posts), not representative),
        NO_RATES: np.isnan(separation.value),
        NO_BETTER_THAN_CHANCE: separation.low <= 0,
        IMPOSSIBLE: np.isnan(low + high),
    }
    reason = pd.Series(np.select(list(reasons.values()), list(reasons), ""), cells.index)
    with np.errstate(divide="ignore", invalid="ignore"):
        corrected = np.clip((flagged.value - fpr.value) / separation.value, 0, 1)
    figures = pd.DataFrame({"corrected": corrected, "ci_low": low, "ci_high": high}, cells.index)
    shown = pd.DataFrame({"posts": posts, "raw": flagged.value}, cells.index)
    parts = [cells.drop(columns=["posts", "flagged"]), shown[reason != SUPPRESSED], figures[reason == ""]]
    return pd.concat(parts, axis=1).assign(reason=reason.where(reason != "", None))
