"""Executors that lack the driver's disk. To each process, /proc/self/cwd is another folder."""

import pytest

from .tables import assert_same_tables

OWN = "/proc/self/cwd"
PRELUDE = f"""
import shutil, sys
from fairtrack.cli.app import main
from fairtrack.inputs import rows
from fairtrack.runtime.session import spark_session
from fairtrack.storage import shared_disk
shutil.copytree(sys.argv[1], "{OWN}/inputs")
"""
TAG = ["tag", f"{OWN}/inputs/new.csv", "--tagger", f"{OWN}/inputs/tagger", "--out"]


@pytest.fixture
def send(cluster, study, tmp_path):
    def run(*arguments, before="", status):
        (tmp_path / "job.py").write_text(f"{PRELUDE}{before}\nmain(sys.argv[2:])\n")
        return cluster.submit(tmp_path / "job.py", study.parent, *arguments, status=status).log

    return run


def test_a_small_study_needs_its_files_only_on_the_driver(send, local_run, tmp_path):
    send("run", f"{OWN}/inputs/study.yaml", "--out", tmp_path / "out", status=0)
    assert_same_tables(tmp_path / "out", local_run)


def test_a_large_input_that_only_the_driver_has_is_refused(send, tmp_path):
    log = send(*TAG, tmp_path / "out", before="rows.SMALL_BYTES = 0", status=2)
    assert "new.csv is on the driver's disk, but not on" in log


def test_a_folder_that_only_the_driver_has_is_refused(send):
    assert "/out is on the driver's disk, but not on" in send(*TAG, f"{OWN}/out", status=2)


def test_rows_that_a_late_executor_keeps_to_itself_are_missed(send):
    probed = f"shared_disk._writable.add((spark_session().sparkContext.applicationId, '{OWN}/out'))"
    assert "Only 0 of the 300 rows" in send(*TAG, f"{OWN}/out", before=probed, status=2)
