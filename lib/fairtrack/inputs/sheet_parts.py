"""What a workbook's XML says and its reader does not: formulas with no value, and OpenDocument's merges."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

# A row and a column, from 0.
Cell = tuple[int, int]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_ODS_CONTENT = "content.xml"
_CHUNK = 1 << 20


@dataclass
class Parts:
    unsaved: list[Cell] = field(default_factory=list)
    # The first and the last cell of each.
    merges: list[tuple[Cell, Cell]] = field(default_factory=list)


def cell_name(cell: Cell) -> str:
    letters, column = "", cell[1] + 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{cell[0] + 1}"


def is_open_document(book: ZipFile) -> bool:
    return _ODS_CONTENT in book.namelist()


def parts_of(book: ZipFile, title: str) -> Parts:
    if is_open_document(book):
        return _of_open_document(book, title)
    # A binary workbook comes only from Excel, which saves every value.
    return Parts(_unsaved_in_xlsx(book, title) if "xl/workbook.xml" in book.namelist() else [])


def _has(book: ZipFile, name: str, pattern: bytes) -> bool:
    """Parsing the XML takes many times as long, and most sheets have nothing to find."""
    with book.open(name) as part:
        last = b""
        for chunk in iter(partial(part.read, _CHUNK), b""):
            if re.search(pattern, last + chunk):
                return True
            last = chunk[-20:]
    return False


def _unsaved_in_xlsx(book: ZipFile, title: str) -> list[Cell]:
    workbook = fromstring(book.read("xl/workbook.xml"))
    sheet = next(each for each in workbook.iterfind(".//{*}sheet") if each.get("name") == title)
    key = next(value for name, value in sheet.items() if name.endswith("}id"))
    links = fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    name = posixpath.normpath(posixpath.join("/xl", target))[1:]
    if not _has(book, name, rb"</(?:\w+:)?f>"):
        return []
    values = dict(_formulas(book, name))
    # XlsxWriter saves 0 for every formula, and asks whoever opens the file to compute them.
    is_uncomputed = any(
        each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iterfind("{*}calcPr")
    )
    computed = {column for (_, column), value in values.items() if value not in ("0", None)}
    return [
        cell for cell, value in values.items() if value is None or (is_uncomputed and cell[1] not in computed)
    ]


def _formulas(book: ZipFile, name: str) -> Iterator[tuple[Cell, str | None]]:
    """Each with its saved value. A row or a cell that does not say where it is follows the last."""
    row = -1
    with book.open(name) as part:
        for _, element in iterparse(part):
            if element.tag.rpartition("}")[2] != "row":
                continue
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                column = _column_of(cell.attrib["r"]) if "r" in cell.attrib else column + 1
                if cell.find("{*}f") is not None:
                    value = cell.findtext("{*}v", cell.findtext("{*}is"))
                    yield (row, column), value if cell.get("t") in ("str", "inlineStr") else value or None
            element.clear()


def _column_of(name: str) -> int:
    letters = reversed(name.rstrip("0123456789"))
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters)) - 1


def _of_open_document(book: ZipFile, title: str) -> Parts:
    parts, row = Parts(), 0
    if not _has(book, _ODS_CONTENT, rb":formula=|:number-rows-spanned="):
        return parts
    with book.open(_ODS_CONTENT) as content:
        for _, element in iterparse(content):
            if element.tag == f"{_TABLE}table-row":
                _add_row(element, row, parts)
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                element.clear()
            elif element.tag == f"{_TABLE}table":
                if element.get(f"{_TABLE}name") == title:
                    return parts
                parts, row = Parts(), 0
    return Parts()


def _add_row(cells: Element, row: int, parts: Parts) -> None:
    column = 0
    for cell in cells:
        # A formula whose value is the empty text has no type, but has an empty paragraph.
        if f"{_TABLE}formula" in cell.attrib and _VALUE_TYPE not in cell.attrib and not len(cell):
            parts.unsaved.append((row, column))
        if (rows := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
            parts.merges.append(((row, column), (row + rows - 1, column)))
        column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
