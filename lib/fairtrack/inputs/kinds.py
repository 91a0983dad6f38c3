"""What a table's columns hold, as its first rows show. That tells a row from a piece of someone's text."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fairtrack.inputs.missing import MISSING_WORDS

Record = Sequence[str]
# A number, a time or a code, such as 1 250, 2024-01-31 09:05 or t3_a7, but no hashtag, handle or link.
_FIGURE = re.compile(r'(?![#@]|https?:)[^\s"\d]*+\d[^\s"]*+|[-+\d\s.,:/%]*(?i:[ap]m|utc)?')
_MOST = 0.8
_CELLS_THAT_TELL = 20_000


def is_blank(record: Record) -> bool:
    return not "".join(record).strip()


def is_figure(value: str) -> bool:
    return value.isdigit() or (_FIGURE.fullmatch(value) is not None and any(map(str.isdigit, value)))


class Kind(NamedTuple):
    is_figure: bool = False
    # Free text, which may have line breaks.
    is_prose: bool = False
    # The values that recur, as labels and groups do.
    usual: frozenset[str] = frozenset()
    # Those of its figures.
    lengths: range = range(0)

    def sign(self, cell: str) -> int:
        """1 if the cell is just like the column's, -1 if it cannot be one of them, and otherwise 0."""
        if not (value := cell.strip()):
            return 0
        if value in self.usual or (self.is_figure and is_figure(value)):
            return 1
        return -1 if self.is_figure and value.lower() not in MISSING_WORDS else 0


def kinds_of(sample: Sequence[Record], width: int) -> tuple[Kind, ...]:
    """From the rows that have every column, or else from the first."""
    whole = [record for record in sample if len(record) == width] or sample[:1]
    whole = whole[: max(_CELLS_THAT_TELL // width, 5)]
    return tuple(
        _kind_of([record[at].strip() for record in whole if at < len(record)]) for at in range(width)
    )


def _kind_of(cells: list[str]) -> Kind:
    counts = Counter(cell for cell in cells if cell and cell.lower() not in MISSING_WORDS)
    if not counts:
        return Kind()
    if sum(count for value, count in counts.items() if is_figure(value)) >= _MOST * counts.total():
        lengths = [len(value) for value in counts if is_figure(value)]
        return Kind(is_figure=True, lengths=range(min(lengths), max(lengths) + 1))
    if 2 * sum(" " in value for value in counts) >= counts.total():
        return Kind(is_prose=True)
    return Kind(usual=frozenset(value for value, count in counts.items() if count > 1))


def likeness(record: Record, kinds: Sequence[Kind], above: Record = ()) -> int:
    """How many of its cells are just like their columns', or -1 if one cannot be.

    An id is much like that of the row `above`, and a line of text that starts with 2020 is not.
    """
    signs = [kind.sign(cell) for kind, cell in zip(kinds, record, strict=False)]
    if above and kinds[0].is_figure:
        first, other = record[0].strip(), above[0].strip()
        if first.isdigit() != other.isdigit():
            return -1
        if abs(len(first) - len(other)) > 1:
            signs[0] = 0 if first and 1 in signs[1:] else -1
    return -1 if -1 in signs else sum(signs)
