"""One SQL, two engines: Spark for inputs of any size, and DuckDB for small ones, which needs no JVM.

A table is the name of a view. Queries quote names with backticks, and never hold a user's text: that is
passed in as a table.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

import pandas as pd
import pyarrow as pa

from fairtrack.runtime.session import spark_session
from fairtrack.storage.small_tables import write_small
from fairtrack.storage.tables import write_table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def names(columns: list[str]) -> str:
    return ", ".join(f"`{column}`" for column in columns)


def _new_name() -> str:
    return f"fairtrack_{uuid4().hex}"


def _as_arrow(frame: "DataFrame") -> pa.Table:
    from pyspark.sql.pandas.types import to_arrow_schema

    return pa.Table.from_pandas(frame.toPandas(), to_arrow_schema(frame.schema))


class Engine(ABC):
    """Its tables last until the `with` block ends."""

    @abstractmethod
    def add(self, frame: Any) -> str:
        """A pandas frame or a Spark frame, or for DuckDB an Arrow table."""

    @abstractmethod
    def view(self, query: str, keep: bool = False) -> str:
        """With `keep`, the query is computed only once."""

    @abstractmethod
    def collect(self, query: str) -> pd.DataFrame: ...

    @abstractmethod
    def write(self, query: str, table: str, path: str) -> None: ...

    @abstractmethod
    def __exit__(self, *_: object) -> None: ...

    def __enter__(self) -> Self:
        return self


class SparkEngine(Engine):
    def __init__(self) -> None:
        self.spark = spark_session()
        self._views: list[str] = []

    def add(self, frame: "DataFrame | pd.DataFrame") -> str:
        if isinstance(frame, pd.DataFrame):
            frame = self.spark.createDataFrame(frame)
        self._views.append(_new_name())
        frame.createTempView(self._views[-1])
        return self._views[-1]

    def view(self, query: str, keep: bool = False) -> str:
        from pyspark import StorageLevel

        frame = self.spark.sql(query)
        return self.add(frame.persist(StorageLevel.DISK_ONLY) if keep else frame)

    def collect(self, query: str) -> pd.DataFrame:
        return self.spark.sql(query).toPandas()

    def collect_typed(self, query: str) -> pa.Table:
        return _as_arrow(self.spark.sql(query))

    def write(self, query: str, table: str, path: str) -> None:
        write_table(self.spark.sql(query), table, path)

    def __exit__(self, *_: object) -> None:
        # Dropping a view also frees what was kept for it.
        for name in reversed(self._views):
            self.spark.catalog.dropTempView(name)


class LocalEngine(Engine):
    def __init__(self) -> None:
        import duckdb

        self._database = duckdb.connect(config={"autoinstall_known_extensions": False})
        self._database.execute(
            """SET enable_progress_bar = false; CREATE MACRO explode(list) AS unnest(list);
            CREATE MACRO sequence(first, last) AS generate_series(first, last)"""
        )

    def add(self, frame: Any) -> str:
        if not isinstance(frame, pd.DataFrame | pa.Table):
            frame = _as_arrow(frame)
        self._database.register(name := _new_name(), frame)
        return name

    def _execute(self, query: str) -> Any:
        return self._database.execute(query.replace("`", '"'))

    def view(self, query: str, keep: bool = False) -> str:
        self._execute(f"CREATE TEMP {'TABLE' if keep else 'VIEW'} {(name := _new_name())} AS {query}")
        return name

    def collect(self, query: str) -> pd.DataFrame:
        return self._execute(query).df()

    def collect_rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._execute(query).fetchall()

    def write(self, query: str, table: str, path: str) -> None:
        write_small(self.collect(query), table, path)

    def __exit__(self, *_: object) -> None:
        self._database.close()
