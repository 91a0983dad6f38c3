"""Real YARN and HDFS, with the settings files and the packed environment of deploy/."""

import shutil

import pytest

from .hadoop import hadoop_cluster
from .tables import assert_same_tables


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hadoop")
    with hadoop_cluster(folder, gpus=["5"]) as started:
        yield started
    # The environment, packed and unpacked, takes gigabytes.
    shutil.rmtree(folder / "data", ignore_errors=True)


@pytest.fixture(scope="module")
def inputs(hadoop, study):
    return hadoop.upload(study.parent, "inputs")


def test_a_study_on_hdfs_gives_the_tables_of_local_mode(hadoop, inputs, archive, local_run, tmp_path):
    hadoop.submit("run", f"{inputs}/study.yaml", "--out", f"{hadoop.url}/run", archive=archive)
    assert_same_tables(hadoop.download("run", tmp_path), local_run)
