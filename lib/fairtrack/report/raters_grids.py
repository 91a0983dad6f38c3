"""The tables of the raters' report. A rater appears in them by rank, unless the user asked for names."""

from typing import Any

import pandas as pd

from fairtrack.commands.raters.consensus import ALL, OTHERS
from fairtrack.commands.raters.pairs import SHARED_ITEMS, telling
from fairtrack.commands.raters.results import RaterResults
from fairtrack.core.words import GAP
from fairtrack.report.grids import Cell, Grid, grid_of

ALL_ITEMS, TOGETHER = "(all)", "(all raters)"
MAJORITIES = {OTHERS: "the majority of the other raters", ALL: "the majority of all raters"}
# Each statistic's name, and what it measures.
STATISTICS = {
    "percent_agreement": ("Percent agreement", "share of pairs of ratings that are the same"),
    "fleiss_kappa": ("Fleiss' κ", "exact agreement beyond chance"),
    "fleiss_kappa_binary": ("Fleiss' κ, two classes", "the same, on positive against negative"),
    "mean_cohen_kappa": ("Mean Cohen's κ", "exact agreement beyond chance, pair by pair"),
    "mean_cohen_kappa_binary": ("Mean Cohen's κ, two classes", "the same, on positive against negative"),
    "krippendorff_alpha_nominal": ("Krippendorff's α, nominal", "any difference counts in full"),
    "krippendorff_alpha_ordinal": ("Krippendorff's α, ordinal", "a difference counts by ranks"),
    "krippendorff_alpha_interval": ("Krippendorff's α, interval", "a difference counts by its square"),
    "icc_1_1": ("ICC(1,1)", "one rating; who gave it is ignored"),
    "icc_2_1": ("ICC(2,1)", "one rating; a rater's strictness counts as disagreement"),
    "icc_3_1": ("ICC(3,1)", "one rating; a rater's strictness is allowed for"),
    "icc_1_k": ("ICC(1,k)", "an item's mean rating; who rated it is ignored"),
    "icc_2_k": ("ICC(2,k)", "an item's mean rating; a rater's strictness counts as disagreement"),
    "icc_3_k": ("ICC(3,k)", "an item's mean rating; a rater's strictness is allowed for"),
}
_INTERVAL = {"ci_low": "95% low", "ci_high": "95% high"}


def stage_of(results: RaterResults) -> dict[str, Any]:
    return results.manifest["stages"]["raters"]


def overall(results: RaterResults) -> pd.DataFrame:
    """The statistics of all items and all raters, by name."""
    table = results.agreement
    return table[table["group"].isna() & table["rater"].isna()].set_index("statistic")


def shown(table: pd.DataFrame, results: RaterResults) -> pd.DataFrame:
    """With raters and groups as readers see them, and in the order of the raters' ranks."""
    ranks = results.raters.set_index("rater")["rank"]
    table = table.assign(rank=table["rater"].map(ranks).fillna(0)).sort_values("rank", kind="stable")
    if not results.manifest["settings"]["name_raters"]:
        names = "#" + ranks.astype(str)
        table = table.assign(
            **{key: table[key].map(names) for key in ("rater", "other_rater") if key in table}
        )
    return table.astype({"rater": object}).fillna({"rater": TOGETHER, "group": ALL_ITEMS})


def _with_blanks(table: pd.DataFrame) -> pd.DataFrame:
    """A figure that has no interval is not undefined."""
    return table.assign(**{end: table[end].astype(object).mask(table[end].isna(), "") for end in _INTERVAL})


def agreement_grid(results: RaterResults) -> Grid:
    names = pd.DataFrame.from_dict(STATISTICS, "index", columns=["name", "meaning"])
    table = names.join(overall(results), how="inner").dropna(subset="value")
    note = "For κ, α and the ICCs, 1 is full agreement and 0 is what chance would give."
    if stage_of(results)["numeric"]:
        note += (
            " If the numbers are only codes for categories, ignore the ICCs and the ordinal and interval α."
        )
    titles = {"name": "statistic", "meaning": "what it measures"}
    return grid_of(
        "agreement", "All items", _with_blanks(table), titles, {"value": "value", **_INTERVAL}, note
    )


def groups_grid(results: RaterResults) -> Grid | None:
    table = results.agreement.dropna(subset="group")
    table = table[table["rater"].isna()].set_index(["group", "statistic"])
    if table.empty:
        return None
    kappas = _with_blanks(table.xs("fleiss_kappa", level="statistic"))
    values = table["value"].unstack().dropna(axis="columns", how="all")
    if "mean_cohen_kappa" in values:
        values["pairs_in_mean"] = table["pairs"].xs("mean_cohen_kappa", level="statistic").astype(int)
    level = "ordinal" if "krippendorff_alpha_ordinal" in values else "nominal"
    more = {
        "percent_agreement": "percent agreement",
        "mean_cohen_kappa": "mean Cohen's κ",
        "pairs_in_mean": "its pairs",
        f"krippendorff_alpha_{level}": f"{level} α",
        "icc_1_1": "ICC(1,1)",
    }
    figures = {"items": "items", "value": "Fleiss' κ", **_INTERVAL}
    return grid_of(
        "agreement-by-group",
        "By the items' group",
        kappas.join(values).reset_index(),
        {"group": results.manifest["settings"]["group"]},
        figures | {name: title for name, title in more.items() if name in values},
        "κ is lower where one rating is much the commonest, so groups can differ in κ though they are rated "
        "with equal care. The agreement table has every statistic for every group.",
    )


