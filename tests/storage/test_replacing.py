"""A job swaps all of its results in, or none, and never touches a file of the user's."""

import errno
import json
import os
import shutil
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from fairtrack.core.errors import InputError
from fairtrack.core.manifest import FORMAT_VERSION
from fairtrack.core.schemas import schema_of
from fairtrack.storage.files import LocalFiles
from fairtrack.storage.listings import is_whole
from fairtrack.storage.manifest import read_manifest
from fairtrack.storage.stores import replacing
from fairtrack.storage.tables import read_small, read_table

NAMES = ("tags", "markers", "report.html", "report-tables")
BIG = 1234567890123456789


def tags(*ids):
    return pd.DataFrame({"id": list(ids), "group": "a", "score": 0.5})


def write(out, version, also=()):
    with replacing(str(out), "tag", NAMES) as folder:
        folder.put("tags", tags(version))
        for name in also:
            folder.put(name, pd.DataFrame())
        folder.put_files({"report.html": version.encode(), f"report-tables/{version}.csv": b"x"})
        folder.record(settings={"version": version})


def contents(out, hidden=True):
    paths = (path for path in Path(out).rglob("*") if path.is_file())
    files = {path.relative_to(out).as_posix(): path.read_bytes() for path in paths}
    return {name: content for name, content in files.items() if hidden or not name.startswith(".")}


def seen_by_a_reader(path):
    try:
        return sorted(pd.read_parquet(path).get("id", []))
    except (FileNotFoundError, pa.ArrowInvalid):
        return []


def stop_at(step, patch, for_good):
    """Interrupts the job before its change to the disk of that number. One that is killed makes no more."""
    changes = count()
    for name in ("write", "delete", "rename"):

        def change(self, path, *more, real=getattr(LocalFiles, name)):  # noqa: B008
            if ".claims" not in path and not path.endswith(".lock"):
                number = next(changes)
                if number == step or (for_good and number > step):
                    raise KeyboardInterrupt
            return real(self, path, *more)

        patch.setattr(LocalFiles, name, change)


@pytest.mark.parametrize("renames_folders", [True, False])
@pytest.mark.parametrize("killed", [False, True])
def test_a_stop_at_any_step_leaves_all_the_old_results_or_all_the_new(
    tmp_path, monkeypatch, renames_folders, killed
):
    monkeypatch.setattr(LocalFiles, "can_rename", lambda *_: renames_folders)
    write(tmp_path / "old", "old", also=["markers"])
    write(tmp_path / "new", "new")
    old, new, outcomes = contents(tmp_path / "old"), contents(tmp_path / "new"), []
    for step in count():
        out = shutil.copytree(tmp_path / "old", tmp_path / str(step))
        try:
            with monkeypatch.context() as patch:
                stop_at(step, patch, for_good=killed)
                write(out, "new")
            break
        except KeyboardInterrupt:
            assert seen_by_a_reader(out / "tags") in (["old"], ["new"], [])
            if killed:
                # The next job puts them back, even if it then fails itself.
                with pytest.raises(InputError, match="planted"), replacing(str(out), "tag", NAMES):
                    raise InputError("planted") from None
        outcomes.append([old, new].index(contents(out, hidden=False)))
        write(out, "new")
        assert contents(out) == new
    assert outcomes == sorted(outcomes)
    assert outcomes.count(0) > 10
    assert contents(out) == new


@pytest.mark.parametrize("stop", ["in the copy", "after the copy"])
def test_a_move_that_is_a_copy_can_be_undone_wherever_it_stops(tmp_path, monkeypatch, stop):
    """As to another disk, or on an object store."""
    replace, copy, unlink = os.replace, shutil.copy2, os.unlink

    def across_disks(source, target):
        if not str(source).endswith(".unfinished"):
            raise OSError(errno.EXDEV, "another disk")
        replace(source, target)

    def copy_or_stop(source, target):
        if stop == "in the copy" and next(moves) == step:
            Path(target).write_bytes(b"half")
            raise KeyboardInterrupt
        copy(source, target)

    def unlink_or_stop(path, **keywords):
        if (
            stop == "after the copy"
            and type(path) is str
            and path.startswith(str(out))
            and next(moves) == step
        ):
            raise KeyboardInterrupt
        unlink(path, **keywords)

    write(out := tmp_path / "out", "old")
    old = contents(out)
    monkeypatch.setattr(LocalFiles, "can_rename", lambda *_: False)
    monkeypatch.setattr(os, "replace", across_disks)
    monkeypatch.setattr(os, "unlink", unlink_or_stop)
    monkeypatch.setattr(shutil, "copy2", copy_or_stop)
    for step in count():  # noqa: B007
        moves = count()
        try:
            write(out, "new")
            break
        except KeyboardInterrupt:
            assert contents(out) == old
    assert step == 14


