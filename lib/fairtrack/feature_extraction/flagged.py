"""The share of an author's posts that a post classifier flags."""

import pyarrow.compute as pc
from scipy import sparse

from fairtrack.feature_extraction.measure import Batch, Feature, Measure, side_by_side
from fairtrack.inputs.numbers import flags


class Flagged(Measure):
    """Reads `group`, the class that the classifier gave to each post."""

    def __init__(self, flag: str, source: str) -> None:
        self._flag = flag
        meaning = f"The share of readable posts that the classifier puts in the class {flag!r}."
        self.features = [Feature("condition", "flagged_posts", source, meaning)]

    def sums(self, batch: Batch) -> sparse.csr_array:
        classes = batch.columns["group"]
        return side_by_side([flags(pc.equal(classes, self._flag)), flags(classes.is_valid())])
