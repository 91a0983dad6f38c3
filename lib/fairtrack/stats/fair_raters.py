"""The error rates against the majority that raters would show if they erred alike in every group.

The majority errs too, and more of its positives are false where positives are rarer. So fair raters seem to
miss more there. This fits Dawid and Skene's model, with one FPR and FNR for all and a base rate a group.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from fairtrack.core.words import ALL, OTHERS

_ROUNDS, _EDGE = 500, 1e-6


def _chance_of_positive(
    yes: np.ndarray, no: np.ndarray, base: np.ndarray, fpr: float, fnr: float
) -> np.ndarray:
    return expit(logit(base) + yes * np.log((1 - fnr) / fpr) + no * np.log(fnr / (1 - fpr)))


def _fit(items: pd.DataFrame) -> tuple[np.ndarray, float, float]:
    """Each group's base rate, the FPR and the FNR, by EM. `items` has `group` as a number, `yes` and `no`."""
    group, yes, no, count = items.value_counts().reset_index().to_numpy().T
    positive = yes / (yes + no)
    for _ in range(_ROUNDS):
        ones, zeros = count * positive + _EDGE, count * (1 - positive) + _EDGE
        base = np.bincount(group, ones) / np.bincount(group, ones + zeros)
        fpr, fnr = np.clip(
            [zeros @ yes / (zeros @ (yes + no)), ones @ no / (ones @ (yes + no))], _EDGE, 1 - _EDGE
        )
        positive = _chance_of_positive(yes, no, base[group], fpr, fnr)
    return base, fpr, fnr


def fair_rates(votes: pd.DataFrame) -> pd.Series:
    """By consensus, group and metric. `votes` has `item, group, positive`, of items with three or more."""
    items = votes.groupby(["group", "item"], observed=True)["positive"].agg(["sum", "size"]).reset_index()
    group, names = pd.factorize(items["group"])
    yes, size = items["sum"].to_numpy(int), items["size"].to_numpy(int)
    base, fpr, fnr = _fit(pd.DataFrame({"group": group, "yes": yes, "no": size - yes}))
    # Each item's positive votes and then its negative ones, with the other raters' votes as they were.
    count, group = np.r_[yes, size - yes], np.tile(group, 2)
    other_yes, other_no = np.r_[yes - 1, yes], np.r_[size - yes, size - yes - 1]
    positive = _chance_of_positive(other_yes, other_no, base[group], fpr, fnr)
    says_yes = positive * (1 - fnr) + (1 - positive) * fpr
    rates = {}
    for consensus, own in ((ALL, 1), (OTHERS, 0)):
        for metric, sign, is_right in (("fnr", 1, says_yes), ("fpr", -1, 1 - says_yes)):
            lead = sign * (other_yes - other_no)
            right = np.bincount(group, count * is_right * (lead + own > 0))
            wrong = np.bincount(group, count * (1 - is_right) * (lead - own > 0))
            rates[consensus, metric] = pd.Series(wrong, list(names)) / (right + wrong)
        rates[consensus, "balanced_accuracy"] = 1 - (rates[consensus, "fnr"] + rates[consensus, "fpr"]) / 2
    return pd.concat(rates).swaplevel()
