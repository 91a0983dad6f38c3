from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P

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


def loaded(rows):
    return [
        tuple(row.values())[:-2] if row["broken"] is None else "broken" for row in rows.load().to_pylist()
    ]


def save_as(path, rows, merges=()):
    """By a library of each format's own. A merge is its first and last row, and its column."""
    covered = {(row, column) for first, last, column in merges for row in range(first + 1, last + 1)}
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(save(path, posts=rows))
        for first, last, column in merges:
            book.active.merge_cells(None, first + 1, column + 1, last + 1, column + 1)
    elif path.suffix == ".xls":
        sheet = (book := xlwt.Workbook()).add_sheet("posts", cell_overwrite_ok=True)
        for first, last, column in merges:
            sheet.merge(first, last, column, column)
        for row, cells in enumerate(rows):
            for column, value in enumerate(cells):
                sheet.write(row, column, value)
    else:
        book, sheet = OpenDocumentSpreadsheet(), Table(name="posts")
        spans = {(first, column): last - first + 1 for first, last, column in merges}
        for row, cells in enumerate(rows):
            sheet.addElement(line := TableRow())
            for column, value in enumerate(cells):
                if (row, column) in covered:
                    cell = CoveredTableCell()
                elif value is None or str(value).startswith("="):
                    cell = TableCell(formula=f"of:{value}") if value else TableCell()
                else:
                    cell = TableCell(valuetype="string", numberrowsspanned=spans.get((row, column), 1))
                    cell.addElement(P(text=str(value)))
                line.addElement(cell)
        book.spreadsheet.addElement(sheet)
    book.save(str(path))
    return path


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_merged_cells_and_a_second_header(tmp_path, open_path, ending):
    rows = [
        [None],
        [None, "id", "site", "Coding"],
        [None, None, None, "label"],
        [None, 1, "north", "yes"],
        [None, 2, None, "no"],
        [None, 3, None, None],
        [None, "label", "ID", "site"],
        [None, "yes", 4, "south"],
    ]
    path = save_as(tmp_path / f"a.{ending}", rows, [(1, 2, 1), (1, 2, 2), (3, 4, 2)])
    sites = [("1", "north"), ("2", "north"), ("3", None), "broken", ("4", "south")]
    assert loaded(open_path(path, {"id": "id", "group": "site"})) == sites
    labels = [("1", "yes"), ("2", "no"), ("3", None), "broken", ("4", "yes")]
    assert loaded(open_path(path, {"id": "id", "label": "label"})) == labels


def test_what_pandas_saves_as_ods_is_read_as_its_xlsx(tmp_path, open_path):
    frame = pd.DataFrame({"a": [0.25, 3], "b": [True, False], "c": pd.to_datetime(["2024-01-31 09:05"] * 2)})
    for name in ("a.ods", "a.xlsx"):
        frame.to_excel(tmp_path / name, index=False)
        assert loaded(open_path(tmp_path / name, {name: name for name in frame})) == [
            ("0.25", "TRUE", "2024-01-31T09:05:00"),
            ("3", "FALSE", "2024-01-31T09:05:00"),
        ]


@pytest.mark.parametrize("ending", ["xlsx", "ods"])
def test_a_formula_with_no_value_matters_where_it_is_read(tmp_path, open_path, ending):
    rows = [["id", "text", "label"], *([key, "a", 1] for key in range(200)), [200, "b", "=1+1"]]
    path = save_as(tmp_path / f"a.{ending}", rows)
    assert len(loaded(open_path(path))) == 201
    with pytest.raises(InputError, match="sheet 'posts', has a formula with no saved value in the cell C202"):
        open_path(path, {"label": "label"})


def test_xlsxwriters_zero_is_no_value(tmp_path, open_path):
    def written(*values):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["id", 1, 2])
            sheet.write(0, 1, "text")
            for row, value in enumerate(values, 1):
                sheet.write_formula(row, 1, "=A2", None, *value)
        return open_path(tmp_path / "a.xlsx")

    assert loaded(written([0], [1])) == [("1", "0"), ("2", "1")]
    with pytest.raises(InputError, match="no saved value in the cell B2"):
        written([], [])
