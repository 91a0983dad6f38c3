import os
import shutil

import pytest

from .commands import HERE, ROOT
from .comparing import differences, results_in

LONG_AGO = 1_700_000_000


class Workplace:
    """The working folder of a user who has just upgraded, with `inputs/` and the released `outputs/`."""

    def __init__(self, root):
        self.root, self.outputs = root, root / "outputs"
        shutil.copytree(HERE / "inputs", root / "inputs")
        shutil.copytree(HERE / "outputs", self.outputs)
        for manifest in self.outputs.rglob("manifest.json"):
            manifest.write_text(manifest.read_text().replace(ROOT, str(root)))
        for path in self.outputs.rglob("*"):
            os.utime(path, (LONG_AGO, LONG_AGO))

    def assert_as_released(self, name, folder):
        found = differences(HERE / "outputs" / name, self.root / folder, self.root)
        assert not found, "\n".join([f"{name} is not as it was released:", *found[:30]])

    def untouched(self, name):
        """The released results that no command has written again, and which so compare equal for nothing."""
        folder = self.outputs / name
        return [each for each in results_in(folder) if (folder / each).stat().st_mtime == LONG_AGO]


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workplace(tmp_path.resolve())
