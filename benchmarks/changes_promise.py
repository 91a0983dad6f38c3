"""How often the report on a folder of intervals says that a gap moved, when it did and when it did not.

python benchmarks/changes_promise.py
"""

from itertools import product

import numpy as np
import pandas as pd

from fairtrack.core.words import NO_EVIDENCE
from fairtrack.stats.changes import GAP_SERIES, gap_changes

REPORTS = 400


def claims(random: np.random.Generator, weeks: int, size: int, rate: float, step: float) -> pd.DataFrame:
    """Both gaps of a group of `size`, against a reference four times as large whose rates are 0.1.

    The group's FNR is higher by `step` in the last week.
    """
    rows = pd.DataFrame(product(range(weeks), ("fpr", "fnr")), columns=["interval", "metric"])
    stepped = (rows["interval"] == weeks - 1) & (rows["metric"] == "fnr")
    rows = rows.assign(
        **{name: "" for name in (*GAP_SERIES, "model") if name != "metric"},
        rate=random.binomial(size, rate + step * stepped) / size,
        reference_rate=random.binomial(4 * size, 0.1, len(rows)) / (4 * size),
        effective_n=size,
        reference_effective_n=4 * size,
    )
    changes = gap_changes(rows.assign(gap=rows["rate"] - rows["reference_rate"]))
    return changes[changes["verdict"] != NO_EVIDENCE]


def main() -> None:
    random = np.random.default_rng(0)
    print("Reports with any claim, where no gap moves")
    for weeks, size, rate in product((2, 52), (20, 200, 5000), (0.01, 0.1, 0.5)):
        share = np.mean([len(claims(random, weeks, size, rate, 0)) > 0 for _ in range(REPORTS)])
        print(f"{weeks:3} intervals, {size:5} examples, rate {rate:.2f}: {share:.1%}")
    print("Reports that find a rise of the FNR from 0.2")
    for weeks, size, step in product((2, 52), (50, 200, 1000), (0.1, 0.2)):
        found = (claims(random, weeks, size, 0.2, step) for _ in range(REPORTS))
        share = np.mean(
            [((each["metric"] == "fnr") & (each["interval"] == weeks - 1)).any() for each in found]
        )
        print(f"{weeks:3} intervals, {size:5} examples, by {step:.1f}: {share:.1%}")


if __name__ == "__main__":
    main()
