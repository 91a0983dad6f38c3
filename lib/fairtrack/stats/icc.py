"""Shrout and Fleiss's intraclass correlations, with their 95% intervals from the F distribution.

Model 1 ignores who gave a rating. Model 2 counts a rater's general strictness as disagreement, and 3 does
not. Where ratings are missing, their mean squares are those of Henderson's third method: items adjusted for
raters, and raters for items. With none missing, that is the usual analysis of variance.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import lsmr
from scipy.special import fdtri

from fairtrack.stats.intervals import Estimate

# A sum of squares this far below the total is rounding error, and must not serve as a divisor.
_ROUNDING = 1e-12
_MOST_STEPS = 2000


class _MeanSquare(NamedTuple):
    value: float
    freedom: float


def raters_per_item(sizes: np.ndarray) -> float:
    """k, or where items have unequal numbers of ratings, its stand-in in a one-way analysis of variance."""
    return (sizes.sum() - sizes @ sizes / sizes.sum()) / (len(sizes) - 1)


@np.errstate(divide="ignore", invalid="ignore")
def of_one_rating(item: np.ndarray, score: np.ndarray, rater: np.ndarray) -> dict[str, Estimate]:
    """Needs two items, which count from 0."""
    rater = (np.cumsum(np.bincount(rater) > 0) - 1)[rater]
    items, raters, count = item.max() + 1, rater.max() + 1, len(score)
    score = score - score.mean()
    total = np.square(score).sum()

    def mean_square(squares: float, freedom: int) -> _MeanSquare:
        if squares <= _ROUNDING * total:
            squares = 0
        return _MeanSquare(squares / freedom, freedom)

    in_items, in_raters = _squares_within(item, score), _squares_within(rater, score)
    between, within = mean_square(total - in_items, items - 1), mean_square(in_items, count - items)
    found = {"icc_1_1": _by_f_ratio(between, within, raters_per_item(np.bincount(item)))}

    left, rank = _additive_fit(item, rater, score)
    if np.isnan(left) or not max(items, raters) < rank < count:
        return found
    # The ratings that an item, and a rater, are worth.
    k, n = (count - raters) / (rank - raters), (count - items) / (rank - items)
    # Below what two raters of two items give, the estimate of the total variance can be negative.
    if (k - 1) * (n - 1) < 1:
        return found
    of_items = mean_square(in_raters - left, rank - raters)
    of_raters, error = mean_square(in_items - left, rank - items), mean_square(left, count - rank)
    return found | {
        "icc_2_1": _absolute_agreement(of_items, of_raters, error, n, k),
        "icc_3_1": _by_f_ratio(of_items, error, k),
    }


def of_mean_rating(single: Estimate, k: float) -> Estimate:
    """Spearman and Brown's step. Below its pole, it would turn disagreement into a figure above 1."""
    return Estimate(*(k * r / (1 + (k - 1) * r) if 1 + (k - 1) * r > 1e-9 else np.nan for r in single))


def _squares_within(level: np.ndarray, score: np.ndarray) -> float:
    return np.square(score - (np.bincount(level, score) / np.bincount(level))[level]).sum()


def _additive_fit(item: np.ndarray, rater: np.ndarray, score: np.ndarray) -> tuple[float, int]:
    """The squares that an effect for each item and rater leaves, or NaN, and the count of free effects."""
    effects = np.column_stack([item, item.max() + 1 + rater])
    uses = np.bincount(effects.ravel())
    links = sparse.coo_array((np.ones(len(score)), tuple(effects.T)), shape=(len(uses), len(uses)))
    rank = len(uses) - connected_components(links, directed=False)[0]
    # Columns of one length make the solver converge in few steps.
    design = sparse.csr_array((uses[effects.ravel()] ** -0.5, effects.ravel(), 2 * np.arange(len(score) + 1)))
    solution, _, steps, *_ = lsmr(design, score, atol=1e-10, btol=1e-10, conlim=0, maxiter=_MOST_STEPS)
    return np.square(score - design @ solution).sum() if steps < _MOST_STEPS else np.nan, rank


def _by_f_ratio(between: _MeanSquare, error: _MeanSquare, k: float) -> Estimate:
    scaled = between.value / np.array([1, *fdtri(between.freedom, error.freedom, [0.975, 0.025])])
    return Estimate(*((scaled - error.value) / (scaled + (k - 1) * error.value)))


def _absolute_agreement(
    between: _MeanSquare, of_raters: _MeanSquare, error: _MeanSquare, n: float, k: float
) -> Estimate:
    """ICC(2,1), whose interval takes Satterthwaite's degrees of freedom."""
    rest = (k * of_raters.value + (k * n - k - n) * error.value) / n
    value = (between.value - error.value) / (between.value + rest)
    parts = np.array([k * value * of_raters.value, (n * (1 + (k - 1) * value) - k * value) * error.value])
    freedom = parts.sum() ** 2 / (parts**2 / [of_raters.freedom, error.freedom]).sum()
    scaled = between.value / fdtri(between.freedom, freedom, [0.975, 0.025])
    return Estimate(value, *((scaled - error.value) / (scaled + rest)))
