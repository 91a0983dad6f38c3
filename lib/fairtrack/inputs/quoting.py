"""How a CSV or TSV file quotes its values."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from fairtrack.core.errors import InputError
from fairtrack.inputs.decoding import MAX_RECORD_CHARACTERS, InputFile

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))


def reader_of(lines: Iterable[str], delimiter: str, quoted: bool, spaced: bool) -> Any:
    if quoted:
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, quoting=csv.QUOTE_NONE)


def in_standard_form(file: InputFile, delimiter: str, escape: str, spaced: bool) -> Iterable[str]:
    """The lines of a quoted file, as Python's reader takes them."""
    if escape != '"':
        return io.StringIO(_with_doubled_quotes("".join(file.lines()), delimiter), newline="")
    stray = {span.start for record, span in _records(file, delimiter, spaced=spaced) if record is None}
    return (
        _requoted(line, delimiter) or line if n in stray else line for n, line in enumerate(file.lines(), 1)
    )


def _with_doubled_quotes(text: str, delimiter: str) -> str:
    """Python's `escapechar` would also take the backslashes out of values that have no quotes."""

    def unescape(value: re.Match[str]) -> str:
        return re.sub(r'\\([\\"])', lambda pair: '""' if pair[1] == '"' else pair[1], value[0])

    return re.sub(rf'(?<![^\r\n{delimiter}])"(?:[^"\\]|\\.)*"', unescape, text, flags=re.DOTALL)


def _records(
    file: InputFile, delimiter: str, escape: str = '"', spaced: bool = False
) -> Iterator[tuple[list[str] | None, range]]:
    """Each record with the numbers of its lines. A record that breaks the rules of quoting is None."""
    lines: Iterable[str] = file.lines()
    if escape != '"':
        lines = (re.sub(r'\\[\\"]', "_", line) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    while True:
        start, record = reader.line_num + 1, None
        try:
            record = next(reader)
        except StopIteration:
            return
        except csv.Error:
            if file.cut_short:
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


def csv_escape(file: InputFile, delimiter: str, spaced: bool) -> str:
    """What stands before a quote inside a value: another quote, or a backslash as Spark writes it."""
    faults = [lines for record, lines in _records(file, delimiter, spaced=spaced) if record is None]
    if faults and all(record is not None for record, _ in _records(file, delimiter, "\\", spaced)):
        return "\\"
    # A stray quote can swallow the rows after it, and no two parsers agree on how many.
    starts = {lines.start for lines in faults}
    mended = {
        n
        for n, line in enumerate(file.lines() if faults else (), 1)
        if n in starts and _requoted(line, delimiter)
    }
    if faults := [lines for lines in faults if lines.start not in mended]:
        raise InputError(
            f"{file.path}, line {faults[0].start:,}: a quote opens and is not closed where the value "
            f"ends, or within the limit of {MAX_RECORD_CHARACTERS:,} characters, so the rows after it cannot "
            'be told apart. Close it, and double any " inside a value.'
        )
    return '"'


def tsv_is_quoted(file: InputFile, width: int) -> bool:
    """Tweet dumps have no quoting, and a tweet may start with a quote. Spreadsheets and pandas do quote."""
    lines, uneven, signs_of_quoting, always_quoted = 0, 0, False, set(range(width))
    for line in filter(None, (line.rstrip("\r\n") for line in file.lines())):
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
    for record, _ in _records(file, "\t"):
        if record is None:
            return False
        records += 1
        uneven_records += len(record) != width
    return uneven_records < uneven or (signs_of_quoting and records == lines)
