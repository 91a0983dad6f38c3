"""Typed columns that are on the driver, as text: a small Parquet file's, or a pandas frame's."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairtrack.core.reasons import Reason
from fairtrack.inputs.source import Fields, find_column


def _exact_below(kind: np.dtype) -> int:
    """Beyond this, a floating-point number cannot hold every whole number."""
    return 2 ** (np.finfo(kind).nmant + 1)


def _as_text(column: pa.Array) -> pa.Array:
    if not pa.types.is_floating(column.type):
        return column.cast(pa.string())
    # pandas turns whole numbers into floats when one is missing: 7.0 is 7, and NaN is absent.
    numbers = column.to_numpy(zero_copy_only=False)
    is_whole = (np.abs(numbers) < _exact_below(numbers.dtype)) & (numbers == np.rint(numbers))
    whole = pa.array(np.where(is_whole, numbers, 0).astype(np.int64), mask=~is_whole)
    return pc.coalesce(whole.cast(pa.string()), pa.array(numbers, from_pandas=True).cast(pa.string()))


def arrow_rows(columns: Mapping[str, pa.Array], source: str) -> pa.Table:
    size = len(next(iter(columns.values())))
    broken = pa.nulls(size, pa.string())
    if "id" in columns and pa.types.is_floating(columns["id"].type):
        ids = columns["id"].to_numpy(zero_copy_only=False)
        broken = pc.if_else(np.abs(ids) >= _exact_below(ids.dtype), Reason.ROUNDED_ID, broken)
    values = {field: _as_text(column) for field, column in columns.items()}
    return pa.table(values | {"source": pa.repeat(source, size), "broken": broken})


def _as_arrow(column: pd.Series) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError):
        values = pa.table({"values": pa.array(column, from_pandas=True)})["values"].combine_chunks()
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if not isinstance(values.type, pa.BaseExtensionType) and not pa.types.is_nested(values.type):
            return values
    # Values of several types, or of one that only Python can print, such as the bands of `pd.cut`.
    return pa.array(column.astype(object).map(str).to_numpy(), pa.string(), mask=column.isna().to_numpy())


def pandas_rows(frame: pd.DataFrame, fields: Fields) -> pa.Table:
    """A named index counts as a column."""
    columns = [(str(name), column) for name, column in frame.items()]
    for name in frame.index.names:
        if name is not None and name not in frame:
            columns.append((str(name), frame.index.get_level_values(name).to_series()))
    found = {
        field: find_column(name, [name for name, _ in columns], "The DataFrame")
        for field, name in fields.items()
    }
    return arrow_rows({field: _as_arrow(dict(columns)[name]) for field, name in found.items()}, "DataFrame")
