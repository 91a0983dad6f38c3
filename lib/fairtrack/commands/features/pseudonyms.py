"""Replaces authors, and whatever else could name them, by a keyed hash."""

import codecs
import hmac
import os
from dataclasses import dataclass, field
from typing import Self

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F

from fairtrack.core.errors import InputError
from fairtrack.storage.files import absolute, read_bytes

_SHORTEST_KEY = 16
_HEX_DIGITS = 32


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes = field(repr=False)

    @classmethod
    def keyed(cls, key: bytes | str, place: str) -> Self:
        """An editor's byte-order mark and line end are no part of the key."""
        bare = (key.encode() if isinstance(key, str) else key).removeprefix(codecs.BOM_UTF8).strip()
        if len(bare) < _SHORTEST_KEY:
            raise InputError(
                f"{place}: the key has {len(bare)} bytes, and needs {_SHORTEST_KEY} or more so that nobody "
                "can guess it. `openssl rand -hex 32` makes one."
            )
        return cls(bare)

    @classmethod
    def from_options(cls, key_file: str | None, key_env: str | None) -> Self | None:
        if key_file is not None and key_env is not None:
            raise InputError("Give --key-file or --key-env, and not both.")
        if key_file is not None:
            return cls.keyed(read_bytes(absolute(key_file)), "--key-file")
        if key_env is None:
            return None
        if key_env not in os.environ:
            # The value is not repeated, in case it is the key itself.
            raise InputError("--key-env takes the name of an environment variable, and that one is not set.")
        return cls.keyed(os.fsencode(os.environ[key_env]), "--key-env")

    def of(self, value: str) -> str:
        return hmac.digest(self.key, value.encode(), "sha256").hex()[:_HEX_DIGITS]

    def of_column(self, name: str) -> Column:
        """In Python, since a key in a SQL expression would show in Spark's plans and event logs."""

        def hashed(values: pd.Series) -> pd.Series:
            return values.map(self.of, na_action="ignore").astype(object)

        return F.pandas_udf(hashed, "string")(name)
