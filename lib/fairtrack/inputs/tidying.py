"""What every format's values go through, on Spark and on the driver alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from fairtrack import spark_functions as F
from fairtrack.core.reasons import Reason
from fairtrack.inputs.layout import RAW
from fairtrack.inputs.source import INVISIBLE, Fields, for_column

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

ID_FIELDS = ("id", "author", "rater")
_SPACES = " \t\r\n\0\u00a0\u202f\u3000" + INVISIBLE
# A spreadsheet saves a tweet's id as 1.23457E+18, and different posts would pass for repeats.
# Without a point or a plus, as in 1E18, it may be an id in hexadecimal.
_ROUNDED = r"^[0-9]([.,][0-9]+[eE]\+?|[eE]\+)[0-9]+$"
# pandas writes 7 as 7.0 when another id is missing, and that would join with no label.
_WHOLE = r"^([0-9]+)\.0$"


def trimmed(value: "Column") -> "Column":
    """Without the spaces around it, and null if nothing else is there."""
    bare = F.btrim(value, F.lit(_SPACES))
    # Spark's btrim is slow, and most values start and end with a visible ASCII character.
    # Comparing bytes spares it from decoding them.
    last = F.substring(value.cast("binary"), -1, 1)
    is_bare = (value >= "!") & (value < "\x7f") & last.between(F.lit(b"!"), F.lit(b"~"))
    return F.when(is_bare, value).when(bare != "", bare)


def _once(value: "Column") -> "Column":
    """Spark would compute it again in every filter, but not if it seems to depend on the partition."""
    return F.when(F.spark_partition_id() >= 0, value)


def _to_trim(fields: Fields) -> list[str]:
    return [field for field in fields if field != "text" and not field.startswith(RAW)]


def _missing_words(fields: Fields, missing: Sequence[str]) -> dict[str, list[str]]:
    """By field, in lower case. A text or an id is meant only by name: 99 may be somebody's."""
    words = {}
    for field, column in fields.items():
        values = [for_column(entry, column, fields.values()) for entry in missing]
        spared = missing if field in ("text", *ID_FIELDS) else ()
        if own := [value.strip().lower() for value in values if value is not None and value not in spared]:
            words[field] = [value + zeros for value in own for zeros in ("", ".0", ",0", ".00", ",00")]
    return words


def tidy_on_spark(rows: "DataFrame", fields: Fields, missing: Sequence[str] = ()) -> "DataFrame":
    rows = rows.withColumns({field: _once(trimmed(F.col(field))) for field in _to_trim(fields)})
    if words := _missing_words(fields, missing):
        absent = {field: F.lower(F.trim(field)).isin(words[field]) for field in words}
        rows = rows.withColumns({field: F.when(~absent[field], F.col(field)) for field in words})
    for field in filter(fields.__contains__, ID_FIELDS):
        value = F.col(field)
        rounded = (value.contains("+") | value.contains("E")) & value.rlike(_ROUNDED)
        rows = rows.withColumn("broken", F.coalesce("broken", F.when(rounded, Reason.ROUNDED_ID)))
        whole = F.when(value.endswith(".0"), F.regexp_replace(value, _WHOLE, "$1"))
        rows = rows.withColumn(field, F.coalesce(whole, value))
    return rows


def tidy_on_driver(rows: pa.Table, fields: Fields, missing: Sequence[str] = ()) -> pa.Table:
    columns = {name: rows[name] for name in rows.column_names}
    for field in _to_trim(fields):
        bare = pc.utf8_trim(rows[field], _SPACES)
        columns[field] = pc.if_else(pc.equal(bare, ""), None, bare)
    for field, words in _missing_words(fields, missing).items():
        absent = pc.is_in(pc.utf8_lower(pc.utf8_trim(columns[field], " ")), pa.array(words))
        columns[field] = pc.if_else(absent, None, columns[field])
    for field in filter(fields.__contains__, ID_FIELDS):
        ids = columns[field]
        rounded = pc.and_(pc.match_substring_regex(ids, "[+E]"), pc.match_substring_regex(ids, _ROUNDED))
        columns["broken"] = pc.coalesce(columns["broken"], pc.if_else(rounded, Reason.ROUNDED_ID, None))
        columns[field] = pc.replace_substring_regex(ids, _WHOLE, r"\1")
    return pa.table(columns)
