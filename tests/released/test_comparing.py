"""The comparison with released results can fail, and lets through only what it should."""

import json
import shutil

import pandas as pd
import pytest

from .commands import HERE
from .comparing import differences

RELEASED = HERE / "outputs" / "audit"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "audit")


def change_gaps(folder, change):
    (part,) = (folder / "gaps").glob("*.parquet")
    gaps = pd.read_parquet(part, dtype_backend="pyarrow")
    change(gaps).to_parquet(part, index=False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda gaps: gaps.assign(gap=gaps["gap"] + 1e-8), ".gap was"),
        (lambda gaps: gaps.assign(gap=gaps["gap"].mask(gaps.index == 0)), " was "),
        (lambda gaps: gaps.assign(verdict="gap"), ".verdict was"),
        (lambda gaps: gaps.astype({"gap": "float32"}), "gap was double, is float"),
        (lambda gaps: gaps.drop(columns="gap"), "gap was double, is None"),
        (lambda gaps: gaps[1:], "entries"),
    ],
)
def test_a_changed_table_is_found(copy, change, message):
    change_gaps(copy, change)
    assert message in differences(RELEASED, copy, copy)[0]


def test_a_lost_table_and_changed_files_are_found(copy):
    shutil.rmtree(copy / "rates")
    export = copy / "report-tables" / "gaps.csv"
    export.write_bytes(export.read_bytes().replace(b"no-evidence", b"gap"))
    manifest = json.loads((copy / "manifest.json").read_bytes())
    manifest["stages"]["audit"]["kept"] += 1
    del manifest["settings"]["weight"]
    (copy / "manifest.json").write_text(json.dumps(manifest))
    found = "\n".join(differences(RELEASED, copy, copy))
    for message in ("rates is missing", "gaps.csv: ", ".audit.kept was", ".settings.weight is missing"):
        assert message in found


def test_another_order_new_columns_and_rounding_are_no_difference(copy):
    change_gaps(copy, lambda gaps: gaps[::-1].assign(gap=gaps["gap"] + 1e-12, new=1))
    assert differences(RELEASED, copy, copy) == []
