"""`features` as a Python function."""

import os
from collections.abc import Sequence

import pandas as pd
from pyspark.sql import DataFrame

from fairtrack.commands.features.job import Features, extract_features
from fairtrack.commands.features.pseudonyms import Pseudonyms
from fairtrack.commands.keywords import Values, as_texts
from fairtrack.core.values import DateOrder
from fairtrack.features.settings import FeatureSettings, Language
from fairtrack.storage.files import absolute

Path = str | os.PathLike[str]


def features(
    posts: DataFrame | pd.DataFrame,
    *,
    author: str,
    id: str | None = None,
    text: str = "text",
    language: Language = "en",
    lexicon: Path | Sequence[Path] = (),
    lexicon_encoding: str = "utf-8",
    keep: str | Sequence[str] = (),
    count: str | Sequence[str] = (),
    time: str | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    timezone_column: str | None = None,
    local_times: bool = False,
    night: str = "0-6",
    classifier: Path | None = None,
    flag: str | None = None,
    missing: Values | None = None,
    max_rejects: float | None = None,
    key: str | bytes | None = None,
    out: Path | None = None,
) -> Features:
    """One row of features for each author. The keywords are the command's options, and `key` the key itself.

    The result has the Spark frames `features` and `rejects`, the pandas frame `catalogue`, and the manifest's
    `counts`. With `out`, the tables are written there too.
    """
    lexicons = [lexicon] if isinstance(lexicon, str | os.PathLike) else lexicon
    settings = FeatureSettings.given(
        author=author,
        id=id,
        text=text,
        language=language,
        lexicon=[os.fspath(each) for each in lexicons],
        lexicon_encoding=lexicon_encoding,
        keep=keep,
        count=count,
        time=time,
        timezone=timezone,
        timezone_column=timezone_column,
        local_times=local_times,
        night=night,
        classifier=None if classifier is None else absolute(classifier),
        flag=flag,
        date_order=date_order,
        missing=as_texts(missing),
        max_rejects=max_rejects,
    )
    pseudonyms = None if key is None else Pseudonyms.keyed(key, "key")
    return extract_features(posts, settings, pseudonyms, None if out is None else absolute(out))
