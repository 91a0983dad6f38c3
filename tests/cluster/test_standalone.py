"""A master and two workers, with the settings file and the packed environment of deploy/."""

import subprocess
import tarfile

from .submitting import node_environment
from .tables import assert_same_tables


def test_the_packed_environment_gives_the_tables_of_local_mode(cluster, archive, study, local_run, tmp_path):
    own_python = subprocess.run(["python3", "-c", "import fairtrack"], env=node_environment(), cwd=tmp_path)
    assert own_python.returncode == 1, "the workers must have no fairtrack but the packed one"

    cluster.submit("run", study, "--out", tmp_path / "out", archive=archive)

    assert_same_tables(tmp_path / "out", local_run)
    for worker in ("worker-0", "worker-1"):
        (executor,) = cluster.folder.glob(f"{worker}/work/app-*/*")
        assert list(executor.glob("environment/lib/*/site-packages/fairtrack/schemas/gaps.json"))
        assert "Finished task" in (executor / "stderr").read_text()


def test_the_archive_leaves_pyspark_to_the_cluster(archive):
    with tarfile.open(archive) as packed:
        packages = {name.partition("site-packages/")[2].partition("/")[0] for name in packed.getnames()}
    assert {"fairtrack", "tensorflow"} <= packages
    assert not {"pyspark", "py4j"} & packages
