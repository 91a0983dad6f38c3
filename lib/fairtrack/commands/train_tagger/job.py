"""`train-tagger`: labels posts on Spark, streams them to the fit, and measures the result."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairtrack.classifiers.tagger.model import FILES, Tagger
from fairtrack.classifiers.tagger.tagging import tag_posts
from fairtrack.classifiers.tagger.teacher import Teacher, load_teacher
from fairtrack.commands.options import ReadingOptions
from fairtrack.commands.train_tagger import weak_labels
from fairtrack.commands.train_tagger.fitting import BLOCK_POSTS, Blocks, TaggerSettings, fit_tagger
from fairtrack.core.errors import InputError, choices, listing
from fairtrack.core.reasons import Reason
from fairtrack.inputs import losses, rejects
from fairtrack.inputs.groups import Grouping, regrouped
from fairtrack.inputs.posts import read_posts
from fairtrack.inputs.rows import open_rows
from fairtrack.inputs.source import Source
from fairtrack.inputs.tidying import trimmed
from fairtrack.models.sequences import MIN_WORD_COUNT
from fairtrack.runtime import keras_backend, progress
from fairtrack.runtime.gpus import use_the_drivers_gpus
from fairtrack.runtime.session import spark_session
from fairtrack.storage.manifest import writing_to
from fairtrack.storage.stores import Folder
from fairtrack.text.tokenizers import TOKENIZERS
from fairtrack.text.tokens import URL, USER, Vocabulary
from fairtrack.text.vectors import check_vectors, load_vectors

HELD_OUT_SHARE = 0.2
MAX_CLASSES = 50
_VALIDATION_SHARE = 0.05
_POSTS_A_PARTITION = 5 * BLOCK_POSTS
_AS_IT_STANDS = ReadingOptions()
_MEANING = {
    "column": "agreement with the label column",
    "release": "agreement with the TwitterAAE release's estimates, not accuracy",
    "teacher": "agreement with the teacher, not accuracy",
}


@dataclass(frozen=True)
class Labelling:
    """Exactly one is given."""

    column: str | None = None
    teacher: str | None = None
    release: bool = False

    @property
    def kind(self) -> str:
        given = [name for name, value in vars(self).items() if value]
        if len(given) != 1:
            raise InputError("Give exactly one source of labels: --label, --teacher or --format twitteraae.")
        return given[0]

    @property
    def fields(self) -> dict[str, str]:
        if self.column:
            return {"group": self.column}
        return {name: name for name in ("african_american", "white")} if self.release else {}


def train_tagger(
    source: Source | DataFrame,
    fields: dict[str, str],
    labelling: Labelling,
    settings: TaggerSettings,
    out: str,
    reading: ReadingOptions = _AS_IT_STANDS,
) -> dict[str, Any]:
    """Write the tagger's folder, and return its card."""
    meaning = _MEANING[labelling.kind]
    if not labelling.column:
        _check_score_class(settings.score_class, [weak_labels.AAE, weak_labels.SAE])
    keras_backend.check_installed("Training a tagger")
    TOKENIZERS[settings.tokenizer].prepare()
    rows = open_rows(source, fields | labelling.fields, reading.missing)
    if labelling.column:
        rows = regrouped(rows, "group", Grouping(labelling.column, known=[settings.score_class]))
    if settings.embeddings:
        check_vectors(settings.embeddings)
    teacher = load_teacher(labelling.teacher) if labelling.teacher else None

    with ExitStack() as cleanup:
        manifest = cleanup.enter_context(writing_to(out, "train-tagger", [*FILES, "rejects"]))
        use_the_drivers_gpus(spark_session())
        manifest.save()
        with progress.step("Reading and labelling posts"):
            posts = cleanup.enter_context(read_posts(rows, Reason.CONFLICTING_LABELS, reading.max_rejects))
            judged = _labelled(posts.kept, labelling, teacher, settings).persist(StorageLevel.DISK_ONLY)
            cleanup.callback(judged.unpersist)
            usable = judged.where(F.col("reason").isNull())
            chosen, selection = _select(usable, labelling, settings.seed)
            left_out = posts.rejects.unionByName(rejects.rejected(judged, "read"))
            counts = rejects.tally(posts.read, usable.count(), left_out)
            losses.check_share(counts, reading.max_rejects)
            classes = list(selection["classes"])
            score_class = _score_class(selection["classes"], settings.score_class)
            parts, sizes = _divide(chosen, classes, settings.seed)
        tagger, training = _fit(parts, sizes, classes, score_class, settings)
        with progress.step("Measuring on held-out posts"):
            metrics = _measure(tagger, parts["held_out"])
            Folder(out).put("rejects", left_out)

        if counts["rejected"]:
            progress.warn(rejects.describe(counts, "rows"))
        training |= {
            "labels": labelling.kind,
            "settings": settings.model_dump(),
            "selection": selection,
            "posts": sizes,
        }
        card = tagger.save(out, {"metrics_are": meaning, "metrics": metrics, "training": training})
        manifest.save(inputs={"posts": rows.fingerprint}, stages={"read": counts})
    return card


