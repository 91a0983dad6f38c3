"""How far all the raters agree: percent agreement, Fleiss' κ, Krippendorff's α and the ICCs.

An item with one rating says nothing about agreement, and enters none of these.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fairtrack.core.errors import InputError
from fairtrack.core.limits import JACKKNIFE_ITEMS, UNUSUAL_ITEMS
from fairtrack.stats import icc
from fairtrack.stats.intervals import Estimate, wilson

ALPHA = "krippendorff_alpha"
STATISTICS = [
    *("percent_agreement", "fleiss_kappa", ALPHA),
    *(f"{ALPHA}_{level}" for level in ("nominal", "ordinal", "interval")),
    *(f"icc_{model}_{of}" for of in "1k" for model in "123"),
]
UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def agreement_statistics(ratings: pd.DataFrame) -> dict[str, float]:
    """From `item, rater, rating`, a row for each pair. NaN is a missing rating, or an undefined statistic.

    `percent_agreement` is a share, from 0 to 1. `krippendorff_alpha` is at the nominal level. The other
    levels and the ICCs need a column of numbers.
    """
    return {name: float(each.value) for name, each in agreement_estimates(ratings, jackknife=False).items()}


def agreement_estimates(ratings: pd.DataFrame, jackknife: bool = True) -> dict[str, Estimate]:
    """The same statistics, with 95% intervals where the items allow one."""
    panel = _Panel.of(ratings)
    found = panel.estimates()
    sizes = np.bincount(panel.item)
    if jackknife and len(sizes) >= JACKKNIFE_ITEMS:
        found |= _widened_by_jackknife(found, panel)
    elif len(sizes) and not _spread_out(panel.category):
        found |= {name: UNDEFINED._replace(value=each.value) for name, each in found.items() if "icc" in name}
    for name, each in found.items():
        # Raters who never differed on these items have not shown that they never will.
        if not each.low < each.high:
            found[name] = Estimate(each.value, np.nan, np.nan)
    for name in [name for name in found if name.startswith("icc")]:
        found[f"{name[:-1]}k"] = icc.of_mean_rating(found[name], icc.raters_per_item(sizes))
    found[ALPHA] = found.get(f"{ALPHA}_nominal", UNDEFINED)
    return {
        name: found[name] if np.isfinite(found.get(name, UNDEFINED).value) else UNDEFINED
        for name in STATISTICS
    }


@dataclass(frozen=True)
class _Panel:
    """The ratings of the items that have two or more, as codes that count from 0."""

    item: np.ndarray
    category: np.ndarray
    # Each category's number, in rising order. None for words.
    scores: np.ndarray | None
    rater: np.ndarray

    @classmethod
    def of(cls, ratings: pd.DataFrame) -> Self:
        ratings = ratings.dropna(subset=["item", "rater", "rating"])
        if ratings.duplicated(["item", "rater"]).any():
            raise InputError("A rater has rated an item twice. Keep one rating for each item and rater.")
        ratings = ratings[ratings.duplicated("item", keep=False)]
        category, values = pd.factorize(ratings["rating"], sort=True)
        return cls(
            pd.factorize(ratings["item"], sort=True)[0],
            category,
            values.to_numpy(float) if pd.api.types.is_numeric_dtype(ratings["rating"]) else None,
            pd.factorize(ratings["rater"])[0],
        )

    def only(self, kept_items: np.ndarray) -> "_Panel":
        kept = kept_items[self.item]
        item = (np.cumsum(kept_items) - 1)[self.item[kept]]
        return _Panel(item, self.category[kept], self.scores, self.rater[kept])

    def estimates(self) -> dict[str, Estimate]:
        """Those that the ratings define."""
        if not len(self.item):
            return {}
        sizes, totals = np.bincount(self.item), np.bincount(self.category).astype(float)
        cells, counts = np.unique(self.item * len(totals) + self.category, return_counts=True)
        agreeing = np.bincount(cells // len(totals), counts * (counts - 1.0)) / (sizes * (sizes - 1.0))
        found = {"percent_agreement": wilson(agreeing.mean(), len(sizes))}
        # On one item, κ and α are fixed by the number of raters, whatever those say.
        if np.count_nonzero(totals) < 2 or len(sizes) < 2:
            return found
        # In κ each item weighs the same, however many rated it. In α each rating does.
        shares, n = np.bincount(self.category, 1 / sizes[self.item]) / len(sizes), len(self.item)
        values = {
            "fleiss_kappa": 1 - (1 - agreeing.mean()) / (1 - shares @ shares),
            f"{ALPHA}_nominal": 1 - (n - 1) * (sizes * (1 - agreeing)).sum() / (n**2 - totals @ totals),
        }
        if self.scores is not None:
            # Krippendorff's ordinal distance is the distance between mid-ranks.
            for level, places in (("ordinal", totals.cumsum() - totals / 2), ("interval", self.scores)):
                values[f"{ALPHA}_{level}"] = _alpha_of_distances(self.item, places[self.category], sizes)
            found |= icc.of_one_rating(self.item, self.scores[self.category], self.rater)
        return found | {name: Estimate(value, np.nan, np.nan) for name, value in values.items()}


def _spread_out(category: np.ndarray) -> bool:
    """Whether limits from the F distribution will do. With one rating in ten positive, 70% hold the truth."""
    uses = np.bincount(category)
    return len(uses) > 2 and 2 * uses.max() <= len(category)


def _alpha_of_distances(item: np.ndarray, place: np.ndarray, sizes: np.ndarray) -> float:
    place = place - place.mean()
    within = np.bincount(item, np.square(place - (np.bincount(item, place) / sizes)[item]))
    return 1 - (1 - 1 / len(item)) * (within * sizes / (sizes - 1)).sum() / np.square(place).sum()


@np.errstate(divide="ignore", invalid="ignore")
def _widened_by_jackknife(found: dict[str, Estimate], panel: _Panel) -> dict[str, Estimate]:
    """Leaves out one block of items at a time, on Fisher's z scale.

    An ICC keeps the wider limits, since those from the F distribution are too narrow for skewed ratings.
    """
    items = panel.item.max() + 1
    # Each block costs a pass over the ratings.
    blocks = min(items, 100 if len(panel.item) < 200_000 else 20)
    block = np.random.default_rng(0).permutation(items) % blocks
    partial = [panel.only(block != left_out).estimates() for left_out in range(blocks)]
    unusual = np.unique(panel.item[panel.category != np.bincount(panel.category).argmax()])
    widened = {}
    for name in found.keys() - {"percent_agreement"}:
        value, low, high = found[name]
        spread = np.arctanh([each.get(name, UNDEFINED).value for each in partial]).std()
        reach = stdtrit(blocks - 1, 0.975) * np.sqrt(blocks - 1) * spread
        if spread < 1e-12 or len(unusual) < UNUSUAL_ITEMS:
            reach = np.nan
        lower, upper = np.tanh(np.arctanh(value) + np.array([-reach, reach]))
        widened[name] = Estimate(
            value, np.minimum(lower, np.fmin(low, 1)), np.maximum(upper, np.fmax(high, -1))
        )
    return widened
