"""Real YARN and HDFS, with the settings files and the packed environment of deploy/."""

import shutil

import pandas as pd
import pytest

from .hadoop import hadoop_cluster
from .submitting import ROOT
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


def test_only_the_networks_get_an_executor_with_a_gpu(hadoop, inputs, tmp_path):
    settings = {
        "spark.yarn.dist.files": ROOT / "deploy/find-gpus.sh",
        "spark.fairtrack.allowCpuFallback": "true",
    }
    arguments = [
        f"{inputs}/study.yaml",
        "--out",
        f"{hadoop.url}/gpu",
        "--set",
        "design={splits: 1, seeds: 2}",
    ]
    hadoop.submit("run", *arguments, properties="yarn-gpu", settings=settings)
    runs = pd.read_parquet(hadoop.download("gpu", tmp_path) / "runs").sort_values("model")
    assert runs[["model", "gpu"]].to_numpy().tolist() == [["cnn", "5"], ["cnn", "5"], ["svm", None]]
