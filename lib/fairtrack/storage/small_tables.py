"""Tables that fit on the driver, written and read by Arrow. Their folders are like Spark's."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairtrack.core.schemas import _as_arrow, conformed
from fairtrack.storage.files import file_system, read_bytes, sizes_under
from fairtrack.storage.folders import is_seen, own_files, replacing_table
from fairtrack.storage.tables import check_version, mark_whole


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
