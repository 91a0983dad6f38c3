"""Today's code reads the folders that the release wrote."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import fairtrack

from .commands import HERE, status_of
from .comparing import results_in, table_differences

RESULTS = ["study", "screening", "audit", "audit-tagger", "audit-from-study", "audit-from-screening"]
# A row for each post or run, which `Results` leaves on the disk.
NOT_LOADED = {
    "tags",
    "examples",
    "predictions",
    "runs",
    "validations",
    "calibrated",
    "triage_list",
    "rejects",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RESULTS, "raters", "signal", "intervals"])
def test_report_writes_the_page_and_the_same_tables(workplace, name):
    assert status_of(f"report outputs/{name}") == 0
    assert "</html>" in Path(f"outputs/{name}/report.html").read_text(encoding="utf-8")
    assert not [each for each in workplace.untouched(name) if each.startswith("report-tables/")]
    workplace.assert_as_released(name, f"outputs/{name}")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["audit", "raters", "signal", "intervals"])
def test_write_report_takes_each_kind_of_folder(workplace, name):
    assert Path(fairtrack.write_report(f"outputs/{name}")).samefile(f"outputs/{name}/report.html")


@pytest.mark.parametrize("name", RESULTS)
def test_load_results_has_every_table(workplace, name):
    folder = workplace.outputs / name
    results = fairtrack.load_results(str(folder))
    assert results.manifest["stages"] == json.loads((folder / "manifest.json").read_bytes())["stages"]
    tables = {each for each in results_in(folder) if (folder / each).is_dir()} - NOT_LOADED
    assert "gaps" in tables
    for table in tables:
        released, loaded = pd.read_parquet(HERE / "outputs" / name / table), getattr(results, table)
        pd.testing.assert_frame_equal(loaded[released.columns], released, check_dtype=False, obj=table)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "max_gap", "status", "outcome"),
    [
        ("study", 0.05, 4, "too-little-evidence"),
        ("study", 0.9, 0, "pass"),
        ("screening", 0.05, 3, "fail"),
        ("audit", 0.05, 3, "fail"),
        ("audit-tagger", 0.5, 0, "pass"),
        ("audit-from-study", 0.05, 4, "too-little-evidence"),
        ("audit-from-screening", 0.9, 0, "pass"),
    ],
)
def test_gate_judges_as_it_did(workplace, name, max_gap, status, outcome):
    assert status_of(f"gate outputs/{name} --max-gap {max_gap}") == status
    assert fairtrack.gate(f"outputs/{name}", max_gap).outcome == outcome


@pytest.mark.parametrize(
    ("start", "end", "status"), [("2024-01-08", "2024-01-15", 0), ("2024-01-15", "2024-01-22", 4)]
)
def test_the_gate_of_an_interval_tells_an_audit_from_nothing_to_read(workplace, start, end, status):
    assert (
        status_of(f"interval gate outputs/intervals --start {start} --end {end} -- --max-gap 0.9") == status
    )


def test_init_takes_the_folder_of_features_for_people(workplace):
    assert status_of("init outputs/features") == 0
    assert "features: all" in Path("study.yaml").read_text(encoding="utf-8")


def test_the_tagger_inside_the_saved_models_tags_a_frame(spark, workplace):
    released = pd.read_parquet("outputs/tags/tags")
    lines = Path("inputs/posts.jsonl").read_text(encoding="utf-8").splitlines()[:50]
    posts = spark.createDataFrame(
        [(post["id"], post["text"]) for post in map(json.loads, lines)], ["id", "text"]
    )
    tags = fairtrack.tag(posts, "outputs/study/models/dialect.tagger").toPandas()
    assert len(tags) == 50
    expected = released[released["id"].isin(tags["id"])]
    frames = (pa.Table.from_pandas(frame, preserve_index=False) for frame in (expected, tags))
    assert table_differences("tags", *frames, workplace.root) == []
