"""Reads, in Spark's Python workers, the large files that its own readers cannot. A task takes a file."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import pyarrow as pa

from fairtrack import spark_functions as F
from fairtrack.core.errors import InputError
from fairtrack.inputs.layout import Layout, strings_schema
from fairtrack.inputs.sample import Sample
from fairtrack.storage.files import File, is_uri, literal_uri
from fairtrack.storage.shared_disk import on_disk

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Only the JVM reaches other file systems, and it hands a file over in one piece.
MAX_REMOTE_BYTES = 250_000_000


def _is_remote(path: str) -> bool:
    return is_uri(path) and not path.startswith("file:")


def check_size(file: File) -> None:
    if _is_remote(file.path) and file.size > MAX_REMOTE_BYTES:
        raise InputError(
            f"{file.path} is of a kind that Spark cannot read, and such a file on a remote file system may "
            f"have {MAX_REMOTE_BYTES:,} bytes at most. Split it, put it on a disk that the executors share, "
            "or save it as Parquet, or as JSON Lines or plain CSV in gzip."
        )


def streamed(
    spark: "SparkSession", layouts: Mapping[str, Layout], encoding: str, names: list[str]
) -> "list[DataFrame]":
    def batches_of(path: str, content: bytes | None) -> Iterator[pa.RecordBatch]:
        file = Sample(on_disk(path) if path.startswith("file:") else path, encoding, content=content)
        for table in layouts[path].tables(file):
            yield from table.select(names).to_batches()

    def read(tasks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for task in (task for batch in tasks for task in batch.to_pylist()):
            yield from batches_of(paths[task["id"]], task["content"])

    paths = sorted(layouts, key=_is_remote)
    local = sum(not _is_remote(path) for path in paths)
    tasks = [spark.range(local, numPartitions=local or 1).withColumn("content", F.lit(None).cast("binary"))]
    tasks = tasks[: bool(local)] + [
        spark.read.format("binaryFile").load(literal_uri(path)).select(F.lit(place).alias("id"), "content")
        for place, path in enumerate(paths)
        if place >= local
    ]
    return [each.mapInArrow(read, strings_schema(names)) for each in tasks]
