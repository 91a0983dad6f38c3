"""Reads rows on Spark: with its own readers where a layout is native, and else in its Python workers.

Every frame has a string column for each field, `source` and `broken`, as `Layout.tables` gives them.
"""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, StringType, StructField, StructType

from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs import collectors, twitteraae
from fairtrack.inputs.decoding import InputFile, undecodable
from fairtrack.inputs.delimited import Delimited
from fairtrack.inputs.file_tasks import over_files, source_path
from fairtrack.inputs.json_files import Json
from fairtrack.inputs.layout import Keys, Layout, Row, table_of
from fairtrack.inputs.missing import ID_FIELDS
from fairtrack.inputs.source import Fields
from fairtrack.inputs.spark_columns import as_text, nested
from fairtrack.inputs.typed import Parquet
from fairtrack.runtime.session import spark_session
from fairtrack.runtime.task_errors import sending_errors, sent_from_sql
from fairtrack.storage.files import literal_uri

FOR_MANY_PASSES = StorageLevel.DISK_ONLY
_CORRUPT, _PATH, _COPIES = "_fairtrack_corrupt", "_fairtrack_path", "_fairtrack_copies"


def read_files(layouts: Mapping[str, Layout], encoding: str, names: list[str], counted: bool) -> DataFrame:
    alike, for_python, frames = defaultdict(list), {}, []
    for path, layout in layouts.items():
        if layout.native:
            alike[layout].append(literal_uri(path))
        else:
            for_python[path] = layout
    for layout, uris in alike.items():
        if isinstance(layout, Parquet):
            frames.append(_read_parquet(layout, uris, counted))
        elif isinstance(layout, Json):
            frames.append(_with_copies(_read_json(layout, uris, encoding), counted))
        elif isinstance(layout, Delimited):
            frames.append(_with_copies(_read_delimited(layout, uris, encoding), counted))
        else:
            raise TypeError(f"Spark has no reader for {layout}")
    frames += [_with_copies(frame, counted) for frame in _read_in_python(for_python, encoding, names)]
    return reduce(lambda rows, more: rows.unionByName(more), frames)


def read_table(table: pa.Table, counted: bool) -> DataFrame:
    rows = spark_session().createDataFrame(table.to_pandas(), _strings(table.column_names))
    return _with_copies(rows, counted)


def read_frame(frame: DataFrame, fields: Fields, counted: bool) -> DataFrame:
    values, broken = as_text(frame.schema, fields)
    return _with_copies(_select(frame, values, F.lit("DataFrame"), broken), counted)


def _with_copies(rows: DataFrame, counted: bool) -> DataFrame:
    """If `counted`, equal rows once, with their number as `copies`."""
    return rows.groupBy(*rows.columns).agg(F.count("*").alias("copies")) if counted else rows


def _select(
    frame: DataFrame, values: Mapping[str, Column], source: Column, broken: Column, *more: Column
) -> DataFrame:
    columns = {**values, "source": source, "broken": broken}
    return frame.select(*(value.cast("string").alias(name) for name, value in columns.items()), *more)


