"""`gate`: holds a folder's gaps to a limit, and says what would settle those that are open."""

from typing import Any

import pandas as pd

from fairtrack.core.words import LABEL_NAMES, LABEL_OF
from fairtrack.report import phrases
from fairtrack.report.phrases import counted
from fairtrack.report.terminal import print_sentences
from fairtrack.stats.gate import MOST_EXAMPLES, Gate

_MOST_ROWS = 20


def print_gate(gate: Gate, max_gap: float) -> None:
    gaps, limit = gate.gaps, f"±{max_gap:g}"
    at_fault = gaps[gaps["outcome"] == gate.outcome]
    if gate.failed_runs:
        print(
            f"{counted(gate.failed_runs, 'run')} failed. The gate cannot pass until the study is run again."
        )
        if at_fault.empty:
            return
    print(
        {
            "pass": f"Pass: the intervals of all {len(gaps):,} FPR and FNR gaps lie within {limit}.",
            "fail": f"Fail: for {len(at_fault):,} of {len(gaps):,} gaps, the interval lies beyond {limit}.",
            "too-little-evidence": f"Too little evidence: {len(at_fault):,} of {len(gaps):,} gaps may lie "
            f"within {limit} or beyond it.",
        }[gate.outcome]
    )
    if gate.outcome == "pass":
        return
    at_fault = at_fault.sort_values("gap", key=abs, ascending=False, kind="stable")
    for row in at_fault.head(_MOST_ROWS).itertuples():
        size = f"{row.gap:+z.3f}, interval {row.ci_low:+z.3f} to {row.ci_high:+z.3f}."
        print_sentences(
            f"{row.task}{phrases.using(row)}, by {row.attribute}: the {row.metric.upper()} gap of "
            f"{row.group} against {row.reference} is "
            f"{f'undefined. {row.reason}' if pd.isna(row.gap) else size}"
            + ("" if gate.outcome == "fail" else f" {_what_would_settle(row)}"),
            "- ",
        )
    if len(at_fault) > _MOST_ROWS:
        print(
            f"- {len(at_fault) - _MOST_ROWS:,} more. Choose among them with --task, --model or --condition."
        )
    if gate.outcome != "fail":
        print_sentences(
            "That is if the rates stay as they are, and each new example "
            "is of a new author and a like weight. "
            "`fairtrack sample` draws the posts to label next."
        )


def _what_would_settle(row: Any) -> str:
    if pd.isna(row.more):
        return f"It is so near the limit that {MOST_EXAMPLES:,} examples of each group would not settle it."
    kind = f"more labelled {LABEL_NAMES[LABEL_OF[row.metric]]} example"
    sides = ((row.more, row.posts, row.group), (row.reference_more, row.reference_posts, row.reference))
    needs = [
        f"{counted(int(more), kind)} of {group}" + (f" (some {posts:,.0f} posts)" if pd.notna(posts) else "")
        for more, posts, group in sides
        if more
    ]
    return f"About {' and '.join(needs)} would settle it."
