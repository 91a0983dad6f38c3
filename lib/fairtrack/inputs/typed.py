"""Inputs whose columns have types: Parquet files, and a caller's own DataFrame."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairtrack import spark_functions as F
from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs.in_memory import arrow_rows
from fairtrack.inputs.layout import Keys, Layout, nested, select_fields
from fairtrack.inputs.sample import Sample
from fairtrack.inputs.source import Fields, Source, find_column
from fairtrack.storage.files import opened

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession
    from pyspark.sql.types import DataType, StructType

# Beyond these, a floating-point number cannot hold every whole number.
_EXACT_BELOW = {"float": 2**24, "double": 2**53}
_PATH, _COPIES = "_fairtrack_path", "_fairtrack_copies"
_READ_AS = {
    "large_string": pa.string(),
    "string_view": pa.string(),
    "uint8": pa.int16(),
    "uint16": pa.int32(),
    "uint32": pa.int64(),
    "uint64": pa.decimal128(20, 0),
    "null": pa.int32(),
}
# What Spark's Parquet reader takes. It has a type for a time of day too, but cannot read one.
_READABLE = (
    *(pa.types.is_boolean, pa.types.is_signed_integer, pa.types.is_float32, pa.types.is_float64),
    *(pa.types.is_decimal, pa.types.is_string, pa.types.is_binary, pa.types.is_large_binary),
    *(pa.types.is_date32, pa.types.is_timestamp, pa.types.is_duration),
)


def _leaves(struct: "StructType", above: Keys = ()) -> "Iterator[tuple[Keys, DataType]]":
    from pyspark.sql.types import ArrayType, MapType, StructType

    for column in struct:
        if isinstance(column.dataType, StructType):
            yield from _leaves(column.dataType, (*above, column.name))
        elif not isinstance(column.dataType, ArrayType | MapType):
            yield (*above, column.name), column.dataType


def _as_text(schema: "StructType", fields: Fields, place: str) -> "tuple[dict[str, Column], Column]":
    """Each field as text, and the reason why a row is broken, if it is."""
    leaves = {".".join(keys): (keys, kind) for keys, kind in _leaves(schema)}
    values, broken = {}, F.lit(None)
    for name, column in fields.items():
        keys, kind = leaves[find_column(column, leaves, place)]
        values[name] = value = nested(keys)
        if limit := _EXACT_BELOW.get(kind.typeName()):
            # pandas turns whole numbers into floats when one is missing: 7.0 is 7, and NaN is absent.
            exact = F.abs(value) < limit
            whole = F.when(exact & (value == F.rint(value)), value.cast("long").cast("string"))
            values[name] = F.when(~F.isnan(value), F.coalesce(whole, value.cast("string")))
            if name == "id":
                broken = F.when(~F.isnan(value) & ~exact, F.lit(Reason.ROUNDED_ID))
    return values, broken


def frame_columns(frame: "DataFrame") -> list[str]:
    return [".".join(keys) for keys, _ in _leaves(frame.schema)]


def frame_rows(frame: "DataFrame", fields: Fields) -> "DataFrame":
    values, broken = _as_text(frame.schema, fields, "The DataFrame")
    return frame.select(
        *(value.cast("string").alias(name) for name, value in values.items()),
        F.lit("DataFrame").alias("source"),
        broken.cast("string").alias("broken"),
    )


@dataclass(frozen=True)
class Parquet(Layout):
    cheap_to_reread = True

    schema: pa.StructType
    stored: tuple[tuple[str, str], ...]
    # Values that stand in the names of the file's folders, as in `group=AAE/`.
    partitions: tuple[tuple[str, str | None], ...]
    row_groups: int = field(compare=False)
    size: int = field(compare=False)
    columns: tuple[str, ...] = field(default=(), compare=False)

    def known_rows(self) -> int:
        return self.size

    def parallel_parts(self) -> int:
        return self.row_groups

    def read(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        return self._fields_of(self._stored(spark, uris), uris[0])

    def read_counted(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        """Numbers are counted far faster than their texts."""
        stored = self._stored(spark, uris)
        keys = [*(nested([name]) for name in stored.columns), F.col("_metadata.file_path").alias(_PATH)]
        counts = stored.groupBy(*keys).agg(F.count("*").alias(_COPIES))
        counts = counts.withColumn("_metadata", F.struct(F.col(_PATH).alias("file_path")))
        return self._fields_of(counts, uris[0], F.col(_COPIES).alias("copies"))

    def _stored(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        from pyspark.sql.pandas.types import from_arrow_type

        return spark.read.schema(from_arrow_type(self.schema)).parquet(*uris)

    def _fields_of(self, stored: "DataFrame", place: str, *more: "Column") -> "DataFrame":
        from pyspark.sql.pandas.types import from_arrow_type

        values, broken = _as_text(from_arrow_type(self.schema), dict(self.stored), place)
        values |= {name: F.lit(value) for name, value in self.partitions}
        return select_fields(stored, values, broken, *more)

    def tables(self, file: Sample) -> Iterator[pa.Table]:
        with opened(file.path) as stream:
            stored = pq.ParquetFile(stream).read([column.name for column in self.schema])
        leaves = {".".join(keys): keys for keys in _arrow_leaves(list(self.schema))}
        columns = {
            name: pa.repeat(pa.scalar(value, pa.string()), len(stored)) for name, value in self.partitions
        }
        for name, column in self.stored:
            top, *below = leaves[column]
            columns[name] = (pc.struct_field(stored[top], below) if below else stored[top]).combine_chunks()
        yield arrow_rows(columns, file.path)


def _wanted_part(columns: list[pa.Field], wanted: list[Keys], place: str) -> pa.StructType:
    """Only the columns in use: Spark refuses a whole file for one type, such as pandas' timestamps."""
    kept = []
    for column in columns:
        if below := [keys[1:] for keys in wanted if keys[0] == column.name]:
            kind = (
                _wanted_part(list(column.type), below, place) if below[0] else _readable_type(column, place)
            )
            kept.append(pa.field(column.name, kind))
    return pa.struct(kept)


