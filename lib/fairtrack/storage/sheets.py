"""CSV for people, who will open it in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import pandas as pd

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_SIGNS = "[-=+@＝＋－＠]"
_FORMULA = re.compile(rf"\s*{_SIGNS}|[\t\r]")


def _inert(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
    return None if pd.isna(value) else value


def unguarded(field: str) -> str:
    """SQL for a trimmed value that `sheet_bytes` wrote, as it was before."""
    is_guarded = f"substr({field}, 1, 1) = chr(39) AND regexp_extract({field}, '^.{_SIGNS}', 0) <> ''"
    return f"CASE WHEN {is_guarded} THEN substr({field}, 2) ELSE {field} END"


def as_it_was(values: pd.Series) -> pd.Series:
    """As `unguarded`, on the driver."""
    return values.str.replace(rf"^'(?=\s*{_SIGNS}|[\t\r])", "", regex=True)


def sheet_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    content = io.StringIO()
    csv.writer(content).writerows([_inert(value) for value in row] for row in (header, *rows))
    # Without the byte-order mark, Excel does not read UTF-8.
    return content.getvalue().encode("utf-8-sig")
