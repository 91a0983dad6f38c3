"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING

import pyarrow as pa

from fairtrack import spark_functions as F
from fairtrack.errors import InputError
from fairtrack.reading.layout import CORRUPT, Fields, Layout, java_charset, select_fields, table_of
from fairtrack.reading.source import MissingColumn, Sample, Source, find_column

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

csv.field_size_limit(2**31 - 1)

_LINES_THAT_TELL_THE_DELIMITER = 100


@dataclass(frozen=True)
class Delimited(Layout):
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
    columns: tuple[str, ...] = field(default=(), compare=False)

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
            lineSep=self.line_end,
            columnNameOfCorruptRecord=CORRUPT,
        )
        # Using every cell stops Spark from pruning columns, which would hide a row of the wrong width.
        record = F.coalesce(F.btrim(CORRUPT, F.lit("\r\n")), F.concat_ws(self.delimiter, *cells))
        broken = F.when(self.is_broken(), record)
        return select_fields(frame, {name: self.cell(position) for name, position in self.positions}, broken)

    def load(self, file: Sample) -> pa.Table:
        lines: Iterable[str] = file.lines()
        if self.escape != '"':
            lines = io.StringIO(_with_doubled_quotes("".join(lines), self.delimiter), newline="")
        elif self.quoted:
            stray = {span.start for record, span in _records(file, self.delimiter) if record is None}
            lines = (
                _requoted(line, self.delimiter) or line if n in stray else line
                for n, line in enumerate(lines, 1)
            )
        reader = csv.reader(
            lines, delimiter=self.delimiter, quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        )
        records: Iterable[list[str]] = filter(None, reader)
        if not self.quoted:
            records = (record for record in records if "".join(record).strip() or len(record) > 1)
        positions = dict(self.positions)

        def row(record: list[str]) -> list[str | None]:
            is_whole = len(record) == self.width and (
                self.header_id is None or record[positions["id"]].removeprefix("\ufeff") != self.header_id
            )
            values = [record[at] or None if at < len(record) else None for at in positions.values()]
            return [*values, None if is_whole else self.delimiter.join(record)]

        return table_of(positions, map(row, islice(records, self.has_header, None)), file.path)


def _with_doubled_quotes(text: str, delimiter: str) -> str:
    """Python's `escapechar` would also take the backslashes out of values that have no quotes."""

    def unescape(value: re.Match[str]) -> str:
        return re.sub(r'\\([\\"])', lambda pair: '""' if pair[1] == '"' else pair[1], value[0])

    return re.sub(rf'(?<![^\r\n{delimiter}])"(?:[^"\\]|\\.)*"', unescape, text, flags=re.DOTALL)


def _first_line(sample: Sample) -> str | None:
    return next((line for line in sample.lines() if line.strip("\r\n")), None)


