"""`raters` as a Python function."""

import os
from typing import TYPE_CHECKING

import pandas as pd

from fairtrack.commands.keywords import Bands, GroupMap, Value, Values, as_text, as_text_map, as_texts
from fairtrack.commands.raters.job import measure_raters
from fairtrack.commands.raters.results import RaterResults
from fairtrack.commands.raters.settings import RaterSettings
from fairtrack.core.errors import advice_on_spark
from fairtrack.storage.files import absolute

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@advice_on_spark()
def raters(
    data: "DataFrame | pd.DataFrame",
    *,
    item: str,
    rater: str,
    rating: str,
    group: str | None = None,
    reference: Value | None = None,
    positive: Values | None = None,
    threshold: float | None = None,
    missing: Values | None = None,
    max_rejects: float | None = None,
    group_map: GroupMap | None = None,
    bands: Bands | None = None,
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
        reference=as_text(reference),
        positive=as_texts(positive),
        threshold=threshold,
        missing=as_texts(missing),
        max_rejects=max_rejects,
        group_map=as_text_map(group_map),
        bands=bands,
        name_raters=name_raters,
        id=id,
    )
    return measure_raters(data, settings, None if out is None else absolute(out))
