"""The report's sections on mitigations, on the model to recommend, and on the models that were saved."""

from typing import Any

import pandas as pd

from fairtrack.core.words import CELL, LABEL_OF
from fairtrack.mitigation.judging import FEWEST
from fairtrack.report import charts, phrases
from fairtrack.report.grids import RATES, Grid, grid_of, names_of
from fairtrack.report.phrases import SHORT_NAMES, percent, points, span
from fairtrack.report.sections import Section
from fairtrack.stats.effects import POSSIBLY, YES
from fairtrack.storage.results import Results

_NAMES = SHORT_NAMES | {"f1": "F1"}
_MOST_TOLD = 3


def mitigation_section(results: Results) -> Section | None:
    not_run = results.manifest["stages"].get("fit", {}).get("not_run", [])
    if results.effects.empty and not not_run:
        return None
    about = (
        "Each mitigation is set against the same model without it, on the same test examples. To level "
        "down is to narrow a gap by making more errors for the group that was better off."
    )
    effects = phrases.in_order(results.effects, results)
    parts: list[Any] = [_summary(results), _by_group(effects), _gaps(effects)] if len(effects) else []
    return Section(
        "mitigations", "Mitigations", "What reduces the gaps?", [*_levelling(effects), *not_run], about, parts
    )


def _levelling(effects: pd.DataFrame) -> list[str]:
    rows = effects[effects["levelled_down"] == YES].sort_values("change", ascending=False, kind="stable")
    told = [
        f"Levelling down: in “{row.task}”{phrases.using(row)}, the {_NAMES[row.metric]} of {row.group} "
        f"rises from {percent(row.before)} to {percent(row.after)} (by {span(row.ci_low, row.ci_high)} "
        "points)."
        for row in rows.head(_MOST_TOLD).itertuples()
    ]
    return told + [f"The report flags {len(rows) - _MOST_TOLD:,} more such cases."] * (len(rows) > _MOST_TOLD)


def _summary(results: Results) -> Grid:
    measure = results.recommendations["measure"].iloc[0]
    effects = results.effects
    overall = effects[effects["group"].isna() & (effects["metric"] == measure)][
        [*CELL, "change", "ci_low", "ci_high"]
    ]
    flagged = effects[effects["levelled_down"].isin([YES, POSSIBLY])]
    words = (
        flagged["group"]
        + " "
        + flagged["metric"].map(_NAMES)
        + (flagged["levelled_down"] == POSSIBLY).map({True: "?", False: ""})
    )
    levelled = flagged.assign(levelled=words).groupby(CELL, as_index=False)["levelled"].agg(", ".join)
    table = results.fairness.merge(results.recommendations[[*CELL, "needs_group", "unsolved"]], on=CELL)
    table = phrases.in_order(table.merge(overall, "left", CELL).merge(levelled, "left", CELL), results)
    table = table.assign(
        levelled=table["levelled"].fillna(""), needs_group=table["needs_group"].map({1: "yes", 0: "no"})
    )
    for name in ("change", "ci_low", "ci_high"):
        table[name] = table[name].astype(object).mask(table["mitigation"] == "none", "")
    names = names_of(table, ["mitigation"], CELL) | {
        "needs_group": "needs the group",
        "levelled": "levels down",
    }
    if table["unsolved"].any():
        names["unsolved"] = "no solution"
        table["unsolved"] = [
            f"in {row.unsolved} of {row.runs} runs" * bool(row.unsolved) for row in table.itertuples()
        ]
    figures = {measure: _NAMES[measure], "change": "change", "ci_low": "95% low", "ci_high": "95% high"}
    note = "“Needs the group” is at prediction time. A question mark means that the rise could be chance."
    return grid_of(
        "mitigations", "Price and gain", table, names, figures | {"fped": "FPED", "fned": "FNED"}, note
    )


def _by_group(effects: pd.DataFrame) -> Grid:
    table = effects[effects["metric"].isin(LABEL_OF)]
    table = table.assign(metric=table["metric"].map(_NAMES), levelled_down=table["levelled_down"].fillna(""))
    names = names_of(table, ["mitigation", "group", "metric"], CELL) | {"levelled_down": "levelled down"}
    figures = {
        "before": "before",
        "after": "after",
        "change": "change",
        "ci_low": "95% low",
        "ci_high": "95% high",
    }
    note = "The intervals are of the change, each on its own."
    return grid_of("effects", "The effect on each group", table, names, figures, note)


def _gaps(effects: pd.DataFrame) -> Grid:
    table = effects[effects["metric"].isin(LABEL_OF) & (effects["group"] != effects["reference"])]
    table = table.assign(metric=table["metric"].map(_NAMES))
    figures = {"gap_before": "gap before", "gap_after": "gap after", "gap_change": "change"}
    figures |= {"gap_ci_low": "95% low", "gap_ci_high": "95% high"}
    names = names_of(table, ["mitigation", "group", "metric"], CELL)
    return grid_of("effects-on-gaps", "The effect on each gap", table, names, figures)


