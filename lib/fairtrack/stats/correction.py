"""From the share of posts that a classifier flags to the share that is positive.

The estimate is Rogan and Gladen's. Its interval holds every share p for which the interval of the flagged
share, less what p would give, includes zero, by MOVER on the Wilson intervals.

A cascade has two kinds of negatives with different FPRs: those *inside* the outer task, and those *outside*
it. The share of posts that its outer models *pass* tells how they are mixed.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairtrack.stats.intervals import Estimate, difference, wilson

SUPPRESSED = "too few posts to show"
UNREPRESENTATIVE = "the labelled posts are only one kind of those that the model meets"
NO_RATES = "no error rates for this group"
NO_BETTER_THAN_CHANCE = "the model is not clearly better than chance for this group"
MORE_OUTSIDE = "more posts are outside the outer task than its few labelled negatives can allow for"
IMPOSSIBLE = "no share could give this raw one, so the error rates do not hold here"
_HALVINGS = 40


@dataclass(frozen=True)
class _Shares:
    flagged: Estimate
    passed: Estimate


@dataclass(frozen=True)
class _Mixture:
    """The posts seen, as a mixture of three kinds."""

    seen: _Shares
    positive: _Shares
    inside: _Shares
    outside: _Shares

    def excess(self, p: np.ndarray) -> Estimate:
        """How many more are flagged than if p were positive."""
        kinds = self.seen, self.positive, self.inside, self.outside
        seen, positive, inside, outside = (kind.passed.value for kind in kinds)
        stopped = np.clip((p * positive + (1 - p) * inside - seen) / (inside - outside), 0, 1 - p)
        # What one more post passed adds to those flagged.
        slope = (self.inside.flagged.value - self.outside.flagged.value) / (inside - outside)
        value, variances = np.zeros(len(p)), np.zeros((2, len(p)))
        weights: list[np.ndarray | float] = [1, -p, p + stopped - 1, -stopped]
        for weight, kind in zip(weights, kinds, strict=True):
            value += weight * kind.flagged.value
            direct, through_mix = _reaches(weight, kind.flagged), _reaches(-weight * slope, kind.passed)
            # Flagging and passing go together, which cancels error unless the slope is negative.
            variances += np.where(slope < 0, (direct + through_mix) ** 2, direct**2 + through_mix**2)
        down, up = np.sqrt(variances)
        return Estimate(value, value - down, value + up)


def _reaches(weight: np.ndarray | float, share: Estimate) -> np.ndarray:
    """How far the product may lie below its value, and above."""
    ends = weight * (np.array([share.low, share.high]) - share.value)
    return np.array([-ends.min(axis=0), ends.max(axis=0)])


def _crossing(falling: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    """Where from 0 to 1 it reaches zero, or else the nearer end."""
    low, high = np.zeros(size), np.ones(size)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = np.where(falling(middle) > 0, [middle, high], [low, middle])
    return np.where(high == 1, 1, low)


@np.errstate(divide="ignore", invalid="ignore")
def signal_of(
    cells: pd.DataFrame, rates: pd.DataFrame, min_posts: int, representative: bool = True
) -> pd.DataFrame:
    """`cells` has `group, posts, flagged`, and for a cascade `passed`. `rates` are a card's, by group."""
    own, posts = rates.set_index("group").reindex(cells["group"]), cells["posts"].to_numpy()

    def rate(name: str) -> Estimate:
        return Estimate(*own.reindex(columns=[name, f"{name}_low", f"{name}_high"]).to_numpy(float).T)

    flagged, passed = (
        wilson(cells.get(name, cells["posts"]).to_numpy() / posts, posts) for name in ("flagged", "passed")
    )
    fnr, told_apart = rate("fnr"), difference(rate("inside_passed"), rate("outside_passed")).low > 0

    def either(of_kind: Estimate, otherwise: Estimate | float) -> Estimate:
        """Where the two kinds of negatives cannot be told apart, they count as one."""
        return Estimate(*np.where(told_apart, of_kind, otherwise))

    mixture = _Mixture(
        _Shares(flagged, either(passed, 1)),
        _Shares(fnr.complement(), either(rate("positive_passed"), 1)),
        _Shares(either(rate("inside_flagged"), rate("fpr")), either(rate("inside_passed"), 1)),
        _Shares(either(rate("outside_flagged"), rate("fpr")), either(rate("outside_passed"), 0)),
    )
    separation = difference(mixture.positive.flagged, mixture.inside.flagged)
    of_none, of_all = (mixture.excess(np.full(len(posts), p)) for p in (0.0, 1.0))
    reasons = {
        SUPPRESSED: posts < min_posts,
        UNREPRESENTATIVE: np.full(len(posts), not representative),
        NO_RATES: np.isnan(separation.value),
        NO_BETTER_THAN_CHANCE: separation.low <= 0,
        MORE_OUTSIDE: ~told_apart & (difference(passed, rate("negative_passed")).high < 0),
        IMPOSSIBLE: (of_none.high < 0) | (of_all.low > 0),
    }
    reason = pd.Series(np.select(list(reasons.values()), list(reasons), ""), cells.index)
    figures = {
        "corrected": _crossing(lambda p: mixture.excess(p).value, len(posts)),
        "ci_low": _crossing(lambda p: mixture.excess(p).low, len(posts)),
        "ci_high": _crossing(lambda p: mixture.excess(p).high, len(posts)),
    }
    shown = pd.DataFrame({"posts": posts, "raw": flagged.value}, cells.index)
    parts = [
        cells.drop(columns=["posts", "flagged", "passed"], errors="ignore"),
        shown[reason != SUPPRESSED],
        pd.DataFrame(figures, cells.index)[reason == ""],
    ]
    return pd.concat(parts, axis=1).assign(reason=reason.where(reason != "", None))
