import io
import os

import pytest

from fairtrack.core.errors import InputError
from fairtrack.storage.files import absolute, file_system, is_uri, opened, read_bytes


@pytest.fixture(params=["", pytest.param("file://", marks=pytest.mark.jvm)])
def folder(request, tmp_path):
    """The same folder as a plain path, and as a URI that goes through Hadoop."""
    return f"{request.param}{tmp_path}"


def test_write_list_and_delete(folder, tmp_path):
    files, path = file_system(folder), f"{folder}/new [1]/a b.bin"
    files.write(path, b"to be replaced")
    files.write(path, b"abc")
    assert (tmp_path / "new [1]/a b.bin").read_bytes() == b"abc"
    assert (files.exists(path), files.is_folder(path), files.is_folder(folder)) == (True, False, True)
    assert [(os.path.basename(file.path), file.size) for file in files.files_under(folder)] == [
        ("a b.bin", 3)
    ]
    files.delete(f"{folder}/new [1]")
    files.delete(f"{folder}/never there")
    assert not files.exists(path)
    assert list(tmp_path.iterdir()) == []


def test_read_and_seek_beyond_one_chunk(folder):
    content, path = bytes(range(256)) * 4200, f"{folder}/a.bin"
    file_system(path).write(path, content)
    assert read_bytes(path) == content
    with opened(path) as stream:
        stream.seek(-2, io.SEEK_END)
        assert (stream.read(), stream.tell()) == (b"\xfe\xff", len(content))
        stream.seek(3)
        assert stream.read(2) == b"\3\4"


def test_file_written_by_uri_and_then_by_plain_path(spark, tmp_path):
    for path, content in ((f"file://{tmp_path}/a", b"first"), (f"{tmp_path}/a", b"second")):
        file_system(path).write(path, content)
    assert read_bytes(f"file://{tmp_path}/a") == b"second"


def test_missing_file_is_named(folder):
    with pytest.raises(InputError, match=r"gone\.txt cannot be read: .*(No such file|does not exist)"):
        read_bytes(f"{folder}/gone.txt")


@pytest.mark.parametrize(
    ("path", "message"),
    [("nosuch:///a.csv", 'No FileSystem for scheme "nosuch"'), ("file://two/slashes.csv", "Wrong FS")],
)
def test_wrong_uri_is_named(spark, path, message):
    with pytest.raises(InputError, match=f"{path}.*{message}"):
        read_bytes(path)


@pytest.mark.parametrize(
    ("path", "base", "expected"),
    [
        ("../data/a.csv", "/studies/flu", "/studies/data/a.csv"),
        ("/data/a.csv", "file:///studies", "/data/a.csv"),
        ("a.csv", "file:///studies", "file:///studies/a.csv"),
        ("file:///data/", "/studies", "file:///data"),
        ("~/a.csv", "/studies", os.path.expanduser("~/a.csv")),
        ("~/a.csv", "file:///studies", os.path.expanduser("~/a.csv")),
    ],
)
def test_absolute(path, base, expected):
    assert absolute(path, base) == expected


def test_is_uri():
    assert [is_uri(path) for path in ("file:/a", "file:///a", "/a:/b", "C:/a")] == [True, True, False, False]
