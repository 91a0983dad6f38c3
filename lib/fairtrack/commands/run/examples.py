"""Joins each task's labels with the posts and their groups."""

from functools import reduce

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from fairtrack.commands.study.inputs import Inputs
from fairtrack.commands.study.model import Study
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.labels import binary_label


def stated_labels(inputs: Inputs, grouped: DataFrame) -> DataFrame:
    """Every label that is to be accounted for: `task, id, value, label, source, broken`."""
    frames = []
    for name, task in inputs.study.tasks.items():
        rows = inputs.labels[name].scan().withColumnRenamed("label", "value")
        rows = rows.withColumn("label", binary_label(F.col("value"), task.positive, task.negative))
        rows = rows.where(F.col("broken").isNotNull() | F.col("value").isNotNull())
        if task.labels is None:
            # These rows are the posts' own. One that is repeated or has no usable post is a reject already.
            rows = (
                rows.join(grouped, "id", "left_semi")
                .groupBy("id", "label", "broken")
                .agg(F.min("value").alias("value"), F.min("source").alias("source"))
            )
        frames.append(rows.select(F.lit(name).alias("task"), "id", "value", "label", "source", "broken"))
    return reduce(DataFrame.unionByName, frames)


def judge_labels(study: Study, stated: DataFrame, posts: DataFrame, grouped: DataFrame) -> DataFrame:
    """`stated` with each label's `group`, and the `reason` why it makes no example, or null."""
    faulty = rejects.unusable().when(F.col("label").isNull(), Reason.UNKNOWN_LABEL)
    same_post = Window.partitionBy("task", "id", "reason")
    repeated = F.when(
        F.min("label").over(same_post) != F.max("label").over(same_post), Reason.CONFLICTING_LABELS
    ).when(F.row_number().over(same_post.orderBy("source", "value")) > 1, Reason.REPEATED)
    labels = stated.withColumn("reason", faulty).withColumn("reason", F.coalesce("reason", repeated))

    # A label in conflict is no negative, so it keeps nothing out of the tasks within its own.
    is_negative = F.col("reason").isNull() & (F.col("label") == 0)
    labels = labels.withColumn(
        "negative_in", F.collect_set(F.when(is_negative, F.col("task"))).over(Window.partitionBy("id"))
    )
    outside = F.lit(False)
    for task in study.tasks:
        for ancestor in study.ancestors(task):
            outside |= (F.col("task") == task) & F.array_contains("negative_in", ancestor)

    unjoined = (
        F.when(F.col("has_post").isNull(), Reason.NO_POST)
        .when(F.col("group").isNull(), Reason.POST_LEFT_OUT)
        .when(outside, Reason.OUTSIDE_PARENT)
    )
    return (
        labels.join(posts.select("id", F.lit(True).alias("has_post")), "id", "left")
        .join(grouped.select("id", "group"), "id", "left")
        .withColumn("reason", F.coalesce("reason", unjoined))
        .select(
            "task", "id", "label", "group", "reason", "source", F.coalesce("broken", "value").alias("detail")
        )
    )
