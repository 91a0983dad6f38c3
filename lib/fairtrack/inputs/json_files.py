"""JSON, with an object a line or as arrays. A dot in a column's name reaches into nested objects."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fairtrack.core.errors import InputError
from fairtrack.inputs import collectors, json_records
from fairtrack.inputs.decoding import InputFile, whole_characters
from fairtrack.inputs.json_records import DECODER
from fairtrack.inputs.layout import Keys, Layout, Row
from fairtrack.inputs.source import Fields, MissingColumn, Source, find_column

_ALLOWED = "Allowed: one whole object on each line, or an array of objects."
_ONE_OBJECT = f" The file is one object, and so one row. {_ALLOWED} In pandas, save with orient='records'."
_START = re.compile(r'(\[\s*)?\{(\s*"[^"]*"\s*:|$)|\[$')
_USUAL: dict[str, Keys | str] = {name: name for name in collectors.USUAL}


@dataclass(frozen=True, kw_only=True)
class Json(Layout):
    """A field's position is its keys, or the name of one of `collectors.USUAL`."""

    spans_lines: bool
    # Whether a collection tool wrote it, and whether only Python can take its posts out of its records.
    collected: bool
    wrapped: bool

    def rows(self, file: InputFile) -> Iterator[Row]:
        if not self.spans_lines:
            return (row for line in file.lines() for row in self.rows_on(line))
        return (row for record in json_records.records_across_lines(file) for row in self._rows_in(record))

    def rows_on(self, line: str) -> list[Row]:
        if not (line := line.strip()):
            return []
        try:
            parsed, _ = DECODER.raw_decode(line)
        except (ValueError, RecursionError):
            return [self.broken_row(line)]
        # As Spark does, take a line that is an array for its records.
        records = parsed if isinstance(parsed, list) else [parsed]
        if not all(isinstance(record, dict) for record in records):
            return [self.broken_row(line)]
        return [row for record in records for row in self._rows_in(record)]

    def _rows_in(self, record: Any) -> Iterator[Row]:
        for post in collectors.unwrapped(record) if self.wrapped else [record]:
            try:
                values = [_text_at(post, keys) for keys in self.positions.values()]
                yield [*values, collectors.notice_in(post, values) if self.collected else None]
            except AttributeError:
                yield self.broken_row(json.dumps(post))


def _text_at(record: Any, keys: Keys | str) -> str | None:
    if isinstance(keys, str):
        record, keys = {keys: collectors.usual_value(record, keys)}, (keys,)
    for key in keys:
        if (record := record.get(key)) is None or record != record:
            return None
    if not isinstance(record, str):
        record = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return whole_characters(record)


def _leaves(record: dict[str, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _records_on_lines(file: InputFile, found: "_Found") -> Iterator[Any]:
    """None for a broken record, which Spark will reject."""
    for number, line in enumerate(file.lines(), 1):
        is_flat = line.count("{") == line.count("}") == 1 and not json_records.may_be_deep(line)
        if not (line := line.strip()) or (is_flat and found.has_all):
            continue
        place = f"{file.path}, line {number:,},"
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
        if json_records.may_be_deep(line) and json_records.is_too_deep(record):
            raise json_records.too_deep(place)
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
    irregular: set[str] = field(default_factory=set)

    @property
    def has_all(self) -> bool:
        return bool(self.wanted) and self.wanted <= self.columns.keys()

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
            self.irregular |= collectors.irregular_columns(post)
            if not self.has_posts:
                self.has_posts, self.columns = True, _USUAL | self.columns | {"id": "id", "text": "text"}


def starts_as_json(file: InputFile) -> bool:
    return _START.match(json_records.first_line(file)) is not None


def inspect(file: InputFile, source: Source, fields: Fields) -> Layout | None:
    spans_lines, found = json_records.spans_lines(file), _Found(set(fields.values()))
    records = json_records.records_across_lines(file, True) if spans_lines else _records_on_lines(file, found)
    for record in records:
        found.add(record)
    if not found.records:
        return None
    if not (found.objects or found.wrapped):
        raise InputError(f"{file.path} has no record that is a JSON object. {_ALLOWED}")

    columns = _USUAL if found.notices == found.objects else found.columns
    place = f"{file.path} (its first {found.objects:,} records)" if file.cut_short else file.path
    hint = _ONE_OBJECT if found.records == found.objects == 1 else ""
    keys, absent = dict[str, Keys | str](), {}
    for name, column in fields.items():
        try:
            keys[name] = columns[find_column(column, columns, place)]
        except MissingColumn as missing:
            # A record may leave a key out, so another file may yet have it.
            keys[name], absent[name] = tuple(column.split(".")), f"{missing}{hint}"
    wrapped = found.wrapped or not found.irregular.isdisjoint(keys.values())
    decodes = source.encoding == "utf-8" or not (wrapped or source.encoding.startswith(("utf-16", "utf-32")))
    return Json(
        positions=keys,
        columns=tuple(columns),
        native=decodes and file.spark_unpacks and not spans_lines,
        absent=absent,
        spans_lines=spans_lines,
        collected=found.has_posts or found.wrapped or found.notices > 0,
        wrapped=wrapped,
    )
