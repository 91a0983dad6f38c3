"""The anorexia paper's second question: which features tell the label, and for whom."""

from typing import Any

import pandas as pd
import scipy

from fairtrack.core.errors import listing
from fairtrack.core.words import ALPHA, CELL, GAP
from fairtrack.report import charts, phrases
from fairtrack.report.grids import Cell, Grid, grid_of, names_of
from fairtrack.report.sections import EVERYONE, Boxes, Section, everyone_first, ordered_by
from fairtrack.stats.feature_effects import FEWEST_FOR_AUC
from fairtrack.storage.results import Results

_METHODS = {"rfe": "elimination", "shap": "SHAP", "mi": "mutual information"}
_AGREEMENT = {
    "fleiss_kappa": "Fleiss' κ",
    "icc_2_k": "ICC(2,k)",
    "icc_1_k": "ICC(1,k)",
    "krippendorff_alpha_ordinal": "Krippendorff's ordinal α",
    "percent_agreement": "agreement of pairs",
}
_MOST_NAMED, _MOST_BOXES, _MOST_CURVES = 5, 90, 7
_ABOUT = (
    "Features are ranked inside each training set, for everyone and for each group: by recursive elimination "
    "and by SHAP values, both of logistic regression, and by mutual information. A ranking shows what goes "
    "with the label, and not what causes it. Correlated features take each other's places."
)


def explanation_section(results: Results) -> Section | None:
    effects = phrases.in_order(results.feature_effects, results)
    if effects.empty:
        return None
    ranks = _in_order(results.feature_ranks, results)
    parts: list[Any] = []
    if len(ranks):
        parts += [
            _top_features(ranks, results),
            *_boxes(ranks, results),
            *_curves(results),
            _families(results),
        ]
    if len(results.survey):
        parts.append(_survey(results))
    sentences = [
        sentence
        for task, rows in effects.groupby("task", sort=False)
        for sentence in (*_base_rates(task, results), _what_differs(task, rows))
    ]
    figures = {"auc": "AUC", "auc_low": "95% low", "auc_high": "95% high"}
    figures |= {"difference": "minus the reference's", "p_adjusted": "adjusted p"}
    names = names_of(effects, ["feature", "family", "group"], ["task"])
    files = [grid_of("feature-effects", "Each feature by itself", effects, names, figures)]
    return Section("why", "Features", "Which features matter, and for whom", sentences, _ABOUT, parts, files)


def _in_order(table: pd.DataFrame, results: Results, group: str = "group") -> pd.DataFrame:
    return phrases.in_order(ordered_by(everyone_first(table, group), "method", list(_METHODS)), results)


def _base_rates(task: str, results: Results) -> list[str]:
    """Where the group with fewer positives is flagged less under both labels, base rates may be the cause."""
    gaps = phrases.in_order(results.gaps[results.gaps["task"] == task], results)
    natural = gaps[gaps["condition"] == "natural"]
    first = natural.merge(natural[CELL].head(1)).sort_values("p_value")
    sides = (first[first["metric"] == metric] for metric in ("fnr", "fpr"))
    for row in pd.merge(*sides, on="group", suffixes=("", "_fpr")).itertuples():
        counts = [[row.n, row.n_fpr], [row.reference_n, row.reference_n_fpr]]
        if GAP not in (row.verdict, row.verdict_fpr) or scipy.stats.fisher_exact(counts).pvalue >= ALPHA:
            continue
        own, theirs = (positive / (positive + negative) for positive, negative in counts)
        if row.gap * (theirs - own) > 0 > row.gap_fpr * (theirs - own):
            return [
                f"In “{task}”, {phrases.percent(own)} of {row.group} and {phrases.percent(theirs)} of "
                f"{row.reference} are positive, and {row.model} flags "
                f"{row.group if own < theirs else row.reference} less, whatever the label. It may have "
                "learnt those base rates, or the groups' features may differ at the same label. "
                + _without_base_rates(row, gaps)
            ]
    return []


