"""The `calibration` and `reliability` tables: do scores come true as often as they say, in each group?"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy

from fairtrack.stats import intervals

SCORER = ["task", "model", "condition", "method"]
BINS = 10


def by_group(rows: pd.DataFrame) -> Iterator[tuple[str | None, pd.DataFrame]]:
    """Everyone, as None, and then each group."""
    yield None, rows
    yield from rows.groupby("group")


def calibration_tables(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """`scores` is `calibrated` with each example's `unit`. An example weighs 1 over all its tests."""
    scores = scores.sort_values([*SCORER, "id", "split"])
    scores = scores.assign(
        weight=1 / scores.groupby([*SCORER, "id"])["score"].transform("size"),
        bin=np.minimum(scores["score"] * BINS, BINS - 1).astype(int),
    )
    summaries, curves = [], []
    for keys, everyone in scores.groupby(SCORER):
        for group, rows in by_group(everyone):
            names = dict(zip(SCORER, keys, strict=True)) | {"group": group}
            bins = _bins(rows)
            summaries.append(names | _summary(rows, bins))
            curves.append(bins.assign(**names))
    return {"calibration": pd.DataFrame(summaries), "reliability": pd.concat(curves)}


def _bins(rows: pd.DataFrame) -> pd.DataFrame:
    weight, score = rows["weight"], rows["score"]
    terms = rows.assign(
        promised=weight * score, positive=weight * rows["label"], variance=weight * score * (1 - score)
    )
    sums = terms.groupby(["bin", "id"])[["weight", "promised", "positive", "variance"]].sum()
    # An example's tests share one label, and so one draw of chance.
    sums["variance"] *= sums["weight"]
    bins = sums.groupby("bin").sum()
    size = bins["weight"] ** 2 / (terms.groupby(["bin", "unit"])["weight"].sum() ** 2).groupby("bin").sum()
    rate = intervals.wilson(np.minimum(bins["positive"] / bins["weight"], 1), size)
    return bins.assign(
        n=sums.groupby("bin").size(), mean_score=bins["promised"] / bins["weight"], **rate.columns("rate")
    ).reset_index()


def _mean_miss(promised: pd.Series, variance: pd.Series) -> np.ndarray:
    """De Moivre's mean distance of a count from its mean, for the binomial with these two moments."""
    share = np.clip(1 - variance / np.maximum(promised, 1e-300), 1e-12, 1 - 1e-12)
    trials = np.maximum(np.rint(promised / share), 1)
    share = np.minimum(promised / trials, 1)
    above = np.floor(promised) + 1
    return 2 * above * (1 - share) * scipy.stats.binom.pmf(above, trials, share)


def _summary(rows: pd.DataFrame, bins: pd.DataFrame) -> dict[str, Any]:
    size, weight = bins["weight"].sum(), rows["weight"]
    mean_score, rate = bins["promised"].sum() / size, bins["positive"].sum() / size
    excess, miss = mean_score - rate, rows["score"] - rows["label"]
    of_unit = (weight * (miss - excess)).groupby(rows["unit"]).sum()
    freedom = len(of_unit) - 1
    # Where no one is positive, the labels show no spread, though the scores say that there should be some.
    variance = max((of_unit**2).sum() * len(of_unit) / max(freedom, 1), bins["variance"].sum())
    reach = scipy.stats.t.ppf(0.975, freedom) * np.sqrt(variance) / size
    # Weights below 1 narrow a bin's spread and leave its mean. Scaling up makes a count of it again.
    scale = (
        rows.groupby(["bin", "id"])["weight"].sum().pow(2).groupby("bin").sum().to_numpy() / bins["weight"]
    )
    return {
        "n": rows["id"].nunique(),
        "mean_score": mean_score,
        "rate": rate,
        "excess": excess,
        "excess_low": excess - reach,
        "excess_high": excess + reach,
        "brier": (weight * miss**2).sum() / size,
        "brier_constant": rate * (1 - rate),
        "ece": (bins["promised"] - bins["positive"]).abs().sum() / size,
        "ece_floor": (scale * _mean_miss(bins["promised"] / scale, bins["variance"] / scale**2)).sum() / size,
    }
