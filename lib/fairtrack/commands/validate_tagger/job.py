"""`validate-tagger`: from posts to the tables `markers` and `tagger_checks`."""

from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.classifiers.tagger.interface import AAE
from fairtrack.classifiers.tagger.loading import load_tagger
from fairtrack.commands.validate_tagger.checks import checks_of
from fairtrack.commands.validate_tagger.markers import (
    AAE_MARKERS,
    ANY,
    Marker,
    count_markers,
    load_markers,
    marker_ratios,
)
from fairtrack.commands.validate_tagger.options import ValidateTaggerOptions
from fairtrack.commands.writing import writing
from fairtrack.core.errors import InputError, choices, listing
from fairtrack.core.manifest import Stages, Tally
from fairtrack.core.privacy import cells
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.rows import Data, open_rows
from fairtrack.inputs.spark_columns import is_one_of, trimmed
from fairtrack.report.terminal import print_validation
from fairtrack.runtime import progress
from fairtrack.runtime.batches import of_texts
from fairtrack.runtime.engines import SparkEngine
from fairtrack.text.copies import copy_keys

_MOST_LANGUAGES_SHOWN = 10


@dataclass(frozen=True)
class Validation:
    markers: pd.DataFrame
    checks: pd.DataFrame


def perform(data: Data, options: ValidateTaggerOptions) -> Validation:
    taggers = [(place, load_tagger(place)) for place in (options.tagger, options.against) if place]
    tagger = taggers[0][1]
    group = options.group or tagger.score_class
    for place, each in taggers:
        if group not in each.classes:
            raise InputError(f"{place} has no class {group!r}. {choices(group, each.classes)}")
        each.prepare()
    markers = _markers(options, group)
    fields = {"text": options.text, "other": options.other, "language": options.language}
    rows = open_rows(data, {field: column for field, column in fields.items() if column})
    with writing(data, options) as store, SparkEngine() as engine:
        with progress.step("Tagging posts and checking the tags"):
            read = engine.kept(rows.scan())
            posts = engine.kept(_known(read.where("broken IS NULL"), options))
            found = count_markers(posts, tagger, markers)
            counts = _tally(read, found)
            if not counts.kept and Reason.OTHER_LANGUAGE not in counts.reasons:
                raise InputError(f"{rows.name} has no text to tag. {rejects.describe(counts)}")
            store.put("tagger_checks", checks_of(posts, taggers, group))
        rejects.review(counts)
        store.put(
            "markers", marker_ratios(found.dropna(), group) if markers and counts.kept else pd.DataFrame()
        )
        inputs = {"posts": rows.fingerprint} | dict(
            zip(("tagger", "against"), (each.fingerprint for _, each in taggers), strict=False)
        )
        store.record(inputs=inputs, markers=list(map(vars, markers)), stages=Stages(markers=counts))
    return Validation(store.get_small("markers"), store.get_small("tagger_checks"))


def show(found: Validation, options: ValidateTaggerOptions) -> None:
    print_validation(found.markers, found.checks)


def _markers(options: ValidateTaggerOptions, group: str) -> list[Marker]:
    if options.markers:
        return load_markers(options.markers)
    if group != AAE and not (options.other or options.language or options.against):
        raise InputError(f"The built-in markers are of {AAE}. Give those of {group!r} with --markers FILE.")
    return AAE_MARKERS if group == AAE else []


def _known(rows: DataFrame, options: ValidateTaggerOptions) -> DataFrame:
    """One copy of each `text`, with any `other` version, and whether it is in the tagger's `own` language."""
    columns = [F.col("text")]
    if options.other:
        columns.append(F.when(trimmed(F.col("other")).isNotNull(), F.col("other")).alias("other"))
    if options.language:
        is_own = is_one_of(F.col("language"), options.own_language)
        if rows.where(is_own).isEmpty():
            values = rows.groupBy("language").count().dropna().orderBy(F.desc("count"), "language")
            found = cells(row.language for row in values.take(_MOST_LANGUAGES_SHOWN))
            raise InputError(
                f"--own-language is {listing(options.own_language)}, which {options.language!r} never holds. "
                f"Its commonest values are {found}."
            )
        columns.append(F.when(F.col("language").isNotNull(), is_own).alias("own"))
    posts = rows.where(trimmed(F.col("text")).isNotNull()).select(columns)
    key = F.coalesce(of_texts(copy_keys, "text"), F.xxhash64("text"))
    copies = posts.withColumn("copy_key", key).groupBy("copy_key", *posts.columns[1:])
    # The shortest has no marks of a retweet.
    shortest = F.min(F.struct(F.length("text"), "text"))["text"]
    return copies.agg(shortest.alias("text")).select(posts.columns)


def _tally(rows: DataFrame, found: pd.DataFrame) -> Tally:
    is_removed = f"broken = '{Reason.REMOVED}'"
    read, broken, removed = rows.selectExpr("count(*)", "count(broken)", f"count_if({is_removed})").collect()[
        0
    ]
    posts = found[found["marker"] == ANY]
    kept, foreign = (
        int(posts["posts"][rows].sum()) for rows in (posts["group"].notna(), posts["group"].isna())
    )
    reasons = {Reason.BROKEN: broken - removed, Reason.REMOVED: removed, Reason.OTHER_LANGUAGE: foreign}
    reasons[Reason.REPEATED_OR_EMPTY] = read - broken - foreign - kept
    return rejects.account(read, kept, {reason: count for reason, count in reasons.items() if count})
