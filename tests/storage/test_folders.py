import os
from itertools import count

import pandas as pd
import pyarrow as pa
import pytest

from fairtrack.core.errors import InputError
from fairtrack.storage.files import LocalFiles, sizes_under
from fairtrack.storage.folders import remove_output, replace_files
from fairtrack.storage.small_tables import read_small, write_small
from fairtrack.storage.tables import is_whole, write_table


class Death(BaseException):
    pass


def tags(*ids):
    return pd.DataFrame({"id": list(ids), "group": "a", "score": 0.5})


def die_at(step, patch):
    """Stop the job before its change to the disk of that number."""
    changes = count()
    for name in ("write", "delete", "rename"):

        def change(self, *arguments, real=getattr(LocalFiles, name)):  # noqa: B008
            if next(changes) >= step:
                raise Death
            return real(self, *arguments)

        patch.setattr(LocalFiles, name, change)


def seen_by_a_reader(path):
    try:
        return sorted(pd.read_parquet(path).get("id", []))
    except (FileNotFoundError, pa.ArrowInvalid):
        return []


@pytest.mark.parametrize("renames", [True, False])
@pytest.mark.parametrize("action", ["replace", "remove"])
def test_a_death_at_any_step_leaves_a_whole_table_or_none(spark, tmp_path, monkeypatch, renames, action):
    monkeypatch.setattr(LocalFiles, "can_rename", lambda *_: renames)
    old = tmp_path / "old"
    write_table(spark.createDataFrame(tags("1", "2")).repartitionByRange(2, "id"), "tags", str(old))
    assert len(list(old.glob("part-*"))) == 2
    for step in count():
        out = tmp_path / str(step)
        path = f"{out}/tags"
        os.makedirs(path)
        for file in old.iterdir():
            os.link(file, f"{path}/{file.name}")
        try:
            with monkeypatch.context() as patch:
                die_at(step, patch)
                write_small(tags("3"), "tags", path) if action == "replace" else remove_output(
                    out.as_posix(), "tags"
                )
            break
        except Death:
            assert seen_by_a_reader(path) in ([["1", "2"], ["3"]] if is_whole(path) else [[]])
        write_small(tags("4"), "tags", path)
        assert seen_by_a_reader(path) == ["4"]
        assert len(sizes_under(str(out))) == 3
    assert step > 1
    assert seen_by_a_reader(path) == (["3"] if action == "replace" else [])


def test_a_table_that_lost_a_part_is_not_whole(tmp_path):
    write_small(tags("1"), "tags", str(tmp_path / "tags"))
    assert is_whole(str(tmp_path / "tags"))
    (tmp_path / "tags" / "part-00000.parquet").unlink()
    assert not is_whole(str(tmp_path / "tags"))


@pytest.mark.parametrize("scheme", ["", "file://"])
@pytest.mark.parametrize("listed", [True, False])
def test_the_users_files_in_a_table_are_never_deleted(spark, tmp_path, scheme, listed):
    out, folder = f"{scheme}{tmp_path}", tmp_path / "tags"
    write_small(tags("1"), "tags", f"{out}/tags")
    if not listed:
        (folder / ".written.json").unlink()
    (folder / ".DS_Store").touch()
    write_small(tags("2"), "tags", f"{out}/tags")
    tags("mine").to_parquet(folder / "mine.parquet")
    assert read_small("tags", f"{out}/tags")["id"].tolist() == ["2"]
    with pytest.raises(InputError, match=r"holds 'mine\.parquet', which fairtrack did not write"):
        write_small(tags("3"), "tags", f"{out}/tags")
    remove_output(out, "tags")
    assert sorted(os.listdir(folder)) == [".DS_Store", ".written.json", "mine.parquet"]


def test_a_table_linked_to_another_disk_stays_there(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "tags").symlink_to(tmp_path / "disk")
    write_small(tags("1"), "tags", str(tmp_path / "tags"))
    remove_output(str(tmp_path), "tags")
    write_small(tags("2"), "tags", str(tmp_path / "tags"))
    assert seen_by_a_reader(tmp_path / "disk") == ["2"]


def test_a_cached_copy_does_not_stand_in_for_a_new_table(spark, tmp_path):
    path = str(tmp_path / "tags")
    write_table(spark.createDataFrame(tags("1")), "tags", path)
    cached = spark.read.parquet(f"file://{path}").cache()
    cached.count()
    write_table(spark.createDataFrame(tags("2")), "tags", path)
    assert [row.id for row in spark.read.parquet(f"file://{path}").collect()] == ["2"]
    cached.unpersist()


@pytest.mark.parametrize("listed", [True, False])
def test_files_are_replaced_beside_the_users_own(tmp_path, listed):
    folder = tmp_path / "report-tables"
    replace_files(str(folder), dict.fromkeys(["old.csv", "old.md", "old.tex"], b"old"))
    if not listed:
        (folder / ".written.json").unlink()
    for file in folder.iterdir():
        os.utime(file, (1e9, 1e9))
    mine = ["mine.csv", "mine.md", "mine.tex"]
    for name in mine:
        (folder / name).write_text("mine")
    replace_files(str(folder), {"new.csv": b"new"})
    assert sorted(os.listdir(folder)) == [".written.json", *mine, "new.csv"]
    with pytest.raises(InputError, match=r"'mine\.csv', which fairtrack did not write"):
        replace_files(str(folder), {"mine.csv": b"new"})
    remove_output(str(tmp_path), "report-tables")
    assert [path.read_text() for path in folder.glob("[!.]*")] == ["mine"] * 3
