"""What every format's values go through, on Spark and on the driver alike."""

from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from fairtrack import spark_functions as F
from fairtrack.reading.layout import RAW
from fairtrack.reading.rejects import ROUNDED_ID
from fairtrack.reading.source import Fields

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

_SPACES = " \t\r\n\u00a0\u3000"
# A spreadsheet saves a tweet's id as 1.23457E+18, and different posts would pass for repeats.
# Without a point or a plus, as in 1E18, it may be an id in hexadecimal.
_ROUNDED = r"^[0-9]([.,][0-9]+[eE]\+?|[eE]\+)[0-9]+$"
# pandas writes 7 as 7.0 when another id is missing, and that would join with no label.
_WHOLE = r"^([0-9]+)\.0$"


def trimmed(value: "Column") -> "Column":
    """Without the spaces around it, and null if nothing else is there."""
    bare = F.btrim(value, F.lit(_SPACES))
    # Spark's btrim is slow, and most values start and end with a visible ASCII character.
    is_bare = F.ascii(value).between(33, 126) & F.ascii(F.substring(value, -1, 1)).between(33, 126)
    return F.when(is_bare, value).when(bare != "", bare)


def _once(value: "Column") -> "Column":
    """Spark would compute it again in every filter, but not if it seems to depend on the partition."""
    return F.when(F.spark_partition_id() >= 0, value)


def _to_trim(fields: Fields) -> list[str]:
    return [field for field in fields if field != "text" and not field.startswith(RAW)]


def tidy_on_spark(rows: "DataFrame", fields: Fields) -> "DataFrame":
    rows = rows.withColumns({field: _once(trimmed(F.col(field))) for field in _to_trim(fields)})
    if "id" not in fields:
        return rows
    rounded = (F.col("id").contains("+") | F.col("id").contains("E")) & F.col("id").rlike(_ROUNDED)
    rows = rows.withColumn("broken", F.coalesce("broken", F.when(rounded, ROUNDED_ID)))
    whole = F.when(F.col("id").endswith(".0"), F.regexp_replace("id", _WHOLE, "$1"))
    return rows.withColumn("id", F.coalesce(whole, "id"))


def tidy_on_driver(rows: pa.Table, fields: Fields) -> pa.Table:
    columns = {name: rows[name] for name in rows.column_names}
    for field in _to_trim(fields):
        bare = pc.utf8_trim(rows[field], _SPACES)
        columns[field] = pc.if_else(pc.equal(bare, ""), None, bare)
    if "id" in fields:
        ids = columns["id"]
        rounded = pc.and_(pc.match_substring_regex(ids, "[+E]"), pc.match_substring_regex(ids, _ROUNDED))
        columns["broken"] = pc.coalesce(rows["broken"], pc.if_else(rounded, ROUNDED_ID, None))
        columns["id"] = pc.replace_substring_regex(ids, _WHOLE, r"\1")
    return pa.table(columns)
