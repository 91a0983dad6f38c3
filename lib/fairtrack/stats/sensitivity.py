"""Where a tagger's line between the groups is moved, to see how much a gap depends on it."""

import numpy as np
import pandas as pd


def cuts_of(margins: pd.DataFrame) -> pd.DataFrame:
    """`margins` has the `weight` of the examples of each `task, group, runner_up, margin`.

    The result has a row for each task, group and runner-up. The surest tags are those with a margin of
    `sure_from` or more: the surer half of each group. With looser tags, those whose margin is under
    `yields_below` go to the runner-up. Only the largest group yields, from its less sure half, and no more
    than doubles the other.
    """
    rows = []
    for task, of_task in margins.sort_values("margin").groupby("task"):
        sizes = of_task.groupby("group")["weight"].sum()
        for group, own in of_task.groupby("group"):
            sure_from = _first_past(own, sizes[group] / 2)
            for runner_up, near in own.groupby("runner_up"):
                wanted = sizes.get(runner_up, 0) if group == sizes.idxmax() else 0
                rows.append((task, group, runner_up, sure_from, min(_first_past(near, wanted), sure_from)))
    return pd.DataFrame(rows, columns=["task", "group", "runner_up", "sure_from", "yields_below"])


def _first_past(ascending: pd.DataFrame, weight: float) -> float:
    """The greatest margin under which there is no more than that `weight`."""
    return float(
        ascending["margin"][ascending["weight"].cumsum() > weight].to_numpy(float).min(initial=np.inf)
    )
