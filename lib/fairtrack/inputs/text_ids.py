"""Where the text stands in for the id, its hash does, so that no table holds it."""

import hashlib

import pyarrow as pa

from fairtrack.inputs.layout import TEXT_FIELDS
from fairtrack.inputs.source import Fields, plain_name
from fairtrack.runtime.session import SparkFrame


def is_named_by_text(fields: Fields) -> bool:
    texts = [plain_name(fields[name]) for name in TEXT_FIELDS if name in fields]
    return "id" in fields and plain_name(fields["id"]) in texts


def hashed_in_spark(rows: SparkFrame) -> SparkFrame:
    from pyspark.sql.functions import md5

    return rows.withColumn("id", md5("id"))


def hashed_in_arrow(table: pa.Table) -> pa.Table:
    ids = table["id"].to_pylist()
    hashes = [each and hashlib.md5(each.encode(), usedforsecurity=False).hexdigest() for each in ids]
    return table.set_column(table.column_names.index("id"), "id", pa.array(hashes, pa.string()))
