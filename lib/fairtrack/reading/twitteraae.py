"""The TwitterAAE release: no header, ten tab-separated fields, and the text as a JSON string."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairtrack import spark_functions as F
from fairtrack.errors import InputError
from fairtrack.reading.delimited import Delimited
from fairtrack.reading.layout import Fields, Layout
from fairtrack.reading.source import Sample, Source, find_column

if TYPE_CHECKING:
    from pyspark.sql import Column

COLUMNS = (
    *("id", "time", "user", "coordinates", "block_group", "text"),
    *("african_american", "hispanic", "other", "white"),
)


@dataclass(frozen=True)
class TwitterAae(Delimited):
    def cell(self, position: int) -> "Column":
        value = super().cell(position)
        if COLUMNS[position] != "text":
            return value
        return F.from_json(F.concat(F.lit('{"text":'), value, F.lit("}")), "text string").getField("text")

    def is_broken(self) -> "Column":
        unreadable = [self.cell(COLUMNS.index("text")).isNull()]
        unreadable += [F.expr(f"try_cast(c{position} as double)").isNull() for position in range(6, 10)]
        return super().is_broken() | F.greatest(*unreadable)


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
    return TwitterAae(tuple(positions.items()), len(COLUMNS), "\t", False, False, source.encoding)