def _readable_type(column: pa.Field, place: str) -> pa.DataType:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    kind = _READ_AS.get(str(kind), kind)
    if any(is_one(kind) for is_one in _READABLE):
        return kind
    raise InputError(
        f"{place}: column {column.name!r} has the type {kind}. Store it as text or whole numbers."
    )


def _arrow_leaves(columns: list[pa.Field], above: Keys = ()) -> Iterator[Keys]:
    for column in columns:
        if pa.types.is_struct(column.type):
            yield from _arrow_leaves(list(column.type), (*above, column.name))
        elif not pa.types.is_nested(column.type):
            yield (*above, column.name)


def inspect_parquet(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    with opened(sample.path) as stream:
        try:
            footer = pq.read_metadata(stream)
        except pa.ArrowInvalid as error:
            raise InputError(f"{sample.path} cannot be read as Parquet: {error}") from None
    columns = list(footer.schema.to_arrow_schema())
    leaves = {".".join(keys): keys for keys in _arrow_leaves(columns)}
    folders = [folder.partition("=") for folder in sample.path.split("/")[:-1] if "=" in folder]
    in_path = {name: unquote(value) for name, _, value in folders if name not in leaves}
    found = {name: find_column(column, [*leaves, *in_path], sample.path) for name, column in fields.items()}
    stored = {name: column for name, column in found.items() if column in leaves}
    partitions = {
        name: None if in_path[column] == "__HIVE_DEFAULT_PARTITION__" else in_path[column]
        for name, column in found.items()
        if name not in stored
    }
    for column in stored.values():
        if twins := [name for name in leaves if name != column and name.lower() == column.lower()]:
            raise InputError(
                f"{sample.path} has both {column!r} and {twins[0]!r}, which "
                "Spark cannot tell apart. Rename one."
            )
    schema = _wanted_part(columns, [leaves[column] for column in stored.values()], sample.path)
    return Parquet(
        schema,
        tuple(stored.items()),
        tuple(partitions.items()),
        footer.num_row_groups,
        footer.num_rows,
        (*leaves, *in_path),
    )
