"""Dates with the year last, such as 01/02/2024. Only the whole column, or the user, can tell their order."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.core.errors import InputError
from fairtrack.core.values import DateOrder
from fairtrack.inputs.rows import Rows

_ANY_MARK, _ANY_YEAR = "./-", "[0-9]{4}|[0-9]{2}"


def _date(mark: str, year: str) -> str:
    return f"^([0-9][0-9]?)[{mark}] ?([0-9][0-9]?)[{_ANY_MARK}] ?({year})(?=$|[ ,T])"


def year_first(rows: Rows, column: str, order: DateOrder | None) -> Rows:
    """`rows`, with such dates in the field `time` turned round. Unpersist what its `scan` gives.

    The pass that looks for them keeps the rows, so an input that has none is not read once more.
    """

    def scan() -> DataFrame:
        kept, is_used = rows.for_many_passes(), False
        try:
            orders = _orders(kept, column, order)
            is_used = not orders
        finally:
            if not is_used:
                kept.unpersist()
        if is_used:
            return kept
        turned = F.col("time")
        for mark, each in orders.items():
            rest = "$2-$1" if each == "day-first" else "$1-$2"
            # Times run from 1990.
            for year, century in (("[0-9]{4}", ""), ("9[0-9]", "19"), ("[0-9]{2}", "20")):
                turned = F.regexp_replace(turned, _date(mark, year), f"{century}$3-{rest}")
        return kept.withColumn("time", turned)

    return replace(rows, scan=scan, load=None)


def _orders(rows: DataFrame, column: str, given: DateOrder | None) -> dict[str, DateOrder]:
    """For each mark that parts such dates. Another mark means another writer, who may have another order."""
    date = F.col("date")
    dates = rows.where("broken IS NULL").select(
        F.regexp_extract("time", _date(_ANY_MARK, _ANY_YEAR), 0).alias("date")
    )
    cases = {
        "any": F.lit(True),
        "day-first": date.rlike("^(1[3-9]|[23][0-9])[./-]"),
        "month-first": date.rlike("^[0-9]+[./-] ?(1[3-9]|[23][0-9])[./-]"),
        "short": date.rlike(_date(_ANY_MARK, "[0-9]{2}")),
    }
    firsts = [F.min(F.when(case, date)).alias(name) for name, case in cases.items()]
    by_mark = dates.where(date != "").groupBy(F.regexp_extract(date, f"[{_ANY_MARK}]", 0).alias("mark"))
    found = sorted(by_mark.agg(*firsts).collect())
    return {each["mark"]: _order_of(each.asDict(), column, given, len(found) > 1) for each in found}


def _order_of(found: Mapping[str, Any], column: str, given: DateOrder | None, is_mixed: bool) -> DateOrder:
    day, month = found["day-first"], found["month-first"]
    if given:
        # The user speaks of the spelling that is in doubt, and another may well show the other order.
        if is_mixed and bool(day) != bool(month):
            return "day-first" if day else "month-first"
        return given
    if day and month:
        raise InputError(
            f"Column {column!r} holds both {day!r}, with the day first, and {month!r}, with the month first. "
            "Write its dates in one way, such as 2024-01-31."
        )
    if month:
        return "month-first"
    # 24/01/31 may have the year first. Whoever writes dots puts the day before the month.
    if not found["short"] and (day or found["mark"] == "."):
        return "day-first"
    raise InputError(
        f"Column {column!r} holds {found['short'] or found['any']!r}, and no value of that spelling tells "
        "the order of day, month and year. Give --date-order day-first or --date-order month-first, or "
        "write them as 2024-01-31."
    )
