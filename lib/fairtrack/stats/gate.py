"""`gate`: are all FPR and FNR gaps within a limit, and if that is not known, what would settle it?"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from fairtrack.core.errors import InputError, choices
from fairtrack.core.words import CELL, GROUP, LABEL_OF
from fairtrack.stats.intervals import difference, wilson
from fairtrack.storage.results import Results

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


def gate(results: Results, max_gap: float, chosen: Mapping[str, str | None]) -> Gate:
    """`chosen` picks cells by their columns' values."""
    if not 0 < max_gap < 1:
        raise InputError(f"--max-gap is {max_gap:g}. Give a rate between 0 and 1, such as 0.05 for 5 points.")
    gaps = results.gaps[results.gaps["metric"].isin(LABEL_OF)]
    failed = pd.DataFrame(results.manifest["stages"].get("fit", {}).get("failed", ()), columns=CELL)
    for column, value in chosen.items():
        if value is not None:
            if value not in (present := list(dict.fromkeys([*gaps[column], *failed[column]]))):
                raise InputError(f"--{column} {value!r} is not in these results. {choices(value, present)}")
            gaps, failed = (each[each[column] == value] for each in (gaps, failed))
    beyond = (gaps["ci_low"] > max_gap) | (gaps["ci_high"] < -max_gap)
    within = (gaps["ci_low"] >= -max_gap) & (gaps["ci_high"] <= max_gap)
    gaps = gaps.assign(outcome=np.select([beyond, within], ["fail", "pass"], "too-little-evidence"))
    evidence = results.evidence.set_index([*GROUP, "label"]).sort_index()
    open_gaps = gaps[~beyond & ~within]
    needs = pd.DataFrame(
        [_needs(row, evidence, max_gap) for _, row in open_gaps.iterrows()],
        open_gaps.index,
        ["more", "reference_more", "posts", "reference_posts"],
        dtype=float,
    )
    passes = within.all() and failed.empty
    outcome: Outcome = "fail" if beyond.any() else "pass" if passes else "too-little-evidence"
    return Gate(outcome, gaps.join(needs).reset_index(drop=True), len(failed))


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
    settled = (low > max_gap) | (high < -max_gap) | ((low >= -max_gap) & (high <= max_gap))
    if not settled.any():
        return [np.nan] * 4
    more = np.ceil(np.maximum(_SIZES[settled.argmax()] - sizes, 0))
    shares = [group.loc[label, "weight"] / max(group["weight"].sum(), 1e-300) for group in groups]
    posts = [math.ceil(n / share) if share else np.nan for n, share in zip(more, shares, strict=True)]
    return [*more, *posts]
