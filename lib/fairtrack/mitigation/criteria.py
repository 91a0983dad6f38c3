"""The two figures by which mitigations are tuned and recommended: quality and gap."""

from typing import Literal

import numpy as np

from fairtrack.core.limits import FEWEST
from fairtrack.stats.rates import equality_difference, run_figures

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


def errors_by_label(counts: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each label, how many of its examples are wrong, and how many it has."""
    tp, fp, fn, tn = counts
    return [(fp, fp + tn), (fn, fn + tp)]


def gap_of(counts: np.ndarray, rates: Rates) -> float:
    """FPED, FNED or their sum, over the groups that are large enough. NaN if there are not two."""
    gaps = []
    for label in LABELS_OF[rates]:
        errors, sizes = errors_by_label(counts)[label]
        if (large := sizes >= FEWEST).sum() > 1:
            gaps.append(equality_difference(errors[large], sizes[large]))
    return float(np.sum(gaps)) if gaps else np.nan
