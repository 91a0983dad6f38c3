"""Kim's CNN. Only the window that won a filter's maximum has a gradient, so the way back is sparse."""

import numpy as np
from numba import njit

from fairtrack.models.cpu.network import Backward, Batch, CpuNetwork


class CpuCnn(CpuNetwork):
    def from_keras(self, middle: list[np.ndarray]) -> list[np.ndarray]:
        """Taps × filters × dimensions, and widths × filters."""
        self._widths = np.array([len(kernel) for kernel in middle[::2]])
        return [np.concatenate(middle[::2]).transpose(0, 2, 1), np.stack(middle[1::2])]

    def to_keras(self) -> list[np.ndarray]:
        taps, biases = self.middle
        kernels = np.split(taps.transpose(0, 2, 1), np.cumsum(self._widths)[:-1])
        return [each for pair in zip(kernels, biases, strict=True) for each in pair]

    def forward(self, batch: Batch) -> tuple[np.ndarray, Backward]:
        (taps, biases), vectors, reach = self.middle, batch.vectors, int(self._widths.max())
        responses = (vectors @ taps.reshape(-1, taps.shape[2]).T).reshape(len(vectors), *taps.shape[:2])
        places = np.pad(batch.places, ((0, 0), (reach, reach)))
        peaks, starts = _pool(responses, self._widths, places, reach, batch.lengths)
        peaks += biases

        def backward(d_features: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
            d_peaks = d_features.reshape(peaks.shape) * (peaks > 0)
            shares, windows = (np.ascontiguousarray(each.transpose(1, 2, 0)) for each in (d_peaks, starts))
            d_vectors, d_taps = _pool_backward(shares, windows, self._widths, places, vectors, taps)
            return d_vectors, [d_taps, d_peaks.sum(axis=0)]

        return np.maximum(peaks, 0).reshape(len(peaks), -1), backward


@njit(nogil=True)
def _pool(
    responses: np.ndarray, widths: np.ndarray, places: np.ndarray, first: int, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each filter's largest response to a post, and where that window starts."""
    filters = responses.shape[2]
    peaks = np.empty((len(places), len(widths), filters), np.float32)
    starts = np.zeros(peaks.shape, np.int32)
    total = np.empty(filters, np.float32)
    for post in range(len(places)):
        tap = 0
        for kind, width in enumerate(widths):
            peak, peak_start = peaks[post, kind], starts[post, kind]
            for f in range(filters):
                peak[f] = -np.inf
            for at in range(lengths[post]):
                start = first + at - (width - 1) // 2
                row = responses[places[post, start], tap]
                for f in range(filters):
                    total[f] = row[f]
                for step in range(1, width):
                    row = responses[places[post, start + step], tap + step]
                    for f in range(filters):
                        total[f] += row[f]
                for f in range(filters):
                    peak_start[f] = np.int32(start) if total[f] > peak[f] else peak_start[f]
                    peak[f] = max(peak[f], total[f])
            tap += width
    return peaks, starts


@njit(fastmath={"contract"}, nogil=True)
def _pool_backward(
    d_peaks: np.ndarray,
    starts: np.ndarray,
    widths: np.ndarray,
    places: np.ndarray,
    vectors: np.ndarray,
    taps: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    d_vectors, d_taps = np.zeros_like(vectors), np.zeros_like(taps)
    first_tap = 0
    for kind, width in enumerate(widths):
        for f in range(taps.shape[1]):
            for post in range(len(places)):
                share = d_peaks[kind, f, post]
                if share == 0:
                    continue
                for step in range(width):
                    word, tap = places[post, starts[kind, f, post] + step], first_tap + step
                    for d in range(vectors.shape[1]):
                        d_taps[tap, f, d] += share * vectors[word, d]
                    for d in range(vectors.shape[1]):
                        d_vectors[word, d] += share * taps[tap, f, d]
        first_tap += width
    return d_vectors, d_taps
