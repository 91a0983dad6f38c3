"""Dates with the year last, such as 01/02/2024. Only the whole column, or the user, can tell their order."""

from dataclasses import replace
from functools import cache

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.core.errors import InputError
from fairtrack.core.values import DateOrder
from fairtrack.inputs.rows import Rows

_DATE = r"^([0-9][0-9]?)[./-] ?([0-9][0-9]?)[./-] ?(%s)(?=$|[ ,T])"
_LONG, _SHORT = _DATE % "[0-9]{4}", _DATE % "[0-9]{2}"
_FIRST_ROWS = 1000


def year_first(rows: Rows, column: str, order: DateOrder | None) -> Rows:
    """`rows`, with such dates in the field `time` turned round. Other inputs cost no extra pass."""

    @cache
    def settled() -> DateOrder | None:
        return order or _order_of(rows.scan().select("time").dropna(), column)

    def scan() -> DataFrame:
        if not settled():
            return rows.scan()
        rest = "$2-$1" if settled() == "day-first" else "$1-$2"
        turned = F.regexp_replace("time", _LONG, f"$3-{rest}")
        # Times run from 1990.
        turned = F.regexp_replace(turned, _DATE % "9[0-9]", f"19$3-{rest}")
        turned = F.regexp_replace(turned, _SHORT, f"20$3-{rest}")
        return rows.scan().withColumn("time", turned)

    return replace(rows, scan=scan, load=None)


def _order_of(times: DataFrame, column: str) -> DateOrder | None:
    time = F.col("time")
    is_such = time.rlike(_LONG) | time.rlike(_SHORT)
    if not any(row[0] for row in times.select(is_such).take(_FIRST_ROWS)):
        return None
    cases = {
        "day": time.rlike(r"^(1[3-9]|[23][0-9])[./-]"),
        "month": time.rlike(r"^[0-9]+[./-] ?(1[3-9]|[23][0-9])[./-]"),
        "undotted": ~time.rlike(r"^[0-9]+[.]"),
        "short": time.rlike(_SHORT),
    }
    firsts = [F.min(F.when(case, time)).alias(name) for name, case in cases.items()]
    found = times.where(is_such).agg(*firsts).collect()[0]
    if found.day and found.month:
        raise InputError(
            f"Column {column!r} holds both {found.day!r}, with the day first, and {found.month!r}, with the "
            "month first. Write its dates in one way, such as 2024-01-31."
        )
    if found.month:
        return "month-first"
    # 24/01/31 may have the year first. Whoever writes dots puts the day before the month.
    if not found.short and (found.day or not found.undotted):
        return "day-first"
    raise InputError(
        f"Column {column!r} holds {found.short or found.undotted!r}, and no value tells the order of day, "
        "month and year. Give --date-order day-first or --date-order month-first, or write them as "
        "2024-01-31."
    )
