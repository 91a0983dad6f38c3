"""`gate`: holds a folder's gaps to a limit, and says what would settle those that are open."""

from typing import Any

import pandas as pd

from fairtrack.commands.gate.options import GateOptions
from fairtrack.core.errors import InputError
from fairtrack.core.words import CELL, LABEL_NAMES, LABEL_OF
from fairtrack.report import phrases
from fairtrack.report.phrases import counted
from fairtrack.report.terminal import print_sentences
from fairtrack.stats.gate import MOST_EXAMPLES, Gate, gate
from fairtrack.storage.results import Results, load_results

STATUS = {"pass": 0, "fail": 3, "too-little-evidence": 4}
_MOST_ROWS = 20


def classifier_results(folder: str, reader: str) -> Results:
    """Those of `run` or `audit`."""
    results = load_results(folder)
    if (command := results.record.command) not in ("run", "audit"):
        hint = " The raters' verdicts are in the table rater_gaps." if command == "raters" else ""
        raise InputError(
            f"{folder} holds the results of `{command}`, and `{reader}` needs a classifier's. Give the --out "
            f"folder of `run` or `audit`.{hint}"
        )
    return results


def perform(_: None, options: GateOptions) -> Gate:
    results = options.results
    if not isinstance(results, Results):
        results = classifier_results(results, "gate")
    elif results.record.command == "raters":
        raise InputError("`gate` needs a classifier's results. The raters' verdicts are in `rater_gaps`.")
    fits = results.record.stages.fit
    chosen = options.model_dump(include=set(CELL))
    return gate(results.gaps, results.evidence, fits.failed if fits else [], options.max_gap, chosen)


def show(judged: Gate, options: GateOptions) -> int:
    print_gate(judged, options.max_gap)
    return STATUS[judged.outcome]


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
