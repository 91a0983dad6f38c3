"""Says why the ids of two inputs do not meet."""

import re

from pyspark.sql import DataFrame

from fairtrack.core.errors import listing
from fairtrack.core.privacy import shown_id

_SHOWN = 3
_LOOKED_AT = 20
# A spreadsheet keeps 15 digits of an id, and a floating-point number about 17.
_ROUNDED = re.compile(r"[0-9]{15,}00")


def mismatch(labels: DataFrame, posts: DataFrame, noun: str = "labels") -> list[str]:
    """A sentence, if most of the labels' ids are of no post. It shows ids, so it is not for a report."""
    labels, posts = (side.select("id").dropna().distinct() for side in (labels, posts))
    lone = labels.join(posts, "id", "left_anti")
    total, unmatched = labels.count(), lone.count()
    if 2 * unmatched <= total:
        return []
    unlabelled = posts.join(labels, "id", "left_anti")
    ours, theirs = (
        [row[0][:80] for row in side.orderBy("id").selectExpr(shown_id("id")).take(_LOOKED_AT)]
        for side in (lone, unlabelled)
    )
    matched = f"Only {total - unmatched:,}" if unmatched < total else "None"
    sentence = (
        f"{matched} of the {total:,} ids of the {noun} match a post. Some that do not: "
        f"{listing(ours[:_SHOWN])}. Some of the posts that have no match: {listing(theirs[:_SHOWN])}."
    )
    for name, ids in ((noun, ours), ("posts", theirs)):
        if ids and 2 * sum(bool(_ROUNDED.fullmatch(each)) for each in ids) > len(ids):
            sentence += (
                f" The ids of the {name} end in zeros, as if a spreadsheet had rounded them. Export them "
                "again, with that column formatted as text."
            )
    return [sentence]
