"""Cohen's κ for each pair of raters, on the items that both rated."""

import numpy as np
import pandas as pd

from fairtrack.runtime.engines import LocalEngine

SHARED_ITEMS = 20
_MAX_COMPARISONS = 200_000_000
_MAX_PAIRS = 2_000_000


def too_many_pairs(ratings: pd.DataFrame) -> bool:
    sizes = np.bincount(ratings["item"])
    comparisons = sizes @ (sizes - 1) / 2
    pairs = min(comparisons, ratings["rater"].nunique() ** 2 / 2)
    return bool(comparisons > _MAX_COMPARISONS or pairs > _MAX_PAIRS)


def cohen_kappas(engine: LocalEngine, ratings: pd.DataFrame) -> pd.DataFrame:
    """`rater, other_rater, items, value`, once for each pair that shares two items or more."""
    rows = engine.add(ratings[["item", "code"]].assign(rater=ratings["rater"].cat.codes))
    pairs = engine.collect(
        f"""WITH cells AS MATERIALIZED (
            SELECT a.rater, b.rater AS other_rater, a.code, b.code AS other_code, count(*) AS n
            FROM {rows} AS a JOIN {rows} AS b ON a.item = b.item AND a.rater < b.rater GROUP BY ALL),
        own AS (SELECT rater, other_rater, code, sum(n) AS n, sum(n * (code = other_code)::int) AS same
            FROM cells GROUP BY ALL),
        theirs AS (SELECT rater, other_rater, other_code AS code, sum(n) AS n FROM cells GROUP BY ALL)
        SELECT rater, other_rater, sum(own.n)::bigint AS items,
            1 - items * (items - sum(same))
                / nullif(items * items - sum(own.n * coalesce(theirs.n, 0)), 0) AS value
        FROM own LEFT JOIN theirs USING (rater, other_rater, code)
        GROUP BY rater, other_rater HAVING items > 1 ORDER BY rater, other_rater"""
    )
    names = ratings["rater"].cat.categories.to_numpy()
    return pairs.assign(rater=names[pairs["rater"]], other_rater=names[pairs["other_rater"]])


def telling(pairs: pd.DataFrame, items: int | pd.Series) -> pd.DataFrame:
    """The pairs that enter a mean. On a handful of items κ lies nearer 0, and would drag the mean there."""
    return pairs[(pairs["items"] >= np.minimum(SHARED_ITEMS, items / 2)) & pairs["value"].notna()]
