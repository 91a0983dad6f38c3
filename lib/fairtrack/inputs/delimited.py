"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from fairtrack.inputs import quoting
from fairtrack.inputs.decoding import InputFile
from fairtrack.inputs.header import ROWS_THAT_TELL, Table, header_place, is_blank, names_among, read_header
from fairtrack.inputs.layout import Layout, Row
from fairtrack.inputs.source import Fields, Source

DELIMITERS = ",;\t"
# Excel takes its delimiter from such a first line.
_SEP_LINE = re.compile(r'"?sep=([,;\t|])"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Delimited(Table):
    delimiter: str
    quoted: bool = False
    escape: str = '"'
    # None leaves it to Spark, which keeps to the file's first line end.
    line_end: str | None = None
    # Whether a space follows each delimiter.
    spaced: bool = False
    lines_above: int = 0

    def rows(self, file: InputFile) -> Iterator[Row]:
        file = replace(file, lines_above=self.lines_above)
        lines = (
            quoting.in_standard_form(file, self.delimiter, self.escape, self.spaced)
            if self.quoted
            else file.lines()
        )
        reader = quoting.reader_of(lines, self.delimiter, self.quoted, self.spaced)
        try:
            yield from self.rows_of((record for record in reader if not is_blank(record)), self.delimiter)
        except csv.Error:
            raise file.too_long(reader.line_num) from None


def head_of(
    lines: Iterable[str], delimiter: str, quoted: bool = True, spaced: bool = True
) -> list[tuple[list[str], int]]:
    """The records that are not blank, each with the number of lines above it."""
    reader, head, above = quoting.reader_of(lines, delimiter, quoted, spaced), [], 0
    # A value past the limit is refused once the delimiter is known.
    with suppress(csv.Error):
        for record in reader:
            if not is_blank(record):
                head.append((record, above))
            above = reader.line_num
    return head


def _turns_from_crlf_to_lf(file: InputFile) -> bool:
    """As when a script appends to a spreadsheet's file. Spark would run the new rows together."""
    inside_quotes, crlf_seen = False, False
    for line in file.lines():
        inside_quotes ^= line.count('"') % 2 == 1
        if line.endswith("\r\n"):
            crlf_seen = True
        elif line.endswith("\n") and not inside_quotes:
            return crlf_seen
    return False


def _delimiter(lines: list[str], source: Source, fields: Fields) -> str:
    """A text may hold any of them, so the first line alone cannot tell."""

    def fit(delimiter: str) -> tuple[int, ...]:
        if not (records := [record for record, _ in head_of(lines, delimiter)]):
            # Nothing but this delimiter.
            return (2,)
        header = records[header_place(records, source, fields)]
        as_named = len(header) == len(source.columns or ())
        alike = sum(len(record) == len(header) for record in records)
        return as_named, names_among(header, fields.values()), len(header) > 1, alike, len(header)

    return max(DELIMITERS, key=fit)


def _first_lines(file: InputFile) -> list[str]:
    lines, filled = [], 0
    for line in file.lines():
        lines.append(line)
        if (filled := filled + bool(line.strip(" \r\n" + DELIMITERS))) == ROWS_THAT_TELL:
            break
    return lines


def inspect(file: InputFile, source: Source, fields: Fields, delimiter: str | None = None) -> Layout | None:
    lines = _first_lines(file)
    if stated := lines and _SEP_LINE.fullmatch(lines[0]):
        delimiter, lines[0] = stated[1], "\n"
    delimiter = delimiter or _delimiter(lines, source, fields)
    if not (head := head_of(lines, delimiter)):
        if any(line.strip(' "\r\n' + DELIMITERS) for line in lines):
            raise file.too_long(1)
        return None
    _, above = head[header_place([record for record, _ in head], source, fields)]
    below_title, first_line = replace(file, lines_above=above), lines[above].rstrip("\r\n")
    spaced = delimiter != "\t" and 0 < first_line.count(delimiter) == first_line.count(f"{delimiter} ")
    # In a line of data, the spaces may be a text's own.
    spaced &= not source.columns or f'{delimiter} "' in "".join(lines)
    quoted, escape = True, '"'
    if delimiter != "\t":
        escape = quoting.csv_escape(below_title, delimiter, spaced)
    else:
        quoted = quoting.tsv_is_quoted(below_title, len(source.columns or first_line.split("\t")))
    head = head_of(lines, delimiter, quoted, spaced)
    place = sum(line < above for _, line in head)
    table = read_header([record for record, _ in head], source, fields, file.path, place)
    # Spark passes over empty lines, and takes the first other one for the header.
    starts_at_once = not stated and not "".join(lines[:above]).strip("\r\n")
    table = replace(table, native=starts_at_once and file.spark_unpacks)
    return Delimited(
        **vars(table),
        delimiter=delimiter,
        quoted=quoted,
        escape=escape,
        line_end="\n" if quoted and _turns_from_crlf_to_lf(file) else None,
        spaced=spaced,
        lines_above=0 if starts_at_once else above,
    )


def inspect_tsv(file: InputFile, source: Source, fields: Fields) -> Layout | None:
    return inspect(file, source, fields, "\t")
