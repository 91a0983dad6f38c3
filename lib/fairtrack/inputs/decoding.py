"""A file's bytes as text: unpacked, decoded, and cut into lines."""

import bz2
import gzip
import io
import math
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from fairtrack.core.errors import InputError
from fairtrack.storage.files import opened

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# A page of 500 tweets with all that they refer to has a quarter of this.
MAX_RECORD_CHARACTERS = 16_000_000

# Reddit's dumps are packed with a window of 2 GB, which zstd opens only when asked to.
_open_zstd = partial(zstd.open, options={zstd.DecompressionParameter.window_log_max: 31})
UNPACKERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".zst": _open_zstd,
    ".zstd": _open_zstd,
}
# Hadoop tells them by these very letters, and has zstd only where a native library is installed.
_UNPACKED_BY_SPARK = (".gz", ".bz2")
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass
class InputFile:
    """The start of a file, which the driver checks before Spark reads the whole. Or all of it."""

    path: str
    encoding: str
    characters: float = math.inf
    # What tells it from the other files of its input. Empty if there is none.
    name: str = ""
    # Its bytes, where they were fetched by other means.
    content: bytes | None = None
    # So many lines at its start are taken for empty.
    lines_above: int = 0
    # Whether the last pass over it stopped short of its end.
    cut_short: bool = False

    @property
    def spark_unpacks(self) -> bool:
        ending = os.path.splitext(self.path)[1]
        return ending in _UNPACKED_BY_SPARK or ending.lower() not in UNPACKERS

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        unpack = UNPACKERS.get(os.path.splitext(self.path)[1].lower(), nullcontext)
        with opened(self.path) if self.content is None else io.BytesIO(self.content) as raw:
            try:
                with unpack(raw) as stream:
                    yield stream
            except EOFError:
                raise InputError(f"{self.path} cannot be read: its packed data is cut short.") from None
            except (zlib.error, zstd.ZstdError) as error:
                raise InputError(f"{self.path} cannot be read: {error}.") from None

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """Pass what is read through `check_decoded`."""
        with self.binary() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline="")
            except UnicodeError:
                raise self._undecodable(None) from None

    def lines(self) -> Iterator[str]:
        self.cut_short, seen = False, 0
        with self.text() as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_RECORD_CHARACTERS + 2), ""), 1):
                if number == 1 or not line.isascii():
                    line = self.check_decoded(line, number)
                if len(line) > MAX_RECORD_CHARACTERS and len(line.rstrip("\r\n")) > MAX_RECORD_CHARACTERS:
                    raise self.too_long(number)
                yield line if number > self.lines_above else "\n"
                if (seen := seen + len(line)) > self.characters:
                    self.cut_short = True
                    return

    def check_decoded(self, text: str, line: int) -> str:
        """`text`, which starts on that line, without a byte-order mark."""
        if found := _UNDECODED.search(text):
            line += text.count("\n", 0, found.start())
        # UTF-16 with no byte-order mark decodes as UTF-8, but full of NULs.
        if found or (line == 1 and "\0" in text.partition("\n")[0]):
            raise self._undecodable(line)
        return text.removeprefix("\ufeff") if line == 1 else text

    def too_long(self, line: int) -> InputError:
        return InputError(
            f"{self.path}, line {line:,}, has a record of over {MAX_RECORD_CHARACTERS:,} characters, which "
            "is the limit. Check the file's format and line ends, or take that record out."
        )

    def _undecodable(self, line: int | None) -> InputError:
        place = f"{self.path}, line {line:,}," if line else self.path
        hint = (
            " If it is a workbook or packed, end its name in .xlsx, .gz, .bz2 or .zst." if line == 1 else ""
        )
        return InputError(
            f"{place} is not {self.encoding} text. Name its encoding with --encoding (`encoding` in a "
            f"study), such as windows-1252 or utf-16.{hint}"
        )


def whole_characters(text: str) -> str:
    """A tweet cut short in the middle of an emoji ends in half of a surrogate pair."""
    return text if text.isascii() else text.encode(errors="replace").decode()
