"""`raters` as a Python function."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from fairtrack.errors import advice_on_spark
from fairtrack.people.raters.job import measure_raters
from fairtrack.people.raters.results import RaterResults
from fairtrack.people.raters.settings import RaterSettings
from fairtrack.storage.files import absolute

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

Value = str | int | float | bool


@advice_on_spark()
def raters(
    data: "DataFrame | pd.DataFrame",
    *,
    item: str,
    rater: str,
    rating: str,
    group: str | None = None,
    reference: Value | None = None,
    positive: Value | Iterable[Value] | None = None,
    threshold: float | None = None,
    missing: Value | Iterable[Value] | None = None,
    name_raters: bool = False,
    id: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> RaterResults:
    """How far raters agree, from a row for each item and rater. The keywords are the command's options.

    The result has pandas frames `agreement`, `raters`, `rater_rates` and `rater_gaps`. A pandas frame starts
    no JVM. With `out`, the tables and the report are written there too.
    """
    settings = RaterSettings.given(
        item=item,
        rater=rater,
        rating=rating,
        group=group,
        reference=None if reference is None else str(reference),
        positive=_texts(positive),
        threshold=threshold,
        missing=_texts(missing),
        name_raters=name_raters,
        id=id,
    )
    return measure_raters(data, settings, None if out is None else absolute(out))


def _texts(values: Value | Iterable[Value] | None) -> list[str]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return [str(value) for value in values]
    return [] if values is None else [str(values)]
