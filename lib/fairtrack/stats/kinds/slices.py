"""The `slices` table: the few combinations of traits, columns and groups in which a model errs most.

Every combination of up to three conditions is tried, and Bonferroni's correction covers them all. The
combinations of one, two and three conditions get equal shares of the 5%, so a simple one needs less evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, xlogy

from fairtrack.core.words import ALPHA, CELL, GAP, LABEL_OF
from fairtrack.stats.kinds.strata import Cut, Strata, refined, shares
from fairtrack.stats.metrics.error_rates import compare_sides

_DEEPEST, _MOST_SHOWN, _FEWEST = 3, 4, 20
# In the logarithm of a p-value. For less, some condition would sharpen a true slice by chance.
_PRICE_OF_A_CONDITION = 4
# Sets of cuts times strata. With more, the search is less deep.
_MOST_PLACES = 5_000_000


@dataclass(frozen=True)
class _Search:
    """The slices of some strata. Each set of cuts puts every stratum in one."""

    cuts: list[tuple[Cut, np.ndarray]]
    sets: list[tuple[int, ...]]
    # By set and stratum.
    slice_of: np.ndarray
    # By slice.
    set_of: np.ndarray
    named: np.ndarray

    @classmethod
    def of(cls, cuts: list[tuple[Cut, np.ndarray]], size: int) -> "_Search":
        """Each cut comes with the part of each of the `size` strata."""
        depths = [d for d in range(1, _DEEPEST + 1) if d == 1 or comb(len(cuts), d) * size <= _MOST_PLACES]
        sets = [chosen for depth in depths for chosen in combinations(range(len(cuts)), depth)]
        has_name = [np.array([bool(name) for name in cut.names])[parts] for cut, parts in cuts]
        codes = np.array([refined(np.zeros(size, int), *(cuts[at][1] for at in each)) for each in sets])
        counts = codes.max(axis=1) + 1
        slice_of = codes + (np.cumsum(counts) - counts)[:, None]
        named = np.zeros(counts.sum(), bool)
        named[slice_of] = [np.all([has_name[at] for at in each], axis=0) for each in sets]
        return cls(cuts, sets, slice_of, np.repeat(np.arange(len(sets)), counts), named)

    def summed(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.slice_of.ravel(), np.tile(values, len(self.sets)))

    def inside(self, place: int) -> np.ndarray:
        return self.slice_of[self.set_of[place]] == place

    def name(self, place: int) -> str:
        stratum = self.inside(place).argmax()
        cuts = (self.cuts[at] for at in self.sets[self.set_of[place]])
        return ", ".join(cut.names[parts[stratum]] for cut, parts in cuts)


def slices_of(strata: Strata) -> pd.DataFrame:
    sums = strata.sums
    whole = strata.evidence_of(
        pd.DataFrame({"side": sums["cell"], "stratum": sums.index, "factor": 1.0}), sums["cell"].max() + 1
    )
    worth = shares(whole["effective_n"].to_numpy(), whole["weight"].to_numpy()).reshape(-1, 2)
    found, sides = [], []
    for cell, own in sums.groupby("cell"):
        cuts = [
            (cut, parts)
            for variable in (*strata.variables, *(each.variable for each in strata.attributes))
            for cut in variable.cuts
            if np.ptp(parts := cut.part_of_level[variable.levels[own.index]])
        ]
        if not cuts:
            continue
        search = _Search.of(cuts, len(own))
        for metric, label in LABEL_OF.items():
            n, w, we = (
                own[name].to_numpy() * (own["label"] == label).to_numpy() for name in ("n", "w", "we")
            )
            for place, tries in _worst(search, n, w * worth[cell, label], we * worth[cell, label]):
                inside = search.inside(place)
                sides.append(pd.DataFrame({"side": 2 * len(found) + ~inside, "stratum": own.index}))
                figures = {"metric": metric, "slice": search.name(place), "n": n @ inside, "tries": tries}
                figures |= {"share": w @ inside / w.sum(), "share_of_errors": we @ inside / we.sum()}
                found.append(own.iloc[0][CELL].to_dict() | figures)
    if not found:
        return pd.DataFrame()
    # The search gave all examples the same worth. The test allows for each slice's own authors and weights.
    table, evidence = (
        pd.DataFrame(found),
        strata.evidence_of(pd.concat(sides).assign(factor=1.0), 2 * len(found)),
    )
    rate, rest, p_value = compare_sides(
        evidence, table.index.to_numpy(), table["metric"].map(LABEL_OF).to_numpy()
    )
    table = table.assign(**rate.columns("rate", "ci"), rest_rate=rest.value, verdict=GAP)
    table["p_adjusted"] = p_value * table["tries"]
    return table[table["p_adjusted"] < ALPHA]


def _worst(search: _Search, n: np.ndarray, w: np.ndarray, we: np.ndarray) -> Iterator[tuple[int, float]]:
    """Each slice, with the multiplier of its p-value. It must tell something that those before it do not."""
    sizes, errors = search.summed(n), search.summed(we)
    depth = np.array([len(each) for each in search.sets])[search.set_of]
    tried = search.named & (sizes >= _FEWEST) & (n.sum() - sizes >= _FEWEST)
    tries = np.bincount(depth, tried)[depth] * depth.max() * len(LABEL_OF)
    tried &= errors * w.sum() > search.summed(w) * we.sum()
    shown: list[np.ndarray] = []
    blocks = np.zeros(len(n), int)
    while len(shown) < _MOST_SHOWN and tried.any():
        evidence = sum(_evidence(search, w * (blocks == at), we * (blocks == at)) for at in set(blocks))
        log_p = log_ndtr(-np.sqrt(np.maximum(evidence, 0))) + np.log(np.maximum(tries, 1))
        if not (passing := tried & (log_p < np.log(ALPHA))).any():
            return
        place = int(np.argmin(np.where(passing, (log_p + _PRICE_OF_A_CONDITION * depth).round(6), np.inf)))
        yield place, tries[place]
        shown.append(search.inside(place))
        blocks = refined(blocks, shown[-1])
        # A slice whose errors have mostly been shown says the same, unless it is a small part of those.
        repeated = search.summed(we * np.any(shown, axis=0))
        tried &= (repeated <= errors / 2) | (errors <= min(we @ each for each in shown) / 2)


def _evidence(search: _Search, w: np.ndarray, we: np.ndarray) -> np.ndarray:
    """The likelihood-ratio statistic of each slice against the rest, negative where it errs less."""

    def fit(errors: np.ndarray, size: np.ndarray) -> np.ndarray:
        rate = np.clip(shares(errors, size), 1e-12, 1 - 1e-12)
        return xlogy(errors, rate) + xlogy(size - errors, 1 - rate)

    errors, size = search.summed(we), search.summed(w)
    ratio = 2 * (fit(errors, size) + fit(we.sum() - errors, w.sum() - size) - fit(we.sum(), w.sum()))
    return ratio * np.sign(errors * w.sum() - size * we.sum())
