"""JSON, with an object a line or as arrays. A dot in a column's name reaches into nested objects."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairtrack import spark_functions as F
from fairtrack.inputs import collectors, json_records
from fairtrack.inputs.json_records import DECODER
from fairtrack.inputs.layout import (
    CORRUPT,
    Keys,
    Row,
    TextLayout,
    java_charset,
    nested,
    select_fields,
    source_column,
    strings_schema,
    table_of,
)
from fairtrack.inputs.sample import Sample
from fairtrack.inputs.tidying import ID_FIELDS

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession
    from pyspark.sql.types import StructType


@dataclass(frozen=True)
class Json(TextLayout):
    # A name in the place of a path is one of `collectors.USUAL`.
    keys: tuple[tuple[str, Keys | str], ...]
    encoding: str
    spans_lines: bool
    # Whether a collection tool wrote it, and whether only Python can take its posts out of its records.
    collected: bool
    wrapped: bool
    native: bool = True
    unseen: Mapping[str, str] = field(default_factory=dict, compare=False)
    columns: tuple[str, ...] = field(default=(), compare=False)

    @property
    def fields(self) -> list[str]:
        return [name for name, _ in self.keys]

    def absent(self) -> Mapping[str, str]:
        return self.unseen

    def read(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        if self.wrapped:
            return self._unwrap(spark.read.text(uris))
        usual = [keys for _, keys in self.keys if isinstance(keys, str)]
        paths = [keys for _, keys in self.keys if not isinstance(keys, str)]
        schema = _struct_of(paths + (collectors.paths_for(usual) if self.collected else []))
        if "text" in usual:
            schema.add(collectors.REFERENCES, collectors.references_type())
        reader = spark.read.schema(schema.add(CORRUPT, "string"))
        reader = reader.options(columnNameOfCorruptRecord=CORRUPT, allowSingleQuotes=False)
        if self.encoding != "utf-8":
            reader = reader.options(encoding=java_charset(spark, self.encoding), lineSep="\n")
        values = {
            name: collectors.usual_column(keys) if isinstance(keys, str) else nested(keys)
            for name, keys in self.keys
        }
        # Python writes NaN for a missing value, and Spark reads that as these five characters.
        values = {name: F.nullif(value, F.lit('"NaN"')) for name, value in values.items()}
        values |= {name: _whole_id(values[name]) for name in ID_FIELDS if name in values}
        # Replacing decodes the record, so that bytes that are not UTF-8 do not reach a table.
        broken = F.regexp_replace(CORRUPT, "\0", "")
        if self.collected:
            broken = F.coalesce(broken, collectors.notice_column(values.values()))
        return select_fields(reader.json(uris), values, broken)

    def _unwrap(self, lines: "DataFrame") -> "DataFrame":
        """Spark shares out the lines, and Python parses them."""
        names = [*self.fields, "broken", "source"]

        def rows_on(line: bytes) -> list[Row]:
            try:
                return self._rows_on(line.decode())
            except UnicodeError:
                return [self._broken(line.decode(errors="replace"))]

        def parse(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                pairs = ((line.as_py(), source.as_py()) for line, source in zip(*batch.columns, strict=True))
                rows = ([*row, source] for line, source in pairs for row in rows_on(line))
                yield from table_of(names, rows).to_batches()

        lines = lines.select(F.col("value").cast("binary"), source_column())
        return lines.mapInArrow(parse, strings_schema(names))

    def rows(self, file: Sample) -> Iterator[Row]:
        if not self.spans_lines:
            return (row for line in file.lines() for row in self._rows_on(line))
        return (row for record in json_records.records_across_lines(file) for row in self._rows_in(record))

    def _rows_on(self, line: str) -> list[Row]:
        if not (line := line.strip()):
            return []
        try:
            parsed, _ = DECODER.raw_decode(line)
        except (ValueError, RecursionError):
            return [self._broken(line)]
        # As Spark does, take a line that is an array for its records.
        records = parsed if isinstance(parsed, list) else [parsed]
        if not all(isinstance(record, dict) for record in records):
            return [self._broken(line)]
        return [row for record in records for row in self._rows_in(record)]

    def _rows_in(self, record: Any) -> Iterator[Row]:
        for post in collectors.unwrapped(record) if self.wrapped else [record]:
            try:
                values = [_text_at(post, keys) for _, keys in self.keys]
                yield [*values, collectors.notice_in(post, values) if self.collected else None]
            except AttributeError:
                yield self._broken(json.dumps(post))

    def _broken(self, record: str) -> Row:
        return [*(None for _ in self.keys), record]


def _whole_id(value: "Column") -> "Column":
    """Spark spells 12345678.0 as 1.2345678E7, which would pass for an id that has lost digits."""
    number = F.when(value.contains("E") & value.rlike(r"^[0-9]\.[0-9]+E[0-9]+$"), value.cast("double"))
    return F.when(
        (number < 2**53) & (number == F.rint(number)), number.cast("long").cast("string")
    ).otherwise(value)


def _text_at(record: Any, keys: Keys | str) -> str | None:
    if isinstance(keys, str):
        record, keys = {keys: collectors.usual_value(record, keys)}, (keys,)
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
