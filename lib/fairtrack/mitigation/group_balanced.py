"""Training in which every group counts for as much as any other, within each label."""

from dataclasses import replace
from typing import Literal

import numpy as np

from fairtrack.mitigation.interface import Mitigation, Predictor, groups_of
from fairtrack.mitigation.judging import FEWEST
from fairtrack.mitigation.reweigh import sizes_of
from fairtrack.mitigation.training import Trainer


def keeping_base_rate(weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Scaled to a mean of 1 within each label."""
    return weights * sizes_of(labels) / np.bincount(labels, weights)[labels]


def balancing(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    # A handful of examples must not outweigh thousands.
    return keeping_base_rate(1 / np.maximum(sizes_of(groups, labels), FEWEST), labels)


class GroupBalanced(Mitigation):
    kind: Literal["group-balanced"] = "group-balanced"

    def learn(self, trainer: Trainer) -> Predictor:
        weights = balancing(groups_of(trainer.train), trainer.train.labels)
        return Predictor(trainer.model, trainer.fit(replace(trainer.train, weights=weights)), self)
