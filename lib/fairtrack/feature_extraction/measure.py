"""A measure turns posts into whole numbers that add up, and an author's sums into features.

Whole numbers add up to the same in any order, so no feature depends on the partitioning.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fairtrack.inputs.numbers import flags
from fairtrack.text.tokens import offsets_of
from fairtrack.text.tweets import tokenize_all

_EXAMPLE_LENGTH = 40
# A fraction is summed as a whole number of these parts.
MILLIONTHS = 10**6


def without_accents(tokens: pa.Array) -> pa.Array:
    """ñ stays: it is a letter of its own, and `año` is not `ano`."""
    for accented, plain in zip("áéíóúü", "aeiouu", strict=True):
        tokens = pc.replace_substring(tokens, accented, plain)
    return tokens


def occurrences(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape)


def side_by_side(columns: Sequence[np.ndarray | sparse.csr_array]) -> sparse.csr_array:
    blocks = [sparse.csr_array(each[:, None] if each.ndim == 1 else each, dtype=np.int64) for each in columns]
    return sparse.csr_array(sparse.hstack(blocks, format="csr"))


class Batch:
    """Posts as flat arrays. `token` numbers all their tokens, so that each distinct one is looked at once."""

    def __init__(self, columns: pa.RecordBatch) -> None:
        self.columns, self.size = columns, len(columns)
        lists = tokenize_all(columns["text"])
        encoded = lists.flatten().dictionary_encode()
        self.distinct: pa.Array = encoded.dictionary
        self.token: np.ndarray = encoded.indices.to_numpy()
        self.offsets = offsets_of(lists)
        self.post = np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.offsets))
        # What the manifest and the warnings tell of: counts, and for some an example.
        self.notes: Counter[str] = Counter(posts=self.size)
        self.examples: dict[str, str] = {}
        self._forms: dict[tuple[bool, bool], pa.Array] = {}

    def forms(self, with_hash: bool, with_accents: bool) -> pa.Array:
        """The distinct tokens, with or without a hashtag's sign and their accents."""
        if (with_hash, with_accents) not in self._forms:
            forms = self.distinct if with_hash else pc.replace_substring_regex(self.distinct, "^#(.)", r"\1")
            self._forms[with_hash, with_accents] = forms if with_accents else without_accents(forms)
        return self._forms[with_hash, with_accents]

    @property
    def folded(self) -> pa.Array:
        return self.forms(with_hash=False, with_accents=False)

    @cached_property
    def is_word(self) -> np.ndarray:
        return self.matching(r"^#?[\pL\pN]")

    @cached_property
    def words(self) -> np.ndarray:
        return self.per_post(self.is_word)

    def matching(self, pattern: str) -> np.ndarray:
        """For each token in order, whether it matches."""
        return flags(pc.match_substring_regex(self.distinct, pattern))[self.token]

    def among(self, words: Sequence[str]) -> np.ndarray:
        """For each token in order, whether it is one of `words`, which have no accents."""
        return flags(pc.is_in(self.folded, pa.array(words, pa.string())))[self.token]

    def per_post(self, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(self.post[chosen], minlength=self.size)

    def note_faults(self, field: str, is_read: np.ndarray) -> None:
        """Count the values of a column that are absent, and those that are there but were not read."""
        values = self.columns[field]
        self.notes[f"{field} absent"] = values.null_count
        self.note_values(f"{field} unreadable", values.filter(flags(values.is_valid()) & ~is_read))

    def note_values(self, note: str, values: pa.Array) -> None:
        self.notes[note] = len(values)
        if len(values):
            self.examples[note] = pc.min(values).as_py()[:_EXAMPLE_LENGTH]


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
