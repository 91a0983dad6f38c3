"""Executors and drivers are killed where it hurts, and the tables end as if nothing had happened."""

import json
import time

import pandas as pd
import pytest

from .catching import catch_training, catch_writing, is_frozen, watching_fits
from .processes import kill_family
from .tables import assert_same_tables

FITS = 6


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cluster(start_cluster):
    """One for each test, so that a failed test leaves no frozen process to the next."""
    return start_cluster()


def finished_fits(out):
    """A fit's file holds the time at which it started, so doing it again would change the bytes."""
    return {file.name: file.read_bytes() for file in out.glob("work/finished/fits/*.parquet")}


def started_after(moment, out):
    runs = pd.read_parquet(out / "runs")
    return runs.loc[runs["started"] > moment, "model"].tolist()


def reused(out):
    return json.loads((out / "manifest.json").read_text())["stages"]["fit"]["reused"]


def files_in(out):
    """Without the claims, which a running job renews."""
    files = [file for file in out.rglob("*") if file.is_file() and ".claims" not in file.parts]
    return {file: file.stat().st_mtime_ns for file in files}


def hold_the_last_fit(cluster, job, out, note):
    """One CNN stands still in training, while the other executor does the rest."""
    worker = catch_training(cluster, job, note)
    job.wait_until(lambda: len(finished_fits(out)) == FITS - 1, "the other fits are finished")
    assert is_frozen(worker)
    return worker


def test_an_executor_is_killed_in_training(cluster, study, local_run, out, tmp_path):
    job = cluster.start("run", study, "--out", out, settings=watching_fits(tmp_path / "caught"))
    worker = hold_the_last_fit(cluster, job, out, tmp_path / "caught")
    (executor,) = set(cluster.executors()) & set(worker.parents())
    before, killed_at = finished_fits(out), time.time()
    kill_family(executor)

    assert job.wait() == 0, job.log[-4000:]
    assert "ExecutorLostFailure" in job.log
    assert started_after(killed_at, out) == ["cnn"]
    assert before.items() < finished_fits(out).items()
    assert_same_tables(out, local_run)


def test_an_executor_is_killed_in_a_write(cluster, study, local_run, out):
    job = cluster.start("run", study, "--out", out)
    executor, _ = catch_writing(cluster, job, out, "predictions")
    killed_at = time.time()
    assert not (out / "predictions").exists()
    kill_family(executor)

    assert job.wait() == 0, job.log[-4000:]
    assert started_after(killed_at, out) == []
    assert not list(out.rglob("*.unfinished"))
    assert_same_tables(out, local_run)


def test_the_driver_is_killed_in_training(cluster, study, local_run, out, tmp_path):
    command, settings = ["run", study, "--out", out], watching_fits(tmp_path / "caught")
    job = cluster.start(*command, settings=settings)
    worker = hold_the_last_fit(cluster, job, out, tmp_path / "caught")
    before, killed_at = finished_fits(out), time.time()
    job.kill()
    worker.resume()

    assert "from a job that died" in cluster.submit(*command, settings=settings).log
    assert reused(out) == FITS - 1
    assert started_after(killed_at, out) == ["cnn"]
    assert before.items() < finished_fits(out).items()
    assert_same_tables(out, local_run)


def test_the_driver_is_killed_in_a_write_and_a_finished_study_fits_nothing(cluster, study, local_run, out):
    command = ["run", study, "--out", out]
    job = cluster.start(*command)
    executor, part = catch_writing(cluster, job, out, "predictions")
    before = finished_fits(out)
    job.kill()
    assert part.exists()
    assert not (out / "predictions").exists()
    # As on a real cluster, the executor outlives its driver for a moment.
    executor.resume()

    cluster.submit(*command)
    assert reused(out) == FITS
    assert finished_fits(out) == before
    assert not list(out.rglob("*.unfinished"))
    assert_same_tables(out, local_run)

    finished = files_in(out)
    log = cluster.submit(*command).log
    assert "Fitting models: already done" in log
    assert "Saving the models: already done" in log
    written = {file.relative_to(out).parts[0] for file, _ in files_in(out).items() - finished.items()}
    assert written <= {"manifest.json", "report.html", "report-tables"}


def test_a_second_job_on_the_same_folder_is_refused(cluster, study, local_run, out):
    # One executor, which leaves the other worker free for the second job.
    first = cluster.start("read", study, "--out", out, settings={"spark.cores.max": 1})
    executor, _ = catch_writing(cluster, first, out, "work/posts")
    before = files_in(out)

    second = cluster.submit("run", study, "--out", out, status=2)
    assert f"Error: Another job is writing to {out}" in second.log
    assert "Traceback" not in second.log
    assert files_in(out) == before

    executor.resume()
    assert first.wait() == 0, first.log[-4000:]
    assert len(pd.read_parquet(out / "work/posts")) == len(pd.read_parquet(local_run / "work/posts"))
