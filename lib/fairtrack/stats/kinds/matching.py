"""Weighs the reference group to another group's mix of kinds, for many comparisons at once."""

from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from fairtrack.stats.kinds.strata import refined, shares, totals

_FEW, _MANY = 5, 10
_ROUNDS = 30
# Where weights follow the outcome, a kind and a pair of values need this many of the heavier examples.
_HEAVY_FOR_A_KIND, _HEAVY_FOR_A_PAIR = 20, 100
# So little is left by raking that has only not quite come to rest.
_BALANCED = 0.005


class Sums(NamedTuple):
    """Of one group, for each row of `Kinds`."""

    n: np.ndarray
    w: np.ndarray
    we: np.ndarray
    ww: np.ndarray
    wwe: np.ndarray


@dataclass(frozen=True)
class Kinds:
    """A row for each comparison, and each kind that either of its two groups has."""

    comparison: np.ndarray
    # For each variable.
    levels: list[np.ndarray]
    own: Sums
    reference: Sums

    def by(self, size: int) -> list[np.ndarray]:
        """The rows' codes, for each set of so many variables."""
        varying = [levels for levels in self.levels if np.ptp(levels)]
        return [refined(self.comparison, *chosen) for chosen in combinations(varying, size)]

    def total(self, values: np.ndarray) -> np.ndarray:
        return totals(self.comparison, values)


class Match(NamedTuple):
    """Each has a value for every row."""

    # Whether the reference has examples like the row's.
    usable: np.ndarray
    # The share that the reference's examples of the row get.
    mix: np.ndarray
    # Of the row's comparison.
    overlap: np.ndarray


def match(kinds: Kinds) -> Match:
    """Where every kind has a match, the reference gets exactly the group's share of each (Kitagawa).

    The share of the other kinds is spread over the reference, which is then raked: once toward the group's
    share of each pair of values, and then to its share of each value.
    """
    singles, pairs = kinds.by(1), kinds.by(2)
    usable, skew = _comparable(kinds, singles, pairs), _skew(kinds)
    wanted, available = (
        shares(side.w * usable, kinds.total(side.w * usable)) for side in (kinds.own, kinds.reference)
    )
    mix = np.where(kinds.reference.w > _HEAVY_FOR_A_KIND * skew, wanted, 0)
    mix += available * kinds.total(wanted - mix)
    # Thin pairs are hardly followed, since that would only add noise.
    damping = shares(np.full(len(mix), _FEW), kinds.total(kinds.reference.n))
    for codes in pairs:
        ratio = shares(totals(codes, wanted) + damping, totals(codes, mix) + damping)
        mix *= np.where(totals(codes, kinds.reference.w) >= _HEAVY_FOR_A_PAIR * skew, ratio, 1)
    targets = [np.bincount(codes, wanted) for codes in singles]
    for _ in range(_ROUNDS):
        for codes, target in zip(singles, targets, strict=True):
            mix *= shares(target, np.bincount(codes, mix))[codes]
    mix = shares(mix, kinds.total(mix))

    # A few examples cannot take on every mix. What raking could not move has no match either.
    unmoved = np.zeros(len(mix))
    for codes in singles:
        unmoved += kinds.total(wanted * np.maximum(1 - shares(totals(codes, mix), totals(codes, wanted)), 0))
    overlap = 1 - shares(kinds.total(kinds.own.w * ~usable), kinds.total(kinds.own.w))
    return Match(usable, mix, overlap * np.where(unmoved > _BALANCED, np.maximum(1 - unmoved, 0), 1))


def _comparable(kinds: Kinds, singles: list[np.ndarray], pairs: list[np.ndarray]) -> np.ndarray:
    """Among many variables, a rare kind may have no match by chance, although each of its values does.

    But what is common in the group, and all but absent from the reference, has no comparison.
    """
    found = kinds.total(kinds.reference.n) > 0
    for codes in singles:
        found &= totals(codes, kinds.reference.n) > 0
    for codes in (*singles, *pairs, np.arange(len(found))):
        own, reference = totals(codes, kinds.own.n), totals(codes, kinds.reference.n)
        found &= (reference >= _FEW) | (own < _MANY * (reference + 1))
    return found


def _skew(kinds: Kinds) -> np.ndarray:
    """How far the weights of the reference's errors and right answers differ, as in a sheet from `sample`.

    The weighted rate of a few such examples leans toward the outcome that was oversampled.
    """
    _, w, we, ww, wwe = map(kinds.total, kinds.reference)
    skew = np.abs(shares(wwe, we) - shares(ww - wwe, w - we))
    return np.where((we > 0) & (we < w * (1 - 1e-9)), skew, 0)


def shapley_parts(kinds: Kinds, mix: np.ndarray) -> np.ndarray:
    """By variable and comparison: what matching it adds to the reference's rate, averaged over all orders."""
    varying = [place for place, levels in enumerate(kinds.levels) if np.ptp(levels)]
    size, parts = len(varying), np.zeros((len(kinds.levels), kinds.comparison.max() + 1))

    def add(chosen: list[int], codes: np.ndarray, rest: list[int]) -> None:
        rates = shares(totals(codes, kinds.reference.we), totals(codes, kinds.reference.w))
        rate = np.bincount(kinds.comparison, mix * rates)
        for place in varying:
            before = len(chosen) - (place in chosen)
            parts[place] += (rate if place in chosen else -rate) / (size * comb(size - 1, before))
        for step, place in enumerate(rest):
            add([*chosen, place], refined(codes, kinds.levels[place]), rest[step + 1 :])

    add([], kinds.comparison, varying)
    return parts
