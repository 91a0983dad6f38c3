"""What the report on a folder of intervals says in words."""

from typing import Any

import pandas as pd

from fairtrack.commands.report.history import MISSING, NOT_RUN, UNFINISHED, History
from fairtrack.core.words import GAP, NO_EVIDENCE, NOTHING, UNDEFINED
from fairtrack.report.phrases import SHORT_NAMES, counted, percent, points, span
from fairtrack.stats.changes import FLAGGED

_MOST_CLAIMS, _MOST_NAMED = 8, 4
_STEPS = {"track": "signal", "audit": "audit"}


def when(interval: str) -> str:
    return interval.replace("_", " to ")


def _some(intervals: pd.Series) -> str:
    """The latest few."""
    earlier = len(intervals) - _MOST_NAMED
    return "; ".join(map(when, intervals.tail(_MOST_NAMED))) + f"; and {earlier:,} earlier" * (earlier > 0)


def _gap_name(row: Any) -> str:
    whose = f" with {row.classifier}" if pd.notna(row.classifier) else ""
    return (
        f"The {SHORT_NAMES[row.metric]} gap of “{row.group}” against “{row.reference}” in “{row.task}”{whose}"
    )


def _claim(row: Any) -> str:
    if row.metric == FLAGGED:
        where = f" in “{row.region}”" if pd.notna(row.region) else ""
        what = f"The share of posts of “{row.group}”{where} that are flagged as “{row.task}”"
        was, now = percent(row.before), percent(row.after)
    else:
        what, was, now = _gap_name(row), points(row.before), f"{points(row.after)} points"
    return (
        f"{what} {row.verdict} from {was} ({when(row.since)}) to {now} ({when(row.interval)}): a change of "
        f"{span(row.change_low, row.change_high)} points."
        + " The model changed in between."
        * row.other_model
    )


def _claims(changes: pd.DataFrame) -> list[str]:
    found = changes[changes["verdict"] != NO_EVIDENCE].sort_values("interval", ascending=False, kind="stable")
    more = len(found) - _MOST_CLAIMS
    claims = [_claim(row) for row in found.head(_MOST_CLAIMS).itertuples()]
    return claims + [f"{more:,} more are in the table of changes."] * (more > 0)


def of_gaps(history: History) -> tuple[str, list[str]]:
    """A headline, and what stands behind it."""
    changes = history.changes[history.changes["metric"] != FLAGGED]
    if history.gap_history.empty:
        return "No interval has an audit, so nothing is known of the gaps.", []
    if changes.empty:
        return "No gap has been measured in two intervals yet, so none can be compared.", []
    if claims := _claims(changes):
        return "Some gap moved by more than chance would give.", claims
    latest = changes[changes["interval"] == changes["interval"].max()]
    widest = latest.loc[latest[["change_low", "change_high"]].abs().max(axis=1).idxmax()]
    doubt = (
        f"That does not show that they are steady. {_gap_name(widest)} may have changed by "
        f"{span(widest.change_low, widest.change_high)} points since {when(widest.since)}."
    )
    return "No gap moved by more than chance would give.", [doubt]


def of_signal(history: History) -> tuple[str, list[str]]:
    changes = history.changes[history.changes["metric"] == FLAGGED]
    if history.signal_history.empty:
        return "No interval has a signal.", []
    if changes.empty:
        return "No share has been measured by one model in two intervals yet, so none can be compared.", []
    if claims := _claims(changes):
        return "The share of posts that are flagged moved by more than chance would give.", claims
    return "No share of flagged posts moved by more than chance would give.", []


def of_latest_audit(history: History) -> tuple[str, list[str]] | None:
    gaps = history.gap_history
    if gaps.empty:
        return None
    latest = gaps[gaps["interval"] == gaps["interval"].iloc[-1]]
    found, undefined = latest[latest["verdict"] == GAP], int((latest["verdict"] == UNDEFINED).sum())
    outcome = counted(len(found), "gap") if len(found) else "no evidence of a gap, which does not mean fair"
    details = [
        f"{_gap_name(row)} is {points(row.gap)} points ({span(row.ci_low, row.ci_high)})."
        for row in found.head(_MOST_CLAIMS).itertuples()
    ]
    details += [f"{undefined:,} of its {len(latest):,} gaps could not be measured."] * bool(undefined)
    return f"The latest audit, of {when(latest['interval'].iloc[0])}, finds {outcome}.", details


def cautions(history: History) -> list[str]:
    table, said = history.intervals, []

    def note(chosen: pd.Series, sentence: str) -> None:
        if chosen.any():
            said.append(sentence.format(_some(table["interval"][chosen])))

    note(table["track"] == MISSING, "Missing, with no folder: {}.")
    note(table["track"] == NOTHING, "No posts: {}.")
    note(table["audit"] == NOTHING, "No labelled posts: {}.")
    for command, noun in _STEPS.items():
        note(table[command] == UNFINISHED, f"The {noun} has not finished, and is left out: {{}}.")
        if history.steps[command]:
            note(table[command] == NOT_RUN, f"No {noun} was made: {{}}.")
    note(
        table[["track_model_is_new", "audit_model_is_new"]].eq(1).any(axis=1),
        "The model changed with: {}. A step in the figures there may be the model's doing.",
    )
    note(
        table["overlaps"] == 1,
        "These overlap an earlier interval, so posts may count twice: {}. Keep one schedule's folders.",
    )
    if outside := history.signal_history["outside"].sum():
        said.append(
            "Neither drawn nor compared, since the posts are dated outside their interval: "
            f"{counted(outside, 'row')} of the signal."
        )
    for name, step in list(history.steps["track"].items())[-1:]:
        said += [f"Of {when(name)}: {warning}" for warning in step.manifest["stages"]["track"]["warnings"]]
    return said
