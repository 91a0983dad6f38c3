"""Maps from a classifier's margin to a probability, fitted on examples that it was not trained on."""

from collections.abc import Callable

import numpy as np

Calibrator = Callable[[np.ndarray], np.ndarray]


def isotonic(margins: np.ndarray, labels: np.ndarray) -> Calibrator:
    from sklearn.isotonic import IsotonicRegression

    return IsotonicRegression(out_of_bounds="clip").fit(margins, labels).predict


def sigmoid(margins: np.ndarray, labels: np.ndarray) -> Calibrator:
    """Platt's. His targets stop short of 0 and 1, so each example counts in part for either label."""
    from sklearn.linear_model import LogisticRegression

    negatives, positives = np.bincount(labels, minlength=2)
    targets = np.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, spread = margins.mean(), margins.std() or 1
    curve = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000).fit(
        np.tile((margins - centre) / spread, 2)[:, None],
        np.repeat([1, 0], len(labels)),
        sample_weight=np.concatenate([targets, 1 - targets]),
    )
    return lambda new: curve.predict_proba(((new - centre) / spread)[:, None])[:, 1]


CALIBRATORS = {"isotonic": isotonic, "sigmoid": sigmoid}
