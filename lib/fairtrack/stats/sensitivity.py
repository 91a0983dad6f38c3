"""Where a tagger's line between the groups is moved, to see how much a gap depends on it."""

import numpy as np
import pandas as pd

from fairtrack.core.words import CELL

CUT_KEYS = [*CELL, "tag", "runner_up"]


def cuts_of(margins: pd.DataFrame, reference: str) -> pd.DataFrame:
    """`margins` has the `weight` of the examples with each of the `CUT_KEYS` and each `margin`.

    The surest tags are those with a margin of `sure_from` or more: the surer half of each group. With looser
    tags, those whose margin is under `yields_below` go to the runner-up. Only the `reference` yields, from
    its less sure half, and no more than doubles the other.
    """
    rows = []
    for cell, of_cell in margins.sort_values("margin").groupby(CELL):
        sizes = of_cell.groupby("tag")["weight"].sum()
        for tag, own in of_cell.groupby("tag"):
            sure_from = _first_past(own, sizes[tag] / 2)
            for runner_up, near in own.groupby("runner_up"):
                wanted = sizes.get(runner_up, 0) if tag == reference else 0
                rows.append((*cell, tag, runner_up, sure_from, min(_first_past(near, wanted), sure_from)))
    return pd.DataFrame(rows, columns=[*CUT_KEYS, "sure_from", "yields_below"])


def _first_past(ascending: pd.DataFrame, weight: float) -> float:
    """The greatest margin under which there is no more than that `weight`."""
    return float(
        ascending["margin"][ascending["weight"].cumsum() > weight].to_numpy(float).min(initial=np.inf)
    )
