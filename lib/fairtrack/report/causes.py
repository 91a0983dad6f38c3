"""Why a gap is there, in words: what is left of it like for like, and what would help."""

import math
from enum import Enum, auto
from typing import Any

import pandas as pd

from fairtrack.core.words import GAP, GROUP, LABEL_NAMES, LABEL_OF, NO_MATCH, UNDEFINED
from fairtrack.report import phrases
from fairtrack.report.phrases import joined, percent, points, span
from fairtrack.storage.results import Results

A_GAP = [*GROUP, "metric"]
_KIND = "the kind of post"
# Of the plain gap. With less left, most of it is explained, and with more, it stays.
_LITTLE_LEFT, _MUCH_LEFT = 0.5, 0.75


class Outcome(Enum):
    """What becomes of a plain gap."""

    NO_OVERLAP = auto()
    UNCLEAR = auto()
    EXPLAINED = auto()
    PARTLY = auto()
    STAYS = auto()
    GROWS = auto()
    REVERSES = auto()


def outcome_of(row: Any) -> Outcome:
    """Of a row of `like_for_like`. A change is stated only if the interval leaves out the plain gap."""
    if row.verdict == UNDEFINED:
        return Outcome.NO_OVERLAP
    left, found = row.adjusted_gap / row.gap, row.verdict == GAP
    differs = not row.ci_low <= row.gap <= row.ci_high
    if found and left < 0:
        return Outcome.REVERSES
    if left >= _MUCH_LEFT:
        return Outcome.GROWS if differs and left > 1 / _MUCH_LEFT else Outcome.STAYS
    if differs:
        return Outcome.EXPLAINED if left < _LITTLE_LEFT else Outcome.PARTLY
    return Outcome.PARTLY if found else Outcome.UNCLEAR


def adjusted_of(gaps: pd.DataFrame, results: Results) -> pd.DataFrame:
    """The rows of `like_for_like` for these, in their order."""
    return gaps[A_GAP].merge(results.like_for_like) if len(results.like_for_like) else results.like_for_like


def parts_of(row: Any, results: Results) -> pd.Series:
    """By trait."""
    parts = results.gap_parts
    return parts[(parts[A_GAP] == row[A_GAP]).all(axis=1)].set_index("trait")["part"]


def adjusted_for(row: Any, results: Results) -> list[str]:
    """The user's columns by name, and all the traits as one."""
    manifest = results.record
    named = (manifest.study["design"] if manifest.study else manifest.settings).get("adjust_for", [])
    columns = [name for name in sorted(named) if f", {name}, " in f", {row.adjusted_for}, "]
    return columns if row.adjusted_for == ", ".join(columns) else [_KIND, *columns]


def noun_of(row: Any, results: Results) -> str:
    if phrases.about_people(results):
        return "people"
    return "posts" if _KIND in adjusted_for(row, results) else "examples"


def why(row: Any, results: Results) -> str:
    """For a plain gap that was found."""
    outcome, everything = outcome_of(row), joined(adjusted_for(row, results))
    if outcome == Outcome.NO_OVERLAP:
        return (
            f"It cannot be told how much of that goes with {everything}. Only {_at_most(row.overlap)} of "
            f"{row.group}'s {_examples(row, results)} have comparable ones in {row.reference}."
        )
    leading = joined(_leading(row, results))
    opening = {
        Outcome.UNCLEAR: f"There are too few examples to tell how much of that goes with {everything}",
        Outcome.EXPLAINED: f"Most of that goes with {leading}",
        Outcome.PARTLY: f"Part of that goes with {leading}",
        Outcome.STAYS: f"That is not explained by {everything}",
        Outcome.GROWS: f"Allowing for {leading} makes the gap larger",
        Outcome.REVERSES: f"Allowing for {leading} reverses the gap",
    }[outcome]
    if outcome == Outcome.STAYS and row.verdict != GAP:
        opening = f"Allowing for {everything} leaves the gap about as large, but less sure"
    kind = "" if outcome in (Outcome.STAYS, Outcome.UNCLEAR) else hard_kind(row, results)
    return f"{opening}. {figures(row)} {kind}".strip()


