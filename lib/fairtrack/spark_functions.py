"""`pyspark.sql.functions`, loaded on first use, for modules whose other half must work without PySpark."""

from typing import Any


def __getattr__(name: str) -> Any:
    # Python, pickle and pytest probe every loaded module for names such as `__path__`.
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pyspark.sql import functions

    return getattr(functions, name)
