"""`track` as a Python function."""

import os

import pandas as pd
from pyspark.sql import DataFrame

from fairtrack.commands.keywords import Bands, GroupMap, Values, as_text_map, as_texts
from fairtrack.commands.track import job
from fairtrack.commands.track.periods import Period
from fairtrack.commands.track.settings import TrackSettings
from fairtrack.core.values import DateOrder
from fairtrack.storage.files import absolute

Path = str | os.PathLike[str]


def track(
    posts: DataFrame | pd.DataFrame,
    run: Path,
    *,
    task: str,
    time: str,
    period: Period = "week",
    timezone: str = "UTC",
    region: str | None = None,
    group: str | None = None,
    group_map: GroupMap | None = None,
    bands: Bands | None = None,
    date_order: DateOrder | None = None,
    missing: Values | None = None,
    max_rejects: float | None = None,
    min_posts: int = 10,
    scores: bool = False,
    id: str = "id",
    text: str = "text",
    out: Path | None = None,
) -> job.Tracked:
    """Classify posts with the model that `run` saved. The keywords are the command's options.

    The result has the pandas frame `signal`, the Spark frames `scores` and `rejects`, and `warnings`. With
    `out`, the tables and the chart are written there too.
    """
    settings = TrackSettings.given(
        run=absolute(run),
        task=task,
        time=time,
        period=period,
        timezone=timezone,
        region=region,
        group=group,
        group_map=as_text_map(group_map),
        bands=bands,
        date_order=date_order,
        missing=as_texts(missing),
        max_rejects=max_rejects,
        min_posts=min_posts,
        scores=scores,
        id=id,
        text=text,
    )
    return job.track(posts, settings, None if out is None else absolute(out))
