"""Cuts JSON text into records: one a line, or the items of arrays, or objects over many lines."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from fairtrack.core.errors import InputError
from fairtrack.inputs.decoding import MAX_RECORD_CHARACTERS, InputFile

# A tweet that quotes a tweet has about 10.
MAX_DEPTH = 100
DECODER = json.JSONDecoder()

_CHUNK = 1 << 18
_BETWEEN = re.compile(r"[\s,]*")
# A number, a word or an escape that a chunk's end has cut is no longer than this.
_LONGEST_TOKEN = 40


def too_deep(place: str) -> InputError:
    return InputError(
        f"{place} nests objects and arrays over {MAX_DEPTH} deep, which is the limit. Take that record out."
    )


def may_be_deep(text: str) -> bool:
    return len(text) > MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH


def is_too_deep(record: Any) -> bool:
    level = [record]
    for _ in range(MAX_DEPTH + 1):
        if not (level := [each for each in level if isinstance(each, dict | list)]):
            return False
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
    return True


def first_line(file: InputFile) -> str:
    """Its start: a whole array may stand on one."""
    with file.text() as text:
        start = file.check_decoded(text.readline(_CHUNK), 1)
        while start.isspace():
            start = text.readline(_CHUNK)
        return start.strip()


def spans_lines(file: InputFile) -> bool:
    """Whether the file is other than an object a line."""
    line = first_line(file)
    if not line.startswith("{") or len(line) >= _CHUNK - 1:
        return line.startswith("[")
    try:
        DECODER.raw_decode(line)
    except (ValueError, RecursionError):
        return line.endswith(("{", "[", ","))
    return False


class _Window:
    """The part of a file that holds the next record."""

    def __init__(self, file: InputFile, text: IO[str]) -> None:
        self._file, self._text, self._first_line = file, text, 1
        self.buffer, self.at, self.passed = "", 0, 0

    def line_of(self, position: int) -> int:
        return self._first_line + self.buffer.count("\n", 0, position)

    def place(self) -> str:
        return f"{self._file.path}, line {self.line_of(self.at):,},"

    def widen(self) -> bool:
        if len(self.buffer) - self.at > MAX_RECORD_CHARACTERS:
            raise self._file.too_long(self.line_of(self.at))
        if more := self._text.read(max(_CHUNK, len(self.buffer) - self.at)):
            more = self._file.check_decoded(more, self.line_of(len(self.buffer)))
            self._first_line, self.passed = self.line_of(self.at), self.passed + self.at
            self.buffer, self.at = self.buffer[self.at :] + more, 0
        return bool(more)

    def next_character(self) -> str:
        """Past spaces and commas. Empty at the file's end."""
        while True:
            self.at = _BETWEEN.match(self.buffer, self.at).end()  # type: ignore[union-attr]
            if self.at < len(self.buffer) or not self.widen():
                return self.buffer[self.at : self.at + 1]

    def take(self, checks_depth: bool) -> Any:
        while True:
            try:
                record, end = DECODER.raw_decode(self.buffer, self.at)
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self.buffer) - _LONGEST_TOKEN or "Unterminated" in error.msg
                if is_cut and self.widen():
                    continue
                raise InputError(
                    f"{self._file.path}, line {self.line_of(error.pos):,}, is not valid JSON: "
                    f"{error.msg.removesuffix(' at')}. Mend it: the records after it cannot be told apart."
                ) from None
            except ValueError as error:
                raise InputError(f"{self.place()} is not valid JSON: {str(error).split(':')[0]}.") from None
            except RecursionError:
                raise too_deep(self.place()) from None
            if end - self.at > MAX_RECORD_CHARACTERS:
                raise self._file.too_long(self.line_of(self.at))
            if isinstance(record, dict) or end < len(self.buffer) - _LONGEST_TOKEN or not self.widen():
                break
        if checks_depth and may_be_deep(self.buffer[self.at : end]) and is_too_deep(record):
            raise too_deep(self.place())
        self.at = end
        return record


def records_across_lines(file: InputFile, checks_depth: bool = False) -> Iterator[Any]:
    """One at a time, so that an array may be larger than memory."""
    file.cut_short, open_arrays = False, 0
    with file.text() as text:
        window = _Window(file, text)
        while mark := window.next_character():
            if mark == "[" or (mark == "]" and open_arrays):
                open_arrays, window.at = open_arrays + (1 if mark == "[" else -1), window.at + 1
                if open_arrays > MAX_DEPTH:
                    raise too_deep(window.place())
                continue
            yield window.take(checks_depth)
            if window.passed + window.at > file.characters:
                file.cut_short = True
                return
    if open_arrays:
        raise InputError(
            f"{file.path} is cut short: its array is never closed. If nothing is lost, add the ]."
        )
