"""`track`: tags and classifies posts, and writes the signal's tables and its chart."""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from fairtrack.classifiers.cascade import Cascade, load_cascade
from fairtrack.classifiers.post_kinds import KINDS, NAMED_KINDS
from fairtrack.classifiers.tagger.interface import AS_GROUPS
from fairtrack.commands.saved_models import as_in_its_study
from fairtrack.commands.track.drift import drift_of
from fairtrack.commands.track.options import TrackOptions
from fairtrack.commands.track.periods import periods_of
from fairtrack.commands.writing import writing
from fairtrack.core.errors import InputError, listing
from fairtrack.core.manifest import Stages, Tracked
from fairtrack.core.notices import Kind, Notice
from fairtrack.core.privacy import form_of, shown_cell
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.dates import year_first
from fairtrack.inputs.groups import Grouping, grouping_of, regrouped
from fairtrack.inputs.posts import read_posts
from fairtrack.inputs.rows import Data, Rows, open_with_features
from fairtrack.inputs.times import ALLOWED_TIMES
from fairtrack.models.interface import THRESHOLD
from fairtrack.report.pages import print_summary
from fairtrack.runtime import progress
from fairtrack.runtime.engines import SparkEngine
from fairtrack.runtime.session import SparkFrame, opened_in_utc
from fairtrack.stats import signals
from fairtrack.stats.signals import CELL
from fairtrack.storage.results import load_results

MAX_CELLS = 1_000_000
_ANSWERS = ("score", "outer", "kind", "copy_key")


@dataclass(frozen=True)
class Signal:
    signal: pd.DataFrame
    signal_total: pd.DataFrame
    # Null unless they were asked for.
    scores: SparkFrame | None
    rejects: SparkFrame
    warnings: list[Notice]


def perform(data: Data, options: TrackOptions) -> Signal:
    cascade = load_cascade(options.run, options.task)
    tagger = None if options.group else cascade.tagger
    cascade = replace(cascade, tagger=tagger, by_group=True, only_grouped=True)
    cascade.prepare()
    with (
        writing(data, options) as store,
        opened_in_utc(lambda: _open(data, options, cascade)) as rows,
        SparkEngine() as engine,
    ):
        with progress.step("Classifying posts"), read_posts(rows, options.max_rejects) as posts:
            scored = engine.kept(_scored(posts.kept, cascade, options))
            cells = _cells(scored, rows.name, options)
            if cascade.text_field:
                for column, kind in NAMED_KINDS.items():
                    cells[column] = cells["posts"] * (cells["kind"] == kind)
            detail = f"CASE WHEN reason = '{Reason.NO_TIME}' THEN {shown_cell('time')} END"
            store.put("rejects", posts.rejects.unionByName(rejects.rejected(scored, "track", detail=detail)))
            counts = rejects.tally(posts.read, int(cells["posts"].sum()), store.get("rejects"))
            if Reason.NO_TIME in counts.reasons and (time := _unread_time(scored)):
                progress.warn(f"Column {options.time!r} holds a value like {form_of(time)}. {ALLOWED_TIMES}")
            rejects.check_share(counts, options.max_rejects)
            kept = scored.where("reason IS NULL").selectExpr("*", f"score >= {THRESHOLD} AS prediction")
            if options.scores:
                store.put("scores", kept)
            drift = drift_of(kept, posts.kept, cells.groupby("period")["posts"].sum(), cascade)
        entry = Tracked(**dict(counts) | drift.for_manifest)
        signal, total = signals.signals_of(
            cells, cascade.rates, options.min_posts, cascade.card["representative"], drift.doubted_periods
        )
        store.put("signal", signal)
        store.put("signal_total", total)
        progress.warn(*drift.warnings, *_uncorrected(signal), kind=Kind.SIGNAL)
        progress.warn(*cascade.card["warnings"], kind=Kind.FITTING)
        if counts.rejected:
            progress.warn(rejects.describe(counts), *rejects.uneven_in(scored, "posts"), kind=Kind.LEFT_OUT)
        entry.warnings = list(progress.warnings())
        inputs = {"posts": rows.fingerprint, "model": cascade.card["checksum"]}
        store.record(inputs=inputs, stages=Stages(track=entry), model=cascade.note)
    scores = store.get("scores") if options.scores else None
    tables = store.get_small("signal"), store.get_small("signal_total")
    return Signal(*tables, scores, store.get("rejects"), store.manifest.notices)


