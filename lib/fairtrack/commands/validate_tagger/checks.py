"""Checks a tagger against what is known of some posts: their language, a standard version, another's tags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairtrack.classifiers.tagger.interface import Tagger
from fairtrack.runtime.session import SparkFrame
from fairtrack.stats import intervals

_F1 = "F1: the tags of either that the other gives too"


@dataclass(frozen=True)
class Check:
    name: str
    # SQL for the posts that it is about, and for those of them that it counts.
    among: str
    counted: str


def _of_one_tagger(group: str, columns: list[str], is_scored: bool) -> list[Check]:
    """`{n}` stands for the tagger's place. `has` is whether a post gets the tag, or null if it gets none."""
    checks = [
        Check("posts with no tag", "true", "has{n} IS NULL"),
        Check(f"posts tagged {group}", "has{n} IS NOT NULL", "has{n}"),
    ]
    if "own" in columns:
        checks += [
            Check("posts in other languages with no tag", "NOT own", "has{n} IS NULL"),
            Check("posts in its own language with no tag", "own", "has{n} IS NULL"),
            Check(f"{group} tags that are on other languages", "has{n} AND own IS NOT NULL", "NOT own"),
        ]
    if "other" in columns:
        checks += [
            Check("standard versions with no tag", "other IS NOT NULL", "other_has{n} IS NULL"),
            Check(f"standard versions tagged {group}", "other_has{n} IS NOT NULL", "other_has{n}"),
        ]
    if "other" in columns and is_scored:
        both = "score{n} IS NOT NULL AND other_score{n} IS NOT NULL"
        checks.append(
            Check("pairs whose post scores above its standard version", both, "score{n} > other_score{n}")
        )
    return checks


def checks_of(posts: SparkFrame, taggers: list[tuple[str, Tagger]], group: str) -> pd.DataFrame:
    """The `tagger_checks` table. `posts` have a `text`, and perhaps its `other` version and `own`."""
    given, planned = posts.columns, []
    posts = posts.withColumnRenamed("text", "post")
    for place, (name, tagger) in enumerate(taggers):
        for side, prefix in {"post": "", "other": "other_"}.items():
            if side in posts.columns:
                found = {"answer": "tag", "score": f"{prefix}score{place}"}
                posts = tagger.over(posts.withColumn("text", posts[side]), posts.columns, found)
                posts = posts.withColumn(f"{prefix}has{place}", posts["tag"] == group).drop("tag")
        for each in _of_one_tagger(group, given, group == tagger.score_class):
            planned.append((name, Check(each.name, each.among.format(n=place), each.counted.format(n=place))))
    if len(taggers) > 1:
        overlap = Check(
            f"posts that both tag {group}, of those that either does", "has0 OR has1", "has0 AND has1"
        )
        planned += [(taggers[0][0], each) for each in (overlap, Check(_F1, overlap.among, overlap.counted))]
    sums = [
        f"count_if({rows})"
        for _, each in planned
        for rows in (each.among, f"({each.among}) AND ({each.counted})")
    ]
    sizes, counts = np.reshape(posts.selectExpr(*sums).collect()[0], (-1, 2)).T
    with np.errstate(invalid="ignore"):
        figures = pd.DataFrame(intervals.wilson(counts / sizes, sizes).columns("share", "ci"))
    table = pd.DataFrame(
        {"tagger": [name for name, _ in planned], "check": [each.name for _, each in planned]}
    )
    # F1 rises with the overlap, so the ends of the interval carry over.
    figures[table["check"] == _F1] = 2 * figures / (1 + figures)
    both = np.where(table["check"] == _F1, counts, 0)
    return table.assign(posts=sizes + both, counted=counts + both).join(figures)