def _draw(seed: int, purpose: str, column: str) -> Column:
    """A number from 0 to 1 that is fixed by the value, wherever its row happens to be."""
    return F.pmod(F.xxhash64(F.lit(seed), F.lit(purpose), column), F.lit(10**9)) / 10**9


def _labelled(
    posts: DataFrame, labelling: Labelling, teacher: Teacher | None, settings: TaggerSettings
) -> DataFrame:
    """Posts with `tokens`, a `group` where the labels give one, and a `reason` where they are of no use."""
    if labelling.release:
        posts = posts.withColumn("group", weak_labels.release_label())
    posts = TOKENIZERS[settings.tokenizer].with_tokens(posts.withColumn("original", F.col("text")))
    if teacher:
        posts = weak_labels.teach(posts, teacher)
    reason = (
        F.when(trimmed(F.col("original")).isNull(), Reason.EMPTY_TEXT)
        .when(F.size(F.array_except("tokens", F.array(F.lit(USER), F.lit(URL)))) == 0, Reason.NOTHING_TO_READ)
        .when(F.col("group").isNull() & F.lit(bool(labelling.column)), Reason.NO_LABEL)
    )
    return posts.select(
        "id", F.col("original").alias("text"), "tokens", "group", "source", reason.alias("reason")
    )


def _class_counts(posts: DataFrame) -> dict[str, int]:
    return dict(posts.groupBy("group").count().orderBy("group").limit(MAX_CLASSES + 1).collect())


def _select(usable: DataFrame, labelling: Labelling, seed: int) -> tuple[DataFrame, dict[str, Any]]:
    chosen = usable.where(F.col("group").isNotNull())
    counts = labelled = _class_counts(chosen)
    if not 2 <= len(counts) <= MAX_CLASSES:
        where = f"--label {labelling.column}" if labelling.column else f"The {labelling.kind}"
        raise InputError(
            f"{where} gives {'too many' if len(counts) > 2 else 'too few'} classes: {listing(counts, 5)}. "
            f"A tagger needs from 2 to {MAX_CLASSES}."
        )
    if labelling.release:
        chosen = weak_labels.sample_sae_down(chosen, labelled, _draw(seed, "sample", "id"))
        counts = _class_counts(chosen)
    unclear = usable.count() - sum(labelled.values())
    return chosen, {
        "classes": counts,
        "unclear": unclear,
        "sampled_out": sum(labelled.values()) - sum(counts.values()),
    }


def _check_score_class(asked: str | None, classes: list[str]) -> None:
    if asked is not None and asked not in classes:
        raise InputError(f"--score-class {asked!r} is not a class. {choices(asked, classes)}")