def _records(sample: Sample, delimiter: str, escape: str = '"') -> Iterator[tuple[list[str] | None, range]]:
    """Each record with the numbers of its lines. A record that breaks the rules of quoting is None."""
    lines: Iterable[str] = sample.lines()
    if escape != '"':
        lines = (re.sub(r'\\[\\"]', "_", line) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    while True:
        start, record = reader.line_num + 1, None
        try:
            record = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if sample.cut_short:
                return
        if record != []:
            yield record, range(start, reader.line_num + 1)


def _requoted(line: str, delimiter: str) -> str | None:
    """The line in proper CSV, if its only fault is a value that starts with a quoted word: "Flu" again."""
    word = rf'"[^"{delimiter}]+"\s*+[^"{delimiter}\r\n]++'
    value = rf'({word})|"(?:[^"]|"")*+"|[^"{delimiter}][^{delimiter}]*+'
    if not re.fullmatch(rf"(?>{value})?(?:{delimiter}(?>{value})?)*+[\r\n]*", line):
        return None
    return re.sub(
        value, lambda found: '"{}"'.format(found[1].replace('"', '""')) if found[1] else found[0], line
    )


def _csv_escape(sample: Sample, delimiter: str) -> str:
    """What stands before a quote inside a value: another quote, or a backslash as Spark writes it."""
    faults = [lines for record, lines in _records(sample, delimiter) if record is None]
    if faults and all(record is not None for record, _ in _records(sample, delimiter, "\\")):
        return "\\"
    # A stray quote can swallow the rows after it, and no two parsers agree on how many.
    starts = {lines.start for lines in faults}
    mended = {
        n
        for n, line in enumerate(sample.lines() if faults else (), 1)
        if n in starts and _requoted(line, delimiter)
    }
    if faults := [lines for lines in faults if lines.start not in mended]:
        raise InputError(
            f"{sample.path}, line {faults[0].start:,}: a quote opens and is not closed where the value "
            'ends, so the rows after it cannot be told apart. Close it, and double any " inside a value.'
        )
    return '"'


def _tsv_is_quoted(sample: Sample, width: int) -> bool:
    """Tweet dumps have no quoting, and a tweet may start with a quote. Spreadsheets and pandas do quote."""
    lines, uneven, signs_of_quoting, always_quoted = 0, 0, False, set(range(width))
    for line in filter(None, (line.rstrip("\r\n") for line in sample.lines())):
        lines += 1
        uneven += line.count("\t") != width - 1
        if '"' in line:
            pattern = r'^"[^"\t]*"(\t|$)' if lines == 1 else r'(^|\t)"[^\t]*""[^\t]*"(\t|$)'
            signs_of_quoting |= re.search(pattern, line) is not None
        if always_quoted:
            always_quoted &= {
                at for at, value in enumerate(line.split("\t")) if value[:1] == value[-1:] == '"'
            }
    signs_of_quoting |= bool(always_quoted)
    if not (uneven or signs_of_quoting):
        return False
    records, uneven_records = 0, 0
    for record, _ in _records(sample, "\t"):
        if record is None:
            return False
        records += 1
        uneven_records += len(record) != width
    return uneven_records < uneven or (signs_of_quoting and records == lines)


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


def _delimiter(sample: Sample, source: Source) -> str:
    """A text may hold any of them, so the first line alone cannot tell."""
    lines = list(islice(sample.lines(), _LINES_THAT_TELL_THE_DELIMITER))

    def fit(delimiter: str) -> tuple[bool, bool, int, int]:
        widths = [len(row) for row in csv.reader(lines, delimiter=delimiter) if row] or [0]
        as_named = widths[0] == len(source.columns or ())
        return as_named, widths[0] > 1, widths.count(widths[0]), widths[0]

    return max(",;\t", key=fit)


def _layout(
    sample: Sample, source: Source, fields: Fields, delimiter: str, quoted: bool, escape: str = '"'
) -> Delimited:
    reader = csv.reader(
        sample.lines(), delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    )
    first = next(row for row in reader if row)
    names = source.columns or first
    if len(first) != len(names):
        raise InputError(
            f"{sample.path} has {len(first)} values on its first line, but `columns` names {len(names)}: "
            f"{', '.join(names)}."
        )
    try:
        positions = {
            name: names.index(find_column(column, names, sample.path)) for name, column in fields.items()
        }
    except MissingColumn as missing:
        hint = " If its first line is no header, name the columns with --columns (`columns` in a study)."
        raise MissingColumn(f"{missing}{'' if source.columns else hint}") from None
    has_header = [name.strip().casefold() for name in first] == [name.strip().casefold() for name in names]
    return Delimited(
        tuple(positions.items()),
        len(names),
        delimiter,
        quoted,
        has_header,
        source.encoding,
        escape,
        header_id=first[positions["id"]] if has_header and "id" in positions else None,
        line_end="\n" if quoted and _turns_from_crlf_to_lf(sample) else None,
        columns=tuple(names),
    )


def inspect_csv(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    if _first_line(sample) is None:
        return None
    delimiter = _delimiter(sample, source)
    if delimiter == "\t":
        return inspect_tsv(sample, source, fields)
    return _layout(sample, source, fields, delimiter, quoted=True, escape=_csv_escape(sample, delimiter))


def inspect_tsv(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    if (line := _first_line(sample)) is None:
        return None
    width = len(source.columns) if source.columns else line.count("\t") + 1
    return _layout(sample, source, fields, "\t", _tsv_is_quoted(sample, width))
