"""What `raters` found, in sentences that the page and the terminal share."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairtrack.commands.raters.consensus import ALL, OTHERS
from fairtrack.commands.raters.pairs import SHARED_ITEMS
from fairtrack.commands.raters.results import RaterResults
from fairtrack.core.words import GAP, UNDEFINED
from fairtrack.report.phrases import METRIC_NAMES, counted, percent, points, span
from fairtrack.report.raters_grids import MAJORITIES, STATISTICS, overall, shown, stage_of
from fairtrack.stats.agreement import JACKKNIFE_ITEMS, UNUSUAL_ITEMS

_MOST_GAPS = 5


@dataclass(frozen=True)
class RaterFindings:
    design: str
    agreement: str
    # Why some figure is absent, or weak.
    absent: list[str]
    positive: str
    # The rest is empty unless raters were scored.
    verdict: str = ""
    gaps: tuple[str, ...] = ()
    caveat: str = ""


def rater_findings(results: RaterResults) -> RaterFindings:
    stage, figures, settings = stage_of(results), overall(results), results.manifest["settings"]
    sizes, (fewest, most) = figures.loc["fleiss_kappa"], stage["raters_per_item"]
    design = (
        f"{sizes['raters']:,} raters gave {sizes['ratings']:,} ratings to {counted(sizes['items'], 'item')}, "
        f"{fewest:,}{f' to {most:,}' * (most > fewest)} for each."
    )
    found = design, _agreement(figures), _absent(results)
    if results.rater_rates.empty:
        return RaterFindings(
            *found, "To score each rater against the majority, give --positive or --threshold."
        )
    positive = (
        " or ".join(f"“{value}”" for value in settings["positive"]) or f"{settings['threshold']:g} or more"
    )
    meaning = f"A rating is positive where it is {positive}, and any other is negative."
    return RaterFindings(*found, meaning, *_against_majority(results))


def _agreement(figures: pd.DataFrame) -> str:
    def stated(name: str) -> str:
        value, low, high = figures.loc[name, ["value", "ci_low", "ci_high"]]
        interval = f" (95% interval {low:z.2f} to {high:z.2f})" if pd.notna(low) else ""
        return f"{STATISTICS[name][0]} is {value:z.2f}{interval}"

    defined = figures["value"].notna()
    if not defined["fleiss_kappa"]:
        same = figures["value"]["percent_agreement"] == 1
        why = "Every rating is the same" if same else "Only one item has two ratings"
        return f"{why}, so agreement beyond chance is undefined."
    icc = next((name for name in ("icc_2_1", "icc_1_1") if defined[name]), None)
    return (
        f"Two raters of an item give the same rating {figures['value']['percent_agreement']:.1%} of the "
        f"time. {stated('fleiss_kappa')}{f', and {stated(icc)}' if icc else ''}."
    )


def _absent(results: RaterResults) -> list[str]:
    figures, table = overall(results), results.agreement
    pairs = ((table["statistic"] == "cohen_kappa") & table["group"].isna()).sum()
    defined, reasons = figures["value"].notna(), []
    if not defined["fleiss_kappa"]:
        return []
    if not defined["krippendorff_alpha_interval"]:
        reasons.append("The ratings are not all numbers, so there is no ICC, and α is only nominal.")
    elif not defined["icc_2_1"]:
        reasons.append(
            "The raters share too few items to tell their strictness from noise, so the two-way forms, "
            "ICC(2) and ICC(3), are undefined."
        )
    if "mean_cohen_kappa" not in defined:
        reasons.append("There are too many pairs of raters to give Cohen's κ for each.")
    elif not defined["mean_cohen_kappa"]:
        reasons.append(
            f"No pair with a defined Cohen's κ shares {SHARED_ITEMS} items, or half of the items, so there "
            "is no mean."
        )
    elif (counted_pairs := figures["pairs"]["mean_cohen_kappa"]) < pairs:
        reasons.append(
            f"The mean of Cohen's κ rests on only {counted_pairs:,.0f} of {pairs:,} pairs of raters: the "
            "rest share too few items, or have no κ."
        )
    if figures["items"].iloc[0] < JACKKNIFE_ITEMS:
        reasons.append(
            f"With under {JACKKNIFE_ITEMS} items all these figures are rough, and κ and α get no interval."
            + " An ICC gets one only if there are three values or more, and none makes up over half."
            * bool(defined["icc_1_1"] and pd.isna(figures["ci_low"]["icc_1_1"]))
        )
    elif pd.isna(figures["ci_low"]["fleiss_kappa"]):
        reasons.append(
            f"κ has no interval. That takes {UNUSUAL_ITEMS} items with other than the commonest rating, and "
            "some with disagreement."
        )
    return reasons


def _against_majority(results: RaterResults) -> tuple[str, tuple[str, ...], str]:
    """The verdict, the gaps and the caveat."""
    rates = results.rater_rates
    if not rates[["positives", "negatives"]].any(axis=None):
        return "No rater can be scored: no item has a majority, which takes three ratings.", (), ""
    if results.rater_gaps.empty:
        row = rates[rates["rater"].isna() & rates["group"].isna() & (rates["consensus"] == OTHERS)].iloc[0]
        verdict = (
            f"Against {MAJORITIES[OTHERS]}, the raters' balanced accuracy is "
            f"{percent(row.balanced_accuracy)}, and their false negative rate is {percent(row.fnr)}."
        )
        return verdict, (), ""
    gaps, attribute = shown(results.rater_gaps, results), results.manifest["settings"]["group"]
    tested, found = gaps[gaps["verdict"] != UNDEFINED], gaps[gaps["verdict"] == GAP]
    if tested.empty:
        return f"No groups of “{attribute}” can be compared: they have too few items with a majority.", (), ""
    if found.empty:
        return (
            f"There is no evidence that raters depart from the majority more for one group of “{attribute}”.",
            (),
            "That does not show them to be fair: the intervals hold the gaps that the ratings still allow.",
        )
    alone, raters = (
        found.loc[found["rank"] > 0, "rank"].nunique(),
        tested.loc[tested["rank"] > 0, "rank"].nunique(),
    )
    whose = ["the raters together"] * bool((found["rank"] == 0).any())
    whose += [f"{alone:,} of the {counted(raters, 'rater')} that could be tested"] * bool(alone)
    # One sentence for each rater and group: an error rate before balanced accuracy, which only sums them.
    order = found.assign(
        alone=found["rank"] > 0, sums=found["metric"] == "balanced_accuracy", own=found["consensus"] == ALL
    )
    firsts = order.sort_values(["alone", "sums", "own", "p_value"], kind="stable").drop_duplicates(
        ["rank", "group"]
    )
    sentences = [_gap(row) for row in firsts.head(_MOST_GAPS).itertuples()]
    if len(firsts) > _MOST_GAPS:
        sentences.append(f"{len(firsts) - _MOST_GAPS:,} more are in report-tables/gaps.csv.")
    return (
        f"Agreement with the majority differs by “{attribute}” for {', and for '.join(whose)}.",
        tuple(sentences),
        "A gap is not proof of bias. The majority makes mistakes too, so even fair raters seem to miss more "
        "in a group where positives are rarer, or whose items are harder or have fewer raters.",
    )


def _gap(row: Any) -> str:
    who = f"Rater {row.rater}" if row.rank else "All raters together"
    return (
        f"{who}: against {MAJORITIES[row.consensus]}, the {METRIC_NAMES[row.metric]} is {percent(row.rate)} "
        f"for “{row.group}” and {percent(row.reference_rate)} for “{row.reference}”, a gap of "
        f"{points(row.gap)} points (95% interval {span(row.ci_low, row.ci_high)})."
    )
