"""Warns when the tracked posts look different from the labelled ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairtrack.classifiers.cascade import Cascade
from fairtrack.classifiers.likeness import DIFFERENT, likeness
from fairtrack.classifiers.saved import SavedModel
from fairtrack.core.errors import listing
from fairtrack.runtime.session import SparkFrame

_SAMPLED = 20_000
# A quiet period in a large stream would otherwise have too few posts in the sample.
_OF_A_PERIOD = 200
# The fewest to judge a period by. A few features tell less than 200 words.
_FEWEST_POSTS, _FEWEST_PEOPLE = 30, 100


@dataclass(frozen=True)
class Drift:
    for_manifest: dict[str, Any]
    # Those that look different, and if the whole does, those that are too small to judge alone.
    doubted_periods: list[str]
    warnings: list[str]


def _sample(kept: SparkFrame, posts: SparkFrame, sizes: pd.Series, model: SavedModel) -> pd.DataFrame:
    """Those that are `of_whole` are an even sample of all the posts. The others only add to their period."""
    of_period = min(_OF_A_PERIOD, 2 * _SAMPLED // len(sizes))
    periods = kept.sparkSession.createDataFrame(sizes.rename("size").reset_index())
    chosen = (
        kept.join(periods.hint("broadcast"), "period", "inner")
        .selectExpr("*", f"pmod(xxhash64(id), {sizes.sum()}) < {_SAMPLED} AS of_whole")
        .where(f"of_whole OR pmod(xxhash64(id), size) < {of_period}")
        .select("id", "group", "period", "of_whole")
    )
    inputs = [name for name in ("id", "text", "features") if name in posts.columns]
    sample = posts.select(inputs).join(chosen.hint("broadcast"), "id", "inner").withColumnRenamed("id", "key")
    return (model.tokenizer.in_spark(sample) if model.text_field else sample).toPandas()


def drift_of(kept: SparkFrame, posts: SparkFrame, sizes: pd.Series, cascade: Cascade) -> Drift:
    """How far a sample lies from the labelled posts, and warnings. `sizes` are the posts of each period."""
    frame = _sample(kept, posts, sizes, cascade.models[0])
    examples = cascade.models[0].examples_of(pa.RecordBatch.from_pandas(frame))
    profile, warnings = cascade.card["profile"], []
    overall = likeness(profile, examples.take(np.flatnonzero(frame["of_whole"])))
    fewest = _FEWEST_POSTS if cascade.text_field else _FEWEST_PEOPLE
    differs = {
        period: found.distance > DIFFERENT
        for period, rows in frame.groupby("period").indices.items()
        if len(rows) >= fewest and (found := likeness(profile, examples.take(np.asarray(rows))))
    }
    periods = [period for period in differs if differs[period]]
    advice = (
        "The error rates may not carry over, and the corrected shares may be far off. Label a sample of them."
    )
    if overall and overall.distance > DIFFERENT:
        marks = "; ".join(f"{mark!r} {seen:.0%}, against {usual:.0%}" for mark, seen, usual in overall.marks)
        warnings.append(
            f"These posts look different from the labelled ones. Shares that have: {marks}. {advice}"
        )
    elif periods:
        warnings.append(
            f"The posts of {listing(periods, 10)} look different from the labelled ones. {advice}"
        )
    otherwise = bool(overall and overall.distance > DIFFERENT)
    return Drift(
        {"distance": overall and overall.distance, "different_periods": periods},
        [period for period in sizes.index if differs.get(period, otherwise)],
        warnings,
    )
