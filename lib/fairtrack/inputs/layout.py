"""What a format learns from the start of a file: enough to read it, and all like it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa

from fairtrack.inputs.decoding import InputFile

# The way to a value in nested objects.
Keys = tuple[str, ...]
# The fields' values, and last `broken`: None, or what is wrong with a broken record.
Row = Sequence[str | None]

# A field whose name starts so is read as it stands. Hundreds of them would be slow to tidy.
RAW = "raw"
_BATCH_ROWS = 10_000


@dataclass(frozen=True, kw_only=True)
class Layout:
    """A format defines `rows` or `tables`. Spark reads the files that have equal layouts together."""

    # Whether a second read costs so little that keeping the rows would not pay.
    cheap_to_reread = False
    # Whether Python needs no more than its lines, so that Spark can hand over a remote file of any size.
    by_lines = False

    # Where each field stands in a record: its number, or its keys.
    positions: Mapping[str, Any] = field(hash=False)
    # The file's columns. They are all there if no field was asked for.
    columns: tuple[str, ...] = field(compare=False)
    # Whether one of Spark's own readers takes it. If not, Python reads it, wherever the job runs.
    native: bool = False
    # Whether only the file's start was seen, and the rest may change how it must be read.
    provisional: bool = field(default=False, compare=False)
    # The fields not seen in this file, each with the message to give if no other file has it.
    absent: Mapping[str, str] = field(default_factory=dict, compare=False)
    # Where the file says how many rows it has.
    known_rows: int = field(default=0, compare=False)
    # How many tasks can share the file, where Spark's count of partitions would overstate it.
    parallel_parts: int | None = field(default=None, compare=False)

    def rows(self, file: InputFile) -> Iterator[Row]:
        raise NotImplementedError

    def tables(self, file: InputFile) -> Iterator[pa.Table]:
        """At least one table, with a string column for each field, `broken` and `source`."""
        rows, is_full = self.rows(file), True
        while is_full:
            table = table_of([*self.positions, "broken"], islice(rows, _BATCH_ROWS))
            yield table.append_column("source", pa.repeat(file.path, len(table)))
            is_full = len(table) == _BATCH_ROWS

    def broken_row(self, record: str) -> Row:
        return [*(None for _ in self.positions), record]


def table_of(names: list[str], rows: Iterable[Row]) -> pa.Table:
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    return pa.table([pa.array(column, pa.string()) for column in columns], names)
