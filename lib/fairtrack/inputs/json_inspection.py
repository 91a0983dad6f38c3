"""Learns from the start of a JSON file how its records stand, and which columns they have."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fairtrack.core.errors import InputError
from fairtrack.inputs import collectors, json_records
from fairtrack.inputs.json_files import Json
from fairtrack.inputs.json_records import DECODER
from fairtrack.inputs.layout import Keys, Layout
from fairtrack.inputs.sample import Sample
from fairtrack.inputs.source import Fields, MissingColumn, Source, find_column

_ALLOWED = "Allowed: one whole object on each line, or an array of objects."
_ONE_OBJECT = f" The file is one object, and so one row. {_ALLOWED} In pandas, save with orient='records'."
_START = re.compile(r'(\[\s*)?\{(\s*"[^"]*"\s*:|$)|\[$')
_USUAL: dict[str, Keys | str] = {name: name for name in collectors.USUAL}


def _leaves(record: dict[str, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _records_on_lines(sample: Sample, found: "_Found") -> Iterator[Any]:
    """None for a broken record, which Spark will reject."""
    for number, line in enumerate(sample.lines(), 1):
        is_flat = line.count("{") == line.count("}") == 1 and not json_records.may_be_deep(line)
        if not (line := line.strip()) or (is_flat and found.has_all):
            continue
        place = f"{sample.path}, line {number:,},"
        try:
            record, end = DECODER.raw_decode(line)
        except RecursionError:
            raise json_records.too_deep(place) from None
        except ValueError:
            yield None
            continue
        # Spark would keep the first, and say nothing of the rest.
        if isinstance(record, dict) and line[end:].lstrip(", ").startswith("{"):
            raise InputError(f"{place} holds more than one object. {_ALLOWED}")
        if json_records.may_be_deep(line):
            json_records.check_depth(record, place)
        yield record


@dataclass
class _Found:
    """What the records so far tell of a file."""

    wanted: set[str]
    columns: dict[str, Keys | str] = field(default_factory=dict)
    records: int = 0
    objects: int = 0
    has_posts: bool = False
    notices: int = 0
    wrapped: bool = False
    misfits: set[str] = field(default_factory=set)

    @property
    def has_all(self) -> bool:
        return bool(self.wanted) and self.wanted <= self.columns.keys()

    @property
    def has_only_notices(self) -> bool:
        return self.notices == self.objects

    def add(self, record: Any) -> None:
        self.records += 1
        if isinstance(record, dict):
            self.wrapped |= collectors.is_wrapped(record)
            for post in collectors.unwrapped(record):
                if isinstance(post, dict):
                    self._add_post(post)

    def _add_post(self, post: dict[str, Any]) -> None:
        self.objects += 1
        if collectors.is_only_a_notice(post):
            self.notices += 1
            return
        if not self.has_all:
            for keys, value in _leaves(post):
                if not isinstance(value, list):
                    self.columns.setdefault(".".join(keys), keys)
        if collectors.is_post(post):
            self.misfits |= collectors.misfits(post)
            if not self.has_posts:
                self.has_posts, self.columns = True, _USUAL | self.columns | {"id": "id", "text": "text"}


def starts_as_json(sample: Sample) -> bool:
    return _START.match(json_records.first_line(sample)) is not None


def inspect(sample: Sample, source: Source, fields: Fields) -> Layout | None:
    spans_lines, found = json_records.spans_lines(sample), _Found(set(fields.values()))
    records = (
        json_records.records_across_lines(sample, True) if spans_lines else _records_on_lines(sample, found)
    )
    for record in records:
        found.add(record)
    if not found.records:
        return None
    if not (found.objects or found.wrapped):
        raise InputError(f"{sample.path} has no record that is a JSON object. {_ALLOWED}")

    columns = _USUAL if found.has_only_notices else found.columns
    place = f"{sample.path} (its first {found.objects:,} records)" if sample.cut_short else sample.path
    hint = _ONE_OBJECT if found.records == found.objects == 1 else ""
    keys, unseen = dict[str, Keys | str](), {}
    for name, column in fields.items():
        try:
            keys[name] = columns[find_column(column, columns, place)]
        except MissingColumn as missing:
            # A record may leave a key out, so another file may yet have it.
            keys[name], unseen[name] = tuple(column.split(".")), f"{missing}{hint}"
    wrapped = found.wrapped or not found.misfits.isdisjoint(keys.values())
    decodes = source.encoding == "utf-8" or not (wrapped or source.encoding.startswith(("utf-16", "utf-32")))
    return Json(
        tuple(keys.items()),
        source.encoding,
        spans_lines,
        found.has_posts or found.wrapped or found.notices > 0,
        wrapped,
        native=decodes and sample.spark_unpacks and not spans_lines,
        unseen=unseen,
        columns=tuple(columns),
    )
