"""A measure turns posts into whole numbers that add up, and an author's sums into features.

Whole numbers add up to the same in any order, so no feature depends on the partitioning.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fairtrack.features.batch import Batch

# A fraction is summed as a whole number of these parts.
MILLIONTHS = 10**6


@dataclass(frozen=True)
class Feature:
    family: str
    name: str
    source: str
    meaning: str
    # Goes before the name where another feature has that name too.
    qualifier: str = ""


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


class Measure(ABC):
    """By default there is a sum for each feature, and last the denominator that they share."""

    features: list[Feature]

    @property
    def width(self) -> int:
        return len(self.features) + 1

    @abstractmethod
    def sums(self, batch: Batch) -> sparse.csr_array:
        """A row a post, and `width` columns."""

    def values(self, sums: sparse.csr_array) -> np.ndarray:
        """From a row of sums an author to a row of features, with NaN for what is undefined."""
        dense = sums.toarray()
        return ratio(dense[:, :-1], dense[:, -1:])