def _without_base_rates(natural: Any, gaps: pd.DataFrame) -> str:
    """A model that has seen one group alone cannot have learnt that the others have fewer positives."""
    same = [gaps[key] == getattr(natural, key) for key in ("model", "mitigation", "group", "metric")]
    for row in gaps[pd.concat(same, axis=1).all(axis=1) & (gaps["condition"] == "unseen")].itertuples():
        return (
            f"Trained on {row.reference} alone, where it cannot learn the base rates, its FNR gap is "
            f"{phrases.points(row.gap)} points (95% interval {phrases.span(row.ci_low, row.ci_high)}), "
            f"against {phrases.points(natural.gap)}."
        )
    return "To tell those apart, add the condition `unseen`."


def _what_differs(task: str, effects: pd.DataFrame) -> str:
    tested = effects.dropna(subset="p_adjusted")
    if tested.empty:
        return (
            f"In “{task}”, no feature can be compared between the groups. That takes {FEWEST_FOR_AUC} of "
            "each label in two of them, one being the reference."
        )
    untested = sorted(set(effects["group"]) - {*tested["group"], *tested["reference"]})
    left = f" Not tested, for want of {FEWEST_FOR_AUC} of each label: {listing(untested, 5)}." * bool(
        untested
    )
    groups = "the groups tested" if untested else "the groups"
    found = tested[tested["p_adjusted"] < ALPHA].sort_values("p_value", kind="stable")
    features = phrases.counted(tested["feature"].nunique(), "feature")
    if found.empty:
        return (
            f"In “{task}”, none of {features} goes with the label differently between {groups}, beyond "
            f"chance. Where their rankings differ, that may be noise.{left}"
        )
    named = "; ".join(
        f"{row.feature} (AUC {row.auc:.2f} for {row.group}, "
        f"{row.auc - row.difference:.2f} for {row.reference})"
        for row in found.head(_MOST_NAMED).itertuples()
    )
    more = "; and more" * (len(found) > _MOST_NAMED)
    return (
        f"In “{task}”, the link with the label differs between {groups}, beyond chance, for "
        f"{found['feature'].nunique():,} of {features}: {named}{more}.{left}"
    )


def _top(ranks: pd.DataFrame, results: Results) -> pd.DataFrame:
    return ranks[ranks["rank"] <= results.feature_stability["top"].max()]


def _top_features(ranks: pd.DataFrame, results: Results) -> Grid:
    top, keys = _top(ranks, results), ["task", "method", "group"]
    top = top.assign(features=top["feature"] + " (" + top["top_splits"].astype(str) + ")")
    table = top.groupby(keys, sort=False, as_index=False)["features"].agg(", ".join)
    table = table.merge(everyone_first(results.feature_stability), on=keys)
    note = (
        f"Best first. In brackets, how many of the {table['splits'].max()} training sets put it at the top. "
        "Overlap is the share of the top that two training sets have in common. They share most of their "
        "examples, so even shuffled labels give about the overlap shown as chance."
    )
    names = names_of(table, ["method", "group", "features"], ["task"])
    table = table.assign(method=table["method"].map(_METHODS))
    figures = {"overlap": "overlap", "chance_overlap": "chance"}
    return grid_of("top-features", "The top features", table, names, figures, note)


def _boxes(ranks: pd.DataFrame, results: Results) -> list[Boxes]:
    plots = []
    for task, own in ranks.groupby("task", sort=False):
        method = own["method"].iloc[0]
        top = _top(own[own["method"] == method], results).sort_values("rank", kind="stable")
        effects, values = (
            table[table["task"] == task] for table in (results.feature_effects, results.feature_distributions)
        )
        differing = effects[effects["p_adjusted"] < ALPHA].sort_values("p_value")["feature"]
        rows = [
            row
            for feature in dict.fromkeys([*differing, *top["feature"]])
            for row in _boxes_of(*(table[table["feature"] == feature] for table in (effects, values)))
        ]
        title = phrases.title_of([task, f"the top features by {_METHODS[method]}, by group and label"])
        plots.append(Boxes(title, rows[:_MOST_BOXES], len(rows[_MOST_BOXES:])))
    return plots


