"""How the TwitterAAE model shares a post out among its populations."""

import numpy as np
from numba import njit

_SWEEPS = 4
_PRIOR = 1.0
_MIN_KNOWN_SHARE = 0.2
_POPULATIONS = 4


def infer_shares(likelihoods: np.ndarray, words: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Zero-order collapsed variational Bayes. An unknown word has a negative number."""
    is_known = words >= 0
    starts = np.concatenate([[0], np.cumsum(is_known)])[offsets]
    known, totals = np.diff(starts), np.zeros((len(offsets) - 1, _POPULATIONS))
    _sweep(likelihoods, words[is_known], starts, np.empty((known.max(initial=0), _POPULATIONS)), totals)
    totals[known / np.maximum(np.diff(offsets), 1) < _MIN_KNOWN_SHARE] = np.nan
    return totals / totals.sum(axis=1, keepdims=True)


# Plain loops over lent arrays compile quickly, and every worker must compile them.
@njit(nogil=True, error_model="numpy")
def _sweep(
    likelihoods: np.ndarray, words: np.ndarray, starts: np.ndarray, beliefs: np.ndarray, totals: np.ndarray
) -> None:
    for post in range(len(totals)):
        for sweep in range(_SWEEPS + 1):
            for at in range(starts[post + 1] - starts[post]):
                word, whole = words[starts[post] + at], 0.0
                for k in range(_POPULATIONS):
                    if sweep:
                        totals[post, k] -= beliefs[at, k]
                    beliefs[at, k] = likelihoods[word, k] * (totals[post, k] + _PRIOR if sweep else 1.0)
                    whole += beliefs[at, k]
                for k in range(_POPULATIONS):
                    beliefs[at, k] /= whole
                    totals[post, k] += beliefs[at, k]
