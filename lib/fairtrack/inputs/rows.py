"""Opens an input: checks its files and columns at once, and reads its rows when asked."""

import posixpath
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, reduce
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import pandas as pd
import pyarrow as pa

from fairtrack import spark_functions as F
from fairtrack.core.errors import InputError
from fairtrack.inputs import (
    delimited,
    in_memory,
    json_inspection,
    streaming,
    text_lines,
    twitteraae,
    typed,
    workbooks,
)
from fairtrack.inputs.layout import RAW, Layout, strings_schema, with_copies
from fairtrack.inputs.sample import UNPACKERS, Sample
from fairtrack.inputs.source import Fields, MissingColumn, Source, find_files, suffix_of
from fairtrack.inputs.tidying import tidy_on_driver, tidy_on_spark
from fairtrack.runtime.session import launch, spark_session
from fairtrack.storage.files import File, is_uri, literal_uri
from fairtrack.storage.shared_disk import check_executors_read, needs_sharing

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# To add a format, write its file, list it here and add its name to `FormatName`.
FORMATS: dict[str, Callable[[Sample, Source, Fields], Layout | None]] = {
    "jsonl": json_inspection.inspect,
    "json": json_inspection.inspect,
    "csv": delimited.inspect_csv,
    "tsv": delimited.inspect_tsv,
    "xlsx": workbooks.inspect,
    "text": text_lines.inspect,
    "parquet": typed.inspect_parquet,
    "twitteraae": twitteraae.inspect,
}
_SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), json_inspection.inspect),
    ".csv": delimited.inspect_csv,
    **dict.fromkeys((".tsv", ".tab"), delimited.inspect_tsv),
    ".txt": text_lines.inspect_txt,
    **dict.fromkeys((".xlsx", ".xlsm"), workbooks.inspect),
    **dict.fromkeys((".parquet", ".pq"), typed.inspect_parquet),
}
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
# Characters that the driver checks, over all of an input's files, and in each at the least.
CHECKED_CHARACTERS = 64_000_000
_CHECKED_IN_EACH_FILE = 100_000
# Up to this many bytes, local files can be read on the driver. A packed byte counts as several.
SMALL_BYTES = 40_000_000
_PACKED = 5
# Parquet packs a row of few values into less than a byte.
SMALL_ROWS = 2_000_000

Data: TypeAlias = Union[Source, "DataFrame", pd.DataFrame]


@dataclass(frozen=True)
class Rows:
    name: str
    # None for a DataFrame, of which nobody can tell whether it has changed.
    fingerprint: list[dict[str, Any]] | None
    # A string column for each field, `source` and `broken`.
    scan: "Callable[[], DataFrame]"
    cheap_to_reread: bool = False
    parallel_parts: int | None = None
    # The same rows with no JVM, where the input is small or already on the driver.
    load: Callable[[], pa.Table] | None = None

    def for_many_passes(self) -> "DataFrame":
        from pyspark import StorageLevel

        rows = self.scan()
        return rows if self.cheap_to_reread else rows.persist(StorageLevel.DISK_ONLY)


def open_rows(data: Data, fields: Fields, missing: Sequence[str] = (), counted: bool = False) -> Rows:
    """`missing` are the values that stand for none.

    If `counted`, `scan` gives equal rows once, with their number as `copies`, and so tidies far fewer.
    """
    if isinstance(data, Source):
        return _open_files(data, fields, CHECKED_CHARACTERS, missing, counted)
    if isinstance(data, pd.DataFrame):
        table = tidy_on_driver(in_memory.pandas_rows(data, fields), fields, missing)
        return Rows("the DataFrame", None, lambda: with_copies(_to_spark(table), counted), load=lambda: table)
    if not _is_spark_frame(data):
        raise InputError(f"Expected a Spark or pandas DataFrame, but got a {type(data).__name__}.")
    rows = tidy_on_spark(with_copies(typed.frame_rows(data, fields), counted), fields, missing)
    return Rows("the DataFrame", None, lambda: rows)


def open_with_features(
    data: Data, named: dict[str, str | None], features: list[str], missing: Sequence[str] = ()
) -> Rows:
    """A field with no column is null. The columns of `features` become one array of that name."""
    raw = {f"{RAW}{place}": name for place, name in enumerate(features)}
    rows = open_rows(data, {field: column for field, column in named.items() if column} | raw, missing)

    def scan() -> "DataFrame":
        frame = rows.scan()
        absent = {field: F.lit(None).cast("string") for field, column in named.items() if not column}
        return frame.withColumns(absent | ({"features": F.array(*raw)} if raw else {})).drop(*raw)

    return replace(rows, scan=scan, load=None)


def has_column(data: Data, column: str) -> bool:
    try:
        if isinstance(data, Source):
            _open_files(data, {"column": column}, 0)
        else:
            open_rows(data.head(0) if isinstance(data, pd.DataFrame) else data, {"column": column})
    except MissingColumn:
        return False
    except workbooks.SeveralSheets:
        # The other columns may yet tell which is meant.
        return True
    return True