def _boxes_of(effects: pd.DataFrame, values: pd.DataFrame) -> list[dict]:
    """One feature's rows share a scale, in percent of the plot's width."""
    low, high = values["p05"].min(), values["p95"].max()
    places = 2 + 96 * (values[["p05", "p25", "median", "p75", "p95"]] - low) / ((high - low) or 1)
    drawn = places.round(2).assign(group=values["group"], label=values["label"]).dropna()
    return [
        {
            "effect": effect,
            "differs": effect.p_adjusted < ALPHA,
            "scale": f"{low:.3g} to {high:.3g}" if pd.notna(low) else "",
            "boxes": list(drawn[drawn["group"] == effect.group].itertuples()),
        }
        for effect in effects.itertuples()
    ]


def _curves(results: Results) -> list[charts.Chart]:
    curves = _in_order(results.feature_curves.sort_values(["group", "features"]), results, "ranked_for")
    if curves["group"].nunique() > charts.MOST_MODELS:
        return []
    curves = curves[curves["ranked_for"].isin(curves["ranked_for"].unique()[:_MOST_CURVES])]
    return [
        charts.chart_of(
            [
                task,
                f"performance by number of features, ranked for {'everyone' if group == EVERYONE else group}",
            ],
            rows,
            _draw_curves,
            rows["method"].nunique(),
            numbered="group",
        )
        for (task, group), rows in curves.groupby(["task", "ranked_for"], sort=False)
    ]


def _draw_curves(panels: Any, rows: pd.DataFrame) -> None:
    for axes in panels[1:]:
        axes.sharey(panels[0])
    by_method = list(zip(panels, rows.groupby("method", sort=False), strict=True))
    for axes, (method, own) in by_method:
        charts.draw_lines(axes, own, "features", "balanced_accuracy")
        axes.set(title=_METHODS[method], xlabel="features", xscale="log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    panels[0].set_ylabel("balanced accuracy, with 95% interval")
    for axes, (_, own) in by_method:
        charts.number_points(axes, own.groupby("number").tail(1), "features", "balanced_accuracy")


def _families(results: Results) -> Grid:
    table = _in_order(results.family_importance, results)
    method = table["method"].iloc[0]
    table = table[table["method"] == method]
    groups, experts = list(table["group"].unique()), results.survey.set_index("family")["scaled"]
    names = list(names_of(table, ["family"], ["task"]))
    rows = []
    for task, own in table.groupby("task", sort=False):
        scores = own.set_index(["family", "group"])["scaled"].to_dict()
        sizes = own.groupby("family")["features"].max()
        best_first = own.sort_values("score", ascending=False).sort_values(
            "group", key=lambda values: values.map(groups.index), kind="stable"
        )
        for family in dict.fromkeys([*best_first["family"], *experts.index]):
            figures = [scores.get((family, group), float("nan")) for group in groups]
            figures += [experts.get(family, float("nan"))] * bool(len(experts))
            labels = [{"task": task, "family": family}[name] for name in names]
            rows.append(
                [*map(Cell, labels), Cell(sizes.get(family, 0)), *(Cell(each, bar=True) for each in figures)]
            )
    note = (
        "The mean of a family's ranks, scaled from 0 for the lowest family to 1 for the highest. A family of "
        "one or two features reaches either end easily."
    )
    titles = ["features", *groups, *["(experts)"] * bool(len(experts))]
    return Grid("families", f"Importance by family, by {_METHODS[method]}", names, titles, rows, note)


def _survey(results: Results) -> Grid:
    values = results.survey_agreement.set_index("statistic")["value"].dropna()
    agreement = ", ".join(
        f"{title} {values[name]:z.2f}" for name, title in _AGREEMENT.items() if name in values
    )
    figures = {"raters": "raters", "mean": "mean", "median": "median", "sd": "SD"}
    return grid_of(
        "survey",
        "What the experts said",
        results.survey.sort_values("mean", ascending=False, kind="stable"),
        {"family": "family"},
        figures | {"percent_agreement": "agreement"},
        f"Over all families: {agreement}." if agreement else "",
    )
