"""A fault or a spelling gets the same answer wherever in a file it is, and whoever reads the file."""

import csv
import io
import random

import pytest

from fairtrack.core.errors import InputError
from fairtrack.inputs import rows as reading
from fairtrack.inputs.rows import column_names
from fairtrack.inputs.source import Source
from fairtrack.runtime.task_errors import receiving_errors

# More than the driver checks of a file at the least.
ROWS = 1500
TEXT = "a post that is long enough to fill the file soon and has no mark in it at all"


def start(delimiter=",", row="{key}{mark}{text}\n"):
    rows = (row.format(key=1000 + key, mark=delimiter, text=TEXT) for key in range(ROWS))
    return (f"id{delimiter}text\n" if delimiter else "") + "".join(rows)


JSON = start("", '{{"id": {key}, "text": "{text}"}}\n')
PAGES = start("", '{{"data": [{{"id": "{key}", "text": "{text}", "author_id": "1"}}], "meta": {{}}}}\n')
LATE = {
    "plain.csv": (start() + '1,"a, b"\n', [("1", "a, b")]),
    "by-spark.csv": (start() + '1,"say \\"ah\\", ok"\n', [("1", 'say "ah", ok')]),
    "by-pandas.tsv": (start("\t") + '1\t"say ""ah""\nok"\n', [("1", 'say "ah"\nok')]),
    "dump.tsv.gz": (start("\t") + "1\tone\ntwo\n2\tb\n", [("1", "one\ntwo"), ("2", "b")]),
    "second-header.csv": ("\ufeff" + start() + "text,id\na,1\n", ["broken", ("1", "a")]),
    "line-ends.csv": (start().replace("\n", "\r\n") + "1,a\n2,b\n", [("1", "a"), ("2", "b")]),
    "cut-short.csv": (start() + "2500", ["broken"]),
}
REFUSED = {
    "open.csv": (start() + '1,"open\n2,b\n', "line 1,502: a quote opens and is not closed"),
    "stray.csv": (start() + '1,"opens\n2,b\n3,closes"\n', "line 1,502: a quote opens, and the lines"),
    "header.csv": (
        start() + "id,body,more\n1,a,b\n",
        "line 1,502, has another header, with no column 'text'",
    ),
    "latin.tsv": ((start("\t") + "1\tcafé\n").encode("cp1252"), "line 1,502, is not utf-8 text"),
    "latin 1.jsonl": (
        (JSON + '{"id": 1, "text": "a", "by": "José"}').encode("cp1252"),
        "1.jsonl.* is not utf-8",
    ),
    "pages.jsonl": ((PAGES + '{"data": [{"id": "1", "text": "é"}]}').encode("cp1252"), "is not utf-8"),
}


@pytest.fixture(autouse=True)
def short_check(monkeypatch):
    monkeypatch.setattr(reading, "CHECKED_CHARACTERS", 0)


@pytest.mark.parametrize("remote", [False, True])
def test_what_comes_late_is_read(tmp_path, write, read, monkeypatch, remote):
    monkeypatch.setattr("fairtrack.inputs.file_tasks.is_remote", lambda path: remote)
    files = read(write(tmp_path, {name: content for name, (content, _) in LATE.items()}))
    assert {name: rows[ROWS:] for name, rows in files.items()} == {name: LATE[name][1] for name in LATE}
    assert {rows[ROWS - 1] for rows in files.values()} == {(str(999 + ROWS), TEXT)}


@pytest.mark.parametrize("on_spark", [False, pytest.param(True, marks=pytest.mark.jvm)])
def test_what_comes_late_is_refused(tmp_path, write, open_path, monkeypatch, on_spark):
    if on_spark:
        monkeypatch.setattr(reading, "SMALL_BYTES", 0)
    for name, (content, message) in REFUSED.items():
        # With a second file, the executors do the checking.
        folder = write(tmp_path / name, {name: content, "other.csv": start()})
        rows = open_path(folder)
        with pytest.raises(InputError, match=message), receiving_errors():
            rows.scan().collect() if on_spark else rows.load()


def test_columns_of_one_name_are_compared_to_the_last_row(tmp_path, write, open_path):
    write(tmp_path, {"a.csv": "id,text,text,n,n\n" + "1,a,a,5,6\n" * 20_000 + "2,a,b,5,6\n"})
    assert column_names(Source(path=[str(tmp_path)])) == ["id", "text", "n#1", "n#2"]
    with pytest.raises(InputError, match="2 columns named 'text', and their values differ"):
        open_path(tmp_path).load()


def loaded(rows):
    return [(row["id"], row["text"], row["label"], row["broken"]) for row in rows.load().to_pylist()]


def posts(draw, marks):
    def text():
        words = [draw.choice(["flu", "shot today", "2020", "id", "text", *marks]) for _ in range(8)]
        return f"so {' '.join(words[: draw.randrange(9)])} ill"

    return [
        (str(10**17 + key), text(), draw.choice(["0", "1", None]), None)
        for key in range(draw.randrange(3, 40))
    ]


FIELDS = {name: name for name in ("id", "text", "label")}


def test_what_csv_writes_is_read_back_with_last_cells_left_off(tmp_path, write, open_path, monkeypatch):
    monkeypatch.setattr("fairtrack.inputs.decoding._BLOCK_CHARACTERS", 50)
    for draw in map(random.Random, range(150)):
        planted, name = posts(draw, ['"', ",", ";", "\t", "\n", "\\"]), draw.choice(["a.csv", "a.tsv"])
        rows = [FIELDS, *(row[: 3 if row[2] or "\t" in row[1] else draw.choice([2, 3])] for row in planted)]
        style = {
            "delimiter": "\t" if name == "a.tsv" else draw.choice(",;"),
            "lineterminator": draw.choice(["\n", "\r\n"]),
        }
        csv.writer(content := io.StringIO(), **style).writerows(rows)
        assert loaded(open_path(write(tmp_path, {name: content.getvalue()}) / name, FIELDS)) == planted


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)])
def test_a_dump_with_bare_line_breaks_gives_the_whole_posts(tmp_path, write, open_path, order):
    for draw in map(random.Random, range(100)):
        planted = [
            *posts(draw, ['"', ",", "\n", "\n\n", "\n#flu2020\n", "\nhttp://t.co/aB3xY7z\n", "\n2020\n"]),
            (str(10**17 + 99), "last", "1", None),
        ]
        lines = ["\t".join(row[at] or "" for at in order) + "\n" for row in [list(FIELDS), *planted]]
        rows = loaded(open_path(write(tmp_path, {"a.tsv": "".join(lines)}), FIELDS))
        assert [(key, text.split(), *rest) for key, text, *rest in rows] == [
            (key, text.split(), *rest) for key, text, *rest in planted
        ]


def test_stray_quotes_in_an_unquoted_file_never_swallow_a_row(tmp_path, write, open_path):
    refused = 0
    for draw in map(random.Random, range(200)):
        planted = posts(draw, [])
        texts = [draw.choices(["{}", '"{}', '{}"'], [20, 1, 1])[0].format(row[1]) for row in planted]
        lines = [
            f"{key},{text},{label or ''}\n" for (key, _, label, _), text in zip(planted, texts, strict=True)
        ]
        try:
            rows = loaded(open_path(write(tmp_path, {"a.csv": "id,text,label\n" + "".join(lines)}), FIELDS))
        except InputError:
            refused += 1
        else:
            assert [row[1] for row in rows] == texts
    assert 0 < refused < 200
