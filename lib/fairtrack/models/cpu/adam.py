"""Keras's Adam with its defaults, in one pass over each array."""

import numpy as np
from numba import njit

_DECAY, _SQUARES_DECAY, _EPSILON = 0.9, 0.999, 1e-7
# A rare word's moments decay until they are subnormal, which many processors are slow at.
_NEGLIGIBLE = 1e-30


class Adam:
    def __init__(self, weights: list[np.ndarray], learning_rate: float) -> None:
        self._weights, self.learning_rate, self._steps = weights, learning_rate, 0
        self._moments = [np.zeros((2, each.size), np.float32) for each in weights]

    def update(self, gradients: list[np.ndarray]) -> None:
        self._steps += 1
        rate = self.learning_rate * np.sqrt(1 - _SQUARES_DECAY**self._steps) / (1 - _DECAY**self._steps)
        for weights, gradient, (means, squares) in zip(self._weights, gradients, self._moments, strict=True):
            _update(weights.reshape(-1), means, squares, gradient.ravel(), np.float32(rate))


@njit(error_model="numpy", nogil=True)
def _update(
    weights: np.ndarray, means: np.ndarray, squares: np.ndarray, gradient: np.ndarray, rate: np.float32
) -> None:
    zero, negligible = np.float32(0), np.float32(_NEGLIGIBLE)
    for at in range(len(weights)):
        mean = means[at] + (gradient[at] - means[at]) * np.float32(1 - _DECAY)
        square = squares[at] + (gradient[at] * gradient[at] - squares[at]) * np.float32(1 - _SQUARES_DECAY)
        means[at] = zero if abs(mean) < negligible else mean
        squares[at] = zero if square < negligible else square
        weights[at] -= rate * mean / (np.sqrt(square) + np.float32(_EPSILON))
