"""Plain text, with a post on each line."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fairtrack.inputs import delimited, json_inspection
from fairtrack.inputs.header import ROWS_THAT_TELL
from fairtrack.inputs.layout import Layout, Row, TextLayout
from fairtrack.inputs.sample import Sample
from fairtrack.inputs.source import Fields, MissingColumn, Source, find_column, plain_name

_COLUMNS = ("id", "text")
# Prose has commas too, but not as many in nearly every line.
_EVEN_SHARE = 0.8


@dataclass(frozen=True)
class TextLines(TextLayout):
    native = False
    columns = _COLUMNS

    positions: tuple[tuple[str, int], ...]
    id_prefix: str

    @property
    def fields(self) -> list[str]:
        return [name for name, _ in self.positions]

    def rows(self, file: Sample) -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            if not line.isspace():
                values = (f"{self.id_prefix}{number}", line.rstrip("\r\n"))
                yield [*(values[at] for _, at in self.positions), None]


def inspect(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    if not sum(bool(line.strip()) for line in sample.lines()):
        return None
    place = f"{sample.path}, read as a post a line,"
    positions = {
        name: _COLUMNS.index(find_column(column, _COLUMNS, place)) for name, column in fields.items()
    }
    return TextLines(tuple(positions.items()), sample.name and f"{sample.name}:")


def inspect_txt(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    """The name `.txt` is given to tables and to JSON as well."""
    if json_inspection.starts_as_json(sample):
        return json_inspection.inspect(sample, source, fields)
    lines = list(islice(filter(str.strip, sample.lines()), ROWS_THAT_TELL))
    if not lines:
        return None
    if source.columns or _is_a_table(lines) or _is_a_header(lines[0], fields):
        try:
            return delimited.inspect_csv(sample, source, fields)
        except MissingColumn as missing:
            hint = " If it has a post on each line, give --format text (`format: text` in a study)."
            raise MissingColumn(f"{missing}{hint}") from None
    return inspect(sample, source, fields)


def _is_a_header(line: str, fields: Fields) -> bool:
    names = {plain_name(name) for name in (*_COLUMNS, *fields.values())}
    cells = (cell for mark in delimited.DELIMITERS for cell in line.split(mark))
    return any(plain_name(cell.strip().strip('"')) in names for cell in cells)


def _is_a_table(lines: list[str]) -> bool:
    for mark in delimited.DELIMITERS:
        for quoted in (True, False):
            widths = Counter(len(record) for record, _ in delimited.head_of(lines, mark, quoted))
            for width, count in widths.most_common(1):
                if width > 1 and count >= _EVEN_SHARE * widths.total():
                    return True
    return False
