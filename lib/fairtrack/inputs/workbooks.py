"""Excel workbooks."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from fairtrack.core.errors import InputError, choices, listing
from fairtrack.inputs.decoding import InputFile
from fairtrack.inputs.header import ROWS_THAT_TELL, Table, header_place, is_blank, read_header
from fairtrack.inputs.layout import Layout, Row
from fairtrack.inputs.source import Fields, MissingColumn, Source, plain_name

# A full sheet, of a million rows and ten columns, has half of this.
MAX_UNPACKED_BYTES = 1_000_000_000
# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 10**15


class SeveralSheets(InputError):
    pass


@dataclass(frozen=True, kw_only=True)
class Sheet(Table):
    title: str
    records_above: int

    def rows(self, file: InputFile) -> Iterator[Row]:
        with _workbook(file) as book:
            records = islice(_records(book[self.title]), self.records_above, None)
            yield from self.rows_of(records, ",", any_width=True)


@contextmanager
def _workbook(file: InputFile) -> Iterator[Any]:
    import openpyxl

    with file.binary() as stream, warnings.catch_warnings():
        # It warns of the styles and extensions that it would drop in saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            if sum(part.file_size for part in ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{file.path} unpacks to over {MAX_UNPACKED_BYTES:,} bytes, the limit for a workbook. "
                    "Save the sheet as CSV."
                )
            yield openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        except InputError:
            raise
        except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError, zlib.error) as error:
            raise InputError(
                f"{file.path} cannot be read as an Excel workbook ({error}). Save it as .xlsx with no "
                "password, or as CSV."
            ) from None


def _records(sheet: Any) -> Iterator[list[str]]:
    """Those that are not blank, without the empty cells at their ends."""
    from openpyxl.utils.escape import unescape

    # Some programs state a sheet's size wrongly.
    sheet.reset_dimensions()
    for cells in sheet.iter_rows(values_only=True):
        record = [unescape(cell) if isinstance(cell, str) else _as_text(cell) for cell in cells]
        while record and not record[-1]:
            record.pop()
        if not is_blank(record):
            yield record


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, int | float) and abs(cell) >= _EXACT_BELOW:
        # As Excel shows it, by which a rounded id is known.
        return f"{cell:.14E}"
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime):
        return (cell.date() if cell.time() == time() else cell).isoformat()
    return "" if cell is None else str(cell)


def _sheets(book: Any, source: Source, path: str) -> list[Any]:
    if source.sheet is None:
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if named := [sheet for sheet in book.worksheets if plain_name(sheet.title) == plain_name(source.sheet)]:
        return named
    titles = [sheet.title for sheet in book.worksheets]
    raise InputError(f"{path} has no sheet {source.sheet!r}. {choices(source.sheet, titles, 'Its sheets')}")


def inspect(file: InputFile, source: Source, fields: Fields) -> Layout | None:
    """Without a name, the one sheet that has all the columns."""
    found, faults = [], []
    with _workbook(file) as book:
        for sheet in _sheets(book, source, file.path):
            if not (head := list(islice(_records(sheet), ROWS_THAT_TELL))):
                continue
            width = max(*map(len, head), len(source.columns or ()))
            head = [record + [""] * (width - len(record)) for record in head]
            name, place = f"{file.path}, sheet {sheet.title!r},", header_place(head, source, fields)
            try:
                table = read_header(head, source, fields, name, place)
            except InputError as fault:
                faults.append(fault)
            else:
                found.append(Sheet(**vars(table), title=sheet.title, records_above=place))
    if len(found) > 1:
        raise SeveralSheets(
            f"{file.path} has several sheets that would do: {listing(each.title for each in found)}. "
            "Choose one with --sheet (`sheet` in a study)."
        )
    if faults and not found:
        kind = MissingColumn if any(isinstance(fault, MissingColumn) for fault in faults) else InputError
        raise kind("\n".join(map(str, faults)))
    return found[0] if found else None
