"""Examples summed by cell, label, group and kind. Like-for-like gaps and slices both start from these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd


class Cut(NamedTuple):
    """A way to sort a variable's levels into parts that can be put in words."""

    part_of_level: np.ndarray
    # Such as `no link` or `site = b`. A part with no name is never shown.
    names: Sequence[str]
    # The same as they follow "posts" in a sentence.
    clauses: Sequence[str]


@dataclass(frozen=True)
class Variable:
    name: str
    # For each stratum.
    levels: np.ndarray
    cuts: Sequence[Cut]


@dataclass(frozen=True)
class Attribute:
    # Its levels are places in `groups`, or one more than the last for an example with no group.
    variable: Variable
    groups: list[str]
    # A column that the groups are made of is not among them.
    adjusted_for: list[Variable]


@dataclass(frozen=True)
class Strata:
    # A row for each, sorted: the cell, its number as `cell`, `label`, and the moments `n, w, we, ww, wwe`.
    sums: pd.DataFrame
    variables: list[Variable]
    attributes: list[Attribute]
    # From rows of `side, stratum, factor` and the number of sides, to each side's `evidence`. A side is
    # the examples of some strata, with their weights multiplied by the factors.
    evidence_of: Callable[[pd.DataFrame, int], pd.DataFrame]


def categories(names: Sequence[str], clauses: Sequence[str] = ()) -> Cut:
    return Cut(np.arange(len(names)), names, clauses or [f"with {name}" for name in names])


def refined(codes: np.ndarray, *levels: np.ndarray) -> np.ndarray:
    """Numbers from 0, which are equal where `codes` and all the `levels` are."""
    for each in levels:
        codes = pd.factorize(codes * (each.max(initial=0) + 1) + each)[0]
    return codes


def totals(codes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each place, the sum of the values that share its code."""
    return np.bincount(codes, values)[codes]


def shares(values: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    """0 where the whole is."""
    return values / np.where(wholes > 0, wholes, np.inf)
