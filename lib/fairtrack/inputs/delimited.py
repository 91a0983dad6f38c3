"""CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING

from fairtrack import spark_functions as F
from fairtrack.inputs import quoting
from fairtrack.inputs.header import ROWS_THAT_TELL, header_place, is_blank, names_among, read_header
from fairtrack.inputs.layout import CORRUPT, Layout, Row, TextLayout, java_charset, select_fields
from fairtrack.inputs.sample import Sample
from fairtrack.inputs.source import Fields, Source

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

DELIMITERS = ",;\t"
# Excel takes its delimiter from such a first line.
_SEP_LINE = re.compile(r'"?sep=([,;\t|])"?[,;\t]*\s*', re.IGNORECASE)


@dataclass(frozen=True)
class Delimited(TextLayout):
    positions: tuple[tuple[str, int], ...]
    width: int
    delimiter: str
    quoted: bool
    has_header: bool
    encoding: str
    escape: str = '"'
    # The id column's name. A row that has it for its id is the header again, as `cat` leaves it.
    header_id: str | None = None
    # None leaves it to Spark, which keeps to the file's first line end.
    line_end: str | None = None
    # Whether a space follows each delimiter.
    spaced: bool = False
    # The lines above the table, and those of them that may be rows.
    lines_above: int = 0
    strays: tuple[str, ...] = ()
    native: bool = True
    columns: tuple[str, ...] = field(default=(), compare=False)

    @property
    def fields(self) -> list[str]:
        return [name for name, _ in self.positions]

    def cell(self, position: int) -> "Column":
        value = F.col(f"c{position}")
        if self.quoted and position == self.width - 1:
            # Where rows are cut at LF, a CRLF leaves its CR behind.
            value = F.regexp_replace(value, r"\r\z", "")
        if position:
            return value
        # Without a header, the byte-order mark lands in the first value, and hides its quotes from Spark.
        if self.quoted:
            value = F.regexp_replace(value, '^\ufeff"(.*)"$', "$1")
        return F.regexp_replace(value, "^\ufeff", "")

    def is_broken(self) -> "Column":
        broken = F.col(CORRUPT).isNotNull()
        if self.header_id is None:
            return broken
        return broken | (self.cell(dict(self.positions)["id"]) == self.header_id)

    def read(self, spark: "SparkSession", uris: list[str]) -> "DataFrame":
        cells = [f"c{position}" for position in range(self.width)]
        # Cutting at line ends, which lets tasks share a file, is safe only without quotes.
        whole_files = self.quoted or self.encoding.startswith(("utf-16", "utf-32"))
        frame = spark.read.csv(
            uris,
            schema=", ".join(f"{name} string" for name in [*cells, CORRUPT]),
            sep=self.delimiter,
            header=self.has_header,
            encoding=java_charset(spark, self.encoding),
            quote='"' if self.quoted else "",
            escape=self.escape,
            multiLine=whole_files,
            ignoreLeadingWhiteSpace=self.spaced,
            lineSep=self.line_end,
            columnNameOfCorruptRecord=CORRUPT,
        ).where(~self._is_blank(cells))
        # Using every cell stops Spark from pruning columns, which would hide a row of the wrong width.
        record = F.coalesce(F.btrim(CORRUPT, F.lit("\r\n")), F.concat_ws(self.delimiter, *cells))
        broken = F.when(self.is_broken(), record)
        return select_fields(frame, {name: self.cell(position) for name, position in self.positions}, broken)

    def _is_blank(self, cells: list[str]) -> "Column":
        """A spreadsheet saves an empty row as its delimiters."""
        starts_blank = F.coalesce(F.ascii("c0"), F.lit(32)).isin(9, 13, 32, 160)
        whole, broken = F.concat_ws("", *cells), F.translate(CORRUPT, f'"{self.delimiter}', "")
        return starts_blank & F.coalesce(broken, whole).rlike(r"(?U)^\s*$")

    def rows(self, file: Sample) -> Iterator[Row]:
        file = replace(file, lines_above=self.lines_above)
        lines = (
            quoting.in_standard_form(file, self.delimiter, self.escape, self.spaced)
            if self.quoted
            else file.lines()
        )
        reader = quoting.reader_of(lines, self.delimiter, self.quoted, self.spaced)
        records = (record for record in reader if not is_blank(record))
        positions = dict(self.positions)

        def row(record: list[str]) -> list[str | None]:
            is_whole = len(record) == self.width and (
                self.header_id is None or record[positions["id"]].removeprefix("\ufeff") != self.header_id
            )
            values = [record[at] or None if at < len(record) else None for at in positions.values()]
            return [*values, None if is_whole else self.delimiter.join(record)]

        yield from ([*(None for _ in positions), stray] for stray in self.strays)
        try:
            yield from map(row, islice(records, self.has_header, None))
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


def _turns_from_crlf_to_lf(sample: Sample) -> bool:
    """As when a script appends to a spreadsheet's file. Spark would run the new rows together."""
    inside_quotes, crlf_seen = False, False
    for line in sample.lines():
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


def _first_lines(sample: Sample) -> list[str]:
    lines, filled = [], 0
    for line in sample.lines():
        lines.append(line)
        if (filled := filled + bool(line.strip(" \r\n" + DELIMITERS))) == ROWS_THAT_TELL:
            break
    return lines


def _inspect(sample: Sample, source: Source, fields: Fields, delimiter: str | None) -> Layout | None:
    lines = _first_lines(sample)
    if stated := lines and _SEP_LINE.fullmatch(lines[0]):
        delimiter, lines[0] = stated[1], "\n"
    delimiter = delimiter or _delimiter(lines, source, fields)
    if not (head := head_of(lines, delimiter)):
        if any(line.strip(' "\r\n' + DELIMITERS) for line in lines):
            raise sample.too_long(1)
        return None
    _, above = head[header_place([record for record, _ in head], source, fields)]
    table, first_line = replace(sample, lines_above=above), lines[above].rstrip("\r\n")
    spaced = delimiter != "\t" and 0 < first_line.count(delimiter) == first_line.count(f"{delimiter} ")
    # In a line of data, the spaces may be a text's own.
    spaced &= not source.columns or f'{delimiter} "' in "".join(lines)
    quoted, escape = True, '"'
    if delimiter != "\t":
        escape = quoting.csv_escape(table, delimiter, spaced)
    else:
        quoted = quoting.tsv_is_quoted(table, len(source.columns or first_line.split("\t")))
    head = head_of(lines, delimiter, quoted, spaced)
    place = sum(line < above for _, line in head)
    header = read_header([record for record, _ in head], source, fields, sample.path, place)
    # Spark passes over empty lines, and takes the first other one for the header.
    starts_at_once = not stated and not "".join(lines[:above]).strip("\r\n")
    return Delimited(
        header.positions,
        len(header.names),
        delimiter,
        quoted,
        header.in_file,
        source.encoding,
        escape,
        header_id=header.id_name,
        line_end="\n" if quoted and _turns_from_crlf_to_lf(sample) else None,
        spaced=spaced,
        lines_above=0 if starts_at_once else above,
        strays=tuple(map(delimiter.join, header.strays)),
        native=starts_at_once and sample.spark_unpacks,
        columns=header.names,
    )


def inspect_csv(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    return _inspect(sample, source, fields, None)


def inspect_tsv(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    return _inspect(sample, source, fields, "\t")
