"""Where the text stands in for the id, its hash does, so that no table holds it."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from fairtrack.inputs.source import Fields, plain_name

if TYPE_CHECKING:
    from fairtrack.inputs.rows import Rows
    from fairtrack.runtime.session import SparkFrame


def is_named_by_text(fields: Fields) -> bool:
    return "id" in fields and "text" in fields and plain_name(fields["id"]) == plain_name(fields["text"])


def with_hashed_ids(rows: "Rows") -> "Rows":
    def scan() -> "SparkFrame":
        from pyspark.sql.functions import md5

        return rows.scan().withColumn("id", md5("id"))

    def load() -> pa.Table:
        assert rows.load is not None
        table = rows.load()
        ids = table["id"].to_pylist()
        hashes = [each and hashlib.md5(each.encode(), usedforsecurity=False).hexdigest() for each in ids]
        return table.set_column(table.column_names.index("id"), "id", pa.array(hashes, pa.string()))

    return replace(rows, scan=scan, load=load if rows.load else None)
