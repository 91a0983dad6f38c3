"""Whether a classifier is clearly better than chance. One that is not has no gap, and is of no use."""

import numpy as np
import pandas as pd

from fairtrack.core.words import CELL
from fairtrack.stats.intervals import Z, difference, wilson


@np.errstate(divide="ignore", invalid="ignore")
def unskilled(evidence: pd.DataFrame, rates: pd.DataFrame) -> pd.DataFrame:
    """The cells that are not, with `fpr, fnr, auc` over all groups, and if each is `worse` or `backwards`."""
    errors, spread = evidence["errors"] / evidence["n"], evidence["weight"] ** 2 / evidence["effective_n"]
    sums = evidence.assign(wrong=errors * evidence["weight"], spread=spread)
    sums = sums.groupby([*CELL, "attribute", "label"])[["weight", "wrong", "spread"]].sum().unstack()
    rate, size = sums["wrong"] / sums["weight"], sums["weight"] ** 2 / sums["spread"]
    skill = difference(wilson(1 - rate[1], size[1]), wilson(rate[0], size[0]))

    pairs = (rates["negatives"] * rates["positives"]).where(rates["auc"].notna(), 0)
    ranked = rates.assign(pairs=pairs, wins=rates["auc"] * pairs).groupby([*CELL, "attribute"])
    auc = ranked["wins"].sum() / ranked["pairs"].sum()
    backwards = auc < 0.5 - Z * np.sqrt((1 / size[0] + 1 / size[1]) / 12)
    table = pd.DataFrame(
        {"fpr": rate[0], "fnr": rate[1], "auc": auc, "worse": skill.high < 0, "backwards": backwards}
    )
    # With no example of a label, the gaps are undefined, which says enough.
    return table[(skill.low <= 0) | backwards].reset_index().drop_duplicates(CELL)