def pairs_grid(results: RaterResults) -> Grid | None:
    table = results.agreement.assign(group=results.agreement["group"].fillna(""))
    items = table[table["statistic"] == "fleiss_kappa"].set_index("group")["items"]
    pairs = table[table["statistic"] == "cohen_kappa"]
    pairs = telling(pairs, pairs["group"].map(items))
    if pairs.empty:
        return None
    ranks = results.raters.set_index("rater")["rank"]
    swap = pairs["rater"].map(ranks) > pairs["other_rater"].map(ranks)
    first, second = (
        pairs["rater"].mask(swap, pairs["other_rater"]),
        pairs["other_rater"].mask(swap, pairs["rater"]),
    )
    pairs = pairs.assign(rater=first, other_rater=second, other_rank=second.map(ranks))
    pairs = (
        shown(pairs, results).sort_values(["group", "rank", "other_rank"]).replace({"group": {"": ALL_ITEMS}})
    )
    return grid_of(
        "pairs",
        "Cohen's κ for each pair of raters",
        pairs,
        {"group": "group", "rater": "rater", "other_rater": "other rater"},
        {"items": "shared items", "value": "κ"},
        f"These pairs make up the means: each shares {SHARED_ITEMS} items, or half of the items.",
    )


def raters_grid(results: RaterResults) -> Grid:
    figures = {"items": "items", "percent_agreement": "same rating as another rater"}
    if stage_of(results)["numeric"]:
        figures["mean_offset"] = "rating minus the others' mean"
    note = "A rater who differs from the others may be the one who is right, or may have had harder items."
    return grid_of("raters", "Each rater", shown(results.raters, results), {"rater": "rater"}, figures, note)


def values_grid(results: RaterResults) -> Grid | None:
    if not (uses := stage_of(results)["values"]):
        return None
    rows = [[Cell(value), Cell(count), Cell(count / sum(uses.values()))] for value, count in uses.items()]
    return Grid("ratings", "How often each rating was given", ["rating"], ["times", "share"], rows)


def rates_grids(results: RaterResults) -> list[Grid]:
    """Of the raters together, and then of each."""
    rates = results.rater_rates.sort_values("group", na_position="first", kind="stable")
    rates = shown(rates.sort_values("consensus", ascending=False, kind="stable"), results)
    names = {"consensus": "majority of", "group": "group"}
    figures = {
        "positives": "majority positive",
        "negatives": "majority negative",
        "undecided": "no majority",
        "fnr": "FNR",
        "fpr": "FPR",
        "balanced_accuracy": "balanced accuracy",
    }
    note = "The counts are of ratings. One with no majority to compare it with is not scored."
    together = rates["rank"] == 0
    return [
        grid_of("rates-together", "All raters together", rates[together], names, figures, note),
        grid_of("rates", "Each rater's rates", rates[~together], {"rater": "rater"} | names, figures, note),
    ]


def ratios_grid(results: RaterResults, consensus: str) -> Grid:
    """The paper's figure: balanced accuracy and FNR, each as a ratio to the reference group's."""
    gaps = shown(results.rater_gaps[results.rater_gaps["consensus"] == consensus], results)
    metrics = [gaps[gaps["metric"] == metric].itertuples() for metric in ("balanced_accuracy", "fnr")]

    def cells(row: Any) -> list[Cell]:
        endless = pd.isna(row.ratio_high) and pd.notna(row.ratio_low)
        ratio = Cell(row.ratio, "†" * (row.verdict == GAP), row.verdict == GAP)
        return [ratio, Cell(row.ratio_low), Cell("no limit" if endless else row.ratio_high)]

    return Grid(
        f"ratios-{consensus}",
        f"Ratios to “{stage_of(results)['reference']}”, against {MAJORITIES[consensus]}",
        ["rater", "group"],
        ["balanced accuracy ratio", *_INTERVAL.values(), "FNR ratio", *_INTERVAL.values()],
        [
            [Cell(one.rater), Cell(one.group), *cells(one), *cells(two)]
            for one, two in zip(*metrics, strict=True)
        ],
        "1 is parity, and † marks a gap. A ratio is undefined where a rate is, or the reference's is 0.",
    )


def gaps_grid(results: RaterResults) -> Grid:
    names = ["consensus", "rater", "group", "reference", "metric", "verdict"]
    figures = ["rate", "reference_rate", "n", "reference_n", "gap", *_INTERVAL, "p_adjusted"]
    table = shown(results.rater_gaps, results)
    return grid_of("gaps", "Gaps", table, {name: name for name in names}, {name: name for name in figures})


def left_out_grid(results: RaterResults) -> Grid:
    stage = stage_of(results)
    rows = [
        [Cell(reason), Cell(count)] for reason, count in (stage["reasons"] or {"none left out": 0}).items()
    ]
    title = f"Of {stage['read']:,} rows, those left out wholly or in part"
    return Grid("left-out", title, ["reason"], ["rows"], rows, "The rejects table lists each of them.")
