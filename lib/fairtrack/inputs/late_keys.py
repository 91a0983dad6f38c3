"""Looks through the rest of JSON files for a column that their starts lack."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from fairtrack.inputs import json_records
from fairtrack.inputs.decoding import InputFile
from fairtrack.inputs.json_files import Found, Json, Position, records_of
from fairtrack.inputs.layout import Layout
from fairtrack.inputs.source import MissingColumn, find_column
from fairtrack.storage.files import is_uri

_BLOCK = 1 << 20
# A tool's post has these columns under other keys, and its line then holds one of these.
_OTHER_KEYS = {
    "author": ('"id_str"', '"author_id"', '"at://', '"rkey"', '"item_id"'),
    "created_at": ('"at://', '"rkey"', '"created_utc"', '"item_id"'),
}


def with_late_key(layouts: dict[str, Layout], field: str, column: str, encoding: str) -> dict[str, Layout]:
    """Only the lines that hold a part of the key's name are parsed, so a file without it costs little."""
    unseen = {
        path: layout
        for path, layout in layouts.items()
        if isinstance(layout, Json) and layout.seen_in_part and field in layout.absent
    }
    # The rest of a name may be written with escapes, or spaced otherwise.
    key = column.rpartition(".")[2].strip().lower()
    word = f'"{key}"' if re.fullmatch("[a-z0-9_]+", key) else max(re.split("[^a-z0-9_]", key), key=len)
    words = [word, *_OTHER_KEYS.get(column.lower(), ())]
    lines: dict[str, str] = {}
    if remote := [path for path, layout in unseen.items() if layout.native and is_uri(path)]:
        from fairtrack.inputs.spark_json import first_lines_with

        lines = first_lines_with(remote, encoding, words, partial(_is_on_line, column))
    layouts = dict(layouts)
    for path, layout in unseen.items():
        if path in remote:
            records = iter(json_records.records_on(lines.get(path, "")))
        else:
            records = _records_with(InputFile(path, encoding), layout, words)
        for record in records:
            if found := _found(column, record):
                position, needs_python = found
                layouts[path] = replace(
                    layout,
                    positions={**layout.positions, field: position},
                    columns=(*layout.columns, column),
                    absent={name: message for name, message in layout.absent.items() if name != field},
                    in_python=layout.in_python or needs_python,
                )
                break
    return layouts


def _found(column: str, record: Any) -> tuple[Position, bool] | None:
    """Where the record has the column, and whether only Python can read it there."""
    found = Found(set())
    found.add(record)
    try:
        position = found.columns[find_column(column, found.columns, "A record")]
    except MissingColumn:
        return None
    return position, found.needs_python([position])


def _is_on_line(column: str, line: str) -> bool:
    return any(_found(column, record) for record in json_records.records_on(line))


def _records_with(file: InputFile, layout: Json, words: list[str]) -> Iterator[Any]:
    def holds(text: str) -> bool:
        text = text.lower()
        return any(word in text for word in words)

    with file.text() as text:
        blocks = filter(holds, iter(lambda: text.read(_BLOCK) + text.readline(_BLOCK * 16), ""))
        if not layout.spans_lines:
            for line in (line for block in blocks for line in block.split("\n") if holds(line)):
                yield from json_records.records_on(line)
        elif any(blocks):
            yield from (record for _, record in records_of(file, True, layout.parts))
