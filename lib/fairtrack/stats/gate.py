"""`gate`: are all FPR and FNR gaps within a limit, and if that is not known, what would settle it?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from fairtrack.core.errors import InputError, choices
from fairtrack.core.words import CELL, GROUP, LABEL_OF
from fairtrack.stats.intervals import difference, wilson

Outcome = Literal["pass", "fail", "too-little-evidence"]
MOST_EXAMPLES = 1_000_000
_SIZES = np.unique(np.geomspace(1, MOST_EXAMPLES, 1500).round())


@dataclass(frozen=True)
class Gate:
    outcome: Outcome
    # The FPR and FNR rows of `gaps`, each with its own `outcome`. Where that is too little evidence, `more`
    # and `reference_more` are the further examples of the rate's label that would settle it if the rates
    # stay as they are, and `posts` and `reference_posts` the posts to label to find them.
    gaps: pd.DataFrame
    # Of the chosen cells. While there are any, the gate cannot pass.
    failed_runs: int = 0


def gate(
    gaps: pd.DataFrame,
    evidence: pd.DataFrame,
    failed: list[dict[str, Any]],
    max_gap: float,
    chosen: Mapping[str, str | None],
) -> Gate:
    """`failed` are the runs that failed. `chosen` picks cells by their columns' values."""
    if not 0 < max_gap < 1:
        raise InputError(f"--max-gap is {max_gap:g}. Give a rate between 0 and 1, such as 0.05 for 5 points.")
    gaps, failures = gaps[gaps["metric"].isin(LABEL_OF)], pd.DataFrame(failed, columns=CELL)
    for column, value in chosen.items():
        if value is not None:
            if value not in (present := list(dict.fromkeys([*gaps[column], *failures[column]]))):
                raise InputError(f"--{column} {value!r} is not in these results. {choices(value, present)}")
            gaps, failures = gaps[gaps[column] == value], failures[failures[column] == value]
    beyond, within = _against_limit(gaps["ci_low"], gaps["ci_high"], max_gap)
    gaps = gaps.assign(outcome=np.select([beyond, within], ["fail", "pass"], "too-little-evidence"))
    evidence = evidence.set_index([*GROUP, "label"]).sort_index()
    open_gaps = gaps[~beyond & ~within]
    needs = pd.DataFrame(
        [_needs(row, evidence, max_gap) for _, row in open_gaps.iterrows()],
        open_gaps.index,
        ["more", "reference_more", "posts", "reference_posts"],
        dtype=float,
    )
    passes = within.all() and failures.empty
    outcome: Outcome = "fail" if beyond.any() else "pass" if passes else "too-little-evidence"
    return Gate(outcome, gaps.join(needs).reset_index(drop=True), len(failures))


def _against_limit(low: Any, high: Any, max_gap: float) -> tuple[Any, Any]:
    """Which intervals lie wholly beyond the limit, and which wholly within it."""
    return (low > max_gap) | (high < -max_gap), (low >= -max_gap) & (high <= max_gap)


def _needs(gap: pd.Series, evidence: pd.DataFrame, max_gap: float) -> list[float]:
    """Brings both groups up to one size, the least that settles it. NaN if none does."""
    label = LABEL_OF[gap["metric"]]
    groups = [evidence.loc[(*gap[[*CELL, "attribute"]], gap[side])] for side in ("group", "reference")]
    sizes = np.array([group.loc[label, "effective_n"] for group in groups])
    # A group with no examples yet is taken to have the other's rate, or else the one that needs most.
    rates = pd.Series([gap["rate"], gap["reference_rate"]], dtype=float).ffill().bfill().fillna(0.5)
    _, low, high = difference(
        *(wilson(rate, np.maximum(size, _SIZES)) for rate, size in zip(rates, sizes, strict=True))
    )
    settled = np.logical_or(*_against_limit(low, high, max_gap))
    if not settled.any():
        return [np.nan] * 4
    more = np.ceil(np.maximum(_SIZES[settled.argmax()] - sizes, 0))
    shares = [group.loc[label, "weight"] / max(group["weight"].sum(), 1e-300) for group in groups]
    posts = [math.ceil(n / share) if share else np.nan for n, share in zip(more, shares, strict=True)]
    return [*more, *posts]
