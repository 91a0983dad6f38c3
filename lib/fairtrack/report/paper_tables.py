"""The influenza paper's tables for these results, and the rates and gaps beside them."""

import pandas as pd

from fairtrack.core.words import ALPHA, CELL
from fairtrack.report import phrases
from fairtrack.report.grids import Cell, Grid, grid_of, names_of
from fairtrack.stats.comparisons import QUALITY
from fairtrack.storage.results import Results

_FIGURES = {
    "precision": "P",
    "recall": "R",
    "f1": "F1",
    "fped": "FPED",
    "fped_floor": "FPED noise",
    "fned": "FNED",
    "fned_floor": "FNED noise",
}
_NOISE = "Noise is the mean that a fair classifier would get with the same counts."
_MARKS = (
    "Above {} by the paper's one-sided Wilcoxon test: a, p up to .05; "
    "b, up to .01; c, up to .001. That test takes "
    "runs for independent, and is too sure. † marks a difference, either "
    "way, that the corrected test finds at .05. "
    "Bold is the task's highest."
)


def examples_grid(results: Results) -> Grid:
    """The paper's Table 1."""
    if study := results.manifest.get("study"):
        counts = pd.DataFrame(results.manifest["stages"]["examples"]["examples"])
        counts = phrases.in_order(counts, results).assign(attribute=results.gaps["attribute"].iloc[0])
        keys = ["task"]
    else:
        counts = results.rates.rename(columns={"positives": "positive", "negatives": "negative"})
        counts = counts.assign(examples=counts["positive"] + counts["negative"])
        keys = ["task", "model", "attribute"]
    figures = {name: name for name in ("examples", "positive", "negative")}
    parts = []
    for _, groups in counts.groupby(keys, sort=False):
        total = groups.iloc[:1].assign(group="(all)", **groups[list(figures)].sum())
        parts.append(
            pd.concat([total, groups]).assign(share=lambda rows: rows["examples"] / rows["examples"].max())
        )
    table = pd.concat(parts)[[*keys, "group", *figures, "share"]]
    names = names_of(table, ["task", "group"] if study else ["attribute", "group"], keys)
    return grid_of("examples", "Examples examples", table, names, figures | {"share": "share"})


def model_grids(results: Results) -> list[Grid]:
    """The paper's Tables 2 to 4: one for each condition and mitigation."""
    compared = results.comparisons.set_index([*CELL, "metric"])
    marks = (compared["mark"] + (compared["p_corrected"] < ALPHA).map({True: "†", False: ""})).to_dict()
    note = " ".join([_NOISE, *map(_MARKS.format, compared["baseline"].unique())])
    grids = []
    fairness = phrases.in_order(results.fairness, results)
    for _, table in fairness.groupby(["condition", "mitigation"], sort=False):
        names = list(names_of(table, ["task", "model"], ["attribute"]))
        best = table.groupby("task")[list(QUALITY)].transform("max").round(3)
        rows = [
            [Cell(row[name]) for name in names]
            + [
                Cell(
                    row[figure],
                    marks.get((*row[CELL], figure), ""),
                    bold=bool(marks)
                    and figure in QUALITY
                    and round(row[figure], 3) == best.at[place, figure],
                )
                for figure in _FIGURES
            ]
            for place, row in table.iterrows()
        ]
        setting = phrases.setting(table.iloc[0])
        name = "-".join(["models", *filter(None, setting.split(", "))])
        title = f"Means over runs, trained as “{setting}”" if setting else "Quality and equality differences"
        grids.append(Grid(name, title, names, list(_FIGURES.values()), rows, note))
    return grids


def rates_grid(results: Results) -> Grid:
    rates = phrases.in_order(results.rates, results)
    figures = {"negatives": "negatives", "fpr": "FPR", "positives": "positives", "fnr": "FNR"}
    figures |= {"precision": "precision", "selection_rate": "selection rate"}
    figures |= {"auc": "AUC"} if rates["auc"].notna().any() else {}
    names = names_of(rates, ["group"], [*CELL, "attribute"])
    return grid_of(
        "rates", "Rates by group", rates, names, figures, "Counts are of distinct examples tested."
    )


def gaps_grid(results: Results) -> Grid:
    gaps = phrases.in_order(results.gaps, results)
    names = names_of(gaps, ["group", "reference", "metric"], [*CELL, "attribute"]) | {"verdict": "verdict"}
    figures = {"gap": "gap", "ci_low": "95% low", "ci_high": "95% high", "ratio": "ratio"}
    return grid_of(
        "gaps", "Gaps", gaps, names, figures | {"noise_floor": "noise", "p_adjusted": "adjusted p"}
    )


def inference_grids(results: Results) -> list[Grid]:
    """What is known of the true gaps, where the groups were inferred."""
    ranges, corrected = (
        phrases.in_order(table, results) for table in (results.true_gap_ranges, results.corrected_gaps)
    )
    grids = []
    if len(corrected):
        figures = {"reported": "self-reports", "gap": "gap", "ci_low": "95% low", "ci_high": "95% high"}
        note = (
            "It rests on the self-reports being a random sample of each tag's errors and right answers. "
            "Where one of those has no self-report, the gap is undefined."
        )
        names = names_of(corrected, ["group", "metric"], CELL)
        grids.append(
            grid_of("corrected-gaps", "Gaps between self-reported groups", corrected, names, figures, note)
        )
    if len(ranges):
        first = ranges.iloc[0]
        note = (
            "For a tagger whose precision for its rarer tag is "
            f"{first.precision_low:g} to {first.precision_high:g}, "
            f"and whose recall is {first.recall_low:g} to {first.recall_high:g}. "
            "The range rests on the tagger's "
            "mistakes being independent of the classifier's. Both read the same words, so it is no bound. "
            "It is undefined where no such tagger could give these rates."
        )
        figures = {"gap": "observed", "low": "true, from", "high": "true, to"}
        figures |= {"ci_low": "with sampling error, from", "ci_high": "with sampling error, to"}
        names = names_of(ranges, ["group", "metric"], CELL)
        grids.append(grid_of("true-gap-ranges", "Plausible true gaps", ranges, names, figures, note))
    return grids
