"""The tagger's CNN without matrix products.

A convolution is linear in the word vectors. So each word's vector is multiplied by every filter tap
once, and a window's response is then the sum of three to five rows of that table.

Reading the table is what takes the time. It is cut into slices of a few filters, and all posts go through
one slice before the next, so that the frequent words' rows stay in the processor's cache.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from filelock import FileLock
from numba import njit

from fairtrack.classifiers.tagger.lanes import LANES, add, larger, load, store
from fairtrack.text.tokens import PADDING, Encoded

Weights = Mapping[str, np.ndarray]

# The commonest come first. The rest are folded as they occur, so a larger vocabulary takes no larger table.
FOLDED_WORDS = 100_000
# How far a probability may be from Keras's.
TOLERANCE = 1e-3

_WIDTHS, _TAPS = (3, 4, 5), 12
_BLOCK = 768
# With room for the rounding of five taps.
_LARGEST = np.iinfo(np.int16).max - 8


@dataclass(frozen=True)
class Table:
    # Slices × words × (12 taps × LANES filters).
    rows: np.ndarray
    # Slices × dimensions × (12 × LANES), in units of `steps`.
    taps: np.ndarray
    # For each width and filter.
    steps: np.ndarray
    # The vectors of the words past `rows`.
    rare: np.ndarray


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


def _sliced(by_filter: np.ndarray) -> np.ndarray:
    """From ... × kinds × filters to slices × ... × (kinds × LANES)."""
    *outer, kinds, filters = by_filter.shape
    padded = np.pad(by_filter, [(0, 0)] * (by_filter.ndim - 1) + [(0, -filters % LANES)])
    slices = np.moveaxis(padded.reshape(*outer, kinds, -1, LANES), -2, 0)
    return np.ascontiguousarray(slices).reshape(-1, *outer, kinds * LANES)


def _folded(vectors: np.ndarray, taps: np.ndarray, kind: np.dtype) -> Iterator[np.ndarray]:
    """In blocks of one shape, so that a word's row is the same whatever is folded with it."""
    for start in range(0, len(vectors), _BLOCK):
        block = vectors[start : start + _BLOCK]
        full = block if len(block) == _BLOCK else np.pad(block, ((0, _BLOCK - len(block)), (0, 0)))
        rows = (full @ taps)[: len(block)]
        yield np.rint(rows, out=rows).astype(kind) if kind == np.int16 else rows


def fold(weights: Weights, path: str) -> Table:
    """What grows with the vocabulary is mapped from `path`, which the first process to ask writes.

    All of an executor's workers then share one copy in memory, however many they are.
    """
    (embedding, rare), steps = np.split(weights["embedding"], [FOLDED_WORDS]), _steps(weights)
    kind = np.dtype(np.float32 if steps is None else np.int16)
    steps = np.ones((len(_WIDTHS), len(weights["bias3"])), np.float32) if steps is None else steps
    taps = np.concatenate(
        [weights[f"kernel{width}"] / step for width, step in zip(_WIDTHS, steps, strict=True)]
    )
    taps = _sliced(taps.transpose(1, 0, 2))
    with FileLock(f"{path}.lock"):
        if not os.path.exists(path):
            with open(f"{path}.unfinished", "wb") as table:
                for each in taps:
                    table.write(np.zeros(_TAPS * LANES, kind).data)
                    table.writelines(rows.data for rows in _folded(embedding[PADDING + 1 :], each, kind))
                table.write(np.ascontiguousarray(rare).ravel().data)
            os.replace(f"{path}.unfinished", path)
    mapped = np.asarray(np.memmap(path, np.uint8, "r"))
    rows, vectors = np.split(mapped, [len(mapped) - rare.nbytes])
    rows = rows.view(kind).reshape(len(taps), len(embedding), _TAPS * LANES)
    return Table(rows, taps, steps, vectors.view(rare.dtype).reshape(rare.shape))


def probabilities(table: Table, weights: Weights, posts: Encoded) -> np.ndarray:
    """A row a post and a column a class. A row depends on its post alone, to the last bit."""
    biases = np.stack([weights[f"bias{width}"] for width in _WIDTHS])
    output = weights["output_kernel"].T.reshape(-1, *biases.shape)
    # The words past the table are numbered on from its end.
    words, is_rare = posts.words.copy(), posts.words >= table.rows.shape[1]
    rare, places = np.unique(words[is_rare], return_inverse=True)
    words[is_rare], vectors = table.rows.shape[1] + places, table.rare[rare - table.rows.shape[1]]
    logits = np.tile(weights["output_bias"].astype(float), (len(posts), 1))
    best = np.empty(len(_WIDTHS) * LANES, table.rows.dtype)
    for rows, taps, *head in zip(
        table.rows, table.taps, *map(_sliced, (table.steps, biases, output)), strict=True
    ):
        rare_rows = np.concatenate([rows[:0], *_folded(vectors, taps, rows.dtype)])
        rare_rows.flags.writeable = False
        _add_logits(rows, rare_rows, *head, words, posts.offsets, best, logits)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


# Without reference counts, which cost more than the sums. It can then allocate nothing, and is lent `best`.
@njit(fastmath=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
def _add_logits(
    table: np.ndarray,
    rare: np.ndarray,
    steps: np.ndarray,
    biases: np.ndarray,
    output: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    best: np.ndarray,
    logits: np.ndarray,
) -> None:
    for post in range(len(offsets) - 1):
        start, end = offsets[post], offsets[post + 1]
        for f in range(len(best)):
            best[f] = -_LARGEST - 8
        best3, best4, best5 = load(best, 0), load(best, 1), load(best, 2)
        # The sums of the windows of each width that have begun, by how many words they have.
        a1 = a2 = b1 = b2 = b3 = c1 = c2 = c3 = c4 = load(table[PADDING], 0)
        for at in range(start, end + 2):
            word = words[at] if at < end else PADDING
            row = table[word] if word < len(table) else rare[word - len(table)]
            # A window counts if its centre is in the post. Keras centres one of four on its second word.
            if start < at <= end:
                best3 = larger(best3, add(a2, load(row, 2)))
            if at > start + 1:
                best4 = larger(best4, add(b3, load(row, 6)))
                best5 = larger(best5, add(c4, load(row, 11)))
            a1, a2 = load(row, 0), add(a1, load(row, 1))
            b1, b2, b3 = load(row, 3), add(b1, load(row, 4)), add(b2, load(row, 5))
            c4, c3 = add(c3, load(row, 10)), add(c2, load(row, 9))
            c2, c1 = add(c1, load(row, 8)), load(row, 7)
        store(best, 0, best3)
        store(best, 1, best4)
        store(best, 2, best5)
        for k in range(len(output)):
            total = np.float32(0)
            for f in range(3 * LANES):
                total += max(np.float32(best[f]) * steps[f] + biases[f], np.float32(0)) * output[k, f]
            logits[post, k] += total
