"""The BiLSTM, with no step spent on padding, and one product for each weight's gradient."""

from itertools import pairwise

import numpy as np
from numba import njit
from scipy import sparse

from fairtrack.models.cpu.network import Backward, Batch, CpuNetwork


class CpuBiLstm(CpuNetwork):
    def forward(self, batch: Batch) -> tuple[np.ndarray, Backward]:
        # With the longest first, the posts that are still being read are always the first so many.
        order = np.argsort(-batch.lengths, kind="stable")
        lengths, places = batch.lengths[order], batch.places[order]
        steps, posts = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
        bounds = np.searchsorted(steps, np.arange(lengths[0] + 1))
        last = np.empty_like(order)
        last[order] = bounds[lengths - 1] + np.arange(len(order))
        ahead = _Pass(self.middle[:3], batch.vectors, places[posts, steps], bounds)
        back = _Pass(self.middle[3:], batch.vectors, places[posts, lengths[posts] - 1 - steps], bounds)

        def backward(d_features: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
            first, second = map(_Pass.backward, (ahead, back), np.hsplit(d_features[order], 2))
            return first[0] + second[0], first[1] + second[1]

        return np.hstack([ahead.states[last], back.states[last]]), backward


class _Pass:
    """One direction. Its arrays have a row a token: all the first ones, then all the second, and so on."""

    def __init__(
        self, weights: list[np.ndarray], vectors: np.ndarray, words: np.ndarray, bounds: np.ndarray
    ) -> None:
        self._weights, self._vectors, self._words = weights, vectors, words
        kernel, recurrent, bias = weights
        units = len(recurrent)
        self._steps = [slice(*pair) for pair in pairwise(bounds)]
        # The same posts' rows, a step earlier.
        self._earlier = [
            slice(one.start, one.start + two.stop - two.start) for one, two in pairwise(self._steps)
        ]
        # The logistic is a tanh at half the scale, so one call serves Keras's gates i, f, c and o.
        scale = np.repeat(np.array([0.5, 0.5, 1, 0.5], np.float32), units)
        self._gates = (vectors @ kernel + bias)[words]
        self._cells, self._squashed, self.states = np.zeros((3, len(words), units), np.float32)
        for rows, earlier in zip(self._steps, [None, *self._earlier], strict=True):
            gates = self._gates[rows]
            if earlier:
                gates += self.states[earlier] @ recurrent
            gates *= scale
            np.tanh(gates, out=gates)
            _cell_forward(gates, self._cells[earlier or rows], self._cells[rows])
            np.tanh(self._cells[rows], out=self._squashed[rows])
            np.multiply(gates[:, 3 * units :], self._squashed[rows], out=self.states[rows])

    def backward(self, d_last: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        kernel, recurrent, _ = self._weights
        d_states, d_cells = np.array(d_last, order="C"), np.zeros(d_last.shape, np.float32)
        for rows, earlier in reversed(list(zip(self._steps, [None, *self._earlier], strict=True))):
            before = self._cells[earlier] if earlier else np.zeros_like(d_cells)
            _cell_backward(self._gates[rows], before, self._squashed[rows], d_states, d_cells)
            if earlier:
                np.matmul(self._gates[rows], recurrent.T, out=d_states[: rows.stop - rows.start])
        d_gates, tokens = self._gates, len(self._words)
        uses = (np.ones(tokens, np.float32), (self._words, np.arange(tokens)))
        d_words = sparse.csr_array(uses, (len(self._vectors), tokens)) @ d_gates
        earlier_states = np.concatenate([self.states[rows] for rows in (slice(0), *self._earlier)])
        d_recurrent = earlier_states.T @ d_gates[self._steps[0].stop :]
        return d_words @ kernel.T, [self._vectors.T @ d_words, d_recurrent, d_words.sum(axis=0)]


@njit(nogil=True)
def _cell_forward(gates: np.ndarray, before: np.ndarray, cells: np.ndarray) -> None:
    """Finishes the gates, and fills the cells."""
    half, units = np.float32(0.5), cells.shape[1]
    for row in range(len(gates)):
        i, f, c, o = gates[row].reshape(4, units)
        for gate in (i, f, o):
            for u in range(units):
                gate[u] = half * gate[u] + half
        for u in range(units):
            cells[row, u] = f[u] * before[row, u] + i[u] * c[u]


@njit(nogil=True)
def _cell_backward(
    gates: np.ndarray, before: np.ndarray, squashed: np.ndarray, d_states: np.ndarray, d_cells: np.ndarray
) -> None:
    """Overwrites the gates with their gradients, and takes that of the cells a step back."""
    one, units = np.float32(1), squashed.shape[1]
    for row in range(len(gates)):
        i, f, c, o = gates[row].reshape(4, units)
        d_state, d_cell, tanh, earlier = d_states[row], d_cells[row], squashed[row], before[row]
        for u in range(units):
            d_cell[u] += d_state[u] * o[u] * (one - tanh[u] * tanh[u])
            o[u] = d_state[u] * tanh[u] * o[u] * (one - o[u])
        for u in range(units):
            i[u], c[u] = d_cell[u] * c[u] * i[u] * (one - i[u]), d_cell[u] * i[u] * (one - c[u] * c[u])
        for u in range(units):
            f[u], d_cell[u] = d_cell[u] * earlier[u] * f[u] * (one - f[u]), d_cell[u] * f[u]
