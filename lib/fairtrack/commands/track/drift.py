"""Warns when the tracked posts look different from the labelled ones."""

from typing import Any

import numpy as np
import pyarrow as pa

from fairtrack.classifiers.cascade import Cascade
from fairtrack.classifiers.likeness import DIFFERENT, likeness
from fairtrack.core.errors import listing
from fairtrack.runtime.session import SparkFrame

_SAMPLED = 20_000
_FEWEST_TO_COMPARE = 100


def drift_of(kept: SparkFrame, posts: SparkFrame, size: int, cascade: Cascade) -> dict[str, Any]:
    """How far a sample lies from the labelled posts, and warnings."""
    chosen = kept.where(f"pmod(xxhash64(id), {size}) < {_SAMPLED}").select("id", "group", "period")
    model, inputs = cascade.models[0], [name for name in ("id", "text", "features") if name in posts.columns]
    sample = posts.select(inputs).join(chosen.hint("broadcast"), "id", "inner").withColumnRenamed("id", "key")
    frame = (model.tokenizer.in_spark(sample) if model.text_field else sample).toPandas()
    examples = model.examples_of(pa.RecordBatch.from_pandas(frame))
    profile, warnings = cascade.card["profile"], []
    overall = likeness(profile, examples)
    periods = [
        period
        for period, rows in frame.groupby("period").indices.items()
        if len(rows) >= _FEWEST_TO_COMPARE
        and (found := likeness(profile, examples.take(np.asarray(rows))))
        and found.distance > DIFFERENT
    ]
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
    return {"distance": overall and overall.distance, "different_periods": periods, "warnings": warnings}
