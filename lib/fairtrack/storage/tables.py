"""Tables as `schemas/` defines them, written to and read from Parquet."""

import json
from typing import TYPE_CHECKING

from fairtrack.core.errors import InputError
from fairtrack.core.schemas import ddl_of, schema_of
from fairtrack.runtime.session import spark_session
from fairtrack.storage.files import file_system, literal_uri, read_bytes, sizes_under, uri
from fairtrack.storage.folders import MARKER, UNFINISHED, is_seen, replacing_table, written_in
from fairtrack.storage.shared_disk import all_rows_arriving

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def conform(frame: "DataFrame", table: str) -> "DataFrame":
    """The table's columns, in its order and types. A nullable one that `frame` lacks is null."""
    from pyspark.sql import functions as F

    columns = []
    for column in schema_of(table)["columns"]:
        name = column["name"]
        value = F.lit(None) if column["nullable"] and name not in frame.columns else F.col(name)
        columns.append(value.cast(column["type"]).alias(name))
    return frame.select(columns)


def write_table(frame: "DataFrame", table: str, path: str) -> None:
    write_as_it_is(conform(frame, table), table, path)


def write_as_it_is(frame: "DataFrame", table: str, path: str) -> None:
    with replacing_table(path) as folder:
        with all_rows_arriving(frame, folder, path) as rows:
            rows.write.mode("append").parquet(uri(folder))
        mark_whole(table, folder)
    # Spark would otherwise answer from a copy of the old table that the caller has cached.
    frame.sparkSession.catalog.refreshByPath(uri(path))


def mark_whole(table: str, path: str) -> None:
    marker = {"table": table, "format_version": schema_of(table)["format_version"]}
    file_system(path).write(f"{path}/{MARKER}", json.dumps(marker).encode())


def is_whole(path: str) -> bool:
    """It was finished, and has lost none of its rows since."""
    present = sizes_under(path)
    parts = {name: size for name, size in (written_in(path, present) or {}).items() if is_seen(name)}
    return MARKER in present and UNFINISHED not in present and parts.items() <= present.items()


def check_version(table: str, path: str) -> None:
    version = json.loads(read_bytes(f"{path}/{MARKER}"))["format_version"]
    if version > schema_of(table)["format_version"]:
        raise InputError(f"{path} has format version {version}, which a later fairtrack wrote. Upgrade.")


def read_table(table: str, path: str) -> "DataFrame":
    check_version(table, path)
    return spark_session().read.schema(ddl_of(table)).parquet(literal_uri(path))
