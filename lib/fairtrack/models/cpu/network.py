"""What both networks have around their middle: word vectors below, and dropout and a softmax above.

In this package, `d_x` is the gradient of the loss with respect to `x`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from fairtrack.models.cpu.adam import Adam
from fairtrack.text.tokens import PADDING

# From the gradient of the features to those of the batch's vectors and of the middle's weights.
Backward = Callable[[np.ndarray], tuple[np.ndarray, list[np.ndarray]]]


@dataclass(frozen=True)
class Batch:
    # A row for each distinct word, so that a frequent one is multiplied once. Row 0 is the padding's.
    vectors: np.ndarray
    # Each post's words, as rows of `vectors`.
    places: np.ndarray
    lengths: np.ndarray


class CpuNetwork(ABC):
    """Starts from a Keras model's weights, and stands in for it in training."""

    def __init__(self, network: Any, learning_rate: float, dropout: float, seed: int) -> None:
        self.output_shape = network.output_shape
        arrays = [np.array(each, np.float32, order="C") for each in network.get_weights()]
        self._table, self._head = arrays[0], arrays[-2:]
        self.middle = [np.ascontiguousarray(each) for each in self.from_keras(arrays[1:-2])]
        self._table_gradient = np.zeros_like(self._table)
        self._tunes_table = bool(network.get_layer("embedding").trainable)
        above = self.middle + self._head
        self.optimizer = Adam([self._table, *above] if self._tunes_table else above, learning_rate)
        self._dropout, self._random = dropout, np.random.default_rng([seed, 1])

    def from_keras(self, middle: list[np.ndarray]) -> list[np.ndarray]:
        return middle

    def to_keras(self) -> list[np.ndarray]:
        return self.middle

    @abstractmethod
    def forward(self, batch: Batch) -> tuple[np.ndarray, Backward]:
        """Each post's features."""

    def get_weights(self) -> list[np.ndarray]:
        return [each.copy() for each in (self._table, *self.to_keras(), *self._head)]

    def _batch(self, words: np.ndarray) -> tuple[np.ndarray, Batch]:
        distinct, places = np.unique(np.append(words, PADDING), return_inverse=True)
        vectors = self._table[distinct]
        vectors[0] = 0
        return distinct, Batch(vectors, places[:-1].reshape(words.shape), (words != PADDING).sum(axis=1))

    def predict_on_batch(self, words: np.ndarray) -> np.ndarray:
        kernel, bias = self._head
        return softmax(self.forward(self._batch(words)[1])[0] @ kernel + bias, axis=1)

    # A fit that diverges is told so when it is scored.
    @np.errstate(all="ignore")
    def train_on_batch(
        self, words: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        (distinct, batch), (kernel, bias) = self._batch(words), self._head
        features, backward = self.forward(batch)
        is_kept = self._random.random(features.shape, np.float32) >= self._dropout
        kept = is_kept / np.float32(1 - self._dropout)
        features = features * kept
        errors = softmax(features @ kernel + bias, axis=1)
        errors -= labels if labels.ndim == 2 else np.eye(len(bias), dtype=np.float32)[labels]
        errors *= (1 if weights is None else weights[:, None]) / len(labels)
        d_vectors, d_middle = backward(errors @ kernel.T * kept)
        self._table_gradient[distinct[1:]] = d_vectors[1:]
        d_above = [*d_middle, features.T @ errors, errors.sum(axis=0)]
        self.optimizer.update([self._table_gradient, *d_above] if self._tunes_table else d_above)
        self._table_gradient[distinct] = 0
