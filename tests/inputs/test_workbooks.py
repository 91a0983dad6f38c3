from datetime import date, datetime

import openpyxl
import pytest

from fairtrack.core.errors import InputError
from fairtrack.inputs import workbooks
from fairtrack.inputs.rows import column_names, has_column
from fairtrack.inputs.source import Source

POSTS = [["id", "text"], [1, "a"], [2, "b"]]
PLAIN = [("1", "a"), ("2", "b")]


def save(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbooks_as_people_keep_them(tmp_path, read):
    titled = [
        [None, "Flu posts"],
        [],
        [None, " ID", None, "Text "],
        [None, 1, None, "a", "note"],
        [],
        [None, 2.0, None, "b"],
    ]
    save(tmp_path / "titled.xlsx", posts=titled)
    save(
        tmp_path / "sheets.XLSX",
        ["old"],
        notes=[["id"], ["The post's number"]],
        old=POSTS[:2],
        posts=POSTS,
        empty=[],
    )
    (tmp_path / "~$titled.xlsx").write_bytes(b"a lock")
    cells = [
        True,
        0.25,
        3.0,
        date(2024, 1, 31),
        datetime(2024, 1, 31, 9, 5),
        "#N/A",
        "two_x000D_\nlines",
        None,
    ]
    save(tmp_path / "cells.xlsx", posts=[["id", "text"], *enumerate(cells)])
    ids = ["1234567890123456789", 1234567890123456789, 1234567890123450, 123456789012345, "id"]
    save(tmp_path / "ids.xlsx", posts=[["id", "text"], *([key, "a"] for key in ids)])
    texts = ["TRUE", "0.25", "3", "2024-01-31", "2024-01-31T09:05:00", "#N/A", "two\r\nlines", None]
    assert read(tmp_path) == {
        "titled.xlsx": PLAIN,
        "sheets.XLSX": PLAIN,
        "cells.xlsx": [(str(key), text) for key, text in enumerate(texts)],
        "ids.xlsx": [(ids[0], "a"), "broken", "broken", ("123456789012345", "a"), "broken"],
    }


def test_of_two_sheets_that_would_do_the_user_chooses(tmp_path, open_path):
    path = save(tmp_path / "a.xlsx", first=POSTS[:2], Second=POSTS)
    with pytest.raises(InputError, match=r"'first', 'Second'\. Choose one with --sheet"):
        open_path(path)
    with pytest.raises(InputError, match=r"no sheet 'secnd'\. Did you mean 'Second'"):
        open_path(path, sheet="secnd")
    assert has_column(Source(path=[str(path)]), "id")
    assert open_path(path, sheet="second").load()["text"].to_pylist() == ["a", "b"]


def test_the_header_is_found_with_no_column_asked_for(tmp_path):
    rows = [["Screening"], ["Exported", "2024-01-31"], [None, "sex", "age"], [0, "F", 30], [1, "F", 41]]
    assert column_names(Source(path=[str(save(tmp_path / "a.xlsx", people=rows))])) == ["", "sex", "age"]


def test_named_columns(tmp_path, open_path):
    path = save(tmp_path / "a.xlsx", posts=POSTS[1:])
    assert open_path(path, columns="id,text").load()["id"].to_pylist() == ["1", "2"]
    with pytest.raises(InputError, match=r"sheet 'posts', has no column 'id'.*--columns"):
        open_path(path)


def test_a_workbook_past_the_limit_is_refused(tmp_path, open_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over 1,000 bytes"):
        open_path(save(tmp_path / "a.xlsx", posts=POSTS))
