"""`track`: tags and classifies posts, and writes the `signal` table and its chart."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.classifiers.cascade import Cascade, classify
from fairtrack.classifiers.saved import load_cascade
from fairtrack.classifiers.tagger.model import Tagger
from fairtrack.classifiers.tagger.tagging import tag_posts
from fairtrack.commands.track.drift import drift_of
from fairtrack.commands.track.settings import TrackSettings
from fairtrack.core.errors import InputError, listing
from fairtrack.core.reasons import Reason
from fairtrack.core.schemas import conformed
from fairtrack.inputs import losses, rejects
from fairtrack.inputs.dates import year_first
from fairtrack.inputs.groups import Grouping, regrouped
from fairtrack.inputs.posts import read_posts
from fairtrack.inputs.rows import Data, Rows, open_with_features
from fairtrack.inputs.source import Source
from fairtrack.inputs.tidying import trimmed
from fairtrack.inputs.times import ALLOWED_TIMES
from fairtrack.models.interface import THRESHOLD
from fairtrack.report.signal_page import SIGNAL_FILES, write_signal_report
from fairtrack.runtime import progress
from fairtrack.runtime.session import times_in_utc
from fairtrack.stats import correction
from fairtrack.storage.manifest import Manifest, writing_to
from fairtrack.storage.stores import Folder, Scratch
from fairtrack.text.encoder import Encoder

_TABLES = ("signal", "scores", "rejects")
MAX_CELLS = 1_000_000


@dataclass(frozen=True)
class Tracked:
    signal: pd.DataFrame
    # Null unless they were asked for.
    scores: DataFrame | None
    rejects: DataFrame
    warnings: list[str]


def track(data: Data, settings: TrackSettings, out: str | None) -> Tracked:
    models, tagger = load_cascade(settings.run, settings.task)
    cascade, tagger = Cascade(models), None if settings.group else tagger
    encoders = cascade.open_encoders()
    for tokenizer in [cascade.tokenizer] * cascade.inputs["text"] + ([tagger.tokenizer] if tagger else []):
        tokenizer.prepare()
    # Files are checked before the JVM starts. A DataFrame's columns are cast as soon as it is opened.
    rows = _open(data, settings, cascade, tagger) if isinstance(data, Source) else None
    with writing_to(out, "track", [*_TABLES, *SIGNAL_FILES]) as manifest, times_in_utc():
        rows = rows or _open(data, settings, cascade, tagger)
        return _track(rows, cascade, tagger, encoders, settings, manifest)


def _track(
    rows: Rows,
    cascade: Cascade,
    tagger: Tagger | None,
    encoders: dict[str, Encoder],
    settings: TrackSettings,
    manifest: Manifest | None,
) -> Tracked:
    card = cascade.models[0].card
    store = Folder(manifest.folder) if manifest else Scratch()
    with progress.step("Classifying posts"), read_posts(rows, max_rejects=settings.max_rejects) as posts:
        scored = classify(_grouped(posts.kept, tagger, card), cascade, encoders, settings)
        scored = _with_reasons(scored, settings).persist(StorageLevel.DISK_ONLY)
        try:
            cells = _cells(scored, rows.name, settings)
            detail = F.when(F.col("reason") == Reason.NO_TIME, F.col("time"))
            left_out = posts.rejects.unionByName(rejects.rejected(scored, "track", detail))
            entry = rejects.tally(posts.read, int(cells["posts"].sum()), left_out)
            doubts = _doubts(entry, scored, settings)
            if manifest and isinstance(store, Folder):
                inputs = {"posts": rows.fingerprint, "model": card["checksum"]}
                manifest.save(settings=settings.model_dump(), inputs=inputs, stages={})
                for name in (*_TABLES, *SIGNAL_FILES):
                    store.delete(name)
            left_out = store.put("rejects", left_out)
            kept = scored.where("reason IS NULL").withColumn("prediction", F.col("score") >= THRESHOLD)
            scores = store.put("scores", kept) if settings.scores else None
            entry |= drift_of(kept, posts.kept, entry["kept"], cascade)
        finally:
            scored.unpersist()
    test = card["tests"].get("cascade") or card["tests"]["task"]
    rates = pd.DataFrame(test["rates"])
    rates = rates.merge(pd.DataFrame(test["kinds"]), "left", "group") if test.get("kinds") else rates
    signal = correction.signal_of(cells, rates, settings.min_posts, card["representative"])
    signal = conformed(signal, "signal")
    entry["warnings"] += [*card["warnings"], *_uncorrected(signal)]
    entry["warnings"] += [rejects.describe(entry, "rows")] * bool(entry["rejected"]) + doubts
    for warning in entry["warnings"]:
        progress.warn(warning)
    if manifest and isinstance(store, Folder):
        store.put_small("signal", signal)
        model = {key: card[key] for key in ("within", "model", "mitigation", "groups")} | {
            "rates": test["rates"]
        }
        manifest.save(stages={"track": entry}, model=model)
        write_signal_report(store.path)
    return Tracked(signal, scores, left_out, entry["warnings"])


def _open(data: Data, settings: TrackSettings, cascade: Cascade, tagger: Tagger | None) -> Rows:
    features, column = (
        cascade.inputs["features"],
        settings.group or cascade.models[0].card["groups"]["column"],
    )
    named = {
        "id": settings.id,
        "text": settings.text if cascade.inputs["text"] else None,
        "time": settings.time,
        "region": settings.region,
        **({} if tagger else {"group": column}),
        **({"cost": None} if features else {}),
    }
    if tagger and (settings.group_map or settings.bands):
        raise InputError("--group-map and --bands go with --group. This study's groups are a tagger's.")
    settings = cascade.as_in_its_study(settings, [] if tagger else [column])
    rows = open_with_features(data, named, features, settings.missing)
    if not tagger:
        rows = regrouped(rows, "group", settings.grouping(column, [column], cascade.groups), checks_map=False)
    if settings.region:
        rows = regrouped(rows, "region", Grouping(settings.region))
    return year_first(rows, settings.time, settings.date_order)


def _grouped(posts: DataFrame, tagger: Tagger | None, card: dict[str, Any]) -> DataFrame:
    """With `group`, and the `fault` that keeps a post from being classified."""
    if tagger:
        carried = [name for name in posts.columns if name != "text"] + ["original"]
        posts = tag_posts(posts.withColumn("original", F.col("text")), tagger, carried)
        posts = posts.drop("score").withColumnRenamed("original", "text")
    keep = card["groups"]["keep"]
    fault = (
        F.when(trimmed(F.col("text")).isNull() & F.lit(card["inputs"]["text"]), Reason.EMPTY_TEXT)
        .when(F.col("group").isNull(), Reason.NOTHING_TO_READ if tagger else Reason.NO_GROUP)
        .when(~F.col("group").isin(keep) if keep else F.lit(False), Reason.GROUP_NOT_KEPT)
    )
    return posts.withColumn("fault", fault)


def _with_reasons(scored: DataFrame, settings: TrackSettings) -> DataFrame:
    reason = (
        F.when(F.col("period").isNull(), Reason.NO_TIME)
        .when(F.col("region").isNull() & F.lit(bool(settings.region)), Reason.NO_REGION)
        .when(F.col("score").isNull(), Reason.NO_MODEL)
    )
    return scored.withColumn("reason", F.coalesce("fault", reason))


def _cells(scored: DataFrame, name: str, settings: TrackSettings) -> pd.DataFrame:
    if refused := scored.where("refused IS NOT NULL").first():
        raise InputError(f"{name}: {refused.refused}")
    keys = ["period", "group", "region"]
    sums = [F.count("*").alias("posts")]
    sums += [
        F.count_if(F.col(of) >= THRESHOLD).alias(to) for of, to in [("score", "flagged"), ("outer", "passed")]
    ]
    cells = scored.where("reason IS NULL").groupBy(keys).agg(*sums).limit(MAX_CELLS + 1).toPandas()
    if len(cells) > MAX_CELLS:
        raise InputError(
            f"The signal would have over {MAX_CELLS:,} rows. Take longer periods, or fewer regions."
        )
    if cells.empty:
        reason = (
            scored.groupBy("reason").agg(F.count("*").alias("n"), F.min("time")).orderBy(F.desc("n")).first()
        )
        hint = f" Column {settings.time!r} holds {reason[2]!r}. {ALLOWED_TIMES}" * (
            reason[0] == Reason.NO_TIME
        )
        raise InputError(f"No post of {name} can be tracked. The commonest reason: {reason[0]}.{hint}")
    return cells.sort_values(keys, ignore_index=True)


def _doubts(entry: dict[str, Any], scored: DataFrame, settings: TrackSettings) -> list[str]:
    """Stops the job if too much is left out."""
    unread = scored.where((F.col("reason") == Reason.NO_TIME) & F.col("time").isNotNull())
    if Reason.NO_TIME in entry["reasons"] and (time := unread.agg(F.min("time")).collect()[0][0]):
        progress.warn(f"Column {settings.time!r} holds {time[:40]!r}. {ALLOWED_TIMES}")
    losses.check_share(entry, settings.max_rejects)
    return losses.uneven_in(scored, "posts") if entry["rejected"] else []


def _uncorrected(signal: pd.DataFrame) -> list[str]:
    reasons = signal[signal["reason"] != correction.SUPPRESSED].groupby("reason")["group"]
    return [
        f"{len(groups):,} of {len(signal):,} rows, of {listing(groups.unique(), 5)}, have no corrected "
        f"share: {why}."
        for why, groups in reasons
    ]
