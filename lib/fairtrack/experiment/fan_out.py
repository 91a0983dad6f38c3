"""Spreads a study's runs over the executors: one Spark task a fit."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import chain

import pandas as pd
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.errors import Problems
from fairtrack.experiment.devices import Result, call_on
from fairtrack.experiment.inputs import Inputs
from fairtrack.experiment.runs import Run, TaskData, embedding_columns, split_task
from fairtrack.experiment.study import Study
from fairtrack.fairness.rates import RUN
from fairtrack.models.interface import THRESHOLD, Model
from fairtrack.session import spark_session
from fairtrack.storage.tables import ddl_of, schema_of
from fairtrack.text.tokenizers import TOKENIZERS
from fairtrack.text.vectors import WordVectors, load_vectors

_PER_EXAMPLE = ("id", "group", "label", "score", "unit")
Work = Callable[[list[Run], Study, TaskData, WordVectors | None], pd.DataFrame]


def embed(inputs: Inputs, examples: DataFrame, posts: DataFrame) -> DataFrame:
    """The `embeddings` table."""
    labelled = posts.select("id", "text").join(examples, "id", "left_semi")
    labelled = labelled.repartition(spark_session().sparkContext.defaultParallelism)
    frames = [
        encoder.with_embeddings(labelled, "embedding").withColumn("encoder", F.lit(name))
        for name, encoder in inputs.encoders.items()
    ]
    return reduce(DataFrame.unionByName, frames)


def collect_tasks(
    inputs: Inputs, examples: DataFrame, posts: DataFrame, reference: str, embeddings: DataFrame | None
) -> dict[str, TaskData]:
    """Tokenize the labelled posts once for the whole study, bring them to the driver, and split them."""
    study = inputs.study
    labelled = posts.select("id", "text", "author").join(examples, "id", "left_semi")
    if study.reads_text:
        tokens = TOKENIZERS[study.tokenizer].with_tokens(labelled).toPandas()
    else:
        tokens = labelled.toPandas().assign(tokens=lambda rows: [()] * len(rows))
    if inputs.features:
        values = posts.select("id", "features").join(examples, "id", "left_semi").toPandas()
        tokens = tokens.merge(values, on="id", how="inner")
    if embeddings:
        for name, column in embedding_columns(study.encoders).items():
            own = embeddings.where(F.col("encoder") == name).select("id", F.col("embedding").alias(column))
            tokens = tokens.merge(own.toPandas(), on="id", how="inner")
    joined = examples.toPandas().merge(tokens, on="id", how="inner", validate="many_to_one")
    problems, tasks = Problems(), {}
    for task in study.tasks:
        with problems.at(f"tasks.{task}"):
            tasks[task] = split_task(study, task, joined[joined["task"] == task], reference, inputs.features)
    problems.raise_any()
    return tasks


def load_study_vectors(study: Study, runs: list[Run], tasks: dict[str, TaskData]) -> dict[str, WordVectors]:
    """Each file is read once, for only the words that occur."""
    words = set(
        chain.from_iterable(data.examples.tokens.flatten().unique().to_pylist() for data in tasks.values())
    )
    paths = {study.models[run.model].vectors_path for run in runs}
    return {path: load_vectors(path, words) for path in paths if path}


def on_own_devices(model: Model, call: Callable[[], Result]) -> tuple[Result, str | None]:
    """Within a Spark task. Also gives the addresses of the GPUs that it had."""
    context = TaskContext.get()
    assert context is not None
    given = context.resources().get("gpu")
    gpus = list(given.addresses) if given and model.uses_gpu else []
    return call_on(gpus, context.cpus(), call), ",".join(gpus) or None


def fit_all(
    study: Study,
    jobs: list[list[Run]],
    tasks: dict[str, TaskData],
    vectors: dict[str, WordVectors],
    work: Work,
    table: str,
) -> DataFrame:
    """The rows of `table` that `work` gives for each job. Every action fits again, so write it once."""
    spark = spark_session()
    columns = [column["name"] for column in schema_of(table)["columns"]]
    # One broadcast each, so that a worker loads only what its fits use.
    shared_tasks = {name: spark.sparkContext.broadcast(data) for name, data in tasks.items()}
    shared_vectors = {path: spark.sparkContext.broadcast(each) for path, each in vectors.items()}

    def fit(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for number in chain.from_iterable(batch["id"] for batch in batches):
            runs = jobs[number]
            model = study.models[runs[0].model]
            words = shared_vectors[model.vectors_path].value if model.vectors_path else None
            rows, gpu = on_own_devices(
                model, partial(work, runs, study, shared_tasks[runs[0].task].value, words)
            )
            yield rows.assign(gpu=gpu)[columns]

    # Grouping a table of runs would not do: adaptive execution merges its small partitions into one task.
    return spark.range(len(jobs), numPartitions=len(jobs)).mapInPandas(fit, ddl_of(table))


def predictions_of(fits: DataFrame) -> DataFrame:
    rows = fits.select(*RUN, F.inline(F.arrays_zip(*_PER_EXAMPLE)))
    return rows.withColumn("prediction", F.col("score") >= THRESHOLD)


def validations_of(fits: DataFrame) -> DataFrame:
    return fits.select(*RUN, F.inline("validated"))
