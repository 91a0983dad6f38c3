"""Replaces authors, and whatever else could name them, by a keyed hash."""

import codecs
import hmac
import os
from dataclasses import dataclass, field

import pandas as pd
from pyspark.sql import Column
from pyspark.sql import functions as F

from fairtrack.commands.features.options import FeaturesOptions
from fairtrack.core.errors import InputError
from fairtrack.storage.files import read_bytes

_SHORTEST_KEY = 16
_HEX_DIGITS = 32


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes = field(repr=False)

    def of(self, value: str) -> str:
        return hmac.digest(self.key, value.encode(), "sha256").hex()[:_HEX_DIGITS]

    def of_column(self, name: str) -> Column:
        """In Python, since a key in a SQL expression would show in Spark's plans and event logs."""

        def hashed(values: pd.Series) -> pd.Series:
            return values.map(self.of, na_action="ignore").astype(object)

        return F.pandas_udf(hashed, "string")(name)


def pseudonyms_of(options: FeaturesOptions) -> Pseudonyms | None:
    if sum(each is not None for each in (options.key, options.key_file, options.key_env)) > 1:
        raise InputError("Give --key-file or --key-env, and not both.")
    if options.key_env is not None:
        if options.key_env not in os.environ:
            # The value is not repeated, in case it is the key itself.
            raise InputError("--key-env takes the name of an environment variable, and that one is not set.")
        key, place = os.fsencode(os.environ[options.key_env]), "--key-env"
    elif options.key_file is not None:
        key, place = read_bytes(options.key_file), "--key-file"
    elif options.key is not None:
        key, place = options.key, "key"
    else:
        return None
    # An editor's byte-order mark and line end are no part of the key.
    key = key.removeprefix(codecs.BOM_UTF8).strip()
    if len(key) < _SHORTEST_KEY:
        raise InputError(
            f"{place}: the key has {len(key)} bytes, and needs {_SHORTEST_KEY} or more so that nobody "
            "can guess it. `openssl rand -hex 32` makes one."
        )
    return Pseudonyms(key)
