"""Reaches into JSON records, which may hold anything anywhere."""

from typing import Any

from fairtrack.inputs.layout import Keys

Record = dict[str, Any]
# What a page or an event gives where it holds no post.
NO_POST: Record = {"warning": "no post"}


def paths(*names: str) -> list[Keys]:
    return [tuple(name.split(".")) for name in names]


def at(record: Any, *keys: str) -> Any:
    """None where there is nothing, or NaN."""
    for key in keys:
        if not isinstance(record, dict):
            return None
        record = record.get(key)
    return record if record == record else None


def first(record: Any, among: list[Keys]) -> Any:
    for keys in among:
        if (value := at(record, *keys)) is not None:
            return value
    return None


def dicts(values: Any) -> list[Record]:
    return [each for each in values if isinstance(each, dict)] if isinstance(values, list) else []
