"""Warns when the tracked posts look different from the labelled ones."""

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.classifiers.cascade import Cascade
from fairtrack.classifiers.likeness import DIFFERENT, likeness
from fairtrack.core.errors import listing

_SAMPLED = 20_000
_FEWEST_TO_COMPARE = 100


def drift_of(kept: DataFrame, posts: DataFrame, size: int, cascade: Cascade) -> dict[str, Any]:
    """How far a sample lies from the labelled posts, and warnings."""
    chosen = kept.where(F.pmod(F.xxhash64("id"), F.lit(size)) < _SAMPLED).select("id", "group", "period")
    inputs = posts.select("id", "text", *["features"] * bool(cascade.inputs["features"]))
    sample = inputs.join(F.broadcast(chosen), "id", "inner")
    frame = (cascade.tokenizer.in_spark(sample) if cascade.inputs["text"] else sample).toPandas()
    examples = cascade.examples_of(pa.RecordBatch.from_pandas(frame))
    profile, warnings = cascade.models[0].card["profile"], []
    overall = likeness(profile, examples)
    periods = [
        period
        for period, rows in frame.groupby("period").indices.items()
        if len(rows) >= _FEWEST_TO_COMPARE
        and (found := likeness(profile, examples.take(np.asarray(rows))))
        and found.distance > DIFFERENT
    ]
    doubt = (
        "The error rates may not carry over, and the corrected shares may be far off. Label a sample of them."
    )
    if overall and overall.distance > DIFFERENT:
        marks = "; ".join(f"{mark!r} {seen:.0%}, against {usual:.0%}" for mark, seen, usual in overall.marks)
        warnings.append(
            f"These posts look different from the labelled ones. Shares that have: {marks}. {doubt}"
        )
    elif periods:
        warnings.append(f"The posts of {listing(periods, 10)} look different from the labelled ones. {doubt}")
    return {"distance": overall and overall.distance, "different_periods": periods, "warnings": warnings}
