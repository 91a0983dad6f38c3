"""95% intervals from Wilson's limits, on numbers or arrays. Whatever is undefined is NaN."""

from typing import Any, NamedTuple

import numpy as np

Z = 1.959963984540054


class Estimate(NamedTuple):
    value: Any
    low: Any
    high: Any

    def columns(self, name: str, limits: str | None = None) -> dict[str, Any]:
        """`name`, and the limits as `name_low` and `name_high`, or under the name `limits`."""
        return {name: self.value, f"{limits or name}_low": self.low, f"{limits or name}_high": self.high}

    def complement(self) -> "Estimate":
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)


@np.errstate(divide="ignore", invalid="ignore")
def wilson(rate: Any, size: Any, z: float = Z) -> Estimate:
    spread = z * np.sqrt(size * rate * (1 - rate) + z**2 / 4)
    # In this form the limit at a rate of 0 or 1 is exactly 0 or 1.
    low, complement = (size * share**2 / (size * share + z**2 / 2 + spread) for share in (rate, 1 - rate))
    return Estimate(rate, low, 1 - complement)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """By MOVER. On two Wilson intervals this is Newcombe's hybrid score interval."""
    gap = first.value - second.value
    return Estimate(
        gap,
        gap - np.hypot(first.value - first.low, second.high - second.value),
        gap + np.hypot(first.high - first.value, second.value - second.low),
    )


def balanced_accuracy(fpr: Estimate, fnr: Estimate) -> Estimate:
    return Estimate(*((1 + part) / 2 for part in difference(fnr.complement(), fpr)))


@np.errstate(divide="ignore", invalid="ignore")
def ratio(first: Estimate, second: Estimate) -> Estimate:
    """By MOVER: the lower limit is the r at which the interval of first - r × second reaches 0."""

    def lower(top: Estimate, bottom: Estimate) -> Any:
        product = top.value * bottom.value
        near = top.low * (2 * top.value - top.low)
        far = bottom.high * (2 * bottom.value - bottom.high)
        limit = near / (product + np.sqrt(np.maximum(product**2 - near * far, 0)))
        return np.where(top.value == 0, 0 * bottom.value, limit)

    parts = np.divide(first.value, second.value), lower(first, second), 1 / lower(second, first)
    return Estimate(*(np.where(np.isfinite(part), part, np.nan) for part in parts))
