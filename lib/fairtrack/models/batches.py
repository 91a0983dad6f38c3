"""Batches of posts of about the same length, so that little of a network's work goes on padding."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairtrack.text.tokens import PADDING, UNKNOWN, Encoded

_SCORING_BATCH = 256
# Sorting only this many batches at a time leaves their members random.
_BATCHES_SORTED_TOGETHER = 32


def _matrix(posts: Encoded, rows: np.ndarray, max_tokens: int) -> np.ndarray:
    longest = max(int((posts.offsets[rows + 1] - posts.offsets[rows]).max()), 1)
    # Few distinct widths, since a compiling back end compiles once for each.
    step = 4 if longest <= 64 else 32
    matrix = posts.padded(rows, min(-(-longest // step) * step, max_tokens))
    # A recurrent layer cannot read a post that is all padding.
    matrix[matrix[:, 0] == PADDING, 0] = UNKNOWN
    return matrix


def _cut(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def training_batches(
    posts: Encoded, labels: np.ndarray, size: int, max_tokens: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """One pass over the posts, in random order, each batch with its part of `labels`."""
    lengths = posts.lengths
    batches = []
    for pool in _cut(random.permutation(len(posts)), size * _BATCHES_SORTED_TOGETHER):
        batches += _cut(pool[np.argsort(lengths[pool], kind="stable")], size)
    for index in random.permutation(len(batches)):
        yield _matrix(posts, batches[index], max_tokens), labels[batches[index]]


def probabilities(network: Any, posts: Encoded, max_tokens: int) -> np.ndarray:
    """A row a post, in the order given, and a column a class."""
    result = np.empty((len(posts), network.output_shape[-1]))
    for rows in _cut(np.argsort(posts.lengths, kind="stable"), _SCORING_BATCH):
        result[rows] = network.predict_on_batch(_matrix(posts, rows, max_tokens))
    return checked(result)


def checked(result: np.ndarray) -> np.ndarray:
    if not np.isfinite(result).all():
        raise ArithmeticError("The network's training diverged. Lower its learning rate.")
    return result
