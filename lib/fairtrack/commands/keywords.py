"""The values that the Python functions take, as the text that a column of them is read as."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from fairtrack.inputs.in_memory import pandas_rows

Value = str | int | float | bool
Values = Value | Iterable[Value]
# A value -> its group, or None for a missing one.
GroupMap = Mapping[Any, Value | None]
# The edges for the one column of groups, or for each that is cut.
Bands = Sequence[float] | Mapping[str, Sequence[float]]


def as_text(value: object) -> str | None:
    return None if value is None else pandas_rows(pd.DataFrame({"v": [value]}), {"v": "v"})["v"][0].as_py()


def as_texts(values: Values | None) -> list[str] | None:
    if values is None:
        return None
    several = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [text for text in map(as_text, several) if text is not None]


def as_text_map(mapping: GroupMap | None) -> object:
    if not isinstance(mapping, Mapping):
        return mapping
    return {as_text(value): as_text(group) for value, group in mapping.items()}
