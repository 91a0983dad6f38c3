"""The two figures by which mitigations are tuned and recommended."""

from typing import Literal

import numpy as np
import pandas as pd

from fairtrack.stats.rates import equality_difference, run_figures

# A group with fewer examples of a label than this shows too little to be treated apart.
FEWEST = 10
Quality = Literal["f1", "balanced_accuracy"]
Rates = Literal["fpr", "fnr", "both"]
# The labels whose error rates are meant.
LABELS_OF: dict[str, list[int]] = {"fpr": [0], "fnr": [1], "both": [0, 1]}


def counts_by_group(
    groups: np.ndarray, labels: np.ndarray, predictions: np.ndarray, names: list[str]
) -> np.ndarray:
    """Rows of tp, fp, fn and tn, and a column a group."""
    outcomes = 3 - 2 * predictions - labels
    return np.array([np.bincount(outcomes[groups == name], minlength=4) for name in names]).reshape(-1, 4).T


def quality_of(counts: np.ndarray, quality: Quality) -> np.ndarray:
    return run_figures(counts)[quality]


def gap_of(counts: np.ndarray, rates: Rates) -> float:
    """FPED, FNED or their sum, over the groups that are large enough. NaN if there are not two."""
    tp, fp, fn, tn = counts
    gaps = []
    for errors, sizes in [((fp, fp + tn), (fn, fn + tp))[label] for label in LABELS_OF[rates]]:
        known = sizes >= FEWEST
        gaps.append(equality_difference(errors[known], sizes[known]) if known.sum() > 1 else np.nan)
    return pd.Series(gaps).sum(min_count=1)
