import pytest

from fairtrack.core.errors import InputError
from fairtrack.inputs import source
from fairtrack.inputs.decoding import MAX_RECORD_CHARACTERS, zstd
from fairtrack.inputs.json_records import MAX_DEPTH
from fairtrack.storage.file import File

FIRST = '{"id": 1, "text": "a"}'
AROUND_A_TEXT = {
    "a.jsonl": (f'{FIRST}\n{{"id": 2, "text": "', '"}\n'),
    "a.json": (f'[{FIRST},\n{{"id": 2, "text": "', '"}]'),
    "a.csv": ("id,text\n2,", "\n"),
    "a.tsv": ("id\ttext\n2\t", "\n"),
    "a.txt": ("a\n", "\n"),
}


@pytest.mark.parametrize("name", AROUND_A_TEXT)
def test_the_size_of_a_record(tmp_path, write, open_path, name):
    long = "x" * 1_000_000
    assert (
        open_path(write(tmp_path, {name: long.join(AROUND_A_TEXT[name])})).load()["text"][-1].as_py() == long
    )
    with pytest.raises(InputError, match="line 2, has a record of over 16,000,000 characters"):
        open_path(write(tmp_path, {name: ("x" * (MAX_RECORD_CHARACTERS + 1)).join(AROUND_A_TEXT[name])}))


def test_a_quoted_value_of_many_lines_has_the_same_limit(tmp_path, write, open_path):
    value = ("x" * 99_999 + "\n") * (MAX_RECORD_CHARACTERS // 100_000 + 1)
    with pytest.raises(InputError, match=r"line 2: a quote opens .* the limit of 16,000,000"):
        open_path(write(tmp_path, {"a.csv": f'id,text\n1,"{value}"\n'}))


@pytest.mark.parametrize(
    "around", [(f"{FIRST}\n", f"\n{FIRST}"), (f"[{FIRST},\n", f",{FIRST}]")], ids=["lines", "array"]
)
@pytest.mark.parametrize("brackets", [("[", "]"), ('{"a":', "}")])
def test_an_over_nested_record_is_one_reject(tmp_path, write, open_path, around, brackets):
    def nested(depth):
        inner = brackets[0] * (depth - 1) + "0" + brackets[1] * (depth - 1)
        record = f'{{"id": 2, "text": "b\\"]", "x": {inner}}}'
        rows = open_path(write(tmp_path, {"a.json": record.join(around)})).load()
        return rows["text"].to_pylist(), rows["broken"].drop_null().to_pylist()

    assert nested(MAX_DEPTH) == (["a", 'b"]', "a"], [])
    for depth in (MAX_DEPTH + 1, 200_000):
        assert nested(depth) == (["a", None, "a"], ["line 2 nests objects and arrays over 100 deep"])


def test_zstd_with_a_long_window_and_several_frames(tmp_path, open_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    frames = [packer.compress(f"{FIRST}\n".encode()) + packer.flush() for _ in range(2)]
    (tmp_path / "a.jsonl.zst").write_bytes(b"".join(frames))
    assert open_path(tmp_path).load()["text"].to_pylist() == ["a", "a"]


def test_only_a_remote_file_must_fit_in_memory():
    for path in ("/a.zst", "file:///a.zst"):
        assert source.check_size(File(path, 10**12, 0)) is None
    with pytest.raises(InputError, match="250,000,000 bytes at most"):
        source.check_size(File("hdfs:///a.zst", 250_000_001, 0))


def test_a_remote_file_reaches_python_through_spark(spark, tmp_path, write, open_path, monkeypatch):
    monkeypatch.setattr("fairtrack.inputs.file_tasks.is_remote", lambda path: path.endswith(".zst"))
    write(tmp_path, {"a.jsonl.zst": FIRST, "b.json": '[{"id": 2, "text": "b"}]'})
    rows = open_path(f"file://{tmp_path}").scan().collect()
    assert sorted((row.id, row.text, row.source) for row in rows) == [
        ("1", "a", f"{tmp_path}/a.jsonl.zst"),
        ("2", "b", f"{tmp_path}/b.json"),
    ]
