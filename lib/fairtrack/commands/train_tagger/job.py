"""`train-tagger`: labels posts on Spark, streams them to the fit, and measures the result."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from fairtrack.classifiers.tagger.model import CARD, Tagger
from fairtrack.classifiers.tagger.teacher import AAE, SAE, Teacher, load_teacher
from fairtrack.commands.train_tagger import weak_labels
from fairtrack.commands.train_tagger.fitting import BLOCK_POSTS, Blocks, fit_tagger
from fairtrack.commands.train_tagger.options import TaggerSettings, TrainTaggerOptions
from fairtrack.commands.writing import writing
from fairtrack.core.errors import InputError, choices, listing
from fairtrack.core.manifest import ReadStage, Stages
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.groups import Grouping, regrouped
from fairtrack.inputs.posts import read_posts, with_unread
from fairtrack.inputs.rows import Data, open_rows
from fairtrack.inputs.source import Source
from fairtrack.models.sequences import MIN_WORD_COUNT
from fairtrack.report.terminal import print_tagger
from fairtrack.runtime import keras_backend, progress
from fairtrack.runtime.engines import SparkEngine
from fairtrack.runtime.gpus import use_the_drivers_gpus
from fairtrack.text.tokenizers import TOKENIZERS
from fairtrack.text.tokens import URL, USER, Vocabulary
from fairtrack.text.vectors import check_vectors, load_vectors

HELD_OUT_SHARE = 0.2
MAX_CLASSES = 50
_VALIDATION_SHARE = 0.05
_POSTS_A_PARTITION = 5 * BLOCK_POSTS
_MEANING = {
    "column": "agreement with the label column",
    "release": "agreement with the TwitterAAE release's estimates, not accuracy",
    "teacher": "agreement with the teacher, not accuracy",
}


def perform(data: Data, options: TrainTaggerOptions) -> dict[str, Any]:
    """Writes the tagger's folder, and returns its card."""
    kind, fields = _source_of_labels(data, options)
    if not options.label:
        _check_score_class(options.score_class, [AAE, SAE])
    keras_backend.check_installed("Training a tagger")
    TOKENIZERS[options.tokenizer].prepare()
    rows = open_rows(data, {"id": options.id, "text": options.text} | fields, options.missing)
    if options.label:
        rows = regrouped(rows, "label", Grouping(options.label, known=[options.score_class]))
    if options.embeddings:
        check_vectors(options.embeddings)
    teacher = load_teacher(options.teacher) if options.teacher else None

    with writing(data, options) as store, SparkEngine() as engine, ExitStack() as cleanup:
        use_the_drivers_gpus(engine.spark)
        with progress.step("Reading and labelling posts"):
            posts = cleanup.enter_context(read_posts(rows, options.max_rejects))
            judged = engine.kept(_labelled(posts.kept, kind, teacher, options))
            usable = judged.where("reason IS NULL")
            chosen, selection = _select(usable, kind, options)
            store.put("rejects", posts.rejects.unionByName(rejects.rejected(judged, "read")))
            counts = rejects.tally(posts.read, usable.count(), store.get("rejects"))
            rejects.review(counts, options.max_rejects)
            classes = list(selection["classes"])
            score_class = _score_class(selection["classes"], options.score_class)
            parts, sizes = _divide(chosen, classes, options.seed)
        tagger, training = _fit(parts, sizes, classes, score_class, options)
        with progress.step("Measuring on held-out posts"):
            metrics = _measure(tagger, parts["held_out"])
        settings = options.model_dump(include=set(TaggerSettings.model_fields))
        training |= {"labels": kind, "settings": settings, "selection": selection, "posts": sizes}
        files = tagger.files({"metrics_are": _MEANING[kind], "metrics": metrics, "training": training})
        store.put_files(files)
        store.record(inputs={"posts": rows.fingerprint}, stages=Stages(read=ReadStage(**dict(counts))))
    return json.loads(files[CARD])


def show(card: dict[str, Any], options: TrainTaggerOptions) -> None:
    print_tagger(card)
    print(f"The tagger is in {options.out}")


def _source_of_labels(data: Data, options: TrainTaggerOptions) -> tuple[str, dict[str, str]]:
    """Its kind, and the fields that it needs."""
    if options.label and not options.teacher:
        return "column", {"label": options.label}
    if options.teacher and not options.label:
        return "teacher", {}
    if options.label or not (isinstance(data, Source) and data.format == "twitteraae"):
        raise InputError("Give exactly one source of labels: --label, --teacher or --format twitteraae.")
    return "release", {name: name for name in ("african_american", "white")}


def _draw(seed: int, purpose: str, column: str) -> Column:
    """A number from 0 to 1 that is fixed by the value, wherever its row happens to be."""
    return F.pmod(F.xxhash64(F.lit(seed), F.lit(purpose), column), F.lit(10**9)) / 10**9


def _labelled(posts: DataFrame, kind: str, teacher: Teacher | None, options: TrainTaggerOptions) -> DataFrame:
    """Posts with `tokens`, a `group` where the labels give one, and a `reason` where they are of no use."""
    posts = posts.withColumnRenamed("label", "group")
    if kind == "release":
        posts = posts.withColumn("group", weak_labels.release_label())
    posts = TOKENIZERS[options.tokenizer].with_tokens(posts.withColumn("raw", F.col("text")))
    if teacher:
        posts = weak_labels.teach(posts, teacher)
    unreadable = F.size(F.array_except("tokens", F.array(F.lit(USER), F.lit(URL)))) == 0
    posts = with_unread(posts.withColumnRenamed("raw", "text"), unreadable)
    unlabelled = F.when(F.col("group").isNull() & F.lit(kind == "column"), Reason.NO_LABEL)
    return posts.select(
        "id", "text", "tokens", "group", "source", F.coalesce("reason", unlabelled).alias("reason")
    )


def _class_counts(posts: DataFrame) -> dict[str, int]:
    return dict(posts.groupBy("group").count().orderBy("group").limit(MAX_CLASSES + 1).collect())


def _select(usable: DataFrame, kind: str, options: TrainTaggerOptions) -> tuple[DataFrame, dict[str, Any]]:
    chosen = usable.where(F.col("group").isNotNull())
    counts = labelled = _class_counts(chosen)
    if not 2 <= len(counts) <= MAX_CLASSES:
        where = f"--label {options.label}" if options.label else f"The {kind}"
        raise InputError(
            f"{where} gives {'too many' if len(counts) > 2 else 'too few'} classes: {listing(counts, 5)}. "
            f"A tagger needs from 2 to {MAX_CLASSES}."
        )
    if kind == "release":
        chosen = weak_labels.sample_sae_down(chosen, labelled, _draw(options.seed, "sample", "id"))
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
    return asked or (AAE if AAE in counts else min(counts, key=counts.__getitem__))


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
        with progress.step("Training the tagger"):
            weights, record = fit_tagger(
                train, validation, vocabulary, vectors, len(classes), settings, progress.report
            )
    return Tagger(classes, score_class, settings.tokenizer, vocabulary.words, weights), record


def _measure(tagger: Tagger, held_out: DataFrame) -> dict[str, dict[str, Any]]:
    """From the raw texts, by the very path that `tag` takes."""
    pairs = tagger.over(held_out, ["group"], {"answer": "tag"}).groupBy("group", "tag").count().collect()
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
