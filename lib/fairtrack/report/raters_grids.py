"""The tables of the raters' report. A rater appears in them by rank, unless the user asked for names."""

import pandas as pd

from fairtrack.core.limits import SHARED_ITEMS, pairs_in_mean
from fairtrack.core.manifest import Rated
from fairtrack.core.words import ALL, OTHERS
from fairtrack.report.grids import Cell, Grid, blank_where, grid_of, interval, with_ratios
from fairtrack.report.phrases import EVERYONE
from fairtrack.storage.results import Results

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


def overall(results: Results) -> pd.DataFrame:
    """The statistics of all items and all raters, by name."""
    table = results.agreement
    return table[table["group"].isna() & table["rater"].isna()].set_index("statistic")


def shown(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """With raters and groups as readers see them, and in the order of the raters' ranks."""
    ranks = results.raters.set_index("rater")["rank"]
    table = table.assign(rank=table["rater"].map(ranks).fillna(0)).sort_values("rank", kind="stable")
    if not results.record.settings["name_raters"]:
        names = "#" + ranks.astype(str)
        table = table.assign(
            **{key: table[key].map(names) for key in ("rater", "other_rater") if key in table}
        )
    return table.astype({"rater": object}).fillna({"rater": "(all raters)", "group": EVERYONE})


def agreement_grids(results: Results, stage: Rated) -> list[Grid]:
    """Of all items, and of each group's."""
    names = pd.DataFrame.from_dict(STATISTICS, "index", columns=["name", "meaning"])
    table = names.join(overall(results), how="inner").dropna(subset="value")
    table = blank_where(table, interval(), table["ci_low"].isna())
    note = "For κ, α and the ICCs, 1 is full agreement and 0 is what chance would give."
    if stage.numeric:
        note += (
            " If the numbers are only codes for categories, ignore the ICCs and the ordinal and interval α."
        )
    titles = {"name": "statistic", "meaning": "what it measures"}
    grid = grid_of("agreement", "All items", table, titles, {"value": "value", **interval()}, note)
    return [grid, *_by_group(results)]


def _by_group(results: Results) -> list[Grid]:
    table = results.agreement.dropna(subset="group")
    table = table[table["rater"].isna()].set_index(["group", "statistic"])
    if table.empty:
        return []
    kappas = table.xs("fleiss_kappa", level="statistic")
    kappas = blank_where(kappas, interval(), kappas["ci_low"].isna())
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
    figures = {"items": "items", "value": "Fleiss' κ", **interval()}
    figures |= {name: title for name, title in more.items() if name in values}
    note = (
        "κ is lower where one rating is much the commonest, so groups can differ in κ though they are rated "
        "with equal care. The agreement table has every statistic for every group."
    )
    table, names = kappas.join(values).reset_index(), {"group": results.record.settings["group"]}
    return [grid_of("agreement-by-group", "By the items' group", table, names, figures, note)]


def _pairs(results: Results) -> list[Grid]:
    table = results.agreement.assign(group=results.agreement["group"].fillna(""))
    items = table[table["statistic"] == "fleiss_kappa"].set_index("group")["items"]
    pairs = table[table["statistic"] == "cohen_kappa"]
    pairs = pairs_in_mean(pairs, pairs["group"].map(items)).copy()
    if pairs.empty:
        return []
    ranks = results.raters.set_index("rater")["rank"]
    swap = pairs["rater"].map(ranks) > pairs["other_rater"].map(ranks)
    pairs.loc[swap, ["rater", "other_rater"]] = pairs.loc[swap, ["other_rater", "rater"]].to_numpy()
    pairs = shown(pairs.assign(other_rank=pairs["other_rater"].map(ranks)), results)
    pairs = pairs.sort_values(["group", "rank", "other_rank"]).replace({"group": {"": EVERYONE}})
    names = {"group": "group", "rater": "rater", "other_rater": "other rater"}
    figures = {"items": "shared items", "value": "κ"}
    note = f"These pairs make up the means: each shares {SHARED_ITEMS} items, or half of the items."
    return [grid_of("pairs", "Cohen's κ for each pair of raters", pairs, names, figures, note)]


def each_rater_grids(results: Results, stage: Rated) -> list[Grid]:
    figures = {"items": "items", "percent_agreement": "same rating as another rater"}
    if stage.numeric:
        figures["mean_offset"] = "rating minus the others' mean"
    note = "A rater who differs from the others may be the one who is right, or may have had harder items."
    grid = grid_of("raters", "Each rater", shown(results.raters, results), ["rater"], figures, note)
    return [grid, *_pairs(results)]


def data_grids(stage: Rated) -> list[Grid]:
    """The ratings that were given, if there are few, and the rows left out."""
    rows = [[Cell(reason), Cell(count)] for reason, count in (stage.reasons or {"none left out": 0}).items()]
    title = f"Of {stage.read:,} rows, those left out wholly or in part"
    left_out = Grid("left-out", title, ["reason"], ["rows"], rows, "The rejects table lists each of them.")
    if not (uses := stage.values):
        return [left_out]
    rows = [[Cell(value), Cell(count), Cell(count / sum(uses.values()))] for value, count in uses.items()]
    given = Grid("ratings", "How often each rating was given", ["rating"], ["times", "share"], rows)
    return [given, left_out]


def rates_grids(results: Results) -> list[Grid]:
    """Of the raters together, and then of each."""
    rates = results.rater_rates.sort_values("group", na_position="first", kind="stable")
    rates = shown(rates.sort_values("consensus", ascending=False, kind="stable"), results)
    names = {"consensus": "majority of", "group": "group"}
    figures = {"positives": "majority positive", "negatives": "majority negative", "undecided": "no majority"}
    figures |= {"fnr": "FNR", "fpr": "FPR", "balanced_accuracy": "balanced accuracy"}
    note = "The counts are of ratings. One with no majority to compare it with is not scored."
    together = rates["rank"] == 0
    return [
        grid_of("rates-together", "All raters together", rates[together], names, figures, note),
        grid_of("rates", "Each rater's rates", rates[~together], {"rater": "rater"} | names, figures, note),
    ]


def ratios_grid(gaps: pd.DataFrame, consensus: str) -> Grid:
    """The paper's figure: balanced accuracy and FNR, each as a ratio to the reference group's."""
    figures = {"ratio": "balanced accuracy ratio", **interval("ratio")}
    figures |= {"ratio_fnr": "FNR ratio", "ratio_low_fnr": "95% low", "ratio_high_fnr": "95% high"}
    title = f"Ratios to “{gaps['reference'].iloc[0]}”, against {MAJORITIES[consensus]}"
    note = "1 is parity, and † marks a gap. A ratio is undefined where a rate is, or the reference's is 0."
    unbounded = gaps["ratio_high"].isna() & gaps["ratio_low"].notna()
    gaps = gaps.assign(ratio_high=gaps["ratio_high"].astype(object).mask(unbounded, "no limit"))
    table = with_ratios(gaps, ["rank", "group"])
    return grid_of(f"ratios-{consensus}", title, table, ["rater", "group"], figures, note)


def gaps_grid(gaps: pd.DataFrame) -> Grid:
    names = ["consensus", "rater", "group", "reference", "metric", "verdict"]
    figures = ["rate", "reference_rate", "n", "reference_n", "gap", "ci_low", "ci_high", "p_adjusted"]
    return grid_of("gaps", "Gaps", gaps, names, figures)
