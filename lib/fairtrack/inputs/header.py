"""Finds the header of a table, which may stand under a title, and the wanted columns in it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fairtrack.core.errors import InputError
from fairtrack.inputs.source import Fields, MissingColumn, Source, find_column, plain_name

Record = Sequence[str]
MOST_ROWS_ABOVE = 30
# Enough to tell names from values, wherever the header stands.
ROWS_THAT_TELL = MOST_ROWS_ABOVE + 100
_NO_NAME = re.compile(r"[-+\d.,:/%\s]*")


def is_blank(record: Record) -> bool:
    return not "".join(record).strip()


def names_among(record: Record, wanted: Collection[str]) -> int:
    return len(set(map(plain_name, wanted)).intersection(map(plain_name, record)))


def header_place(records: Sequence[Record], source: Source, fields: Fields) -> int:
    """Of records that are not blank. Names, unlike values, are no numbers and do not recur in a column."""
    wanted = set(map(plain_name, fields.values()))
    if source.columns or 0 < len(wanted) == names_among(records[0], wanted):
        return 0
    # `cat` repeats the whole header.
    uses = Counter(cell for record in set(map(tuple, records)) for cell in enumerate(record))
    width = Counter(map(len, records)).most_common(1)[0][0]

    def likeness(place: int) -> tuple[int, int]:
        record = records[place]
        names = [
            name for at, name in enumerate(record) if uses[at, name] == 1 and not _NO_NAME.fullmatch(name)
        ]
        return names_among(names, wanted), len(names) * (len(record) <= width or place == 0)

    return max(range(min(len(records), MOST_ROWS_ABOVE + 1)), key=likeness)


@dataclass(frozen=True)
class Header:
    # The number of records above the table's first.
    place: int
    names: tuple[str, ...]
    positions: tuple[tuple[str, int], ...]
    # False where `columns` names them, and the first record is data.
    in_file: bool
    # The id column's name. A row that has it for its id is the header again, as `cat` leaves it.
    id_name: str | None
    # What stands above it and is as full as a row, which may be data and must not vanish.
    strays: tuple[Record, ...]


def read_header(records: Sequence[Record], source: Source, fields: Fields, path: str, place: int) -> Header:
    first = records[place]
    names = list(source.columns or first)
    if len(first) != len(names):
        raise InputError(
            f"{path} has {len(first)} values on its first line, but `columns` names {len(names)}: "
            f"{', '.join(names)}."
        )
    try:
        positions = {name: names.index(find_column(column, names, path)) for name, column in fields.items()}
    except MissingColumn as missing:
        hint = " If it has no header, name the columns with --columns (`columns` in a study)."
        if len(names) == 1:
            hint += " If it has several columns, part them with commas, semicolons or tabs."
        raise MissingColumn(f"{missing}{'' if source.columns else hint}") from None
    in_file = list(map(plain_name, first)) == list(map(plain_name, names))
    return Header(
        place,
        tuple(names),
        tuple(positions.items()),
        in_file,
        first[positions["id"]] if in_file and "id" in positions else None,
        tuple(tuple(record) for record in records[:place] if _filled(record) >= max(_filled(first), 2)),
    )


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record)
