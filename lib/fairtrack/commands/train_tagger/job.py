"""`train-tagger`: labels posts on Spark, streams them to the fit, and measures the result."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from fairtrack.classifiers.tagger.cnn import CARD, CnnTagger
from fairtrack.classifiers.tagger.interface import AAE, SAE
from fairtrack.classifiers.tagger.twitteraae import PublishedTagger, load_published
from fairtrack.commands.train_tagger import weak_labels
from fairtrack.commands.train_tagger.fitting import BLOCK_POSTS, Blocks, fit_tagger
from fairtrack.commands.train_tagger.learnt import learnt_file
from fairtrack.commands.train_tagger.measuring import agreement
from fairtrack.commands.train_tagger.options import TaggerSettings, TrainTaggerOptions
from fairtrack.commands.train_tagger.recipes import FROM_A_TEACHER, FROM_LABELS, Recipe, teachers_vectors
from fairtrack.commands.writing import writing
from fairtrack.core.errors import InputError, choices, errors_at, listing
from fairtrack.core.manifest import ReadStage, Stages
from fairtrack.core.privacy import cells
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.groups import Grouping, regrouped
from fairtrack.inputs.posts import read_posts
from fairtrack.inputs.rows import Data, open_rows
from fairtrack.inputs.source import Source
from fairtrack.models.sequences import MIN_WORD_COUNT, starting_table
from fairtrack.report.terminal import print_tagger
from fairtrack.runtime import keras_backend, progress
from fairtrack.runtime.batches import of_texts
from fairtrack.runtime.engines import SparkEngine
from fairtrack.runtime.gpus import use_the_drivers_gpus
from fairtrack.text.copies import start_keys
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
    with errors_at("--teacher"):
        teacher = load_published(options.teacher) if options.teacher else None
    recipe = (FROM_A_TEACHER if teacher else FROM_LABELS).with_settings(options)

    with writing(data, options) as store, SparkEngine() as engine, ExitStack() as cleanup:
        use_the_drivers_gpus(engine.spark)
        with progress.step("Reading and labelling posts"):
            posts = cleanup.enter_context(read_posts(rows, options.max_rejects))
            judged = engine.kept(_labelled(posts.kept, kind, teacher, options))
            usable = judged.where("reason IS NULL")
            store.put("rejects", posts.rejects.unionByName(rejects.rejected(judged, "read")))
            counts = rejects.tally(posts.read, usable.count(), store.get("rejects"))
            rejects.review(counts, options.max_rejects)
            chosen, selection = _select(usable, kind, options)
            classes = list(selection["classes"])
            score_class = _score_class(selection["classes"], options.score_class)
            parts, sizes = _divide(chosen, usable, classes)
        words, weights, training = _fit(parts, sizes, classes, teacher, recipe)
        tagger = CnnTagger(classes, score_class, options.tokenizer, words, weights)
        with progress.step("Measuring on held-out posts"):
            metrics = agreement(tagger, parts["held_out"])
        settings = {name: (vars(options) | vars(recipe))[name] for name in TaggerSettings.model_fields}
        training |= {"labels": kind, "settings": settings, "selection": selection, "posts": sizes}
        files = tagger.files(metrics_are=_MEANING[kind], **metrics, training=training)
        store.put_files(files | learnt_file(parts["train"]))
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


def _labelled(
    posts: DataFrame, kind: str, teacher: PublishedTagger | None, options: TrainTaggerOptions
) -> DataFrame:
    """With `tokens`, a `group`, whether that is `clear`, a `lot`, and a `reason` if a post is of no use."""
    if teacher:
        posts = weak_labels.from_teacher(posts, teacher)
    elif kind == "release":
        posts = weak_labels.from_release(posts)
    usual = {"clear": F.lit(True), "score": F.lit(None).cast("double"), "reason": F.lit(None).cast("string")}
    posts = posts.withColumns({name: value for name, value in usual.items() if name not in posts.columns})
    posts = posts.withColumnRenamed("label", "group").withColumn("raw", F.col("text"))
    posts = TOKENIZERS[options.tokenizer].with_tokens(posts).withColumnRenamed("raw", "text")
    reason = (
        F.when(F.size("tokens") <= 0, Reason.EMPTY_TEXT)
        .when(F.size(F.array_except("tokens", F.array(F.lit(USER), F.lit(URL)))) == 0, Reason.NOTHING_TO_READ)
        .when(F.col("group").isNull(), F.coalesce("reason", F.lit(Reason.NO_LABEL)))
    )
    posts = posts.select("id", "text", "tokens", "group", "clear", "score", "source", reason.alias("reason"))
    return _with_lots(posts, options.seed)


def _with_lots(posts: DataFrame, seed: int) -> DataFrame:
    """With the `lot` that puts a post in training or holds it out. Copies of a text share theirs."""
    # From the tokens, so that posts which the tagger cannot tell apart are copies too.
    posts = posts.withColumn("copy_key", F.concat_ws(" ", "tokens"))
    posts = posts.withColumn("copy_key", of_texts(start_keys, "copy_key"))
    copies = Window.partitionBy(F.coalesce("copy_key", F.xxhash64("tokens")))
    posts = posts.withColumn("first_copy", F.min("tokens").over(copies))
    return posts.withColumn("lot", _draw(seed, "divide", "first_copy")).drop("copy_key", "first_copy")


def _class_counts(posts: DataFrame) -> dict[str, int]:
    return dict(posts.groupBy("group").count().orderBy("group").limit(MAX_CLASSES + 1).collect())


def _select(usable: DataFrame, kind: str, options: TrainTaggerOptions) -> tuple[DataFrame, dict[str, Any]]:
    chosen = usable.where("clear")
    counts = labelled = _class_counts(chosen)
    if not 2 <= len(counts) <= MAX_CLASSES:
        where = f"--label {options.label}" if options.label else f"The {kind}"
        raise InputError(
            f"{where} gives {'too many' if len(counts) > 2 else 'too few'} classes: {cells(counts, 5)}. "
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


def _divide(
    chosen: DataFrame, usable: DataFrame, classes: list[str]
) -> tuple[dict[str, DataFrame], dict[str, int]]:
    """The tagger will meet every kind of post, so those held out are of all the `usable` ones."""
    lot = F.col("lot")
    part = (
        F.when(lot < HELD_OUT_SHARE, "held_out")
        .when(lot < HELD_OUT_SHARE + _VALIDATION_SHARE, "validation")
        .otherwise("train")
    )
    chosen = chosen.where(part != "held_out").unionByName(usable.where(part == "held_out"))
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


def _stream(
    posts: DataFrame, size: int, classes: list[str], seed: int
) -> Iterator[tuple[list[str], list[float]]]:
    """With their targets, in an order fixed by the seed, and one small partition at a time on the driver."""
    order = [_draw(seed, "order", "id"), F.col("id")]
    shuffled = posts.repartitionByRange(size // _POSTS_A_PARTITION + 1, *order).sortWithinPartitions(*order)
    for tokens, group, score in shuffled.select("tokens", "group", "score").toLocalIterator():
        yield tokens, [float(name == group) for name in classes] if score is None else [score, 1 - score]


def _vocabulary(train: DataFrame, teacher: PublishedTagger | None, most: int) -> Vocabulary:
    """The posts' commonest words, and then the teacher's, which other posts will have.

    Each class counts alike, or a rare dialect's words would be ranked as if they were foreign.
    """
    sizes = _class_counts(train)
    rate = sum((F.count_if(F.col("group") == name) / size for name, size in sizes.items()), F.lit(0))
    uses = train.select("group", F.explode("tokens").alias("word")).groupBy("word")
    frequent = uses.agg(F.count("*").alias("n"), rate.alias("rate")).where(F.col("n") >= MIN_WORD_COUNT)
    words = [row.word for row in frequent.orderBy(F.desc("rate"), "word").limit(most).collect()]
    return Vocabulary(list(dict.fromkeys(words + (teacher.vocabulary.words if teacher else [])))[:most])


def _fit(
    parts: dict[str, DataFrame],
    sizes: dict[str, int],
    classes: list[str],
    teacher: PublishedTagger | None,
    recipe: Recipe,
) -> tuple[list[str], dict[str, np.ndarray], dict[str, Any]]:
    """The words, the weights, and a record of the training."""

    def start(random: np.random.Generator) -> np.ndarray:
        table = starting_table(vocabulary, vectors, recipe.dimensions, random)
        return np.hstack([teachers_vectors(vocabulary, teacher), table]) if teacher else table

    with TemporaryDirectory(prefix="fairtrack-") as scratch:
        with progress.step("Counting words and shuffling posts"):
            vocabulary = _vocabulary(parts["train"], teacher, recipe.vocabulary)
            vectors = load_vectors(recipe.embeddings, vocabulary.words) if recipe.embeddings else None
            train, validation = (
                Blocks(Path(scratch, name)).fill(
                    _stream(parts[name], sizes[name], classes, recipe.seed), vocabulary
                )
                for name in ("train", "validation")
            )
        with progress.step("Training the tagger"):
            return vocabulary.words, *fit_tagger(
                train, validation, start, len(classes), recipe, progress.report
            )
