"""Decides which rows of a table of ratings count, on either engine, and gives every other a reason."""

from typing import Any

import pandas as pd

from fairtrack.commands.raters.scale import Scale
from fairtrack.commands.raters.settings import RaterSettings
from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.runtime.engines import Engine

# A panel is often sparse, and a rating with no group still counts.
NO_FAULT = (Reason.NO_RATING, Reason.REPEATED_RATING, Reason.ONLY_RATING, Reason.ITEM_WITHOUT_GROUP)
# The statistics are computed on the driver.
MAX_RATINGS = 5_000_000


def fields_of(settings: RaterSettings, row_id: str | None) -> dict[str, str]:
    """The item is read as `id`, for the readers' care of ids: 7.0 is 7, and a rounded one is broken."""
    columns = {"id": settings.item, "rater": settings.rater, "rating": settings.rating}
    optional = {"item_group": settings.group, "row_id": row_id}
    return columns | {field: column for field, column in optional.items() if column}


def sift(engine: Engine, rows: str, fields: dict[str, str], scale: Scale) -> str:
    """The rows with `item, rater, code, item_group`, whether each is `rated`, and a `reason` or null."""
    codes = engine.add(pd.DataFrame({"spelling": list(scale.codes), "code": list(scale.codes.values())}))
    grouped = "item_group" in fields
    group = "CASE WHEN broken IS NULL THEN item_group END" if grouped else "CAST(NULL AS string)"
    coded = engine.view(
        f"""SELECT source, broken, id AS item, rater, rating, code,
            {"coalesce(row_id, id)" if "row_id" in fields else "id"} AS id,
            {group} AS given_group,
            CASE WHEN broken IS NOT NULL THEN {rejects.WHY_BROKEN} WHEN id IS NULL THEN '{Reason.NO_ITEM}'
                WHEN rater IS NULL THEN '{Reason.NO_RATER}' WHEN code IS NULL THEN '{Reason.NO_RATING}' END AS fault
        FROM {rows} LEFT JOIN {codes} ON rating = spelling"""
    )
    pair, item = "PARTITION BY item, rater, fault", "OVER (PARTITION BY item)"
    once = engine.view(
        f"""SELECT *, coalesce(fault, CASE
            WHEN min(code) OVER ({pair}) <> max(code) OVER ({pair}) THEN '{Reason.CONFLICTING_RATINGS}'
            WHEN row_number() OVER ({pair} ORDER BY source, id, rating) > 1 THEN '{Reason.REPEATED_RATING}' END) AS unusable
        FROM {coded}"""
    )
    of_groups = f"""WHEN min(given_group) {item} <> max(given_group) {item} THEN '{Reason.ITEM_WITH_CONFLICTING_GROUPS}'
        WHEN min(given_group) {item} IS NULL THEN '{Reason.ITEM_WITHOUT_GROUP}'"""
    return engine.view(
        f"""SELECT source, id, broken, item, rater, rating, code, unusable IS NULL AS rated,
            CASE WHEN min(given_group) {item} = max(given_group) {item} THEN min(given_group) {item} END
                AS item_group,
            coalesce(unusable, CASE WHEN count(CASE WHEN unusable IS NULL THEN 1 END) {item} < 2
                THEN '{Reason.ONLY_RATING}' {of_groups if grouped else ""} END) AS reason
        FROM {once}""",
        keep=True,
    )


def tally(engine: Engine, rows: str, sifted: str) -> dict[str, Any]:
    reasons = engine.collect(f"SELECT coalesce(reason, '') AS why, count(*) AS n FROM {sifted} GROUP BY 1")
    counts = {why: int(n) for why, n in reasons.itertuples(index=False)}
    return rejects.account(
        int(engine.collect(f"SELECT count(*) AS n FROM {rows}")["n"][0]), counts.pop("", 0), counts
    )


def check_usable(counts: dict[str, Any], settings: RaterSettings) -> None:
    in_groups, reasons = counts["kept"], counts["reasons"]
    conflicting = reasons.get(Reason.ITEM_WITH_CONFLICTING_GROUPS, 0)
    compared = in_groups + conflicting + reasons.get(Reason.ITEM_WITHOUT_GROUP, 0)
    if not compared:
        raise InputError(
            f"No item in --item {settings.item} has ratings from two raters in --rater {settings.rater}, so "
            f"there is no agreement to measure. {rejects.describe(counts, 'rows')}"
        )
    if conflicting > in_groups:
        raise InputError(
            f"--group {settings.group} differs among the rows of most items. It must describe the item, "
            "and not the rater."
        )
    if not in_groups:
        raise InputError(f"--group {settings.group} is empty for every item that has two ratings.")
    if compared + reasons.get(Reason.ONLY_RATING, 0) > MAX_RATINGS:
        raise InputError(
            f"There are over {MAX_RATINGS:,} ratings. Give all the ratings of a sample of the items."
        )


def collect(engine: Engine, sifted: str) -> pd.DataFrame:
    """`item` as a number, `rater, code, group`, in an order that does not depend on the input's."""
    # An item may be named by its whole text, which the driver has no use for.
    ratings = engine.collect(
        f"SELECT md5(item) AS item, rater, code, item_group AS `group` FROM {sifted} WHERE rated"
    )
    ratings["item"] = pd.factorize(ratings["item"], sort=True)[0]
    ratings = ratings.astype({"rater": "category", "code": int, "group": object}).astype(
        {"group": "category"}
    )
    return ratings.sort_values(["item", "rater"], ignore_index=True)


def rejects_query(sifted: str) -> str:
    parts = ", ".join(f"'{name} ' || substr({name}, 1, 60)" for name in ("item", "rater", "rating"))
    return f"""
        SELECT source, id, reason, 'raters' AS stage,
            substr(coalesce(broken, concat_ws(', ', {parts})), 1, {rejects.DETAIL_LENGTH}) AS detail
        FROM {sifted} WHERE reason IS NOT NULL"""
