"""Kamiran and Calders, "Data preprocessing techniques for classification without discrimination"."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from fairtrack.mitigation.interface import Mitigation, Predictor, groups_of
from fairtrack.mitigation.training import Trainer


def sizes_of(*keys: np.ndarray) -> np.ndarray:
    """For each row, how many rows have the same keys."""
    return pd.Series(keys[0]).groupby(list(keys)).transform("size").to_numpy()


def reweighing(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Weights under which the label is independent of the group."""
    return sizes_of(groups) * sizes_of(labels) / (len(labels) * sizes_of(groups, labels))


class Reweigh(Mitigation):
    kind: Literal["reweigh"] = "reweigh"

    def learn(self, trainer: Trainer) -> Predictor:
        weights = reweighing(groups_of(trainer.train), trainer.train.labels)
        return Predictor(trainer.model, trainer.fit(replace(trainer.train, weights=weights)), self)
