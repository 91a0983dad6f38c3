"""Every input and output on a real S3-compatible server, read and written by a standalone cluster."""

import json

import pytest

from .seaweedfs import seaweedfs
from .tables import assert_same_tables

TRACK = ["--task", "sick", "--time", "day", "--scores"]


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with seaweedfs(tmp_path_factory.mktemp("s3")) as started:
        yield started


@pytest.fixture(scope="module")
def inputs(bucket, study):
    """The study file too, so that its relative paths lead to the posts, tagger and vectors on the server."""
    return bucket.upload(study.parent, "inputs")


@pytest.fixture(scope="module")
def run(cluster, bucket, inputs):
    cluster.submit("run", f"{inputs}/study.yaml", "--out", f"{bucket.url}/run", settings=bucket.settings)
    return f"{bucket.url}/run"


def test_a_study_gives_the_tables_of_local_mode(bucket, inputs, run, local_run, tmp_path):
    out = bucket.download("run", tmp_path)
    assert_same_tables(out, local_run)
    study = json.loads((out / "manifest.json").read_text())["study"]
    assert study["groups"]["tagger"] == f"{inputs}/tagger"
    assert study["models"]["cnn"]["embeddings"] == f"{inputs}/vectors.txt"


def test_tag_refuses_a_rival_and_recovers_from_a_driver_killed_in_its_write(
    cluster, bucket, inputs, locally, study, tmp_path
):
    """A store cannot rename a folder, nor can one machine see another's processes."""
    command = ["tag", f"{inputs}/new.csv", "--tagger", f"{inputs}/tagger", "--out", f"{bucket.url}/tagged"]
    # One executor, which leaves the other worker free for the rival.
    first = cluster.start(*command, settings=bucket.settings | {"spark.cores.max": 1})
    first.wait_until(lambda: bucket.has("tagged/.unfinished"), "Spark writes the tags", pause=0.05)
    (executor,) = cluster.executors()
    executor.suspend()
    try:
        rival = cluster.submit(*command, settings=bucket.settings, machine="another", status=2)
        first.kill()
        torn = bucket.download("tagged", tmp_path / "torn")
    finally:
        executor.resume()
    assert "Another job is writing to" in rival.log
    assert not (torn / "tags").exists()

    again = cluster.submit(*command, settings=bucket.settings, machine="another")
    assert "from a job that died" in again.log
    expected = locally("tag", study.parent / "new.csv", "--tagger", study.parent / "tagger")
    assert_same_tables(bucket.download("tagged", tmp_path / "whole"), expected)


def test_track(cluster, bucket, inputs, run, locally, study, local_run, tmp_path):
    arguments = [f"{inputs}/new.csv", "--from", run, *TRACK, "--out", f"{bucket.url}/signal"]
    cluster.submit("track", *arguments, settings=bucket.settings)
    expected = locally("track", study.parent / "new.csv", "--from", local_run, *TRACK)
    assert_same_tables(bucket.download("signal", tmp_path), expected)


def test_report_writes_a_deleted_page_again(cluster, bucket, run, tmp_path):
    page = (bucket.download("run", tmp_path / "before") / "report.html").read_text()
    bucket.client.delete_file(f"{run.removeprefix('s3a://')}/report.html")
    cluster.submit("report", run, settings=bucket.settings)
    assert (bucket.download("run", tmp_path / "after") / "report.html").read_text() == page
