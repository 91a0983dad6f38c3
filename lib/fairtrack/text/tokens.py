"""Tokenized posts, held as Arrow lists of strings and as ragged arrays of word numbers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Spelt as in the GloVe Twitter vectors.
USER = "<user>"
URL = "<url>"

PADDING = 0
UNKNOWN = 1
FIRST_WORD = 2


def as_token_lists(posts: Iterable[Iterable[str]]) -> pa.ListArray:
    return pa.array([list(tokens) for tokens in posts], pa.list_(pa.string()))


def offsets_of(lists: pa.ListArray) -> np.ndarray:
    """Where each list starts in `lists.flatten()`, and where the last one ends."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


def for_each_token(posts: pa.ListArray, function: Callable[[pa.Array], pa.Array]) -> np.ndarray:
    """Where the tokens are places in a dictionary, `function` sees only that."""
    tokens = posts.flatten()
    if pa.types.is_dictionary(tokens.type):
        return function(tokens.dictionary).to_numpy(zero_copy_only=False)[tokens.indices.to_numpy()]
    return function(tokens).to_numpy(zero_copy_only=False)


def count_per_post(flags: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """How many of each post's tokens are flagged."""
    return np.diff(np.concatenate([[0], np.cumsum(flags)])[offsets])


@dataclass(frozen=True)
class Encoded:
    """Post i is `words[offsets[i]:offsets[i + 1]]`."""

    words: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def padded(self, rows: np.ndarray, width: int) -> np.ndarray:
        """The chosen posts as a matrix, each cut or padded on the right to `width`."""
        starts = self.offsets[rows]
        present = np.arange(width) < (self.offsets[rows + 1] - starts)[:, None]
        matrix = np.full(present.shape, PADDING, dtype=np.int32)
        matrix[present] = self.words[(starts[:, None] + np.arange(width))[present]]
        return matrix


class Vocabulary:
    """Numbers words from `FIRST_WORD` on, in the order given."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(words)
        self._lookup = pa.array(self.words, pa.string())

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def encode(self, posts: pa.ListArray) -> Encoded:
        return Encoded(for_each_token(posts, self._numbers), offsets_of(posts))

    def _numbers(self, tokens: pa.Array) -> pa.Array:
        found = pc.index_in(tokens.cast(pa.string()), self._lookup)
        return pc.add(found, pa.scalar(FIRST_WORD, pa.int32())).fill_null(UNKNOWN)


@dataclass(frozen=True)
class WordVectors:
    words: list[str]
    matrix: np.ndarray
