"""What a fair classifier would do with the same counts: exact tests and noise floors.

Given how many errors there are in all, those of one group are hypergeometric. SciPy's `fisher_exact` gives
only the p-value; the noise floors and the test of balanced accuracy need the distribution itself.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# Two outcomes this close in probability or size count as equally extreme.
_TIE = 1e-7


@dataclass(frozen=True)
class Chance:
    """The gaps that chance could give, in rising order, and the one that was seen."""

    gaps: np.ndarray
    probabilities: np.ndarray
    seen: float
    # Fisher's: the probability of all outcomes that are no likelier than the one seen.
    p_value: float

    @property
    def noise_floor(self) -> float:
        return float(np.abs(self.gaps) @ self.probabilities)


@lru_cache(maxsize=256)
def chance(errors: int, size: int, reference_errors: int, reference_size: int) -> Chance:
    wrong, total = errors + reference_errors, size + reference_size
    mean = wrong * size / total
    # Further out, every probability is below 1e-300.
    reach = 40 * np.sqrt(mean * (1 - wrong / total) * reference_size / total) + 400
    first, last = max(0, wrong - reference_size, int(mean - reach)), min(size, wrong, int(mean + reach))
    counts = np.arange(first, last + 1, dtype=float)
    below = counts[:-1]
    steps = np.log((wrong - below) * (size - below) / ((below + 1) * (reference_size - wrong + below + 1)))
    logs = np.concatenate([[0], np.cumsum(steps)])
    probabilities = np.exp(logs - logs.max())
    probabilities /= probabilities.sum()
    own = probabilities[errors - first] if first <= errors <= last else 0
    return Chance(
        counts / size - (wrong - counts) / reference_size,
        probabilities,
        errors / size - reference_errors / reference_size,
        min(float(probabilities[probabilities <= own * (1 + _TIE)].sum()), 1),
    )


def summed_gaps(first: Chance, second: Chance) -> tuple[float, float]:
    """The two-sided p-value and the noise floor of the sum of two independent gaps."""
    size = abs(first.seen + second.seen) * (1 - _TIE) - 1e-15
    below = np.concatenate([[0], np.cumsum(second.probabilities)])
    above = np.concatenate([np.cumsum(second.probabilities[::-1])[::-1], [0]])
    tails = below[np.searchsorted(second.gaps, -size - first.gaps, "right")]
    tails += above[np.searchsorted(second.gaps, size - first.gaps, "left")]
    # The sum has a mean of 0, so its mean size is twice that of its negative part.
    cut = np.searchsorted(second.gaps, -first.gaps)
    moments = np.concatenate([[0], np.cumsum(second.gaps * second.probabilities)])
    negative_part = first.probabilities @ (first.gaps * below[cut] + moments[cut])
    return min(float(first.probabilities @ tails), 1), abs(2 * float(negative_part))


def holm(p_values: ArrayLike) -> np.ndarray:
    """A NaN is no test, and does not count."""
    p_values = np.asarray(p_values, float)
    order = np.argsort(p_values, kind="stable")
    tests = np.isfinite(p_values).sum()
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * (tests - np.arange(len(order)))), 1)
    return adjusted


def holm_within(p_values: pd.Series, families: ArrayLike) -> pd.Series:
    return p_values.groupby(families).transform(holm)
