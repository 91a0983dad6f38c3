"""Where stages leave their tables: in a folder, or for `plan` in Spark's own storage."""

from posixpath import basename
from typing import Protocol

import pandas as pd
from pyspark.sql import DataFrame

from fairtrack.storage.folders import remove_output
from fairtrack.storage.small_tables import write_small
from fairtrack.storage.tables import conform, is_whole, read_table, write_table


class Store(Protocol):
    """The last part of a name is the table's name in `schemas/`."""

    def put(self, name: str, frame: DataFrame) -> DataFrame:
        """Compute and keep `frame`, and return it without its lineage."""

    def get(self, name: str) -> DataFrame: ...


class Scratch:
    def __init__(self) -> None:
        self._tables: dict[str, DataFrame] = {}

    def put(self, name: str, frame: DataFrame) -> DataFrame:
        self._tables[name] = conform(frame, basename(name)).localCheckpoint()
        return self._tables[name]

    def get(self, name: str) -> DataFrame:
        return self._tables[name]


class Folder:
    def __init__(self, path: str) -> None:
        self.path = path

    def put(self, name: str, frame: DataFrame) -> DataFrame:
        write_table(frame, basename(name), f"{self.path}/{name}")
        return self.get(name)

    def get(self, name: str) -> DataFrame:
        return read_table(basename(name), f"{self.path}/{name}")

    def put_small(self, name: str, frame: pd.DataFrame) -> None:
        write_small(frame, name, f"{self.path}/{name}")

    def has(self, name: str) -> bool:
        return is_whole(f"{self.path}/{name}")

    def delete(self, name: str) -> None:
        remove_output(self.path, name)
