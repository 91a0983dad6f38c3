"""What a format learns from the start of a file: enough for Spark to read it, and all like it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING

import pyarrow as pa

from fairtrack import spark_functions as F
from fairtrack.errors import InputError
from fairtrack.reading.source import Sample

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

# fairtrack's name for a value -> the user's name for its column.
Fields = Mapping[str, str]

# A field whose name starts so is read as it stands. Hundreds of them would be slow to tidy.
RAW = "raw"
CORRUPT = "_fairtrack_corrupt"


class Layout(ABC):
    """Files with equal layouts are read together."""

    # Whether a second read costs so little that keeping the rows would not pay.
    cheap_to_reread = False
    # The file's columns. They are all there if no field was asked for.
    columns: tuple[str, ...] = ()

    @abstractmethod
    def read(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        """A string column for each field, `source`, and `broken`: null, or the text of a broken record."""

    @abstractmethod
    def load(self, file: Sample) -> pa.Table:
        """The same rows as `read` gives, of one small file, with no JVM."""

    def absent(self) -> Mapping[str, str]:
        """The fields not seen in this file, each with the message to give if no other file has it."""
        return {}

    def parallel_parts(self) -> int | None:
        """How many tasks can share this file, where Spark's count of partitions would overstate it."""
        return None


def select_fields(frame: "DataFrame", values: "Mapping[str, Column]", broken: "Column") -> "DataFrame":
    path = F.url_decode(F.regexp_replace(F.col("_metadata.file_path"), r"\+", "%2B"))
    return frame.select(
        *(value.cast("string").alias(field) for field, value in values.items()),
        F.regexp_replace(path, "^file:/+", "/").alias("source"),
        broken.cast("string").alias("broken"),
    )


def table_of(fields: Iterable[str], rows: Iterable[Sequence[str | None]], source: str) -> pa.Table:
    """Each row has the fields' values, and last `broken`."""
    names = [*fields, "broken"]
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    table = pa.table([pa.array(column, pa.string()) for column in columns], names)
    return table.append_column("source", pa.repeat(source, len(table)))


def nested(path: Sequence[str]) -> "Column":
    top = F.col("`{}`".format(path[0].replace("`", "``")))
    return reduce(lambda value, key: value.getField(key), path[1:], top)


def java_charset(spark: "SparkSession", encoding: str) -> str:
    charsets = spark.sparkContext._jvm.java.nio.charset.Charset
    for name in (encoding, encoding.replace("-", ""), encoding.replace("16-", "16")):
        if charsets.isSupported(name):
            return charsets.forName(name).name()
    raise InputError(f"Spark cannot read the encoding {encoding!r}. Save the file as UTF-8.")
