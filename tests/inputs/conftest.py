import bz2
import gzip
from collections import defaultdict
from pathlib import Path

import pytest

from fairtrack.inputs import rows as reading
from fairtrack.inputs.decoding import zstd
from fairtrack.inputs.rows import open_rows
from fairtrack.inputs.source import Source

POST = {"id": "id", "text": "text"}


@pytest.fixture(scope="session")
def write():
    """Writes `{name: text or bytes}` in a folder, packed as each name says, and returns the folder."""

    def run(folder, files):
        for name, content in files.items():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            pack = {".gz": gzip.compress, ".bz2": bz2.compress, ".zst": zstd.compress}.get(
                path.suffix.lower(), bytes
            )
            path.write_bytes(pack(content.encode() if isinstance(content, str) else content))
        return folder

    return run


@pytest.fixture(scope="session")
def open_path():
    def run(path, fields=POST, **settings):
        paths = path if isinstance(path, list) else [path]
        return open_rows(Source(path=[str(each) for each in paths], **settings), fields)

    return run


@pytest.fixture(scope="session")
def read(spark, open_path):
    """For each file's name, its rows in order: the values of the fields, or "broken". One Spark job.

    The reader on the driver must give the same, so every test of reading holds both to its right value.
    """

    def by_file(rows, fields):
        files = defaultdict(list)
        for row in rows:
            values = tuple(row[field] for field in fields)
            files[Path(row["source"]).name].append(values if row["broken"] is None else "broken")
        return dict(files)

    def run(path, fields=POST, **settings):
        rows = open_path(path, fields, **settings)
        # As if the files were large, so that the driver reads none of them for Spark.
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(reading, "SMALL_BYTES", 0)
            on_spark = by_file(open_path(path, fields, **settings).scan().collect(), fields)
        if rows.load:
            assert by_file(rows.load().to_pylist(), fields) == on_spark
        return on_spark

    return run
