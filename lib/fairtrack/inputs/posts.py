"""From rows to posts: one for each id."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs import losses, rejects
from fairtrack.inputs.rejects import Sifted
from fairtrack.inputs.rows import Rows
from fairtrack.runtime import progress


@contextmanager
def read_posts(
    source: Rows, conflict_reason: str = Reason.CONFLICTING_GROUPS, max_rejects: float = 1
) -> Iterator[Sifted]:
    """The frames rest on caches, which last until the block ends."""
    rows = source.for_many_passes()
    hashed = rows.where(rejects.unusable().isNull()).withColumn("hash", F.xxhash64("id"))
    census = _census(rows, source).persist()
    suspects = census.where("hash IS NOT NULL").select("hash")
    try:
        read, usable, repeated = _count(census, rows, source)
        kept = hashed
        left_out = rejects.rejected(rows.withColumn("reason", rejects.unusable()), "read", F.col("broken"))
        if usable == read:
            # Spark would read the input once more to find nothing.
            left_out = left_out.limit(0)
        if read - usable > max_rejects * read:
            # Told now, and not after hours of work on the rest.
            losses.check_share(rejects.tally(read, usable, left_out), max_rejects)
        if repeated:
            repeats = _judge_repeats(hashed.join(suspects, "hash", "left_semi"), conflict_reason)
            chosen = repeats.where(F.col("reason").isNull()).drop("reason")
            kept = hashed.join(suspects, "hash", "left_anti").unionByName(chosen)
            left_out = left_out.unionByName(rejects.rejected(repeats, "read"))
        yield Sifted(_on_every_core(kept.drop("hash", "broken"), rows, source), left_out, read)
    finally:
        census.unpersist()
        rows.unpersist()


def _census(rows: DataFrame, source: Rows) -> DataFrame:
    """Counts in one pass: a row for each `hash` of an id that may repeat, and one or two for all the rest.

    Shuffling hashes costs far less than shuffling texts, and most inputs have few repeats or none.
    """
    # Text files are checked for their encoding only at their start. Further on, a wrong one leaves U+FFFD.
    garbled = F.lit(False) if source.cheap_to_reread else F.col("text").contains("\ufffd")
    hashes = rows.groupBy(F.when(rejects.unusable().isNull(), F.xxhash64("id")).alias("hash"))
    return (
        hashes.agg(F.count("*").alias("n"), F.count_if(garbled).alias("garbled"))
        .selectExpr("hash IS NOT NULL AS usable", "CASE WHEN n > 1 THEN hash END AS hash", "n", "garbled")
        .groupBy("usable", "hash")
        .agg(F.sum("n").alias("n"), F.sum("garbled").alias("garbled"))
    )


def _count(census: DataFrame, rows: DataFrame, source: Rows) -> tuple[int, int, int]:
    """The rows read, those of them that can be used, and the ids that may repeat."""
    sums = census.selectExpr("sum(n)", "sum(CASE WHEN usable THEN n END)", "sum(garbled)", "count(hash)")
    read, usable_rows, garbled_rows, repeated = sums.collect()[0]
    if not read:
        raise InputError(f"{source.name} has no rows.")
    if not usable_rows:
        broken = rows.agg(F.min("broken")).collect()[0][0]
        example = f" {rejects.example(broken)}" if broken else ""
        raise InputError(f"No row of {source.name} can be used: each is broken or has no id.{example}")
    if garbled_rows:
        verb = "holds" if garbled_rows == 1 else "hold"
        progress.warn(
            f"{garbled_rows:,} of the texts in {source.name} {verb} U+FFFD, the mark of a character that was "
            "not decoded. Check the encoding."
        )
    return read, usable_rows, repeated


def _judge_repeats(rows: DataFrame, conflict_reason: str) -> DataFrame:
    """Of an id's rows keep the longest text, since copies get cut short. The order of rows plays no part."""
    same_id = Window.partitionBy("id")
    others = [F.col(name).asc_nulls_last() for name in rows.columns if name not in ("hash", "id")]
    best_first = same_id.orderBy(F.length(F.trim("text")).desc_nulls_last(), *others)
    conflicting = F.lit(False)
    if "group" in rows.columns:
        conflicting = F.min("group").over(same_id) != F.max("group").over(same_id)
    other_values = F.lit(False)
    if "features" in rows.columns:
        values = F.to_json(F.struct("features", "cost"))
        other_values = F.min(values).over(same_id) != F.max(values).over(same_id)
    reason = (
        F.when(conflicting, conflict_reason)
        .when(other_values, Reason.CONFLICTING_ROWS)
        .when(F.row_number().over(best_first) == 1, None)
        .when(F.col("text").eqNullSafe(F.first("text").over(best_first)), Reason.REPEATED)
        .otherwise(Reason.REPEATED_DIFFERENTLY)
    )
    known = {name: F.min(name).over(same_id) for name in ("group", "author") if name in rows.columns}
    return rows.withColumn("reason", reason).withColumns(known)


def _on_every_core(posts: DataFrame, rows: DataFrame, source: Rows) -> DataFrame:
    """A gzipped file, or a Parquet file with one row group, would keep a single core busy."""
    cores = posts.sparkSession.sparkContext.defaultParallelism
    parts = source.parallel_parts or rows.rdd.getNumPartitions()
    return posts.repartition(cores, "id") if parts < cores else posts
