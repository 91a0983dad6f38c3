"""Finds the header of a table, which may stand under a title, and the wanted columns in it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from fairtrack.core.errors import InputError
from fairtrack.inputs.layout import Layout, Row
from fairtrack.inputs.source import Fields, MissingColumn, Source, find_positions, plain_name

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
        fits = len(record) <= width or place == 0
        return names_among(names, wanted), len(names) if fits else 0

    return max(range(min(len(records), MOST_ROWS_ABOVE + 1)), key=likeness)


@dataclass(frozen=True, kw_only=True)
class Table(Layout):
    width: int
    # False where `columns` names them, and the first record is data.
    has_header: bool = False
    # The id column's name. A row that has it for its id is the header again, as `cat` leaves it.
    header_id: str | None = None
    # What stands above the header and is as full as a row, which may be data and must not vanish.
    strays: tuple[Record, ...] = ()

    def rows_of(self, records: Iterable[Record], delimiter: str, any_width: bool = False) -> Iterator[Row]:
        """`records` start with the header, if there is one."""
        yield from (self.broken_row(delimiter.join(stray)) for stray in self.strays)
        positions, id_at = list(self.positions.values()), self.positions.get("id", 0)
        for record in islice(records, self.has_header, None):
            values = [record[at] or None if at < len(record) else None for at in positions]
            is_header = id_at < len(record) and record[id_at].removeprefix("\ufeff") == self.header_id
            is_whole = (any_width or len(record) == self.width) and not is_header
            yield [*values, None if is_whole else delimiter.join(record)]


def read_header(records: Sequence[Record], source: Source, fields: Fields, path: str, place: int) -> Table:
    first = records[place]
    names = list(source.columns or first)
    if len(first) != len(names):
        raise InputError(
            f"{path} has {len(first)} values on its first line, but `columns` names {len(names)}: "
            f"{', '.join(names)}."
        )
    try:
        positions = find_positions(fields, names, path)
    except MissingColumn as missing:
        hint = " If it has no header, name the columns with --columns (`columns` in a study)."
        if len(names) == 1:
            hint += " If it has several columns, part them with commas, semicolons or tabs."
        raise MissingColumn(f"{missing}{'' if source.columns else hint}") from None
    has_header = list(map(plain_name, first)) == list(map(plain_name, names))
    return Table(
        positions=positions,
        columns=tuple(names),
        width=len(names),
        has_header=has_header,
        header_id=first[positions["id"]] if has_header and "id" in positions else None,
        strays=tuple(tuple(each) for each in records[:place] if _filled(each) >= max(_filled(first), 2)),
    )


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record)
