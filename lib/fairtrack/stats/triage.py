"""Spends a budget on those with the highest scores, and counts whom that misses."""

import numpy as np
import pandas as pd

from fairtrack.stats import intervals
from fairtrack.stats.reliability import SCORER, by_group


def queue_of(people: pd.DataFrame, budget: float) -> pd.DataFrame:
    """The queue stops at the first person whom the budget cannot pay for. No one cheaper jumps it."""
    # Ties go by a hash of the id, since the order of ids may follow the groups.
    tie_breakers = pd.util.hash_array(people["id"].to_numpy())
    queue = people.iloc[np.lexsort([tie_breakers, -people["score"]])]
    # A budget of 0.3 pays for three at 0.1, whatever their sum's last bit says.
    seen = queue["cost"].cumsum() <= budget * (1 + 1e-9)
    return queue.assign(place=np.arange(len(queue)) + 1, seen=seen.astype(int))


def triage_tables(scores: pd.DataFrame, budget: float) -> dict[str, pd.DataFrame]:
    """`scores` is `calibrated` with a `cost`, and has each example once for each scorer."""
    queues, rows = [], []
    for keys, people in scores.groupby(SCORER):
        queues.append(queue_of(people, budget))
        for group, own in by_group(queues[-1]):
            seen, unseen = own[own["seen"] == 1], own[own["seen"] == 0]
            rows.append(
                dict(zip(SCORER, keys, strict=True))
                | {"group": group, "people": len(own), "seen": len(seen), "spent": seen["cost"].sum()}
                | {"lowest_score": seen["score"].min(), "expected_cases": seen["score"].sum()}
                | {"found_cases": seen["label"].sum(), "cases": own["label"].sum()}
                | {"missed": unseen["label"].sum(), "expected_missed": unseen["score"].sum()}
            )
    table = pd.DataFrame(rows)
    for count in ("cases", "missed"):
        table[f"share_of_{count}"] = table[count] / table.groupby(SCORER)[count].transform("max")
    miss_rate = intervals.wilson(table["missed"] / table["cases"], table["cases"])
    return {"triage": table.assign(**miss_rate.columns("miss_rate")), "triage_list": pd.concat(queues)}
