"""JSON Lines on Spark: by its own parser where that reads what `json_files` does, and else in Python."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce
from operator import or_
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StringType, StructField, StructType

from fairtrack.core.reasons import Reason
from fairtrack.inputs import collectors
from fairtrack.inputs.decoding import undecodable
from fairtrack.inputs.json_files import Found, Json
from fairtrack.inputs.json_records import NO_OBJECT, REMARKS
from fairtrack.inputs.layout import CUT, FIRST_ID, Keys, Layout, Row, table_of
from fairtrack.inputs.missing import ID_FIELDS
from fairtrack.inputs.spark_columns import nested
from fairtrack.inputs.tools import twitter
from fairtrack.runtime.session import spark_session
from fairtrack.runtime.task_errors import sending_errors, sent_from_sql
from fairtrack.storage.files import literal_uri

_CORRUPT, _ORIGINAL, _TEXT, _MAY_BE_NOTICE = (
    f"_fairtrack_{each}" for each in ("corrupt", "original", "text", "notice")
)
_OF_A_TEXT = [*twitter.USUAL["text"], ("truncated",)]
_OF_AN_ORIGINAL = [*_OF_A_TEXT, ("type",)]


def parsed(layout: Json, uris: list[str], charset: str, source: Column) -> DataFrame:
    """By Spark's own parser.

    Each step names its values. One expression for them all would repeat its parts, and take long to plan.
    """
    schema = _schema(layout)
    reader = spark_session().read.schema(schema)
    reader = reader.options(columnNameOfCorruptRecord=_CORRUPT, allowSingleQuotes=False)
    if charset != "UTF-8":
        reader = reader.options(encoding=charset, lineSep="\n")
    is_remark = F.col(_CORRUPT).rlike(rf"^\s*({'|'.join(REMARKS)})")
    records = reader.json(uris).where(F.col(_CORRUPT).isNull() | ~is_remark)
    if "text" in layout.positions.values():
        records = records.withColumn(_ORIGINAL, _original()).withColumn(
            _TEXT, _of_original(twitter.USUAL["text"])
        )
    found = {
        name: _usual_value(keys, schema) if isinstance(keys, str) else nested(keys)
        for name, keys in layout.positions.items()
    }
    found[_MAY_BE_NOTICE] = F.coalesce(*collectors.NOTICES).isNotNull() if layout.collected else F.lit(False)
    rows = records.select(
        *(value.alias(name) for name, value in found.items()), _CORRUPT, source.alias("source")
    )
    # Of a broken record only the id is kept. Spark reads Python's NaN as these five characters.
    is_whole = F.col(_CORRUPT).isNull()
    rows = rows.withColumns(
        {
            name: F.when((is_whole | F.lit(name == "id")) & (rows[name] != '"NaN"'), rows[name])
            for name in layout.positions
        }
    )
    length = F.length(F.btrim(F.regexp_replace(_CORRUPT, "\0", " "), F.lit(" \t\r\n")))
    # Bytes that are not UTF-8 make a corrupt record, and a pattern, which decodes it, changes them.
    is_garbled = F.regexp_replace(_CORRUPT, "\0", "") != F.replace(_CORRUPT, F.lit("\0"))
    broken = F.when(is_garbled, sent_from_sql(F.col("source"), str(undecodable("", charset.lower()))))
    broken = broken.when(
        ~is_whole, F.concat(F.lit("a line of "), length, F.lit(f" characters {NO_OBJECT.value}"))
    )
    broken = broken.when(F.col(_MAY_BE_NOTICE) & F.coalesce(*layout.positions).isNull(), Reason.NOTICE)
    values = (_whole_id(rows[name]).alias(name) if name in ID_FIELDS else name for name in layout.positions)
    return rows.select(*values, "source", broken.alias("broken"))


def _schema(layout: Json) -> StructType:
    positions = layout.positions.values()
    paths = [keys for keys in positions if not isinstance(keys, str)]
    for name in twitter.USUAL.keys() & positions:
        # An author is an object in some files and a name in others, and a string holds either.
        paths += [keys[:1] if keys[0] == "author" else keys for keys in twitter.USUAL[name]]
    if "author" in positions and any(keys[0] == "author" and keys[1:] for keys in paths):
        paths.append(("author", "id"))
    if layout.collected:
        paths += [(key,) for key in collectors.NOTICES]
    arrays = []
    if "text" in positions:
        paths += [*_OF_A_TEXT, *((twitter.RETWEETED, *keys) for keys in _OF_AN_ORIGINAL)]
        # With the same fields as the other original, and so with any that the user wants of that.
        alike = _struct_of(sorted(paths))[twitter.RETWEETED].dataType
        arrays.append(StructField(twitter.REFERENCES, ArrayType(alike)))
    if FIRST_ID in positions:
        paths.append(twitter.FIRST_VERSION)
        arrays.append(StructField(twitter.VERSIONS, ArrayType(StringType())))
    return StructType([*_struct_of(sorted(paths)), *arrays, StructField(_CORRUPT, StringType())])


def _struct_of(paths: list[Keys]) -> StructType:
    """Strings throughout, so that a 64-bit id keeps every digit."""
    fields = []
    for key in dict.fromkeys(path[0] for path in paths):
        below = [path[1:] for path in paths if path[0] == key and path[1:]]
        fields.append(StructField(key, _struct_of(below) if below else StringType()))
    return StructType(fields)


def _first(paths: list[Keys]) -> Column:
    return F.coalesce(*map(nested, paths))


def _original() -> Column:
    """The tweet that a retweet passes on, where the record has its text."""
    retweeted, references = F.col(twitter.RETWEETED), F.col(twitter.REFERENCES)
    referred = F.get(F.filter(references, lambda each: each["type"] == "retweeted"), 0)

    def has_text(tweet: Column) -> Column:
        return F.coalesce(
            *(reduce(Column.getField, keys, tweet) for keys in twitter.USUAL["text"])
        ).isNotNull()

    with_text = F.get(F.filter(F.array(retweeted, referred), has_text), 0)
    return F.when(retweeted.isNotNull() | references.isNotNull(), with_text)


def _of_original(paths: list[Keys]) -> Column:
    """Or of the tweet itself, where it has no original."""
    of_other = _first([(_ORIGINAL, *keys) for keys in paths])
    return F.when(F.col(_ORIGINAL).isNull(), _first(paths)).otherwise(of_other)


def _usual_value(name: str, schema: StructType) -> Column:
    """As `collectors.usual_value`, of a tweet or of a record that no tool wrote."""
    text = F.col(_TEXT)
    if name == "text":
        mark = F.regexp_extract(_first(twitter.USUAL[name]), twitter.RETWEET_MARK, 0)
        return F.when(F.col(_ORIGINAL).isNull(), text).otherwise(F.concat_ws("", mark, text))
    if name == CUT:
        is_marked = (_of_original([("truncated",)]) == "true") & _of_original([("full_text",)]).isNull()
        looks_cut = text.contains("…") & text.rlike(twitter.CUT_TEXT)
        return F.when(_of_original(twitter.WHOLE_TEXT).isNull() & (is_marked | looks_cut), "true")
    if name == FIRST_ID:
        own = _first(twitter.USUAL["id"])
        listed = F.when(F.array_contains(twitter.VERSIONS, own), F.get(twitter.VERSIONS, 0))
        return F.nullif(F.coalesce(listed, nested(twitter.FIRST_VERSION)), own)
    if name == "author" and isinstance(schema[name].dataType, StringType):
        own = F.when(~F.col(name).startswith("{"), F.col(name))
        others = [keys for keys in twitter.USUAL[name] if keys[0] != name]
        return F.coalesce(own, _first(others), F.get_json_object(name, "$.id"))
    return _first(twitter.USUAL[name])


def _whole_id(value: Column) -> Column:
    """Spark spells 12345678.0 as 1.2345678E7, which would pass for an id that has lost digits."""
    number = F.when(value.contains("E") & value.rlike(r"^[0-9]\.[0-9]+E[0-9]+$"), value.cast("double"))
    is_whole = (number < 2**53) & (number == F.rint(number))
    return F.when(is_whole, number.cast("long").cast("string")).otherwise(value)


def _pairs(batches: Iterator[pa.RecordBatch]) -> Iterator[Iterator[tuple[bytes, str]]]:
    for batch in batches:
        yield ((line.as_py(), source.as_py()) for line, source in zip(*batch.columns, strict=True))


def parsed_in_python(layout: Json, uris: list[str], encoding: str, source: Column) -> DataFrame:
    """Spark shares out the lines."""
    names = [*layout.positions, "broken", "source"]

    def rows_on(line: bytes, source: str) -> list[Row]:
        try:
            return layout.rows_on(line.decode(encoding))
        except UnicodeError:
            raise undecodable(source, encoding) from None

    @sending_errors
    def parse(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for pairs in _pairs(batches):
            rows = ([*row, source] for line, source in pairs for row in rows_on(line, source))
            yield from table_of(names, rows).to_batches()

    lines = spark_session().read.text(uris).select(F.col("value").cast("binary"), source.alias("source"))
    return lines.mapInArrow(parse, ", ".join(f"`{name}` string" for name in names))


def _first_lines(
    paths: list[str], encoding: str, among: Column, test: Callable[[str], bool]
) -> dict[str, str]:
    """By path, a line that passes the `test`. Only those `among` the lines reach Python."""

    def search(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        found: dict[str, str] = {}
        for content, file in (pair for pairs in _pairs(batches) for pair in pairs):
            if file not in found and test(line := content.decode(encoding, "replace")):
                found[file] = line
        yield from table_of(["file", "line"], found.items()).to_batches()

    lines = spark_session().read.text(list(map(literal_uri, paths))).where(among)
    # Most inputs have no such line, and need not wait for Python.
    if lines.isEmpty():
        return {}
    lines = lines.select(F.col("value").cast("binary"), "_metadata.file_path")
    found = lines.mapInArrow(search, "file string, line string").dropDuplicates(["file"]).collect()
    by_path = {_bare(unquote(file)): line for file, line in found}
    return {path: by_path[_bare(path)] for path in paths if _bare(path) in by_path}


def _bare(path: str) -> str:
    return re.sub("^file:/+", "/", path)


def first_lines_with(
    paths: list[str], encoding: str, words: list[str], test: Callable[[str], bool]
) -> dict[str, str]:
    return _first_lines(paths, encoding, reduce(or_, map(F.lower("value").contains, words)), test)


def surveyed(layouts: Mapping[str, Layout], encoding: str) -> dict[str, Layout]:
    """Hands to Python each file that, past its start, has a line that Spark's own parser would misread.

    Parsing every line in Python would take several times as long. So it sees only those that open with a
    new key, as a page among tweets does, or that run two objects together, as `cat` leaves them.
    """
    unseen = {
        path: layout
        for path, layout in layouts.items()
        if isinstance(layout, Json) and layout.native and layout.seen_in_part and not layout.in_python
    }
    if not unseen:
        return dict(layouts)
    known = sorted({opening for layout in unseen.values() for opening in layout.openings})
    among = ~F.substring_index("value", '":', 1).isin(known) | F.col("value").contains("}{")
    positions = list({position for layout in unseen.values() for position in layout.positions.values()})
    has_notices = all(layout.collected for layout in unseen.values())
    odd = _first_lines(list(unseen), encoding, among, partial(_is_misread, positions, has_notices))
    return {**layouts, **{path: replace(unseen[path], in_python=True) for path in odd}}


def _is_misread(positions: list[Keys | str], knows_notices: bool, line: str) -> bool:
    found = Found(set())
    found.add_line(line)
    return found.needs_python(positions) or (found.has_notices and not knows_notices)
