"""A decision tree of scikit-learn's as plain arrays, and the way down it."""

from typing import Any

import numpy as np

from fairtrack.models.interface import State


def tree_of(classifier: Any) -> State:
    tree = classifier.tree_
    return {
        "children": np.stack([tree.children_left, tree.children_right]).astype(np.int32),
        "feature": tree.feature.astype(np.int32),
        "threshold": tree.threshold.copy(),
        "positive": tree.value[:, 0, 1] / tree.value[:, 0].sum(axis=1),
    }


def leaf_values(tree: State, features: np.ndarray) -> np.ndarray:
    """The share of positives in each row's leaf."""
    # The tree was grown on single precision, and its thresholds lie between such numbers.
    features = features.astype(np.float32)
    nodes = np.zeros(len(features), np.int32)
    # No path is longer than the tree is large, unless its file is damaged.
    for _ in tree["feature"]:
        if not len(rows := np.flatnonzero(tree["children"][0, nodes] >= 0)):
            break
        at = nodes[rows]
        nodes[rows] = tree["children"][(features[rows, tree["feature"][at]] > tree["threshold"][at]) * 1, at]
    return tree["positive"][nodes]
