"""The anorexia paper's three ways to rank features. Each takes standardised features of a training set."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

# Above this many, elimination drops a twentieth of the features at a time, and they tie.
_ONE_AT_A_TIME = 300


class Ranking(NamedTuple):
    # From 1 for the best. Ties share their mean.
    ranks: np.ndarray
    importance: np.ndarray


def logistic() -> Any:
    from sklearn.linear_model import LogisticRegression

    # Newton's method converges fully in a few steps, so a near tie does not turn on a tolerance.
    return LogisticRegression(solver="newton-cholesky", tol=1e-6)


def _eliminated(features: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """As scikit-learn's RFE, but each fit starts from the last one's weights, which is much faster."""
    model = logistic().set_params(warm_start=True)
    left, rounds = np.arange(features.shape[1]), np.zeros(features.shape[1])
    step = max(1, len(left) // 20)
    while len(left):
        weakest = np.argsort(np.abs(model.fit(features[:, left], labels).coef_[0]), kind="stable")
        dropped = weakest[: np.clip(len(left) - _ONE_AT_A_TIME, 1, step)]
        rounds[left] += 1
        left, model.coef_ = np.delete(left, dropped), np.delete(model.coef_, dropped, axis=1)
    return rounds


def _shap(features: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """For a linear model the interventional Shapley value is exactly this product."""
    weights = logistic().fit(features, labels).coef_[0]
    return np.abs(weights * (features - features.mean(axis=0))).mean(axis=0)


def _mutual_information(features: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.feature_selection import mutual_info_classif

    # The estimator for continuous values is noisy on a column that has only two.
    two_valued = np.array([len(np.unique(column)) <= 2 for column in features.T])
    coded = np.where(two_valued, features > features.min(axis=0), features)
    return mutual_info_classif(coded, labels, discrete_features=two_valued, random_state=seed)


_METHODS: dict[str, Callable[[np.ndarray, np.ndarray, int], np.ndarray]] = {
    "rfe": _eliminated,
    "shap": _shap,
    "mi": _mutual_information,
}


def rank_features(method: str, features: np.ndarray, labels: np.ndarray, seed: int) -> Ranking:
    """A feature that does not vary comes last."""
    varies = features.any(axis=0)
    merit = np.full(features.shape[1], -np.inf)
    if varies.any():
        merit[varies] = _METHODS[method](features[:, varies], labels, seed)
    importance = np.full(features.shape[1], np.nan) if method == "rfe" else np.maximum(merit, 0)
    return Ranking(scipy.stats.rankdata(-merit), importance)


def scaled(scores: pd.Series) -> pd.Series:
    """From 0 for the lowest to 1 for the highest. Undefined if they are all equal."""
    return (scores - scores.min()) / (scores.max() - scores.min())
