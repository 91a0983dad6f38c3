"""The tagger's CNN without matrix products.

A convolution is linear in the word vectors. So each word's vector is multiplied by every filter tap
once, and a window's response is then the sum of three to five rows of that table.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from filelock import FileLock
from numba import njit

from fairtrack.text.tokens import PADDING, Encoded

Weights = Mapping[str, np.ndarray]

# The commonest come first. The rest are folded as they occur, so a larger vocabulary takes no larger table.
FOLDED_WORDS = 100_000
# How far a probability may be from Keras's.
TOLERANCE = 1e-3

_WIDTHS, _TAPS = (3, 4, 5), 12
_BLOCK = 256
_POSTS_AT_ONCE = 20_000
_LANES = 16
# With room for the rounding of five taps.
_LARGEST = np.iinfo(np.int16).max - 8


@dataclass(frozen=True)
class Table:
    # Words × 12 taps × filters.
    rows: np.ndarray
    # Dimensions × (12 × filters), in units of `steps`.
    taps: np.ndarray
    # For each width and filter.
    steps: np.ndarray


def _steps(weights: Weights) -> np.ndarray | None:
    """The units in which no window overflows 16 bits. None if rounding to them could pass the tolerance."""
    embedding = weights["embedding"]
    longest = np.sqrt(np.einsum("wd,wd->w", embedding, embedding).max())
    reach = np.stack([np.linalg.norm(weights[f"kernel{width}"], axis=1).sum(axis=0) for width in _WIDTHS])
    steps = np.maximum(longest * reach / _LARGEST, 1e-20)
    # Rounding errors are uniform and independent. A probability moves by a quarter of its logit's, at most.
    variances = (steps**2 * np.array(_WIDTHS)[:, None] / 12).ravel()
    spread = np.sqrt(variances @ np.ptp(weights["output_kernel"], axis=1) ** 2) / 4
    return steps if 6 * spread < TOLERANCE else None


def _padded(by_filter: np.ndarray) -> np.ndarray:
    return np.pad(by_filter, [(0, 0)] * (by_filter.ndim - 1) + [(0, -by_filter.shape[-1] % _LANES)])


def _folded(vectors: np.ndarray, taps: np.ndarray, kind: np.dtype) -> Iterator[np.ndarray]:
    """In blocks of one shape, so that a word's row is the same whatever is folded with it."""
    for start in range(0, len(vectors), _BLOCK):
        block = vectors[start : start + _BLOCK]
        rows = (np.pad(block, ((0, _BLOCK - len(block)), (0, 0))) @ taps)[: len(block)]
        yield np.rint(rows, out=rows).astype(kind) if kind == np.int16 else rows


def fold(weights: Weights, path: str) -> Table:
    """Its rows are mapped from `path`, which the first process to ask writes.

    All of an executor's workers then share one copy in memory, however many they are.
    """
    embedding, steps = weights["embedding"][:FOLDED_WORDS], _steps(weights)
    kind = np.dtype(np.float32 if steps is None else np.int16)
    steps = np.ones((len(_WIDTHS), len(weights["bias3"])), np.float32) if steps is None else steps
    taps = np.concatenate(
        [weights[f"kernel{width}"] / step for width, step in zip(_WIDTHS, steps, strict=True)]
    )
    taps = _padded(taps).transpose(1, 0, 2).reshape(embedding.shape[1], -1)
    with FileLock(f"{path}.lock"):
        if not os.path.exists(path):
            with open(f"{path}.unfinished", "wb") as table:
                table.write(np.zeros(taps.shape[1], kind).data)
                table.writelines(rows.data for rows in _folded(embedding[PADDING + 1 :], taps, kind))
            os.replace(f"{path}.unfinished", path)
    rows = np.memmap(path, kind, "r", shape=(len(embedding), _TAPS, taps.shape[1] // _TAPS))
    return Table(np.asarray(rows), taps, steps)


def probabilities(table: Table, weights: Weights, posts: Encoded) -> np.ndarray:
    """A row a post and a column a class. A row depends on its post alone, to the last bit."""
    biases = np.stack([weights[f"bias{width}"] for width in _WIDTHS])
    output = _padded(weights["output_kernel"].T.reshape(-1, *biases.shape))
    head = (_padded(table.steps).ravel(), _padded(biases).ravel(), output.reshape(len(output), -1))
    logits = np.empty((len(posts), len(output)))
    for first in range(0, len(posts), _POSTS_AT_ONCE):
        offsets = posts.offsets[first : first + _POSTS_AT_ONCE + 1]
        words, rare_rows = _with_rare_rows(table, weights["embedding"], posts.words[offsets[0] : offsets[-1]])
        _logits(table.rows, rare_rows, *head, words, offsets - offsets[0], logits[first:])
    logits += weights["output_bias"]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _with_rare_rows(table: Table, embedding: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The words, with those past the table numbered on from its end, and the rows of these."""
    words, is_rare = words.copy(), words >= len(table.rows)
    rare, places = np.unique(words[is_rare], return_inverse=True)
    words[is_rare] = len(table.rows) + places
    blocks = (
        rows.reshape(-1, *table.rows.shape[1:])
        for rows in _folded(embedding[rare], table.taps, table.rows.dtype)
    )
    rows = np.concatenate([table.rows[:0], *blocks])
    rows.flags.writeable = False
    return words, rows


@njit(inline="always")
def _row(table: np.ndarray, rare: np.ndarray, words: np.ndarray, at: int, end: int) -> np.ndarray:
    word = words[at] if at < end else PADDING
    return table[word] if word < len(table) else rare[word - len(table)]


@njit(fastmath=True, nogil=True)
def _logits(
    table: np.ndarray,
    rare: np.ndarray,
    steps: np.ndarray,
    biases: np.ndarray,
    output: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    logits: np.ndarray,
) -> None:
    filters, narrow = table.shape[2], table.dtype.type
    best, features = np.empty(3 * filters, table.dtype), np.empty(3 * filters, np.float32)
    best3, best4, best5 = best[:filters], best[filters : 2 * filters], best[2 * filters :]
    for post in range(len(offsets) - 1):
        start, end = offsets[post], offsets[post + 1]
        for f in range(3 * filters):
            best[f] = -_LARGEST - 8
        b = c = table[PADDING]
        d, e = _row(table, rare, words, start, end), _row(table, rare, words, start + 1, end)
        for at in range(start, end):
            # The five words around `at`. Keras centres a window of four one to the right.
            a, b, c, d, e = b, c, d, e, _row(table, rare, words, at + 2, end)
            for f in range(filters):
                best3[f] = max(best3[f], narrow(b[0, f] + c[1, f] + d[2, f]))
            for f in range(filters):
                best4[f] = max(best4[f], narrow(b[3, f] + c[4, f] + d[5, f] + e[6, f]))
            for f in range(filters):
                best5[f] = max(best5[f], narrow(a[7, f] + b[8, f] + c[9, f] + d[10, f] + e[11, f]))
        for f in range(3 * filters):
            features[f] = max(np.float32(best[f]) * steps[f] + biases[f], np.float32(0))
        for k in range(len(output)):
            total = np.float32(0)
            for f in range(3 * filters):
                total += features[f] * output[k, f]
            logits[post, k] = total
