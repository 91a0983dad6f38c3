"""Thresholds that both the arithmetic and the report's sentences use."""

import pandas as pd

# Of each label. Below this, DeLong's interval is too narrow.
FEWEST_FOR_AUC = 20
# A group with fewer examples of a label than this shows too little to be treated apart.
FEWEST = 10
# With comparable examples for less of a group than this, it gets no like-for-like gap.
LEAST_OVERLAP = 0.5

# An example is hard if this share of its runs get it wrong.
NEARLY_ALL = 0.9
# A word that fewer people used says little, and might point to one of them.
MIN_UNITS = 3

JACKKNIFE_ITEMS = 30
# With fewer items that got anything but the commonest rating, intervals miss the truth far too often.
UNUSUAL_ITEMS = 20
SHARED_ITEMS = 20


def pairs_in_mean(pairs: pd.DataFrame, items: int | pd.Series) -> pd.DataFrame:
    """The pairs of raters whose κ counts. On a handful of items κ lies nearer 0, and would drag the mean."""
    share_enough = (pairs["items"] >= SHARED_ITEMS) | (pairs["items"] >= items / 2)
    return pairs[share_enough & pairs["value"].notna()]
