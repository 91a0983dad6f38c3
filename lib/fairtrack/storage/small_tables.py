"""Tables that fit on the driver, written and read by Arrow. Their folders are like Spark's."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairtrack.storage.files import file_system, read_bytes, sizes_under
from fairtrack.storage.folders import is_seen, own_files, replacing_table
from fairtrack.storage.tables import check_version, mark_whole, schema_of

_TYPES = {"string": pa.string(), "integer": pa.int32(), "long": pa.int64(), "double": pa.float64()}


def _as_arrow(frame: pd.DataFrame, table: str) -> pa.Table:
    """The table's columns, in its order and types, with NaN as null. A nullable one may be lacking."""
    columns = {}
    for column in schema_of(table)["columns"]:
        name, kind = column["name"], _TYPES[column["type"]]
        lacking = frame.empty or (column["nullable"] and name not in frame)
        columns[name] = (
            pa.nulls(len(frame), kind) if lacking else pa.Array.from_pandas(frame[name]).cast(kind)
        )
    return pa.table(columns)


def conformed(frame: pd.DataFrame, table: str) -> pd.DataFrame:
    """`frame` as it would be read back."""
    return _as_arrow(frame, table).to_pandas()


def write_small(frame: pd.DataFrame, table: str, path: str) -> None:
    content = io.BytesIO()
    pq.write_table(_as_arrow(frame, table), content)
    with replacing_table(path) as folder:
        file_system(folder).write(f"{folder}/part-00000.parquet", content.getvalue())
        mark_whole(table, folder)


def read_small(table: str, path: str) -> pd.DataFrame:
    check_version(table, path)
    parts = sorted(filter(is_seen, own_files(path, sizes_under(path))))
    frames = [pq.read_table(pa.BufferReader(read_bytes(f"{path}/{part}"))) for part in parts]
    return conformed(pa.concat_tables(frames).to_pandas(), table)
