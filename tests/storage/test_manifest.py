import json

import pyspark
import pytest

from fairtrack.core.errors import InputError
from fairtrack.storage.manifest import FORMAT_VERSION, Manifest


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_finished_stages_are_found_again(spark, tmp_path, scheme):
    folder = f"{scheme}{tmp_path}/new/out"
    Manifest(folder, "run", ["tags"]).save(stages={"read": {"kept": 3}})
    (tmp_path / "new/out/tags").mkdir()
    assert Manifest(folder, "run", ["tags"]).stages == {"read": {"kept": 3}}
    saved = json.loads((tmp_path / "new/out/manifest.json").read_text())
    assert (saved["format_version"], saved["command"]) == (FORMAT_VERSION, "run")
    assert saved["versions"]["pyspark"] == pyspark.__version__


def test_other_files_may_share_the_folder(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    Manifest(str(tmp_path), "run", ["tags"]).save()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["manifest.json", "notes.txt"]


def manifest(**changes):
    return json.dumps({"format_version": FORMAT_VERSION, "command": "run", "stages": {}} | changes)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tags", "mine", "holds 'tags', which fairtrack did not write"),
        ("manifest.json", '{"name": "a web app"}', "holds 'manifest.json', which fairtrack did not write"),
        ("manifest.json", "{cut sh", "holds 'manifest.json', which fairtrack did not write"),
        ("manifest.json", manifest(command="tag"), "holds the results of `tag`"),
        ("manifest.json", manifest(format_version=FORMAT_VERSION + 1), "written by a later fairtrack"),
    ],
)
def test_refusals_leave_the_folder_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        Manifest(str(tmp_path), "run", ["tags"])
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: content}


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="out is a file"):
        Manifest(f"{tmp_path}/out", "run", [])
    with pytest.raises(InputError, match=r"out/below/manifest\.json cannot be written"):
        Manifest(f"{tmp_path}/out/below", "run", []).save()
