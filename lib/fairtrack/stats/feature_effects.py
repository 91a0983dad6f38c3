"""Each feature by itself: its values by group and label, and whether it tells more in one group."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, logit

from fairtrack.core.limits import FEWEST_FOR_AUC
from fairtrack.stats.exact import holm
from fairtrack.stats.intervals import Z

# The quantiles of fewer people would give their values away.
FEWEST_TO_DESCRIBE = 5
_NO_CHANCE = 1e-6
_QUANTILES = {"p05": 0.05, "p25": 0.25, "median": 0.5, "p75": 0.75, "p95": 0.95}


class Features(Protocol):
    @property
    def names(self) -> list[str]: ...

    @property
    def values(self) -> np.ndarray: ...


class Auc(NamedTuple):
    auc: float
    # DeLong's, summed within units as Obuchowski does.
    variance: float
    # Mann and Whitney's, with ties: the variance if the labels fell at random.
    chance_variance: float
    # The count of units with the rarer label.
    fewest: int


def auc_of(values: np.ndarray, labels: np.ndarray, units: np.ndarray) -> Auc:
    known = ~np.isnan(values)
    values, is_positive, units = values[known], labels[known] == 1, pd.factorize(units[known])[0]
    fewest = min(len(np.unique(units[side])) for side in (is_positive, ~is_positive))
    if fewest < FEWEST_FOR_AUC:
        return Auc(np.nan, np.nan, np.nan, fewest)
    ranks, influence = scipy.stats.rankdata(values), np.empty(len(values))
    for side, sign in ((~is_positive, -1), (is_positive, 1)):
        beaten = (ranks[side] - scipy.stats.rankdata(values[side])) / (~side).sum()
        influence[side] = sign * (beaten - beaten.mean()) / np.sqrt(side.sum() * (side.sum() - 1.0))
    chance_variance = ranks.var() / (len(ranks) - 1) / np.bincount(is_positive).prod()
    return Auc(beaten.mean(), float(np.sum(np.bincount(units, influence) ** 2)), chance_variance, fewest)


def leaking_features(features: Features, labels: np.ndarray) -> list[str]:
    """The features whose values all but sort the labels, and those that only one label has at all."""
    return [
        name
        for name, column in zip(features.names, features.values.T, strict=True)
        if _gives_away(column, labels)
    ]


def _gives_away(values: np.ndarray, labels: np.ndarray) -> bool:
    known = ~np.isnan(values)
    sides = [values[known & (labels == label)] for label in (0, 1)]
    pairs = len(sides[0]) * len(sides[1])
    if not pairs:
        counts = [np.bincount(labels[side], minlength=2) for side in (~known, known)]
        return scipy.stats.fisher_exact(counts).pvalue < _NO_CHANCE
    test = scipy.stats.mannwhitneyu(*sides)
    return abs(test.statistic / pairs - 0.5) > 0.49 and test.pvalue < _NO_CHANCE


@np.errstate(divide="ignore", invalid="ignore")
def effects_table(
    features: Features, labels: np.ndarray, groups: np.ndarray, units: np.ndarray, reference: str
) -> pd.DataFrame:
    """The correction covers every feature, so it still holds for those that a ranking picks out."""
    members = {group: np.flatnonzero(groups == group) for group in np.unique(groups)}
    table = pd.DataFrame(
        [
            (name, group, *auc_of(column[rows], labels[rows], units[rows]))
            for name, column in zip(features.names, features.values.T, strict=True)
            for group, rows in members.items()
        ],
        columns=["feature", "group", *Auc._fields],
    )
    theirs = table[table["group"] == reference].set_index("feature").loc[table["feature"]].reset_index()
    auc = table["auc"]
    difference = (auc - theirs["auc"]).where(table["group"] != reference)
    # Near 0 or 1 an AUC's estimated variance shrinks with it by chance. Their mean AUC sets a floor.
    middle = (auc + theirs["auc"]) / 2
    variances = [
        np.fmax(
            side["variance"], side["variance"] * (middle * (1 - middle)) ** 2 / _spread(side["auc"]) ** 2
        ).where(side["variance"] > 0, middle * (1 - middle) / side["fewest"])
        for side in (table, theirs)
    ]
    freedom = sum(variances) ** 2 / sum(
        variance**2 / (side["fewest"] - 1) for variance, side in zip(variances, (table, theirs), strict=True)
    )
    p_value = 2 * scipy.stats.t.sf(difference.abs() / np.sqrt(sum(variances)), freedom)
    # A rare value that no positive happens to have would make DeLong's variance far too small.
    error = np.maximum(np.sqrt(table["variance"]) / _spread(auc), np.sqrt(table["chance_variance"]) / 0.25)
    reach = (Z * error).where(table["variance"] > 0)
    return table.assign(
        reference=reference,
        auc_low=expit(logit(auc) - reach),
        auc_high=expit(logit(auc) + reach),
        difference=difference,
        p_value=p_value,
        p_adjusted=holm(p_value),
    )


def _spread(auc: pd.Series) -> pd.Series:
    return auc * (1 - auc)


def distributions_table(features: Features, labels: np.ndarray, groups: np.ndarray) -> pd.DataFrame:
    parts = []
    for (group, label), rows in pd.DataFrame(features.values, columns=features.names).groupby(
        [groups, labels]
    ):
        figures = (
            rows.quantile(list(_QUANTILES.values())).set_axis(list(_QUANTILES)).T.assign(mean=rows.mean())
        )
        figures[rows.count() < FEWEST_TO_DESCRIBE] = np.nan
        parts.append(figures.assign(group=group, label=label, n=rows.count(), missing=rows.isna().sum()))
    return pd.concat(parts).rename_axis("feature").reset_index()