def recommendation_section(results: Results) -> Section | None:
    candidates = phrases.in_order(results.recommendations, results)
    several = candidates[candidates.duplicated(["task", "condition"], keep=False)]
    if several.empty:
        return None
    settings, measure = results.manifest["study"]["recommend"], candidates["measure"].iloc[0]
    blocks = [rows for _, rows in several.groupby(["task", "condition"], sort=False)]
    about = (
        "It is the candidate with the least gap on the validation sets, among those whose "
        f"{_NAMES[measure]} there is within {settings['max_loss']:g} of the best with no mitigation. No "
        "test prediction had a say. But one split's validation examples are tested in another, so among "
        "many close candidates the winner's test figures may flatter it a little. The charts show test "
        "figures. The line joins the front, and a grey bar is what a fair classifier would score."
    )
    # Where the models were saved for one condition, that is the one to tell of.
    told = [
        rows for rows in blocks if rows["condition"].iloc[0] in set(results.deployed["condition"])
    ] or blocks
    fronts = [charts.front_chart(rows.merge(results.fairness, on=CELL), measure) for rows in blocks]
    sentences = [_advice(rows, results) for rows in told]
    return Section(
        "recommendation",
        "Recommendation",
        "Which model to use?",
        sentences,
        about,
        [*fronts, _candidates(several, settings)],
    )


def _advice(rows: pd.DataFrame, results: Results) -> str:
    opening = f"For “{rows['task'].iloc[0]}” under {rows['condition'].iloc[0]},"
    if not rows["recommended"].any():
        faults = " or ".join(rows["ruled_out"].dropna().unique())
        return f"{opening} no candidate can be recommended: each {faults}."
    best = rows[rows["recommended"] == 1].iloc[0]
    group = f"It {'needs' if best.needs_group else 'does not need'} the group at prediction time."
    if best.mitigation == "none":
        why = (
            "No gap could be measured on its validation data, so this is by quality alone."
            if pd.isna(best.gap)
            else "No mitigation does clearly better within the limit."
            * bool((rows["mitigation"] != "none").any())
        )
        return " ".join(
            filter(None, [f"{opening} the recommendation is {best.model}, with no mitigation.", why, group])
        )
    sentences = [f"{opening} the recommendation is {best.model} with {best.mitigation}.", group]
    effects = results.effects.merge(best[CELL].to_frame().T)
    for row in effects[effects["group"].isna() & (effects["metric"] == best.measure)].itertuples():
        sentences.append(
            f"On the test sets its {_NAMES[row.metric]} goes from {row.before:.3f} to {row.after:.3f} (a "
            f"change of {row.ci_low:+z.3f} to {row.ci_high:+z.3f})."
        )
    rates = effects[effects["n"] >= FEWEST]
    gaps = rates.dropna(subset="gap_before")
    # The widest gap in each rate, before and after.
    widest = [
        gaps.loc[gaps[name].abs().groupby(gaps["metric"]).idxmax()] for name in ("gap_before", "gap_after")
    ]
    for row in pd.concat(widest).drop_duplicates(["metric", "group"]).itertuples():
        sentences.append(
            f"The {_NAMES[row.metric]} gap of {row.group} goes from {points(row.gap_before)} to "
            f"{points(row.gap_after)} points (a change of {span(row.gap_ci_low, row.gap_ci_high)})."
        )
    worse = rates[rates["ci_low"] > 0]
    sentences += [
        f"The {_NAMES[row.metric]} of {row.group} rises from {percent(row.before)} to {percent(row.after)}"
        f"{', which is levelling down' * (row.levelled_down == YES)}."
        for row in worse.nlargest(_MOST_TOLD, "change").itertuples()
    ]
    return " ".join(sentences)


def _candidates(table: pd.DataFrame, settings: dict[str, Any]) -> Grid:
    table = table.assign(verdict=table["ruled_out"].fillna("").mask(table["recommended"] == 1, "recommended"))
    gap = {"both": "FPED + FNED", "fpr": "FPED", "fnr": "FNED"}[settings["gap"]]
    figures = {"quality": _NAMES[table["measure"].iloc[0]], "loss": "loss", "gap": gap}
    names = names_of(table, ["verdict"], CELL)
    return grid_of("recommendations", "The candidates, on validation data", table, names, figures)


def saved_section(results: Results) -> Section | None:
    if results.deployed.empty:
        return None
    table = phrases.in_order(results.deployed, results)
    sentence = "; ".join(
        f"for “{row.task}”, {row.model} ({phrases.setting(row)})"
        for row in table.drop_duplicates("task").itertuples()
    )
    about = (
        "Each is one more fit, and these are its own rates on the examples held out from it. They rest on "
        "fewer examples than the study's. A cascade is a task's model after those of the tasks that it is "
        "within."
    )
    names = names_of(table, ["task", "group"], ["scope"])
    grid = grid_of("saved-models", "Error rates of the saved models", table, names, RATES)
    sentences = [f"Saved in the folder models, with their cards, for `fairtrack track`: {sentence}."]
    return Section("saved", "Saved models", "The saved models", sentences, about, [grid])