def column_names(data: Data) -> list[str]:
    """Of all its files, in the order in which they first stand."""
    if isinstance(data, pd.DataFrame):
        return [str(name) for name in data]
    if not isinstance(data, Source):
        return typed.frame_columns(data)
    layouts = _layouts(data, find_files(data), {}, CHECKED_CHARACTERS).values()
    return list(dict.fromkeys(name for layout in layouts for name in layout.columns))


def _is_spark_frame(data: object) -> bool:
    # Whoever holds one has imported PySpark.
    sql = sys.modules.get("pyspark.sql")
    return sql is not None and isinstance(data, sql.DataFrame)


def _to_spark(table: pa.Table) -> "DataFrame":
    return spark_session().createDataFrame(table.to_pandas(), strings_schema(table.column_names))


def _is_small(files: list[File]) -> bool:
    packed = (*UNPACKERS, ".parquet", ".pq", ".xlsx", ".xlsm")
    size = sum(file.size * (_PACKED if file.path.lower().endswith(packed) else 1) for file in files)
    return size <= SMALL_BYTES and not any(is_uri(file.path) for file in files)


def _layouts(source: Source, files: list[File], fields: Fields, checked_characters: int) -> dict[str, Layout]:
    budget = max(checked_characters // len(files), _CHECKED_IN_EACH_FILE)
    folder = posixpath.commonprefix([file.path for file in files]).rpartition("/")[0]
    layouts = {}
    for file in files:
        name = file.path[len(folder) + 1 :] if len(files) > 1 else ""
        sample = Sample(file.path, source.encoding, budget, name)
        if layout := _format_of(file.path, source)(sample, source, fields):
            layouts[file.path] = layout
            if not layout.native:
                streaming.check_size(file)
    if not layouts:
        raise InputError(f"{', '.join(source.path)} is empty.")
    return layouts


def _open_files(
    source: Source,
    fields: Fields,
    checked_characters: int,
    missing: Sequence[str] = (),
    counted: bool = False,
) -> Rows:
    files = find_files(source)
    layouts = _layouts(source, files, fields, checked_characters)
    for field in fields:
        absences = [layout.absent().get(field) for layout in layouts.values()]
        if all(absences) or (field in ("id", "text") and any(absences)):
            raise MissingColumn(next(filter(None, absences)))

    loadable = _is_small(files) and sum(each.known_rows() for each in layouts.values()) <= SMALL_ROWS
    launch.small_inputs.add(loadable)
    names = [*fields, "source", "broken"]
    foreign = {path: layout for path, layout in layouts.items() if not layout.native}

    @cache
    def only_on_driver() -> pa.Table | None:
        """A small file goes to a cluster through the driver, and so needs no shared disk."""
        if loadable and (foreign or needs_sharing(files[0].path)):
            return load()
        check_executors_read(", ".join(source.path), {file.path: file.size for file in files})
        return None

    def scan() -> "DataFrame":
        if (table := only_on_driver()) is not None:
            return with_copies(_to_spark(table), counted)
        alike = defaultdict(list)
        for path, layout in layouts.items():
            if layout.native:
                alike[layout].append(literal_uri(path))
        frames = [
            (layout.read_counted if counted else layout.read)(spark_session(), uris)
            for layout, uris in alike.items()
        ]
        if foreign:
            streamed = streaming.streamed(spark_session(), foreign, source.encoding, names)
            frames += [with_copies(frame, counted) for frame in streamed]
        return tidy_on_spark(reduce(lambda rows, more: rows.unionByName(more), frames), fields, missing)

    def load() -> pa.Table:
        tables = (
            table for path, each in layouts.items() for table in each.tables(Sample(path, source.encoding))
        )
        return tidy_on_driver(pa.concat_tables(table.select(names) for table in tables), fields, missing)

    parts = [layout.parallel_parts() for layout in layouts.values()]
    return Rows(
        ", ".join(source.path),
        [asdict(file) for file in files],
        scan,
        all(layout.cheap_to_reread for layout in layouts.values()),
        None if None in parts else sum(filter(None, parts)),
        load if loadable else None,
    )


def _format_of(path: str, source: Source) -> Callable[[Sample, Source, Fields], Layout | None]:
    suffix = suffix_of(path)
    if source.format:
        return FORMATS[source.format]
    if suffix in _OTHER_WORKBOOKS:
        raise InputError(f"{path}: fairtrack does not read {suffix} workbooks. Save it as .xlsx or as CSV.")
    if suffix not in _SUFFIXES:
        raise InputError(
            f"{path}: its name does not tell its format. Allowed: {', '.join(_SUFFIXES)}, or those with .gz, "
            f".bz2 or .zst. Or give --format (`format` in a study): {', '.join(FORMATS)}."
        )
    return _SUFFIXES[suffix]
