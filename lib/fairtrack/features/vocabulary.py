"""How much an author uses each category of a lexicon."""

from posixpath import basename

from scipy import sparse

from fairtrack.features.batch import Batch, side_by_side
from fairtrack.features.lexicons import Lexicon
from fairtrack.features.matching import Matcher
from fairtrack.features.measure import Feature, Measure


class Vocabulary(Measure):
    def __init__(self, lexicon: Lexicon) -> None:
        self._matcher = Matcher(lexicon.terms, list(lexicon.families))
        self.features = [
            Feature(family, name, basename(lexicon.path), f"Matches of {name!r}, per word.", lexicon.name)
            for name, family in lexicon.families.items()
        ]

    def sums(self, batch: Batch) -> sparse.csr_array:
        return side_by_side([self._matcher.counts(batch), batch.words])
