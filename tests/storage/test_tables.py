import json

import pandas as pd
import pytest

from fairtrack.core.errors import InputError
from fairtrack.core.schemas import schema_of
from fairtrack.storage.stores import Folder
from fairtrack.storage.tables import read_table

BIG = 1234567890123456789
VERSION = schema_of("tags")["format_version"]


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_table_has_its_schema_and_opens_in_pandas(spark, tmp_path, scheme):
    store, path = Folder(f"{scheme}{tmp_path}/out [1]"), tmp_path / "out [1]/tags"
    assert not store.has("tags")
    tags = store.put("tags", spark.sql(f"select 'x' as `group`, 'dropped' as text, {BIG} as id"))
    assert tags.dtypes == [("id", "string"), ("group", "string"), ("score", "double")]
    assert tags.collect() == [(str(BIG), "x", None)]
    assert pd.read_parquet(path)["id"].tolist() == [str(BIG)]
    assert json.loads((path / "_table.json").read_text()) == {"table": "tags", "format_version": VERSION}
    assert store.has("tags")
    store.delete("tags")
    assert not path.exists()


def test_table_without_its_marker_is_unfinished(tmp_path):
    (tmp_path / "tags").mkdir()
    pd.DataFrame({"id": ["1"]}).to_parquet(tmp_path / "tags/part-0.parquet")
    assert not Folder(str(tmp_path)).has("tags")


def test_later_format_version_is_refused(tmp_path):
    (tmp_path / "_table.json").write_text(json.dumps({"table": "tags", "format_version": VERSION + 1}))
    with pytest.raises(InputError, match=f"has format version {VERSION + 1}, which a later fairtrack wrote"):
        read_table("tags", str(tmp_path))
