"""Where a sheet's next labels narrow its open gaps most, and how many of them would settle the gate."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairtrack.stats.intervals import Estimate, Z, difference, wilson

_RATE = ["attribute", "group", "label"]
_ROUNDS = 15
# Where one gap seems to lie beyond the limit, it alone can settle the gate. The others get this much heed.
_OTHER_GAPS = 0.2
# A sheet of just the size that the rates foretell settles only half of the time.
_ROOM = 1.3
# Small rounds use up the risk, and large ones rest on rates that are still unsure.
_LEAST_GROWTH, _MOST_GROWTH = 1.5, 3


@dataclass(frozen=True)
class Outlook:
    """What a sheet's labels foretell. Its arrays are by rate, by stratum, or by both in that order."""

    rates: pd.Series
    posts: np.ndarray
    drawn: np.ndarray
    # A rate's effective count is 1 over the larger of these two times 1 / rows, as in `evidence`.
    costs: np.ndarray
    # For each gap, the places of its two rates.
    gaps: np.ndarray

    @classmethod
    def of(
        cls, counts: pd.DataFrame, references: Mapping[str, str], evidence: pd.DataFrame | None = None
    ) -> "Outlook":
        """`counts` is laid out as `sheet_strata`. `evidence` tells what authors and copies cost."""
        strata = counts.groupby("stratum")[["posts", "drawn"]].first()
        n = counts.pivot_table("n", ["attribute", "group", "prediction", "stratum"], "label", "sum")
        # A label that a stratum has not shown yet may still be there.
        n = n.reindex(columns=[0, 1]).fillna(0)
        smooth = n + 0.5
        shares = (
            smooth / smooth.sum(axis=1).groupby(["attribute", "stratum"]).transform("sum").to_numpy()[:, None]
        ).stack()
        shares = shares.unstack(["prediction", "stratum"], 0).reindex(
            columns=pd.MultiIndex.from_product([[0, 1], strata.index]), fill_value=0
        )
        posts, drawn = strata.to_numpy(float).T
        unflagged, flagged = (shares[answer].to_numpy() * posts for answer in (0, 1))
        whole = (unflagged + flagged).sum(axis=1, keepdims=True)
        rate = np.clip(flagged.sum(axis=1, keepdims=True) / whole, 1e-6, 1 - 1e-6)
        by_outcome = flagged * (1 - rate) / rate + unflagged * rate / (1 - rate)
        costs = np.array([unflagged + flagged, by_outcome]) * posts / whole**2
        rates = pd.Series(rate[:, 0], shares.index)
        if evidence is not None:
            seen = evidence.set_index(_RATE).reindex(rates.index)
            labelled = n.sum(axis=1).groupby(["attribute", "stratum"]).sum().groupby("stratum").max()
            foretold = 1 / (costs @ (1 / labelled.to_numpy())).max(axis=0)
            costs *= (
                np.maximum(foretold / seen["effective_n"].where(seen["n"] >= 20), 1)
                .fillna(1)
                .to_numpy()[:, None]
            )
        pairs = [
            (place, rates.index.get_loc((attribute, references[attribute], label)))
            for place, (attribute, group, label) in enumerate(rates.index)
            if group != references[attribute]
        ]
        return cls(rates, posts, drawn, costs, np.array(pairs).reshape(-1, 2))

    def intervals(self, rows: np.ndarray, z: float = Z) -> Estimate:
        """Of each gap, with so many labelled rows in each stratum. A gap in FNR has its sign turned."""
        sizes, rates = 1 / (self.costs @ (1 / rows)).max(axis=0), self.rates.to_numpy()
        return difference(*(wilson(rates[side], sizes[side], z) for side in self.gaps.T))

    def allocate(self, size: int, max_gap: float | None = None) -> np.ndarray:
        """The rows of each stratum, `size` in all. With no limit, the widest intervals are narrowed."""
        now = self.intervals(self.drawn)
        width, heed = now.high - now.low, np.ones(len(self.gaps))
        excess = np.abs(now.value) - (max_gap or 1)
        # The nearer a gap is to the limit, the more it needs, but its distance is itself unsure.
        margin = np.hypot(excess, width / 8) if max_gap else heed
        if excess.max() > 0:
            surest = np.arange(len(excess)) == np.argmax(excess / width)
            heed = np.where(surest, 1, _OTHER_GAPS) * margin**2
        spreads = (self.rates * (1 - self.rates)).to_numpy()[:, None]
        rows = self._neyman(self.drawn, size)
        # Small steps toward the least sum of squared needs, with a smooth form of the larger cost.
        for _ in range(_ROUNDS):
            leaning = (self.costs @ (1 / rows))[..., None] ** 4
            costs = (leaning * self.costs).sum(axis=0) / leaning.sum(axis=0)
            needs = (spreads * costs)[self.gaps].sum(axis=1) * (heed / margin**2)[:, None]
            rows += (self._neyman(np.sqrt(needs @ (1 / rows) @ needs), size) - rows) / 3
        whole = np.floor(rows + 1e-6)
        spare = np.argsort(np.where(whole < self.posts, whole - rows, np.inf), kind="stable")
        whole[spare[: int(min(size, self.posts.sum()) - whole.sum())]] += 1
        return whole.astype(int)

    def _neyman(self, worth: np.ndarray, size: int) -> np.ndarray:
        """In proportion to `worth`, but with every row that is drawn, and no more than there are posts."""
        worth = np.maximum(worth / worth.max(), 1e-9)
        # The total is linear in the factor between the points at which some stratum starts or stops growing.
        factors = np.unique([self.drawn / worth, self.posts / worth])
        totals = np.clip(np.outer(factors, worth), self.drawn, self.posts).sum(axis=1)
        return np.clip(worth * np.interp(size, totals, factors), self.drawn, self.posts)

    def settling_size(self, max_gap: float, z: float) -> int | None:
        """The least sheet that decides the gate if the rates stay. None if the posts are too few."""

        def settles(size: int) -> bool:
            _, low, high = self.intervals(self.allocate(size, max_gap), z)
            return bool((np.maximum(low, -high) > max_gap).any() or (np.maximum(high, -low) <= max_gap).all())

        sizes = np.geomspace(self.drawn.sum(), self.posts.sum(), 100).round().astype(int).tolist()
        return sizes[bisect_left(sizes, True, key=settles)] if settles(sizes[-1]) else None

    def next_size(self, settling: int | None) -> int:
        """The sheet to ask for, as a round number."""
        drawn, posts = self.drawn.sum(), self.posts.sum()
        size = np.clip(_ROOM * (settling or posts), _LEAST_GROWTH * drawn, _MOST_GROWTH * drawn)
        step = 10 ** max(np.floor(np.log10(size)) - 1, 0)
        return int(min(np.ceil(size / step) * step, posts))
