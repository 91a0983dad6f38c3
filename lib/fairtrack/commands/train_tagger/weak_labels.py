"""Where a tagger's training labels come from: a column, the TwitterAAE release, or its model."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from fairtrack.classifiers.tagger.teacher import AAE, AFRICAN_AMERICAN, SAE, WHITE, Teacher

RELEASE_SHARE = 0.8
# The model's shares for a single post seldom reach the release's 0.8.
TEACHER_SHARE = 0.5
# The paper kept 5 million SAE tweets beside 1.6 million AAE ones.
SAE_PER_AAE = 5 / 1.6


def release_label() -> Column:
    share = {name: F.col(name).cast("double") >= RELEASE_SHARE for name in ("african_american", "white")}
    return F.when(share["african_american"], AAE).when(share["white"], SAE)


def sample_sae_down(labelled: DataFrame, counts: dict[str, int], draw: Column) -> DataFrame:
    """`draw` is a post's own number between 0 and 1, so the sample does not depend on partitions."""
    kept_share = SAE_PER_AAE * counts.get(AAE, 0) / max(counts.get(SAE, 0), 1)
    return labelled.where((F.col("group") != SAE) | (draw < kept_share))


def teach(posts: DataFrame, teacher: Teacher) -> DataFrame:
    """`posts`, which have `tokens`, with a `group` that is null where the teacher is unsure."""
    shared = posts.sparkSession.sparkContext.broadcast(teacher)

    def label(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            shares = shared.value.shares(batch.column("tokens"))
            is_aae, is_sae = shares[:, AFRICAN_AMERICAN] >= TEACHER_SHARE, shares[:, WHITE] >= TEACHER_SHARE
            groups = pa.array(np.where(is_aae, AAE, SAE), pa.string(), mask=~(is_aae | is_sae))
            yield pa.record_batch([*batch.columns, groups], [*batch.schema.names, "group"])

    return posts.mapInArrow(label, StructType([*posts.schema, StructField("group", StringType())]))
