"""What a format learns from the start of a file: enough for Spark to read it, and all like it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from typing import TYPE_CHECKING

import pyarrow as pa

from fairtrack import spark_functions as F
from fairtrack.core.errors import InputError
from fairtrack.inputs.sample import Sample

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

Keys = tuple[str, ...]
# The fields' values, and last `broken`.
Row = Sequence[str | None]

# A field whose name starts so is read as it stands. Hundreds of them would be slow to tidy.
RAW = "raw"
CORRUPT = "_fairtrack_corrupt"
_BATCH_ROWS = 10_000


class Layout(ABC):
    """Files with equal layouts are read together."""

    # Whether a second read costs so little that keeping the rows would not pay.
    cheap_to_reread = False
    # The file's columns. They are all there if no field was asked for.
    columns: tuple[str, ...] = ()
    # Whether Spark's own readers take it. If not, Python reads it, wherever the job runs.
    native = True

    def read(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        """A string column for each field, `source`, and `broken`: null, or the text of a broken record."""
        raise TypeError(f"{self} is not native")

    def read_counted(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        return with_copies(self.read(spark, uris))

    @abstractmethod
    def tables(self, file: Sample) -> Iterator[pa.Table]:
        """The same rows as `read` gives, of one file, with no JVM. There is at least one table."""

    def absent(self) -> Mapping[str, str]:
        """The fields not seen in this file, each with the message to give if no other file has it."""
        return {}

    def known_rows(self) -> int:
        """Where the file says how many it has."""
        return 0

    def parallel_parts(self) -> int | None:
        """How many tasks can share this file, where Spark's count of partitions would overstate it."""
        return None


class TextLayout(Layout):
    @property
    @abstractmethod
    def fields(self) -> list[str]: ...

    @abstractmethod
    def rows(self, file: Sample) -> Iterator[Row]: ...

    def tables(self, file: Sample) -> Iterator[pa.Table]:
        rows, is_full = self.rows(file), True
        while is_full:
            table = table_of([*self.fields, "broken"], islice(rows, _BATCH_ROWS))
            yield table.append_column("source", pa.repeat(file.path, len(table)))
            is_full = len(table) == _BATCH_ROWS


def source_column() -> "Column":
    path = F.col("_metadata.file_path")
    decoded = F.regexp_replace(F.url_decode(F.regexp_replace(path, r"\+", "%2B")), "^file:/+", "/")
    # Spark does this for every row, where a pattern costs more than all the rest of reading.
    return (
        F.when(path.contains("%"), decoded)
        .when(~path.startswith("file:"), path)
        .when(path.startswith("file:///"), F.substr(path, F.lit(len("file:///"))))
        .otherwise(F.substr(path, F.lit(len("file:/"))))
        .alias("source")
    )


def with_copies(rows: "DataFrame", wanted: bool = True) -> "DataFrame":
    """Equal rows once, with their number as `copies`."""
    return rows.groupBy(*rows.columns).agg(F.count("*").alias("copies")) if wanted else rows


def select_fields(
    frame: "DataFrame", values: "Mapping[str, Column]", broken: "Column", *more: "Column"
) -> "DataFrame":
    return frame.select(
        *(value.cast("string").alias(field) for field, value in values.items()),
        source_column(),
        broken.cast("string").alias("broken"),
        *more,
    )


def strings_schema(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}` string" for name in names)


def table_of(names: list[str], rows: Iterable[Row]) -> pa.Table:
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    return pa.table([pa.array(column, pa.string()) for column in columns], names)


def nested(path: Sequence[str]) -> "Column":
    top = F.col("`{}`".format(path[0].replace("`", "``")))
    return reduce(lambda value, key: value.getField(key), path[1:], top)


def java_charset(spark: "SparkSession", encoding: str) -> str:
    charsets = spark.sparkContext._jvm.java.nio.charset.Charset
    for name in (encoding, encoding.replace("-", ""), encoding.replace("16-", "16")):
        if charsets.isSupported(name):
            return charsets.forName(name).name()
    raise InputError(f"Spark cannot read the encoding {encoding!r}. Save the file as UTF-8.")
