"""The `agreement` and `raters` tables, from ratings with `item, rater, group, code, rating`."""

import hashlib

import pandas as pd

from fairtrack.commands.raters.pairs import cohen_kappas, telling, too_many_pairs
from fairtrack.core.schemas import conformed
from fairtrack.runtime.engines import LocalEngine
from fairtrack.stats.agreement import agreement_estimates


def compared(ratings: pd.DataFrame) -> pd.DataFrame:
    return ratings[ratings.duplicated("item", keep=False)]


def agreement_table(engine: LocalEngine, ratings: pd.DataFrame) -> pd.DataFrame:
    """With a column `positive`, also Fleiss' and Cohen's κ on that, under names that end in `_binary`."""
    codes = {"": "code"} | ({"_binary": "positive"} if "positive" in ratings else {})
    with_pairs = not too_many_pairs(ratings)
    parts = []
    for group, rows in [(None, ratings), *ratings.groupby("group", observed=True)]:
        used = compared(rows)
        sizes = {"items": used["item"].nunique(), "raters": used["rater"].nunique(), "ratings": len(used)}
        estimates = agreement_estimates(rows)
        if "positive" in rows:
            binary = rows.assign(rating=rows["positive"].astype("category"))
            estimates["fleiss_kappa_binary"] = agreement_estimates(binary)["fleiss_kappa"]
        whole = [
            {"statistic": name, "value": value, "ci_low": low, "ci_high": high}
            for name, (value, low, high) in estimates.items()
        ]
        of_pairs = []
        for suffix, column in codes.items() if with_pairs else ():
            name, pairs = f"cohen_kappa{suffix}", cohen_kappas(engine, used.assign(code=used[column]))
            kappas = telling(pairs, sizes["items"])["value"]
            whole.append({"statistic": f"mean_{name}", "value": kappas.mean(), "pairs": len(kappas)})
            of_pairs.append(pairs.assign(group=group, statistic=name, raters=2, ratings=2 * pairs["items"]))
        parts += [pd.DataFrame(whole).assign(group=group, **sizes), *of_pairs]
    return pd.concat([conformed(part, "agreement") for part in parts if len(part)], ignore_index=True)


def raters_table(ratings: pd.DataFrame, numeric: bool) -> pd.DataFrame:
    """A rater's `rank` stands for them in the report, and so must owe nothing to the order of the ids."""
    used = compared(ratings)
    others = used.groupby("item")["code"].transform("size") - 1
    alike = used.groupby(["item", "code"])["code"].transform("size") - 1
    figures = pd.DataFrame({"percent_agreement": alike / others})
    if numeric:
        total = used.groupby("item")["rating"].transform("sum")
        figures["mean_offset"] = used["rating"] - (total - used["rating"]) / others
    by_rater = figures.groupby(used["rater"], observed=True)
    table = by_rater.mean().round(12).assign(items=by_rater.size()).reset_index().astype({"rater": str})
    table["lot"] = [hashlib.sha256(rater.encode()).hexdigest() for rater in table["rater"]]
    table = table.sort_values(["percent_agreement", "lot"], ascending=[False, True], ignore_index=True)
    return table.assign(rank=table.index + 1)
