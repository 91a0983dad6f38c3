"""The discovery script, beside an nvidia-smi that prints what the real one does."""

import json
import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "deploy/find-gpus.sh"


def discover(folder, smi, **variables):
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\n{smi}\n")
    (folder / "nvidia-smi").chmod(0o755)
    environment = {"PATH": f"{folder}{os.pathsep}{os.defpath}", **variables}
    return subprocess.run([SCRIPT], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("visible", "addresses"),
    [(None, ["0", "1"]), ("3,GPU-8a2f", ["3", "GPU-8a2f"]), ("", []), ("2,-1,0", ["2"])],
)
def test_it_offers_the_gpus_that_cuda_would_use(tmp_path, visible, addresses):
    variables = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    done = discover(tmp_path, "echo 0; echo 1", **variables)
    assert json.loads(done.stdout) == {"name": "gpu", "addresses": addresses}


def test_a_broken_driver_is_not_taken_for_a_list_of_gpus(tmp_path):
    done = discover(tmp_path, "echo NVIDIA-SMI has failed; exit 9")
    assert (done.returncode, done.stdout) == (1, "")
    assert "NVIDIA-SMI has failed" in done.stderr