def test_a_job_that_fails_leaves_nothing_of_its_own(tmp_path):
    def fail(out):
        with replacing(str(out), "tag", NAMES) as folder:
            folder.put("tags", tags("new"))
            raise KeyboardInterrupt

    write(tmp_path / "out", "old")
    before = sorted(tmp_path.rglob("*")), contents(tmp_path)
    for name in ("out", "absent"):
        with pytest.raises(KeyboardInterrupt):
            fail(tmp_path / name)
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == before


def test_a_table_that_lost_a_part_or_has_no_marker_is_not_whole(tmp_path):
    for name in ("part-00000.parquet", "_table.json"):
        write(tmp_path, "1")
        assert is_whole(str(tmp_path / "tags"))
        (tmp_path / "tags" / name).unlink()
        assert not is_whole(str(tmp_path / "tags"))


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("scheme", ["", pytest.param("file://", marks=pytest.mark.jvm)])
def test_the_users_files_are_never_deleted(tmp_path, scheme, listed):
    out, table = f"{scheme}{tmp_path}", tmp_path / "tags"
    (tmp_path / "notes.txt").write_text("mine")
    write(out, "1")
    if not listed:
        (table / ".written.json").unlink()
    (table / ".DS_Store").write_text("mine")
    (tmp_path / "report-tables/3.csv").write_text("mine")
    write(out, "2")
    assert sorted(os.listdir(tmp_path / "report-tables")) == [".written.json", "2.csv", "3.csv"]
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"holds '3\.csv', which fairtrack did not write"):
        write(out, "3")
    assert contents(tmp_path) == before
    assert list(before.values()).count(b"mine") == 3
    tags("mine").to_parquet(table / "mine.parquet")
    assert read_small(f"{out}/tags")["id"].tolist() == ["2"]
    with pytest.raises(InputError, match=r"holds 'mine\.parquet', which fairtrack did not write"):
        write(out, "4")


def test_a_table_linked_to_another_disk_stays_there(tmp_path):
    write(tmp_path / "out", "1")
    (tmp_path / "out/tags").rename(tmp_path / "disk")
    (tmp_path / "out/tags").symlink_to(tmp_path / "disk")
    write(tmp_path / "out", "2")
    assert seen_by_a_reader(tmp_path / "disk") == ["2"]


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_a_table_has_its_schema_and_no_cached_copy_stands_in_for_it(spark, tmp_path, scheme):
    out, path = f"{scheme}{tmp_path}/out [1]", tmp_path / "out [1]/tags"
    write(out, "old")
    cached = read_table(f"{out}/tags").cache()
    cached.count()
    with replacing(out, "tag", NAMES) as folder:
        folder.put("tags", spark.sql(f"select 'x' as `group`, 'dropped' as text, {BIG} as id"))
        folder.record()
    assert folder.get("tags").dtypes == [("id", "string"), ("group", "string"), ("score", "double")]
    assert folder.get("tags").collect() == [(str(BIG), "x", None)]
    assert pd.read_parquet(path)["id"].tolist() == [str(BIG)]
    assert json.loads((path / "_table.json").read_text()) == {"table": "tags", "format_version": 1}
    assert read_manifest(out).versions["pyspark"] == spark.version
    cached.unpersist()


def test_a_table_of_a_later_format_is_refused(tmp_path):
    write(tmp_path, "1")
    later = schema_of("tags")["format_version"] + 1
    (tmp_path / "tags/_table.json").write_text(json.dumps({"table": "tags", "format_version": later}))
    with pytest.raises(InputError, match=f"has format version {later}, which a later fairtrack wrote"):
        read_small(f"{tmp_path}/tags")


def manifest(**changes):
    return json.dumps({"format_version": FORMAT_VERSION, "command": "tag", "stages": {}} | changes)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tags", "mine", "holds 'tags', which fairtrack did not write"),
        ("manifest.json", '{"name": "a web app"}', "holds 'manifest.json', which fairtrack did not write"),
        ("manifest.json", "{cut sh", "holds 'manifest.json', which fairtrack did not write"),
        ("manifest.json", manifest(command="run"), "holds the results of `run`"),
        ("manifest.json", manifest(format_version=FORMAT_VERSION + 1), "written by a later fairtrack"),
    ],
)
def test_refusals_leave_the_folder_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        write(tmp_path, "1")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: content}


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="out is a file"):
        write(tmp_path / "out", "1")
    with pytest.raises(InputError, match="out/below cannot be written"):
        write(tmp_path / "out/below", "1")
