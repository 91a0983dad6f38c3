"""Which rows count as an author's posts, and what each author's kept columns hold."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.labels import MISSING_WORDS
from fairtrack.inputs.posts import read_posts
from fairtrack.inputs.rejects import Sifted
from fairtrack.inputs.rows import Rows

# What Reddit, R, pandas and databases write for no one. Their posts would add up to a person.
_NO_ONE = ("[deleted]", "[removed]", "NA", "NaN", "nan", "NULL", "null", "None")


def authored_rows(source: Rows) -> DataFrame:
    """The rows, each with an `id`."""
    rows = source.scan()
    post = F.col("id") if "id" in rows.columns else F.monotonically_increasing_id().cast("string")
    author = F.when(~F.col("author").isin(*_NO_ONE), F.col("author"))
    # `read_posts` leaves out the repeats of an id that differ in `group`.
    return rows.withColumns({"author": author, "group": author, "id": post})


@contextmanager
def authored_posts(source: Rows, rows: DataFrame, has_ids: bool) -> Iterator[Sifted]:
    with read_posts(replace(source, scan=lambda: rows), Reason.CONFLICTING_AUTHORS) as posts:
        nameless = posts.kept.where(F.col("author").isNull()).withColumn("reason", F.lit(Reason.NO_AUTHOR))
        left_out = posts.rejects.unionByName(rejects.rejected(nameless, "read"))
        yield Sifted(
            posts.kept.where(F.col("author").isNotNull()).drop("group"),
            left_out if has_ids else left_out.drop("id"),
            posts.read,
        )


def kept_values(rows: DataFrame, fields: Sequence[str]) -> DataFrame:
    """Each author's one value of each field, or null and a flag. A post's repeats have a say too."""
    columns = []
    for field in fields:
        # `NA` gives way to any other value, but alone it stays: it may be Namibia.
        real = F.when(~F.lower(field).isin(*MISSING_WORDS), F.col(field))
        conflict = F.coalesce(F.min(F.lower(real)) != F.max(F.lower(real)), F.lit(False))
        value = F.when(~conflict, F.coalesce(F.min(real), F.min(field)))
        columns += [value.alias(field), conflict.alias(f"{field}_conflict")]
    return (
        rows.where(rejects.unusable().isNull() & F.col("author").isNotNull()).groupBy("author").agg(*columns)
    )
