"""Columns of text, as numbers."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairtrack.core.errors import InputError, listing
from fairtrack.inputs.missing import MISSING_WORDS

_WORDS = {"true": "1", "false": "0"} | dict.fromkeys(("", ".", *MISSING_WORDS), "")
_LARGEST = 1e30
LARGEST_IN_SQL = "1e150"
NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_SEPARATORS = "., \u00a0\u202f\u2019"
# A whole number in groups of three digits, if it is no fraction.
GROUPED = rf"^[1-9][0-9]{{0,2}}([{_SEPARATORS}'\pZ][0-9]{{3}})+$"
# The ways to write a number with marks. The first that fits counts. Python, Spark and DuckDB read them alike.
MARKS = {
    "comma or thousands": "[-+]?[1-9][0-9]{0,2},[0-9]{3}",
    "point or thousands": "[-+]?[1-9][0-9]{0,2}[.][0-9]{3}",
    "comma": "[-+]?[0-9]*,[0-9]+([eE][-+]?[0-9]+)?",
    "point": "[-+]?[0-9]*[.][0-9]+([eE][-+]?[0-9]+)?",
    "thousands": f"[-+]?[0-9]{{1,3}}([{_SEPARATORS}][0-9]{{3}})+([.,][0-9]+)?",
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in MARKS.items()}


def check_marks(values: Iterable[tuple[str, str]]) -> None:
    """Refuses the values of a table, each with its column, unless every comma in them is a decimal one."""
    found: dict[str | None, str] = {}
    for column, value in values:
        kind = next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(value)), None)
        found.setdefault(kind, f"{column} holds {value!r}")
    has_points = "point" in found or "point or thousands" in found
    is_ambiguous = {
        "thousands": True,
        "comma or thousands": has_points or "comma" not in found,
        "point or thousands": "comma" in found,
    }
    if kind := next((kind for kind in is_ambiguous if kind in found and is_ambiguous[kind]), None):
        raise InputError(
            f"{found[kind]}, where a mark may part thousands or decimals. Save the numbers with no "
            "thousands separator, and with a decimal point."
        )


def with_point(value: str) -> str:
    return value.replace(",", ".") if _PATTERNS["comma"].fullmatch(value) else value


def number(field: str) -> str:
    """SQL for the field as a number, or null. An infinite one, such as the logit of 1, stays the largest."""
    value = f"try_cast(replace({field}, ',', '.') AS double)"
    clamped = f"greatest(least({value}, {LARGEST_IN_SQL}), -{LARGEST_IN_SQL})"
    return f"CASE WHEN NOT isnan(coalesce({value}, CAST('NaN' AS double))) THEN {clamped} END"


def as_numbers(values: pd.DataFrame, places: Sequence[str] | None, hint: str = "") -> np.ndarray:
    """NaN where a value is missing. One that is no number is refused, since imputing it would hide it."""
    numbers, faults = np.empty(values.shape), {}
    columns = [(name, *pd.factorize(column.fillna(""))) for name, column in values.items()]
    if has_commas := any("," in "".join(distinct) for *_, distinct in columns):
        check_marks((f"column {name!r}", each.strip()) for name, _, distinct in columns for each in distinct)
    for place, (name, codes, distinct) in enumerate(columns):
        words = [_WORDS.get(word, word) for word in (each.strip().lower() for each in distinct)]
        plain = pa.array(map(with_point, words) if has_commas else words, pa.string())
        parsed = parse_numbers(plain)
        numbers[:, place] = parsed[codes]
        wrong = np.flatnonzero((flags(pc.not_equal(plain, "")) & ~(np.abs(parsed) < _LARGEST))[codes])
        if len(wrong):
            whose = f" for {places[wrong[0]]}" if places is not None else ""
            faults[name] = f"column {name!r} holds {distinct[codes[wrong[0]]][:40]!r}{whose}"
    if faults:
        first, *rest = faults
        allowed = "Allowed: finite numbers with no thousands separator, true, false, or nothing."
        also = f" The same goes for {listing(rest, 10)}." if rest else ""
        raise InputError(f"{faults[first]}. {allowed}{also} {hint}".strip())
    return numbers


def flags(values: pa.Array) -> np.ndarray:
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def parse_numbers(values: pa.Array) -> np.ndarray:
    """NaN for what is no number, which Arrow's cast would refuse."""
    is_number = pc.match_substring_regex(values, NUMBER)
    return pc.if_else(is_number, values, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