def show(_: Signal, options: TrackOptions) -> None:
    print_summary(load_results(f"{options.out}"), f"{options.out}")


def _open(data: Data, options: TrackOptions, cascade: Cascade) -> Rows:
    features, column = cascade.card["inputs"]["features"], options.group or cascade.card["groups"]["column"]
    named = {"id": options.id, "text": options.text if cascade.text_field else None}
    named |= {"time": options.time, "region": options.region}
    if not cascade.tagger:
        named["group"] = column
    elif options.group_map or options.bands:
        raise InputError("--group-map and --bands go with --group. This study's groups are a tagger's.")
    options = as_in_its_study(cascade, options, [] if cascade.tagger else [column])
    rows = open_with_features(data, named, features, options.missing)
    if not cascade.tagger:
        rows = regrouped(
            rows, "group", grouping_of(options, column, [column], cascade.groups), checks_map=False
        )
    if options.region:
        rows = regrouped(rows, "region", Grouping(options.region))
    return year_first(rows, options.time, options.date_order)


def _scored(posts: SparkFrame, cascade: Cascade, options: TrackOptions) -> SparkFrame:
    """With no text, but `group`, `period`, the `_ANSWERS`, and any `reason` to leave it out."""
    if cascade.tagger:
        posts = cascade.tagger.over(posts, posts.columns, AS_GROUPS)
    keep = ["id", "source", "time", *CELL]
    scored = cascade.over(
        posts.selectExpr("*", "time AS period"),
        keep,
        {name: name for name in _ANSWERS} | {"reason": "refusal"},
        {"period": partial(periods_of, period=options.period, timezone=options.timezone)},
    )
    unplaced = [("period IS NULL", Reason.NO_TIME)]
    if options.region:
        unplaced.append(("region IS NULL", Reason.NO_REGION))
    reason = f"coalesce(nullif(refusal, '{Reason.NO_MODEL}'), {rejects.first_fault(*unplaced)}, refusal)"
    return scored.selectExpr(*(f"`{name}`" for name in (*keep, *_ANSWERS)), f"{reason} AS reason")


def _unread_time(scored: SparkFrame) -> str | None:
    return scored.where(f"reason = '{Reason.NO_TIME}'").selectExpr("min(time)").collect()[0][0]


def _cells(scored: SparkFrame, name: str, options: TrackOptions) -> pd.DataFrame:
    """The counts of each cell and kind of post, as `signals_of` takes them."""
    from pyspark.sql import Window
    from pyspark.sql import functions as F

    flagged, passed = (F.count_if(F.col(column) >= THRESHOLD) for column in ("score", "outer"))
    sums = [F.count("*").alias("posts"), flagged.alias("flagged"), passed.alias("passed")]
    texts = scored.where("reason IS NULL").groupBy(*CELL, "kind", "copy_key").agg(*sums)
    for name, within in signals.SQUARES.items():
        copies = F.sum("posts").over(Window.partitionBy(*within, "copy_key"))
        texts = texts.withColumn(name, F.when(F.isnull("copy_key"), 1).otherwise(copies) * F.col("posts"))
    counted = ("posts", "flagged", "passed", *signals.SQUARES)
    by_kind = texts.groupBy(*CELL, "kind").agg(*(F.sum(name).alias(name) for name in counted))
    cells = by_kind.limit(len(KINDS) * MAX_CELLS + 1).toPandas()
    if len(cells.drop_duplicates(CELL)) > MAX_CELLS:
        raise InputError(
            f"The signal would have over {MAX_CELLS:,} rows. Take longer periods, or fewer regions."
        )
    if cells.empty:
        reason, hint = scored.groupBy("reason").count().orderBy(F.desc("count")).first()[0], ""
        if reason == Reason.NO_TIME:
            hint = f" Column {options.time!r} holds {_unread_time(scored)!r}. {ALLOWED_TIMES}"
        raise InputError(f"No post of {name} can be tracked. The commonest reason: {reason}.{hint}")
    return cells.sort_values([*CELL, "kind"], ignore_index=True)


def _uncorrected(signal: pd.DataFrame) -> list[str]:
    reasons = signal[signal["reason"] != signals.SUPPRESSED].groupby("reason")["group"]
    return [
        f"{len(groups):,} of {len(signal):,} rows, of {listing(groups.unique(), 5)}, have no corrected "
        f"share: {why}."
        for why, groups in reasons
    ]
