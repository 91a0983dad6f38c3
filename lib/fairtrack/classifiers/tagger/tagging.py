"""Tags posts on Spark with the broadcast tagger."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from fairtrack import spark_functions as F
from fairtrack.classifiers.tagger.model import Tagger
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.tidying import trimmed
from fairtrack.text.tokens import URL, USER, count_per_post, for_each_token

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from fairtrack.classifiers.tagger.kernel import Table

# The tokenizer scans each distinct word of a batch once, so it is twice as fast on batches this large.
_BATCH_BYTES = 12_000_000
_BROADCAST_IDS = 1_000_000


def _merged(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        if (size := size + batch.nbytes) >= _BATCH_BYTES:
            yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()
            waiting, size = [], 0
    if waiting:
        yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()


def tag_tokens(tagger: Tagger, table: "Table", tokens: pa.ListArray) -> tuple[pa.Array, pa.Array]:
    """Each post's group and score, both null where it has nothing but handles and links."""
    from fairtrack.classifiers.tagger import kernel

    posts = tagger.vocabulary.encode(tokens)
    probabilities = kernel.probabilities(table, tagger.weights, posts)
    is_placeholder = for_each_token(tokens, lambda words: pc.is_in(words, pa.array([USER, URL])))
    unreadable = count_per_post(~is_placeholder, posts.offsets) == 0
    groups = pa.array(tagger.classes).take(pa.array(probabilities.argmax(axis=1), mask=unreadable))
    return groups, pa.array(probabilities[:, tagger.classes.index(tagger.score_class)], mask=unreadable)


class Shipped:
    """A tagger to broadcast. A worker folds it once, and keeps the table from one task to the next."""

    def __init__(self, tagger: Tagger) -> None:
        self._tagger, self._checksum = tagger, tagger.checksum

    @cached_property
    def _table(self) -> "Table":
        from pyspark import SparkFiles

        from fairtrack.classifiers.tagger import kernel

        # Spark gives each executor this folder, and deletes it when the application ends.
        path = os.path.join(SparkFiles.getRootDirectory(), f"{self._checksum}.folded")
        table = kernel.fold(self._tagger.weights, path)
        # The table, which the workers share, stands in for this worker's own copy.
        weights = {name: values for name, values in self._tagger.weights.items() if name != "embedding"}
        self._tagger = replace(self._tagger, weights=weights)
        return table

    def tag(self, tokens: pa.ListArray) -> tuple[pa.Array, pa.Array]:
        table = self._table
        return tag_tokens(self._tagger, table, tokens)


def tag_posts(posts: "DataFrame", tagger: Tagger, carry: Sequence[str] = ("id",)) -> "DataFrame":
    """From `text` to `group` and `score`, row for row, with the columns to `carry`."""
    shared = posts.sparkSession.sparkContext.broadcast(Shipped(tagger))
    tokenize = tagger.tokenizer.compactly

    def tag(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in _merged(batches):
            columns = [*map(batch.column, carry), *shared.value.tag(tokenize(batch.column("text")))]
            yield pa.record_batch(columns, [*carry, "group", "score"])

    schema = ", ".join(
        [*(f"`{name}` {dict(posts.dtypes)[name]}" for name in carry), "`group` string", "score double"]
    )
    return tagger.tokenizer.in_spark(posts.select(*carry, "text")).mapInArrow(tag, schema)


def untagged(posts: "DataFrame", tags: "DataFrame", stage: str) -> "DataFrame":
    """The posts whose tag is null, as rows of `rejects`."""
    ids = tags.where(F.col("group").isNull()).select("id")
    # Spark cannot know that they are few, and would shuffle every text.
    unread = posts.join(F.broadcast(ids) if ids.count() < _BROADCAST_IDS else ids, "id", "left_semi")
    reason = F.when(trimmed(F.col("text")).isNull(), Reason.EMPTY_TEXT).otherwise(Reason.NOTHING_TO_READ)
    return rejects.rejected(unread.withColumn("reason", reason), stage)