def figures(row: Any) -> str:
    chance = "which is not yet enough evidence of a gap" if _seems_left(row) else "which could be chance"
    chance = "which is more than chance" if row.verdict == GAP else chance
    rest = f" That is for the {row.overlap:.0%} of {row.group} that can be matched."
    return (
        f"With the same mix in both groups, it is {percent(row.adjusted_rate)} for {row.group} and "
        f"{percent(row.adjusted_reference_rate)} for {row.reference}: {points(row.adjusted_gap)} points "
        f"({span(row.ci_low, row.ci_high)}), {chance}.{rest if row.overlap < 0.95 else ''}"
    )


def hard_kind(row: Any, results: Results) -> str:
    if pd.isna(row.kind):
        return ""
    rates = f"{row.kind_reference_rate:.0%} for {row.reference}"
    if pd.notna(row.kind_rate):
        rates = f"{row.kind_rate:.0%} for {row.group} and {rates}"
    return (
        f"The model is weak on {noun_of(row, results)} {row.kind}, where the rate is {rates}. They are "
        f"{row.kind_share:.0%} of {row.group}'s {_examples(row, results)}, and "
        f"{row.kind_reference_share:.0%} of {row.reference}'s."
    )


def advice(row: Any, results: Results) -> str:
    outcome, noun = outcome_of(row), noun_of(row, results)
    worse = row.group if row.gap > 0 else row.reference
    hard = f"{noun} {row.kind if pd.notna(row.kind) else f'of the kinds that are commoner in {worse}'}"
    for_all = f"Label more {hard}, from every group, and train on them."
    falls = f"The errors still fall on {worse}, so the gap still needs mending."
    if outcome == Outcome.NO_OVERLAP:
        return f"To find out, label {noun} from {row.reference} that are like {row.group}'s."
    if outcome == Outcome.UNCLEAR:
        return f"To find out, label more {noun} from {row.group}, and ones like them from {row.reference}."
    if outcome in (Outcome.REVERSES, Outcome.EXPLAINED, Outcome.PARTLY) and _is_unmatched(row, results):
        return (
            f"{falls} Read the errors among {row.group}'s {noun} that have no comparable ones, since it "
            f"cannot be told how the model would treat such {noun} from {row.reference}."
        )
    if outcome == Outcome.REVERSES:
        return f"{falls} {for_all} A threshold that favours {worse} would widen the gap between like {noun}."
    if outcome == Outcome.EXPLAINED and not _seems_left(row):
        return f"{falls} {for_all} A threshold for {worse} alone would leave that weakness as it is."
    if outcome in (Outcome.EXPLAINED, Outcome.PARTLY):
        return f"{falls} {for_all} For what is left, read {worse}'s errors."
    return for_the_group(worse, noun)


def for_the_group(worse: str, noun: str) -> str:
    return (
        f"Read {worse}'s errors, since the cause is something that was not adjusted for. If the model was "
        f"trained on few {noun} from {worse}, label more of them. Otherwise, try a mitigation."
    )


def _seems_left(row: Any) -> bool:
    """The interval may leave out zero although the corrected test still allows chance."""
    return row.verdict == GAP or row.ci_low * row.ci_high > 0


def _examples(row: Any, results: Results) -> str:
    return f"{LABEL_NAMES[LABEL_OF[row.metric]]} {noun_of(row, results)}"


def _at_most(share: float) -> str:
    """Rounded down, so that a share under a limit never reads as the limit."""
    return f"{math.floor(100 * share + 1e-9)}%"


def _is_unmatched(row: Any, results: Results) -> bool:
    """Whether the examples with no comparable ones do most to part the two gaps."""
    parts = parts_of(row, results)
    return bool(parts.drop(NO_MATCH, errors="ignore").abs().sum() < abs(parts.get(NO_MATCH, 0)))


def _leading(row: Any, results: Results) -> list[str]:
    """What does most to part the two gaps."""
    names, matched = adjusted_for(row, results), parts_of(row, results).drop(NO_MATCH, errors="ignore")
    if _is_unmatched(row, results):
        return [f"those of {row.group}'s {noun_of(row, results)} that have no comparable ones"]
    sums = matched.groupby(lambda name: name if name in names else _KIND).sum()
    sums *= 1 if matched.sum() > 0 else -1
    return [name for name in names if sums.get(name, 0) >= sums.max() / 4]
