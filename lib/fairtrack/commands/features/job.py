"""`features` on Spark: posts are summed where they lie, and only the partial sums are shuffled."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from posixpath import basename
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from fairtrack.classifiers.tagger.model import Tagger, load_tagger
from fairtrack.classifiers.tagger.tagging import _merged, tag_posts
from fairtrack.commands.features import privacy, sifting
from fairtrack.commands.features.checks import Notes
from fairtrack.commands.features.pseudonyms import Pseudonyms
from fairtrack.core.errors import InputError, choices, listing
from fairtrack.core.reasons import Reason
from fairtrack.features.extractor import PARTIAL_SCHEMA, Extractor
from fairtrack.features.flagged import Flagged
from fairtrack.features.lexicons import read_lexicon
from fairtrack.features.settings import FeatureSettings
from fairtrack.inputs import losses, rejects
from fairtrack.inputs.dates import year_first
from fairtrack.inputs.rows import Data, Rows, has_column, open_rows
from fairtrack.inputs.source import Source
from fairtrack.runtime import progress
from fairtrack.runtime.session import spark_session, times_in_utc
from fairtrack.storage.files import absolute, literal_uri
from fairtrack.storage.manifest import writing_to
from fairtrack.storage.stores import Folder, Scratch
from fairtrack.storage.tables import write_as_it_is

TABLES = ("features", "catalogue", "rejects")
_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Features:
    """The tables of `features`, and its entry in the manifest."""

    features: DataFrame
    catalogue: pd.DataFrame
    rejects: DataFrame
    counts: dict[str, Any]


def extract_features(
    data: Data, settings: FeatureSettings, pseudonyms: Pseudonyms | None, out: str | None
) -> Features:
    lexicons = [read_lexicon(each, settings.language, settings.lexicon_encoding) for each in settings.lexicon]
    for each in lexicons:
        progress.say(f"{basename(each.path)}: {len(each.terms):,} entries in {listing(each.families, 3)}")
    classifier, flagged = _classifier(settings)
    extractor = Extractor(settings, lexicons, flagged)
    if settings.id is None and has_column(data, "id"):
        settings = settings.model_copy(update={"id": "id"})

    with ExitStack() as cleanup:
        manifest = cleanup.enter_context(writing_to(out, "features", TABLES))
        source, rows = _open(data, settings, cleanup)
        _check_start(source, rows, settings, extractor, pseudonyms)
        if manifest and out:
            inputs = {
                "lexicons": [{"path": each.path, "sha256": each.checksum} for each in lexicons],
                "classifier": classifier and classifier.fingerprint,
            }
            manifest.save(**_provenance(data, source, settings, inputs, pseudonyms), stages={})
            for table in TABLES:
                Folder(out).delete(table)

        with progress.step("Measuring posts"):
            posts = cleanup.enter_context(sifting.authored_posts(source, rows, bool(settings.id)))
            partials = _cached(_partial_sums(posts.kept, settings, extractor, classifier), cleanup)
            notes = Notes.of(settings, (row[0] for row in partials.select("notes").dropna().collect()))
        if not notes.posts:
            raise InputError(f"No post of {source.name} has one author in the column {settings.author!r}.")
        notes.refuse_unreadable_columns(source.name)
        if posts.read - notes.posts > settings.max_rejects * posts.read:
            losses.check_share(rejects.tally(posts.read, notes.posts, posts.rejects), settings.max_rejects)

        with progress.step("Adding up authors"):
            partials, conflicts = _with_kept_values(partials.drop("notes"), rows, settings, cleanup)
            table = _stored(_features(partials, extractor, pseudonyms), out)
            store = Folder(out) if out else Scratch()
            left_out = store.put("rejects", _discreet(posts.rejects, pseudonyms))
            authors, kept = table.agg(F.count("*"), F.sum("posts")).collect()[0]
            counts = rejects.tally(posts.read, kept, left_out)

        counts |= {"authors": authors, "conflicts": conflicts} | notes.for_manifest()
        if manifest and out:
            Folder(out).put_small("catalogue", extractor.catalogue)
            manifest.save(stages={"features": counts})
    _warn(counts, notes)
    return Features(table, extractor.catalogue, left_out, counts)


def _classifier(settings: FeatureSettings) -> tuple[Tagger, Flagged] | tuple[None, None]:
    if settings.classifier is None:
        return None, None
    tagger = load_tagger(absolute(settings.classifier))
    flag = settings.flag or tagger.score_class
    if flag not in tagger.classes:
        raise InputError(f"--flag: the classifier has no class {flag!r}. {choices(flag, tagger.classes)}")
    tagger.tokenizer.prepare()
    return tagger, Flagged(flag, basename(absolute(settings.classifier)))


def _open(data: Data, settings: FeatureSettings, cleanup: ExitStack) -> tuple[Rows, DataFrame]:
    fields = {"author": settings.author, **settings.measured_fields, **settings.kept_fields}
    fields |= {"id": settings.id} if settings.id else {}
    # Files are checked before the JVM starts. A DataFrame's columns are cast as soon as it is opened.
    source = open_rows(data, fields, settings.missing) if isinstance(data, Source) else None
    cleanup.enter_context(times_in_utc())
    source = source or open_rows(data, fields, settings.missing)
    if settings.time:
        source = year_first(source, settings.time, settings.date_order)
    return source, sifting.authored_rows(source)


def _check_start(
    source: Rows,
    rows: DataFrame,
    settings: FeatureSettings,
    extractor: Extractor,
    pseudonyms: Pseudonyms | None,
) -> None:
    """Try the first rows, so that a column of the wrong kind stops the run at once."""
    if not (settings.time or settings.count or settings.keep):
        return
    first = rows.where(F.col("broken").isNull() & F.col("author").isNotNull()).limit(_SAMPLE_ROWS).collect()
    if not first:
        return
    schema = pa.schema([(name, pa.string()) for name in rows.columns])
    sample = pa.RecordBatch.from_pylist([row.asDict() for row in first], schema)
    privacy.refuse_kept_text(settings, sample)
    if pseudonyms:
        privacy.refuse_kept_authors(settings, sample)
        privacy.warn_of_kept_names(settings, sample)
    notes = Notes.of(settings, extractor.partial_sums(sample)["notes"].drop_null().to_pylist())
    notes.refuse_unreadable_columns(f"the first {len(first):,} rows of {source.name}")


def _provenance(
    data: Data, source: Rows, settings: FeatureSettings, inputs: dict[str, Any], pseudonyms: Pseudonyms | None
) -> dict[str, Any]:
    options = (data.model_dump() if isinstance(data, Source) else {}) | settings.model_dump()
    files = source.fingerprint
    if pseudonyms and files:
        # Timelines are often saved as a file an author, under the author's name.
        options["path"] = [pseudonyms.of(path) for path in options["path"]]
        files = [file | {"path": pseudonyms.of(file["path"])} for file in files]
    return {"settings": options | {"pseudonymised": bool(pseudonyms)}, "inputs": {"posts": files} | inputs}


def _cached(frame: DataFrame, cleanup: ExitStack) -> DataFrame:
    cleanup.callback(frame.unpersist)
    return frame.persist(StorageLevel.DISK_ONLY)


def _partial_sums(
    posts: DataFrame, settings: FeatureSettings, extractor: Extractor, classifier: Tagger | None
) -> DataFrame:
    posts = posts.select("author", *settings.measured_fields)
    if classifier:
        carried = [name.replace("text", "whole_text") for name in posts.columns]
        tagged = tag_posts(posts.withColumn("whole_text", F.col("text")), classifier, carried)
        posts = tagged.withColumnRenamed("whole_text", "text").drop("score")

    def add_up(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return map(extractor.partial_sums, filter(len, _merged(batches)))

    return posts.mapInArrow(add_up, PARTIAL_SCHEMA)


def _with_kept_values(
    partials: DataFrame, rows: DataFrame, settings: FeatureSettings, cleanup: ExitStack
) -> tuple[DataFrame, dict[str, int]]:
    """Also, for each kept column, the number of authors whose values conflict."""
    if not (fields := list(settings.kept_fields)):
        return partials, {}
    values = _cached(sifting.kept_values(rows, fields), cleanup)
    conflicts = values.agg(*(F.count_if(f"{field}_conflict") for field in fields)).collect()[0]
    joined = partials.join(values.select("author", *fields), "author", "left")
    return joined, dict(zip(settings.keep, conflicts, strict=True))


def _features(partials: DataFrame, extractor: Extractor, pseudonyms: Pseudonyms | None) -> DataFrame:
    if pseudonyms:
        # Before the sort, or the order of the rows would tell of the real names.
        partials = partials.withColumn("author", pseudonyms.of_column("author"))
    together = partials.repartition("author").sortWithinPartitions("author")
    return together.mapInArrow(lambda rows: extractor.features(rows), from_arrow_schema(extractor.schema))


def _stored(table: DataFrame, out: str | None) -> DataFrame:
    """Unlike the other tables, this one has columns that `schemas/` cannot list."""
    if out is None:
        return table.localCheckpoint()
    path = f"{out}/features"
    write_as_it_is(table, "features", path)
    return spark_session().read.schema(table.schema).parquet(literal_uri(path))


def _discreet(left_out: DataFrame, pseudonyms: Pseudonyms | None) -> DataFrame:
    """A broken record holds text, and where a post was cut in two, so may what stands for its id."""
    left_out = left_out.withColumn("detail", F.lit(None).cast("string"))
    if "id" in left_out.columns:
        is_id = (F.col("reason") != Reason.BROKEN) | F.col("id").rlike(r"^(?=\S*[0-9])\S+$")
        left_out = left_out.withColumn("id", F.when(is_id, F.col("id")))
    if pseudonyms is None:
        return left_out
    # A post's id leads to its author, and a file may be named after them.
    names = [name for name in ("id", "source") if name in left_out.columns]
    return left_out.withColumns({name: pseudonyms.of_column(name) for name in names})


def _warn(counts: dict[str, Any], notes: Notes) -> None:
    if counts["rejected"]:
        progress.warn(rejects.describe(counts, "rows"))
    if notes.settings.id == notes.settings.author and Reason.REPEATED_DIFFERENTLY in counts["reasons"]:
        progress.warn(
            "The author is also the id, so each author has one post. To count them all, give --id ''."
        )
    elif Reason.CONFLICTING_AUTHORS in counts["reasons"]:
        progress.warn("If the ids start again for each author, give --id '' to count every row.")
    for column, authors in counts["conflicts"].items():
        if authors:
            progress.warn(
                f"--keep {column}: {authors:,} of {counts['authors']:,} authors have more than one value, "
                "and get null. For the mean of a number that changes, give --count."
            )
    notes.warn()
