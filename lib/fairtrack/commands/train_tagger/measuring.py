"""How far a new tagger agrees with the labels of the posts that were held out from it."""

from typing import Any

import pandas as pd

from fairtrack.classifiers.tagger.interface import Tagger
from fairtrack.runtime.session import SparkFrame


def agreement(tagger: Tagger, held_out: SparkFrame) -> dict[str, Any]:
    """Entries of its card. From the raw texts, by the very path that `tag` takes."""
    tagged = tagger.over(held_out, ["group", "clear"], {"answer": "tag"})
    counts = tagged.groupBy("group", "clear", "tag").count().toPandas()
    entries = {"metrics": _by_class(counts, tagger.classes)}
    if not counts["clear"].all():
        entries["metrics_on_clear_posts"] = _by_class(counts[counts["clear"]], tagger.classes)
    return entries


def _by_class(counts: pd.DataFrame, classes: list[str]) -> dict[str, dict[str, Any]]:
    """A post that gets no tag counts as missed, and as `untagged`."""
    metrics = {}
    for name in classes:
        is_own, is_tagged = counts["group"] == name, counts["tag"] == name
        right, actual, tagged, untagged = (
            int(counts["count"][rows].sum())
            for rows in (is_own & is_tagged, is_own, is_tagged, is_own & counts["tag"].isna())
        )
        metrics[name] = {
            "precision": right / tagged if tagged else None,
            "recall": right / actual if actual else None,
            "f1": 2 * right / (actual + tagged) if actual + tagged else None,
            "support": actual,
            "untagged": untagged,
        }
    return metrics
