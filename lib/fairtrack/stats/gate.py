"""`gate`: are all FPR and FNR gaps within a limit, and if that is not known, what would settle it?"""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fairtrack.core.words import ALPHA, CELL, GROUP, LABEL_OF
from fairtrack.stats.intervals import difference, wilson

PASS, FAIL, OPEN = "pass", "fail", "too-little-evidence"
MOST_EXAMPLES = 1_000_000
_SIZES = np.unique(np.geomspace(1, MOST_EXAMPLES, 1500).round())
_SIDES = ("group", "reference")


def z_of_round(number: int) -> float:
    """Each round of labels has half the last one's risk of a wrong pass, so that all add up to under 5%."""
    return float(-ndtri(ALPHA / 2**number))


def judged_gaps(
    gaps: pd.DataFrame, evidence: pd.DataFrame, unanswered: pd.DataFrame, max_gap: float, z: float
) -> pd.DataFrame:
    """The FPR and FNR rows of `gaps`, with the further columns that `Gate` describes."""
    gaps = gaps[gaps["metric"].isin(LABEL_OF)].reset_index(drop=True)
    own, reference = (_side(gaps, side, evidence, unanswered) for side in _SIDES)
    _, low, high = difference(*(wilson(side["rate"], side["effective_n"], z) for side in (own, reference)))
    # The rows with no answer may all be errors, or all be right.
    worst_low = low - own["rate"] * own["unknown"] - (1 - reference["rate"]) * reference["unknown"]
    worst_high = high + (1 - own["rate"]) * own["unknown"] + reference["rate"] * reference["unknown"]
    beyond, within = _against_limit(low, high, max_gap)[0], _against_limit(worst_low, worst_high, max_gap)[1]
    needs = pd.DataFrame(
        [_needs(own.loc[at], reference.loc[at], max_gap, z) for at in gaps.index[~beyond & ~within]],
        gaps.index[~beyond & ~within],
        ["more", "reference_more", "posts", "reference_posts"],
        dtype=float,
    )
    gaps = gaps.assign(ci_low=low, ci_high=high, worst_low=worst_low, worst_high=worst_high)
    gaps["unanswered"] = (own["lost"] + reference["lost"]).astype(int)
    limited = [side.reindex(columns=["effective_n_limit"]).notna().iloc[:, 0] for side in (own, reference)]
    gaps["much_copied"] = limited[0] | limited[1]
    return gaps.assign(outcome=np.select([beyond, within], [FAIL, PASS], OPEN)).join(needs)


def _side(gaps: pd.DataFrame, side: str, evidence: pd.DataFrame, unanswered: pd.DataFrame) -> pd.DataFrame:
    """For each gap, this side's `evidence`, the `lost` rows that may be its, and their share, `unknown`."""
    keys = gaps[[*CELL, "attribute"]].assign(group=gaps[side], label=gaps["metric"].map(LABEL_OF))
    of_label = evidence["weight"] / evidence.groupby(GROUP)["weight"].transform("sum")
    rows = (
        keys.merge(evidence.assign(of_label=of_label), "left") if len(keys) else evidence.assign(of_label=0.0)
    )
    lost, weight = np.zeros((2, len(rows)))
    for each in unanswered.itertuples():
        known = [name for name in (*GROUP, "label") if pd.notna(getattr(each, name))]
        may_be_its = np.all([rows[name] == getattr(each, name) for name in known], axis=0)
        lost += may_be_its * each.n
        weight += may_be_its * (each.weight if pd.notna(each.weight) else each.n * rows["weight"] / rows["n"])
    rate = gaps["rate" if side == "group" else "reference_rate"]
    return rows.assign(rate=rate, lost=lost, unknown=weight / (weight + rows["weight"]))


def _against_limit(low: Any, high: Any, max_gap: float) -> tuple[Any, Any]:
    """Which intervals lie wholly beyond the limit, and which wholly within it."""
    return (low > max_gap) | (high < -max_gap), (low >= -max_gap) & (high <= max_gap)


def _needs(own: pd.Series, reference: pd.Series, max_gap: float, z: float) -> list[float]:
    """Brings both groups up to one size, the least that settles it. NaN if none does."""
    sizes = np.array([own["effective_n"], reference["effective_n"]])
    # A group with no examples yet is taken to have the other's rate, or else the one that needs most.
    rates = pd.Series([own["rate"], reference["rate"]], dtype=float).ffill().bfill().fillna(0.5)
    limits = [side.get("effective_n_limit", np.nan) for side in (own, reference)]
    reached = (np.maximum(size, np.fmin(_SIZES, limit)) for size, limit in zip(sizes, limits, strict=True))
    _, low, high = difference(*(wilson(rate, size, z) for rate, size in zip(rates, reached, strict=True)))
    settled = np.logical_or(*_against_limit(low, high, max_gap))
    if not settled.any():
        return [np.nan] * 4
    wanted = _SIZES[settled.argmax()]
    more = np.ceil(np.maximum(wanted - sizes, 0))
    for place, side in enumerate((own, reference)):
        if wanted >= limits[place]:
            more[place] = 0
        elif more[place] and pd.notna(limits[place]):
            # The copies' part of the variance stays, and only the rest shrinks.
            now, then = (1 / size - 1 / limits[place] for size in (sizes[place], wanted))
            more[place] = max(more[place], np.ceil(side["n"] * (now / then - 1)))
    shares = (own["of_label"], reference["of_label"])
    return [
        *more,
        *(math.ceil(n / share) if share > 0 else np.nan for n, share in zip(more, shares, strict=True)),
    ]
