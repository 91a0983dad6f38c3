"""Compares what two runs wrote."""

from pathlib import Path

import pandas as pd

# When a fit ran, and where a row was read, may differ.
_INCIDENTAL = ["started", "seconds", "source"]


def table_names(out: Path) -> list[str]:
    return sorted({file.parent.name for file in out.glob("[!.]*/*.parquet")})


def sorted_table(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path).drop(columns=_INCIDENTAL, errors="ignore")
    # As text, since a column of lists cannot be sorted.
    order = table.astype(str).sort_values(list(table)).index
    return table.loc[order].reset_index(drop=True)


def assert_same_tables(out: Path, expected: Path) -> None:
    """Every table, to the last bit."""
    names = table_names(expected)
    assert names
    assert table_names(out) == names
    for name in names:
        pd.testing.assert_frame_equal(
            sorted_table(out / name), sorted_table(expected / name), check_exact=True, obj=name
        )
