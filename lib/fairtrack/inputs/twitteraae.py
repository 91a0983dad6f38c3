"""The TwitterAAE release: no header, ten tab-separated fields, and the text as a JSON string."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairtrack import spark_functions as F
from fairtrack.core.errors import InputError
from fairtrack.inputs.delimited import Delimited
from fairtrack.inputs.layout import Layout, Row
from fairtrack.inputs.sample import Sample
from fairtrack.inputs.source import Fields, Source, find_column

if TYPE_CHECKING:
    from pyspark.sql import Column

COLUMNS = (
    *("id", "time", "user", "coordinates", "block_group", "text"),
    *("african_american", "hispanic", "other", "white"),
)
_TEXT = COLUMNS.index("text")


@dataclass(frozen=True)
class TwitterAae(Delimited):
    def cell(self, position: int) -> "Column":
        value = super().cell(position)
        if position != _TEXT:
            return value
        return F.from_json(F.concat(F.lit('{"text":'), value, F.lit("}")), "text string").getField("text")

    def is_broken(self) -> "Column":
        unreadable = [self.cell(_TEXT).isNull()]
        unreadable += [F.expr(f"try_cast(c{position} as double)").isNull() for position in range(6, 10)]
        return super().is_broken() | F.greatest(*unreadable)

    def rows(self, file: Sample) -> Iterator[Row]:
        for line in filter(str.strip, file.lines()):
            cells = line.rstrip("\r\n").split("\t")
            try:
                _, _, _, _ = map(float, cells[_TEXT + 1 :])
                # A tweet cut short in the middle of an emoji ends in half of a surrogate pair.
                cells[_TEXT] = json.loads(cells[_TEXT]).encode(errors="replace").decode()
                yield [*(cells[at] if at == _TEXT else cells[at] or None for _, at in self.positions), None]
            except (ValueError, AttributeError, RecursionError):
                yield [*(cells[0] if at == 0 else None for _, at in self.positions), line.rstrip("\r\n")]


def inspect(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    widths = {line.count("\t") + 1 for line in sample.lines() if line.strip()}
    if not widths:
        return None
    if len(COLUMNS) not in widths:
        raise InputError(
            f"{sample.path} has {max(widths)} tab-separated fields a line, and the TwitterAAE release has "
            f"{len(COLUMNS)}: {', '.join(COLUMNS)}."
        )
    positions = {
        name: COLUMNS.index(find_column(column, COLUMNS, sample.path)) for name, column in fields.items()
    }
    return TwitterAae(
        tuple(positions.items()),
        len(COLUMNS),
        "\t",
        False,
        False,
        source.encoding,
        native=sample.spark_unpacks,
        columns=COLUMNS,
    )
