"""The jobs, sent by a real spark-submit."""

import runpy
import sys
from pathlib import Path

import pandas as pd
import pyspark
import pytest

JOBS = Path(__file__).parents[2] / "jobs"


@pytest.fixture
def submit(process, tmp_path):
    def run(options, job, *arguments):
        home = Path(pyspark.__file__).parent
        local = ["--conf", "spark.ui.enabled=false", "--conf", "spark.driver.host=127.0.0.1"]
        local += ["--conf", "spark.sql.shuffle.partitions=3"]
        outcome = process(
            *arguments,
            program=[home / "bin/spark-submit", *local, *options, JOBS / f"{job}.py"],
            cwd=tmp_path,
            SPARK_HOME=str(home),
            SPARK_LOCAL_IP="127.0.0.1",
            SPARK_SCALA_VERSION="2.12",
            PYSPARK_PYTHON=sys.executable,
        )
        assert outcome.status == 0, outcome.out[-3000:]
        # spark-submit passes on all that Python prints as standard output.
        return outcome.out

    return run


def sorted_table(path):
    table = pd.read_parquet(path)
    return table.sort_values(list(table), ignore_index=True)


def test_stage_by_stage_with_the_fits_on_one_core_gives_the_tables_of_two_cores(
    submit, small_study, small_run, tmp_path, monkeypatch
):
    arguments = [str(small_study), "--out", str(tmp_path / "out")]
    monkeypatch.setattr(sys, "argv", ["job", *arguments])
    for stage in ("read", "groups", "examples", "fit", "fairness", "deploy"):
        if stage == "fit":
            submit(["--master", "local[1]"], stage, *arguments)
        else:
            # A JVM for each would take too long. tests/cluster submits a whole run.
            with pytest.raises(SystemExit, match="0"):
                runpy.run_path(str(JOBS / f"{stage}.py"), run_name="__main__")
    card = "models/sick/card.json"
    assert (tmp_path / "out" / card).read_text() == (small_run / card).read_text()
    for table in ("tags", "examples", "predictions", "confusion", "fairness", "gaps", "comparisons"):
        pd.testing.assert_frame_equal(
            sorted_table(tmp_path / "out" / table), sorted_table(small_run / table), check_exact=True
        )


def test_track_runs_a_saved_model_in_a_new_application(submit, small_study, small_run, tmp_path):
    posts = pd.read_json(small_study.parent / "posts.jsonl", lines=True).assign(day="2024-05-08")
    posts.to_csv(tmp_path / "new.csv")
    options = ["--from", small_run, "--task", "sick", "--time", "day", "--out", "out"]
    submit(["--master", "local[1]"], "track", "new.csv", *options)
    signal = pd.read_parquet(tmp_path / "out/signal").set_index("group")
    assert signal["posts"].to_dict() == posts["dialect"].value_counts().to_dict()
    assert signal.loc["Velm", "ci_low"] < 0.4 < signal.loc["Velm", "ci_high"]