def _strings(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}` string" for name in names)


def _java_charset(encoding: str) -> str:
    charsets = spark_session().sparkContext._jvm.java.nio.charset.Charset
    for name in (encoding, encoding.replace("-", ""), encoding.replace("16-", "16")):
        if charsets.isSupported(name):
            return charsets.forName(name).name()
    raise InputError(f"Spark cannot read the encoding {encoding!r}. Save the file as UTF-8.")


def inspect_whole(
    layouts: Mapping[str, Layout], encoding: str, inspect: Callable[[str, InputFile], Layout | None]
) -> dict[str, Layout]:
    """Spark's reader would pass over what is wrong further on, so the executors first look at all of it."""

    def look(path: str, file: InputFile) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({"path": [path], "layout": [pickle.dumps(inspect(path, file))]})

    frames = over_files(layouts, encoding, look, "path string, layout binary")
    return {row.path: pickle.loads(row.layout) for frame in frames for row in frame.collect()}


def _read_in_python(layouts: Mapping[str, Layout], encoding: str, names: list[str]) -> Iterator[DataFrame]:
    def read(path: str, file: InputFile) -> Iterator[pa.RecordBatch]:
        for table in layouts[path].tables(file):
            yield from table.select(names).to_batches()

    return over_files(layouts, encoding, read, _strings(names))


def _read_parquet(layout: Parquet, uris: list[str], counted: bool) -> DataFrame:
    schema = from_arrow_type(layout.schema)
    stored = spark_session().read.schema(schema).parquet(*uris)
    values, broken = as_text(schema, {name: ".".join(keys) for name, keys in layout.positions.items()})
    values |= {name: F.lit(value) for name, value in layout.partitions}
    if not counted:
        return _select(stored, values, source_path(), broken)
    # Numbers are counted far faster than their texts.
    keys = [*(nested([name]) for name in stored.columns), F.col("_metadata.file_path").alias(_PATH)]
    counts = stored.groupBy(*keys).agg(F.count("*").alias(_COPIES))
    return _select(counts, values, source_path(_PATH), broken, F.col(_COPIES).alias("copies"))


def _read_delimited(layout: Delimited, uris: list[str], encoding: str) -> DataFrame:
    cells, dialect = [f"c{position}" for position in range(layout.width)], layout.dialect
    frame = spark_session().read.csv(
        uris,
        schema=_strings([*cells, _CORRUPT]),
        sep=dialect.delimiter,
        header=layout.has_header,
        encoding=_java_charset(encoding),
        quote='"' if dialect.quoted else "",
        escape=dialect.escape,
        # Cutting at line ends, which lets tasks share a file, is safe only without quotes.
        multiLine=dialect.quoted or encoding.startswith(("utf-16", "utf-32")),
        ignoreLeadingWhiteSpace=dialect.spaced,
        columnNameOfCorruptRecord=_CORRUPT,
    )
    # A spreadsheet saves an empty row as its delimiters.
    starts_blank = F.coalesce(F.ascii("c0"), F.lit(32)).isin(9, 13, 32, 160)
    content = F.coalesce(F.translate(_CORRUPT, f'"{dialect.delimiter}', ""), F.concat_ws("", *cells))
    frame = frame.where(~(starts_blank & content.rlike(r"(?U)^\s*$")))

    values = {name: _cell(layout, position) for name, position in layout.positions.items()}
    is_broken = F.col(_CORRUPT).isNotNull()
    if isinstance(layout, twitteraae.TwitterAae):
        shares = [F.expr(f"try_cast({cell} as double)") for cell in cells[twitteraae.TEXT + 1 :]]
        is_broken |= F.greatest(*(value.isNull() for value in [_cell(layout, twitteraae.TEXT), *shares]))
    # Using every cell stops Spark from pruning columns, which would hide a row of the wrong width.
    is_broken &= F.length(F.concat_ws("", *cells)) >= 0
    # Any other file that Spark reads had no such row when it was checked.
    cause = (
        twitteraae.BROKEN if isinstance(layout, twitteraae.TwitterAae) else "a line does not fit the header"
    )
    return _select(frame, values, source_path(), F.when(is_broken, cause))


def _cell(layout: Delimited, position: int) -> Column:
    value = F.col(f"c{position}")
    if isinstance(layout, twitteraae.TwitterAae) and position == twitteraae.TEXT:
        return F.from_json(F.concat(F.lit('{"text":'), value, F.lit("}")), "text string").getField("text")
    if position:
        return value
    # Without a header, the byte-order mark lands in the first value, and hides its quotes from Spark.
    if layout.dialect.quoted:
        value = F.regexp_replace(value, '^\ufeff"(.*)"$', "$1")
    return F.regexp_replace(value, "^\ufeff", "")


def _read_json(layout: Json, uris: list[str], encoding: str) -> DataFrame:
    if layout.wrapped:
        return _parse_in_python(layout, spark_session().read.text(uris))
    reader = spark_session().read.schema(_json_schema(layout))
    reader = reader.options(columnNameOfCorruptRecord=_CORRUPT, allowSingleQuotes=False)
    if encoding != "utf-8":
        reader = reader.options(encoding=_java_charset(encoding), lineSep="\n")
    values = {}
    for name, keys in layout.positions.items():
        # Python writes NaN for a missing value, and Spark reads that as these five characters.
        value = F.nullif(_usual_value(keys) if isinstance(keys, str) else nested(keys), F.lit('"NaN"'))
        values[name] = _whole_id(value) if name in ID_FIELDS else value
    # Bytes that are not UTF-8 make a corrupt record, and a pattern, which decodes it, changes them.
    broken = F.regexp_replace(_CORRUPT, "\0", "")
    refusal = sent_from_sql(source_path(), str(undecodable("", encoding)))
    broken = F.when(broken != F.replace(_CORRUPT, F.lit("\0")), refusal).otherwise(broken)
    if layout.collected:
        is_notice = F.coalesce(*values.values()).isNull() & F.coalesce(*collectors.NOTICES).isNotNull()
        broken = F.coalesce(broken, F.when(is_notice, Reason.NOTICE))
    return _select(reader.json(uris), values, source_path(), broken)


def _json_schema(layout: Json) -> StructType:
    paths: list[Keys] = []
    for keys in layout.positions.values():
        paths += collectors.USUAL[keys] if isinstance(keys, str) else [keys]
    if layout.collected:
        paths += [(key,) for key in collectors.NOTICES]
    if "text" not in layout.positions.values():
        return _struct_of([*paths, (_CORRUPT,)])
    reference = _struct_of([("type",), *collectors.REFERENCED_TEXT])
    schema = _struct_of([*paths, *collectors.RETWEETED_TEXT])
    return schema.add(collectors.REFERENCES, ArrayType(reference)).add(_CORRUPT, "string")


def _struct_of(paths: list[Keys]) -> StructType:
    """Strings throughout, so that a 64-bit id keeps every digit."""
    fields = []
    for key in dict.fromkeys(path[0] for path in paths):
        below = [path[1:] for path in paths if path[0] == key and path[1:]]
        fields.append(StructField(key, _struct_of(below) if below else StringType()))
    return StructType(fields)


def _usual_value(name: str) -> Column:
    """As `collectors.usual_value`."""
    own = F.coalesce(*map(nested, collectors.USUAL[name]))
    if name != "text":
        return own
    passed_on = F.get(F.filter(collectors.REFERENCES, lambda each: each["type"] == "retweeted"), 0)
    retweeted = map(nested, collectors.RETWEETED_TEXT)
    whole = F.coalesce(*retweeted, passed_on["note_tweet"]["text"], passed_on["text"])
    mark = F.coalesce(F.regexp_extract(own, collectors.RETWEET_MARK, 0), F.lit(""))
    return F.when(whole.isNull(), own).otherwise(F.concat(mark, whole))


def _whole_id(value: Column) -> Column:
    """Spark spells 12345678.0 as 1.2345678E7, which would pass for an id that has lost digits."""
    number = F.when(value.contains("E") & value.rlike(r"^[0-9]\.[0-9]+E[0-9]+$"), value.cast("double"))
    is_whole = (number < 2**53) & (number == F.rint(number))
    return F.when(is_whole, number.cast("long").cast("string")).otherwise(value)


def _parse_in_python(layout: Json, lines: DataFrame) -> DataFrame:
    """Spark shares out the lines."""
    names = [*layout.positions, "broken", "source"]

    def rows_on(line: bytes, source: str) -> list[Row]:
        try:
            return layout.rows_on(line.decode())
        except UnicodeError:
            raise undecodable(source, "utf-8") from None

    @sending_errors
    def parse(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            pairs = ((line.as_py(), source.as_py()) for line, source in zip(*batch.columns, strict=True))
            rows = ([*row, source] for line, source in pairs for row in rows_on(line, source))
            yield from table_of(names, rows).to_batches()

    lines = lines.select(F.col("value").cast("binary"), source_path().alias("source"))
    return lines.mapInArrow(parse, _strings(names))
