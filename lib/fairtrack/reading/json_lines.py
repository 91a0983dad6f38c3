"""JSON Lines: one object a line. A dot in a column's name reaches into nested objects."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairtrack import spark_functions as F
from fairtrack.errors import InputError
from fairtrack.reading.layout import CORRUPT, Fields, Layout, java_charset, nested, select_fields, table_of
from fairtrack.reading.source import MissingColumn, Sample, Source, find_column

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession
    from pyspark.sql.types import StructType

Keys = tuple[str, ...]
_DECODER = json.JSONDecoder()
_ALLOWED = "JSON Lines has one whole object on each line."


@dataclass(frozen=True)
class JsonLines(Layout):
    keys: tuple[tuple[str, Keys], ...]
    encoding: str
    unseen: Mapping[str, str] = field(compare=False)
    columns: tuple[str, ...] = field(default=(), compare=False)

    def absent(self) -> Mapping[str, str]:
        return self.unseen

    def read(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        schema = _struct_of([keys for _, keys in self.keys]).add(CORRUPT, "string")
        reader = spark.read.schema(schema).options(columnNameOfCorruptRecord=CORRUPT, allowSingleQuotes=False)
        if self.encoding != "utf-8":
            reader = reader.options(encoding=java_charset(spark, self.encoding), lineSep="\n")
        # Python writes NaN for a missing value, and Spark reads that as these five characters.
        values = {name: F.nullif(nested(keys), F.lit('"NaN"')) for name, keys in self.keys}
        if "id" in values:
            values["id"] = _whole_id(values["id"])
        # Replacing decodes the record, so that bytes that are not UTF-8 do not reach a table.
        return select_fields(reader.json(uris), values, F.regexp_replace(CORRUPT, "\0", ""))

    def load(self, file: Sample) -> pa.Table:
        rows = (row for line in file.lines() if line.strip() for row in self._rows_on(line.strip()))
        return table_of(dict(self.keys), rows, file.path)

    def _rows_on(self, line: str) -> list[list[str | None]]:
        try:
            parsed, _ = _DECODER.raw_decode(line)
            # As Spark does, take a line that is an array for its records.
            records = parsed if isinstance(parsed, list) else [parsed]
            return [[*(_text_at(record, keys) for _, keys in self.keys), None] for record in records]
        except (ValueError, AttributeError, RecursionError):
            return [[*(None for _ in self.keys), line]]


def _whole_id(value: "Column") -> "Column":
    """Spark spells 12345678.0 as 1.2345678E7, which would pass for an id that has lost digits."""
    number = F.when(value.contains("E") & value.rlike(r"^[0-9]\.[0-9]+E[0-9]+$"), value.cast("double"))
    return F.when(
        (number < 2**53) & (number == F.rint(number)), number.cast("long").cast("string")
    ).otherwise(value)


def _text_at(record: Any, keys: Keys) -> str | None:
    for key in keys:
        if (record := record.get(key)) is None or record != record:
            return None
    text = (
        record if isinstance(record, str) else json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    )
    # A tweet cut short in the middle of an emoji ends in half of a surrogate pair.
    return text if text.isascii() else text.encode(errors="replace").decode()


def _struct_of(paths: list[Keys]) -> "StructType":
    """Strings throughout, so that a 64-bit id keeps every digit."""
    from pyspark.sql.types import StringType, StructField, StructType

    fields = []
    for key in dict.fromkeys(path[0] for path in paths):
        below = [path[1:] for path in paths if path[0] == key and path[1:]]
        fields.append(StructField(key, _struct_of(below) if below else StringType()))
    return StructType(fields)


def _leaves(record: dict[str, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _record_on(line: str, place: str) -> dict[str, Any] | None:
    """None for a broken record, which Spark will reject."""
    line = line.strip()
    try:
        record, end = _DECODER.raw_decode(line)
    except (ValueError, RecursionError):
        return None
    # Spark would keep the first, and say nothing of the rest.
    if isinstance(record, dict) and line[end:].lstrip(", ").startswith("{"):
        raise InputError(f"{place} holds more than one object. {_ALLOWED}")
    return record if isinstance(record, dict) else None


def inspect(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    if source.encoding.startswith(("utf-16", "utf-32")):
        raise InputError(f"{sample.path}: JSON Lines cannot be read as {source.encoding}. Save it as UTF-8.")
    seen: dict[str, Keys] = {}
    wanted, records, lines = set(fields.values()), 0, 0
    for number, line in enumerate(sample.lines(), 1):
        if not line.strip():
            continue
        lines += 1
        if lines == 1 and line.strip() in ("{", "["):
            raise InputError(f"{sample.path} is one JSON document over many lines. {_ALLOWED}")
        if lines == 1 and line.lstrip().startswith("["):
            raise InputError(f"{sample.path} is a JSON array. {_ALLOWED}")
        searching = not wanted or not wanted <= seen.keys()
        if records and not searching and line.count("}") == line.count("{") == 1:
            continue
        if (record := _record_on(line, f"{sample.path}, line {number:,},")) is None:
            continue
        records += 1
        if searching:
            for keys, value in _leaves(record):
                if not isinstance(value, list):
                    seen.setdefault(".".join(keys), keys)
    if not lines:
        return None
    if not records:
        raise InputError(f"{sample.path} has no line that is a JSON object. {_ALLOWED}")

    place = f"{sample.path} (its first {records:,} records)" if sample.cut_short else sample.path
    found, unseen = {}, {}
    for name, column in fields.items():
        try:
            found[name] = seen[find_column(column, seen, place)]
        except MissingColumn as missing:
            # A record may leave a key out, so another file may yet have it.
            found[name], unseen[name] = tuple(column.split(".")), str(missing)
    return JsonLines(tuple(found.items()), source.encoding, unseen, tuple(seen))
