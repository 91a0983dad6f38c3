"""The DAG, run by `airflow dags test` in an environment of Airflow's own, with real spark-submit jobs."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
import yaml

from fairtrack.commands.demo.corpus import DIALECTS, synthetic_posts

from .submitting import ROOT, SPARK_HOME, node_environment

DAG = ROOT / "deploy/airflow"
MONDAYS = [f"{day:%Y-%m-%d}" for day in pd.date_range("2024-01-01", periods=7, freq="7D")]
STEPS = ("tag", "track", "audit", "report", "gate", "done")


@dataclass
class Run:
    status: int
    log: str
    states: dict[str, str]
    tries: dict[str, int]


class Airflow:
    """Its home, its DAG folder, and beside them the data, which the jobs reach by URI."""

    def __init__(self, environment: Path, folder: Path, study: Path) -> None:
        self.folder, self.out = folder, folder / "intervals"
        shutil.copytree(environment / "home", folder / "home")
        (folder / "dags").mkdir()
        shutil.copy(DAG / "fairtrack_dag.py", folder / "dags")
        self.python = environment / "bin/python"
        self.variables = _variables(environment, folder / "home") | {
            "AIRFLOW__CORE__DAGS_FOLDER": str(folder / "dags"),
            "AIRFLOW_CONN_FAIRTRACK_SPARK": json.dumps({"conn_type": "spark", "host": "local[2]"}),
        }
        conf = {"spark.pyspark.python": sys.executable, "spark.sql.shuffle.partitions": "2"}
        conf |= {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
        self.settings = yaml.safe_load((DAG / "fairtrack.yaml").read_text()) | {
            "start": MONDAYS[0],
            "from": study.as_uri(),
            "posts": f"{folder.as_uri()}/posts/{{day:%Y-%m-%d}}.jsonl",
            "labels": f"{folder.as_uri()}/labels/{{start:%Y-%m-%d}}.csv",
            "out": self.out.as_uri(),
            "max_gap": 0.35,
            "retries": 1,
            "retry_minutes": 0,
            "job": str(ROOT / "jobs/interval.py"),
            "spark": {"conf": conf},
        }

    def configure(self, **changes) -> None:
        (self.folder / "dags/fairtrack.yaml").write_text(yaml.safe_dump(self.settings | changes))

    def add(self, week: int, posts: int = 0, labels: int = 0, gap: float = 0.2) -> None:
        """The posts fall on the week's first day and on its last."""
        for name in ("posts", "labels"):
            (self.folder / name).mkdir(exist_ok=True)
        for days in (0, 6) if posts else ():
            day = f"{pd.Timestamp(MONDAYS[week]) + pd.Timedelta(days=days):%Y-%m-%d}"
            rows = synthetic_posts(posts // 2, seed=100 + 7 * week + days)[["id", "text"]]
            rows.assign(created_at=f"{day}T12:00Z").to_json(
                self.folder / f"posts/{day}.jsonl", orient="records", lines=True
            )
        if labels:
            rows = synthetic_posts(labels, seed=200 + week, gap=gap)[["id", "text", "sick"]]
            rows.to_csv(self.folder / f"labels/{MONDAYS[week]}.csv", index=False)

    def command(self, *arguments) -> subprocess.CompletedProcess:
        return subprocess.run(
            [self.python, *arguments],
            env=self.variables,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
        )

    def test(self, week: int, **changes) -> Run:
        """A run takes the interval that has just ended."""
        self.configure(**changes)
        done = self.command("-m", "airflow", "dags", "test", "fairtrack", MONDAYS[week + 1])
        (self.folder / f"week-{week}.log").write_text(done.stdout)
        with closing(sqlite3.connect(self.folder / "home/airflow.db")) as database:
            tasks = database.execute(
                """SELECT task_id, state, try_number FROM task_instance
                WHERE run_id = (SELECT run_id FROM dag_run ORDER BY start_date DESC LIMIT 1)"""
            ).fetchall()
        states, tries = ({task[0]: task[place] for task in tasks} for place in (1, 2))
        return Run(done.returncode, done.stdout, states, tries)

    def interval(self, week: int) -> Path:
        return self.out / f"{MONDAYS[week]}_{MONDAYS[week + 1]}"

    def fnr_gaps(self) -> list[float]:
        return pd.read_parquet(self.out / "gap_history").query("metric == 'fnr'")["gap"].tolist()


def _variables(environment: Path, home: Path) -> dict[str, str]:
    return node_environment() | {
        "PATH": os.pathsep.join([str(environment / "bin"), str(SPARK_HOME / "bin"), os.defpath]),
        "HOME": str(home),
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home}/airflow.db",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(home / "logs"),
    }


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("airflow") / "environment", [sys.executable, "-m", "uv"]
    subprocess.run([*uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = ["pip", "install", "--quiet", "--compile-bytecode", "--python", folder / "bin/python"]
    subprocess.run([*uv, *install, "--requirement", DAG / "requirements.txt"], check=True)
    variables = _variables(folder, folder / "home")
    subprocess.run([folder / "bin/airflow", "db", "migrate"], env=variables, check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def saved(process, word_tagger, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    synthetic_posts(4000, seed=1).drop(columns="dialect").to_csv(folder / "posts.csv", index=False)
    study = {
        "posts": {"path": "posts.csv"},
        "tasks": {"sick": {"label": "sick", "positive": "yes", "negative": "no"}},
        "groups": {"tagger": str(word_tagger(["Oshka", "Velm"], DIALECTS["Oshka"].words))},
        "models": {"svm": {"kind": "svm", "C": 0.1}},
        "design": {"splits": 2},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    outcome = process("run", folder / "study.yaml", "--out", folder / "out")
    assert outcome.status == 0, outcome.err
    return folder / "out"


@pytest.fixture
def airflow(environment, saved, tmp_path):
    return Airflow(environment, tmp_path, saved)


def files_of(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }


def test_two_intervals_and_a_rerun_of_the_first(airflow, opened):
    assert "No module named 'fairtrack'" in airflow.command("-c", "import fairtrack").stdout
    for week in (0, 1):
        airflow.add(week, posts=800, labels=2000)
    for week in (0, 1):
        run = airflow.test(week)
        assert (run.status, run.states) == (0, dict.fromkeys(STEPS, "success")), run.log[-6000:]
    assert airflow.fnr_gaps() == pytest.approx([0.2, 0.2], abs=0.02)
    assert "No gap moved by more than chance" in opened(airflow.out).locator("#findings").inner_text()

    second = files_of(airflow.interval(1))
    airflow.add(0, posts=400, labels=4000, gap=0)
    run = airflow.test(0)
    assert (run.status, run.states) == (0, dict.fromkeys(STEPS, "success")), run.log[-6000:]
    assert files_of(airflow.interval(1)) == second
    assert [len(pd.read_parquet(airflow.interval(week) / "tag/tags")) for week in (0, 1)] == [400, 800]
    signal = pd.read_parquet(airflow.out / "signal_history")
    assert signal.groupby("period")["posts"].sum().to_dict() == {MONDAYS[0]: 400, MONDAYS[1]: 800}
    assert airflow.fnr_gaps() == pytest.approx([0, 0.2], abs=0.02)
    page = opened(airflow.out)
    assert "The FNR gap of “Oshka” against “Velm” in “sick” rose" in page.locator("#findings").inner_text()
    assert page.locator("img").count() == 2


def test_the_gate_fails_once_and_after_the_report_is_written(airflow):
    airflow.add(0, labels=2000, gap=0.6)
    run = airflow.test(0, tag=False)
    expected = {"track": "skipped", "audit": "success", "report": "success", "gate": "failed"}
    assert (run.status, run.states) == (1, expected | {"done": "upstream_failed"}), run.log[-6000:]
    assert "The gate failed (exit status 3)" in run.log
    assert run.tries["gate"] == 1
    assert airflow.fnr_gaps() == pytest.approx([0.6], abs=0.02)


@pytest.mark.parametrize(("setting", "status", "gate"), [("skip", 0, "skipped"), ("fail", 1, "failed")])
def test_an_interval_with_nothing_to_read(airflow, setting, status, gate):
    run = airflow.test(0, tag=False, too_little_evidence=setting, no_posts=setting)
    states = [run.states[step] for step in ("track", "audit", "report", "gate")]
    assert (run.status, states) == (status, [gate, "skipped", "success", gate]), run.log[-6000:]
    assert "No labelled posts: 2024-01-01 to 2024-01-08" in (airflow.out / "report.html").read_text()


def test_bad_input_is_not_retried_and_fails_the_run_although_the_gate_passes(airflow):
    airflow.add(0, posts=200, labels=2000)
    run = airflow.test(0, tag=False, options={"track": ["--time", "{{ when }}"]})
    assert (run.status, run.states["track"], run.tries["track"]) == (1, "failed", 1), run.log[-6000:]
    assert run.states["gate"] == "success"
    assert "Bad input (exit status 2)" in run.log
    assert "has no column '{{ when }}'" in run.log


def test_any_other_failure_is_retried(airflow):
    """The driver is given Airflow's Python, which has no fairtrack."""
    conf = airflow.settings["spark"]["conf"] | {"spark.pyspark.python": str(airflow.python)}
    run = airflow.test(0, tag=False, spark={"conf": conf})
    assert (run.status, run.states["track"], run.tries["track"]) == (1, "failed", 2), run.log[-6000:]


def test_a_missing_connection_is_named_and_nothing_is_submitted(airflow):
    del airflow.variables["AIRFLOW_CONN_FAIRTRACK_SPARK"]
    # Were the check to fail, there would still be no spark-submit to look for YARN.
    airflow.variables["PATH"] = str(airflow.python.parent)
    run = airflow.test(0)
    assert (run.status, run.states["track"], run.tries["track"]) == (1, "failed", 1), run.log[-6000:]
    assert "The Spark connection 'fairtrack_spark' does not exist" in run.log
    assert "Spark-Submit cmd" not in run.log


def test_the_scheduler_gets_whole_weeks_and_one_report_at_a_time(airflow):
    airflow.configure(catchup=True)
    script = """
import runpy
from airflow.serialization.serialized_objects import DagSerialization

dag = runpy.run_path("dags/fairtrack_dag.py")["dag_fairtrack"]
dag = DagSerialization.from_dict(DagSerialization.to_dict(dag))
interval = dag.next_dagrun_info(last_automated_run_info=None).data_interval
print(interval.start.date(), interval.end.date(), dag.get_task("report").max_active_tis_per_dag)
"""
    assert airflow.command("-c", script).stdout.splitlines()[-1] == f"{MONDAYS[0]} {MONDAYS[1]} 1"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": "/labels/{start:%Y-%m}.csv"}, "two intervals would both read /labels/2024-01.csv"),
        ({"schedule": "0 6 * * *"}, "posts: two intervals would both read"),
        ({"out": "intervals"}, "out: 'intervals' depends on the driver's working folder"),
        ({"max_gaps": 0.1}, "fairtrack.yaml: max_gaps: Extra inputs"),
    ],
)
def test_a_mistake_in_the_settings_is_named(airflow, changes, message):
    airflow.configure(**changes)
    done = airflow.command("dags/fairtrack_dag.py")
    assert (done.returncode, message in done.stdout) == (1, True), done.stdout