def _score_class(counts: dict[str, int], asked: str | None) -> str:
    _check_score_class(asked, list(counts))
    return asked or (weak_labels.AAE if weak_labels.AAE in counts else min(counts, key=counts.__getitem__))


def _divide(chosen: DataFrame, classes: list[str], seed: int) -> tuple[dict[str, DataFrame], dict[str, int]]:
    """Drawn by tokens, so that a text that is repeated is never both learnt and measured."""
    draw = _draw(seed, "divide", "tokens")
    part = (
        F.when(draw < HELD_OUT_SHARE, "held_out")
        .when(draw < HELD_OUT_SHARE + _VALIDATION_SHARE, "validation")
        .otherwise("train")
    )
    counts = chosen.groupBy(part, "group").count().collect()
    names = ("train", "validation", "held_out")
    sizes = {name: sum(count for each, _, count in counts if each == name) for name in names}
    unlearnt = set(classes) - {group for each, group, _ in counts if each == "train"}
    if unlearnt or not all(sizes.values()):
        raise InputError(
            f"There are too few different texts to train on: {sizes['train']:,} for training, "
            f"{sizes['validation']:,} for validation and {sizes['held_out']:,} to hold out"
            + (f", and none of {listing(sorted(unlearnt))} for training." if unlearnt else ".")
        )
    return {name: chosen.where(part == name) for name in names}, sizes


def _stream(posts: DataFrame, size: int, classes: list[str], seed: int) -> Iterator[tuple[list[str], int]]:
    """In an order fixed by the seed, with one small partition at a time on the driver."""
    order = [_draw(seed, "order", "id"), F.col("id")]
    shuffled = posts.repartitionByRange(size // _POSTS_A_PARTITION + 1, *order).sortWithinPartitions(*order)
    for tokens, group in shuffled.select("tokens", "group").toLocalIterator():
        yield tokens, classes.index(group)


def _fit(
    parts: dict[str, DataFrame],
    sizes: dict[str, int],
    classes: list[str],
    score_class: str,
    settings: TaggerSettings,
) -> tuple[Tagger, dict[str, Any]]:
    with TemporaryDirectory(prefix="fairtrack-") as scratch:
        with progress.step("Counting words and shuffling posts"):
            words = parts["train"].select(F.explode("tokens").alias("word")).groupBy("word").count()
            frequent = words.where(F.col("count") >= MIN_WORD_COUNT).orderBy(F.desc("count"), "word")
            vocabulary = Vocabulary(row.word for row in frequent.limit(settings.vocabulary).collect())
            vectors = load_vectors(settings.embeddings, vocabulary.words) if settings.embeddings else None
            train, validation = (
                Blocks(Path(scratch, name)).fill(
                    _stream(parts[name], sizes[name], classes, settings.seed), vocabulary
                )
                for name in ("train", "validation")
            )
        with progress.step("Training the tagger") as step:
            weights, record = fit_tagger(
                train, validation, vocabulary, vectors, len(classes), settings, step.report
            )
    return Tagger(classes, score_class, settings.tokenizer, vocabulary.words, weights), record


def _measure(tagger: Tagger, held_out: DataFrame) -> dict[str, dict[str, Any]]:
    """From the raw texts, by the very path that `tag` takes."""
    tags = tag_posts(held_out, tagger).select("id", F.col("group").alias("tag"))
    pairs = held_out.join(tags, "id", "inner").groupBy("group", "tag").count().collect()
    metrics = {}
    for name in tagger.classes:
        right = sum(count for group, tag, count in pairs if group == tag == name)
        actual = sum(count for group, _, count in pairs if group == name)
        tagged = sum(count for _, tag, count in pairs if tag == name)
        metrics[name] = {
            "precision": right / tagged if tagged else None,
            "recall": right / actual if actual else None,
            "f1": 2 * right / (actual + tagged) if actual + tagged else None,
            "support": actual,
        }
    return metrics
