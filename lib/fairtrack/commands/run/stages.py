"""The stages of a study. Each reads tables, writes tables, and returns its entry in the manifest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from fairtrack.classifiers.tagger.tagging import tag_posts, untagged
from fairtrack.commands.run import fan_out, screening
from fairtrack.commands.run.deploying import deploy_study
from fairtrack.commands.run.examples import judge_labels, stated_labels
from fairtrack.commands.run.failures import recorded
from fairtrack.commands.run.fitting import fitter
from fairtrack.commands.run.judging import judge_study
from fairtrack.commands.run.runs import TaskData, left_out_pairings, list_runs, sharing_fits
from fairtrack.commands.study.inputs import Inputs, check_named_groups
from fairtrack.commands.study.model import Study
from fairtrack.core.errors import InputError, Problems, errors_at
from fairtrack.core.reasons import Reason
from fairtrack.core.words import CELL, COUNTS, RUN
from fairtrack.inputs import groups, joins, losses, rejects
from fairtrack.inputs.posts import read_posts
from fairtrack.inputs.rows import Rows
from fairtrack.inputs.tidying import trimmed
from fairtrack.runtime import progress
from fairtrack.storage.results import EXPLANATION_TABLES, TABLES
from fairtrack.storage.stores import Folder, Store

Entry = dict[str, Any]
_SMALL_TABLES = [name for name in TABLES if name != "hard_examples"]
_OPTIONAL_TABLES = (
    "pooling",
    "calibration",
    "reliability",
    "triage",
    "triage_list",
    "effects",
    "recommendations",
)


@dataclass(frozen=True)
class Stage:
    title: str
    work: Callable[[Inputs, Store], Entry]
    writes: tuple[str, ...]
    # All that its tables depend on, apart from the stages before it.
    depends_on: Callable[[Inputs], object]
    # What it reads, as a warning about its rejects names them.
    rows: str = "rows"
    # The tables that only some studies get.
    may_write: tuple[str, ...] = ()
    applies: Callable[[Study], object] = lambda study: True
    # The files that it reads, whose content may change while their size and time do not.
    files: Callable[[Inputs], list[dict[str, Any]]] = lambda inputs: []
    # The last stage whose tables it needs, if that is not the one before it.
    after: str | None = None


def _read(inputs: Inputs, store: Store) -> Entry:
    with read_posts(inputs.posts) as posts:
        kept = store.put("work/posts", posts.kept)
        counts = rejects.tally(posts.read, kept.count(), store.put("work/read/rejects", posts.rejects))
        counts["text"] = inputs.study.reads_text
        if (
            inputs.study.groups.column
            and {Reason.BROKEN, Reason.ROUNDED_ID, Reason.NO_ID} & counts["reasons"].keys()
        ):
            counts["warnings"] = losses.uneven_in(
                inputs.posts.scan().withColumn("reason", rejects.unusable())
            )
        return counts | ({"features": inputs.features} if inputs.features else {})


def _grouped(study: Study, tags: DataFrame) -> DataFrame:
    """The tags of the posts that the study is about."""
    return tags.where(
        F.col("group").isin(study.groups.keep) if study.groups.keep else F.col("group").isNotNull()
    )


def _groups(inputs: Inputs, store: Store) -> Entry:
    study, posts, warnings = inputs.study, store.get("work/posts"), []
    if inputs.tagger:
        tags = store.put("tags", tag_posts(posts, inputs.tagger))
        left_out = untagged(posts, tags, "groups")
    else:
        is_empty = trimmed(F.col("text")).isNull() & F.lit(study.reads_text)
        reason = F.when(is_empty, Reason.EMPTY_TEXT).when(F.col("group").isNull(), Reason.NO_GROUP)
        judged = posts.withColumn("reason", reason)
        tags = store.put("tags", judged.select("id", F.when(reason.isNull(), F.col("group")).alias("group")))
        left_out = rejects.rejected(judged, "groups")
        sizes = dict(_grouped(study, tags).groupBy("group").count().take(groups.MAX_GROUPS + 1))
        groups.check_count(study.groups.attribute, sizes)
        warnings = groups.doubts(
            study.groups.attribute, sizes, "`groups.map`", "`groups.bands`", "`posts.missing`"
        )
        if study.reads_text:
            warnings += losses.uneven_in(_grouped(study, judged), "posts")
    if study.groups.keep:
        others = posts.select("id", "source").join(
            tags.where(~F.col("group").isin(study.groups.keep)), "id", "inner"
        )
        others = others.withColumn("reason", F.lit(Reason.GROUP_NOT_KEPT))
        left_out = left_out.unionByName(rejects.rejected(others, "groups", F.col("group")))
    return rejects.tally(
        posts.count(), _grouped(study, tags).count(), store.put("work/groups/rejects", left_out)
    ) | {"warnings": warnings}


def _examples(inputs: Inputs, store: Store) -> Entry:
    study, posts, grouped = inputs.study, store.get("work/posts"), _grouped(inputs.study, store.get("tags"))
    stated = stated_labels(inputs, grouped).persist()
    judged = judge_labels(study, stated, posts, grouped).persist()
    try:
        examples = store.put("examples", judged.where(F.col("reason").isNull()))
        left_out = store.put("work/examples/rejects", rejects.rejected(judged, "examples", F.col("detail")))
        read = dict(stated.groupBy("task").count().collect())
        kept = dict(examples.groupBy("task").count().collect())
        problems, tasks, warnings = Problems(), {}, []
        for task in study.tasks:
            own = F.col("task") == task
            counts = tasks[task] = rejects.tally(read.get(task, 0), kept.get(task, 0), left_out.where(own))
            # Rounding makes one id of many, whose labels then conflict.
            if counts["reasons"].keys() & {Reason.NO_POST, Reason.CONFLICTING_LABELS}:
                counts["join"] = joins.mismatch(stated.where(own & F.col("broken").isNull()), posts)
            if counts["reasons"].keys() - {Reason.NO_POST, *losses.NO_LOSS}:
                warnings += losses.uneven_in(judged.where(own), f"labels for {task}")
            with problems.at(f"tasks.{task}"):
                if task not in kept:
                    why = [rejects.describe(counts, "labels"), *counts.get("join", ())]
                    raise InputError(f"no label makes an example. {' '.join(why)}")
    finally:
        judged.unpersist()
        stated.unpersist()
    problems.raise_any()
    found = {"tasks": tasks, "examples": example_counts(store).to_dict("records"), "warnings": warnings}
    return rejects.tally(sum(read.values()), sum(kept.values()), left_out) | found


def example_counts(store: Store) -> pd.DataFrame:
    positive = F.col("label") == 1
    counts = {"examples": F.count("*"), "positive": F.count_if(positive), "negative": F.count_if(~positive)}
    table = (
        store.get("examples")
        .groupBy("task", "group")
        .agg(*(sum_.alias(name) for name, sum_ in counts.items()))
    )
    return table.toPandas().sort_values(["task", "group"], ignore_index=True)


def reference_group(study: Study, store: Store) -> str:
    examples = store.get("examples")
    sizes = dict(
        examples.select("id", "group").distinct().groupBy("group").count().orderBy("group").collect()
    )
    if study.groups.column:
        with errors_at("groups"):
            check_named_groups(study.groups, list(sizes))
    return study.groups.reference or max(sizes, key=sizes.__getitem__)


def _tasks(inputs: Inputs, store: Store, reference: str) -> dict[str, TaskData]:
    # `plan` does without embeddings.
    embeddings = store.get("work/embeddings") if inputs.encoders and isinstance(store, Folder) else None
    return fan_out.collect_tasks(
        inputs, store.get("examples"), store.get("work/posts"), reference, embeddings
    )


def _embed(inputs: Inputs, store: Store) -> Entry:
    assert isinstance(store, Folder), "`plan` stops before this stage"
    embedded = fan_out.embed(inputs, store.get("examples"), store.get("work/posts"), store)
    rows = store.put("work/embeddings", embedded)
    return rejects.tally(
        store.get("examples").select("id").distinct().count() * len(inputs.encoders), rows.count(), None
    )


def split_examples(inputs: Inputs, store: Store) -> tuple[dict[str, TaskData], str]:
    """Each task's examples with their splits, and the reference group. Finds mistakes before the fits."""
    reference = reference_group(inputs.study, store)
    if inputs.self_reports:
        for sentence in joins.mismatch(
            inputs.known_groups(reference), store.get("work/posts"), "self-reports"
        ):
            progress.warn(sentence)
    tasks = _tasks(inputs, store, reference)
    screening.check_screening(inputs.study, tasks, store)
    for data in tasks.values():
        for warning in data.warnings:
            progress.warn(warning)
    return tasks, reference


def _fit(inputs: Inputs, store: Store) -> Entry:
    assert isinstance(store, Folder), "`plan` stops before this stage"
    study, planned = inputs.study, list_runs(inputs.study)
    tasks, reference = split_examples(inputs, store)
    for sentence in left_out_pairings(study):
        progress.warn(sentence)
    vectors = fan_out.load_study_vectors(study, planned, tasks)
    jobs = sharing_fits(study, planned)
    finished = fan_out.fit_all(study, jobs, tasks, vectors, fitter, "fits", store.path)
    fits = finished.table()
    store.put("validations", _in_one_file(fan_out.validations_of(fits), [*RUN, "group"]))
    predictions = store.put("predictions", fan_out.predictions_of(fits))
    runs = store.put("runs", _in_one_file(fits, RUN)).toPandas().sort_values(RUN)
    if on_cpu := (runs["gpu"].notna() & (runs["device"] == "cpu")).sum():
        progress.warn(
            f"{on_cpu:,} fits were given a GPU that their Keras back end could not see, and ran on the CPU."
        )
    entry: Entry = {"runs": len(runs), "reused": len(finished.reused), **recorded(finished.failures)}
    entry |= {"predictions": predictions.count(), "reference": reference}
    unsolved = _unsolved(runs)
    for warning in unsolved:
        progress.warn(warning)
    entry["warnings"] = [warning for data in tasks.values() for warning in data.warnings] + unsolved
    entry["not_run"] = left_out_pairings(study)
    words = {path: len(found.words) for path, found in vectors.items()}
    devices = runs[[*RUN, "device", "gpu"]].to_dict("records")
    return _all_kept(tasks) | entry | {"words_with_vectors": words, "devices": devices}


def _unsolved(runs: pd.DataFrame) -> list[str]:
    return [
        f"In {task} with {model} under `{condition}`, `{mitigation}` has no solution in {len(whys):,} of "
        f"{len(rows):,} runs, which are as without it. In the first, {whys.iloc[0]}."
        for (task, model, condition, mitigation), rows in runs.groupby(CELL)
        if len(whys := rows["unsolved"].dropna())
    ]


def _all_kept(tasks: dict[str, TaskData]) -> Entry:
    examples = sum(len(data.ids) for data in tasks.values())
    return {"read": examples, "kept": examples, "rejected": 0}


def _explain(inputs: Inputs, store: Store) -> Entry:
    assert isinstance(store, Folder), "`plan` stops before this stage"
    tasks = _tasks(inputs, store, reference_group(inputs.study, store))
    tables, warnings = screening.explain_study(inputs, tasks)
    for name in EXPLANATION_TABLES:
        store.put_small(name, tables.get(name, pd.DataFrame()))
    for warning in warnings:
        progress.warn(warning)
    return _all_kept(tasks) | {"warnings": warnings}


def _calibrate(inputs: Inputs, store: Store) -> Entry:
    assert isinstance(store, Folder), "`plan` stops before this stage"
    tasks = _tasks(inputs, store, reference_group(inputs.study, store))
    warnings = screening.check_screening(inputs.study, tasks, store)
    failures = screening.calibrate_study(inputs.study, tasks, store)
    for warning in warnings:
        progress.warn(warning)
    return _all_kept(tasks) | {"warnings": warnings} | recorded(failures)


def _fairness(inputs: Inputs, store: Store) -> Entry:
    assert isinstance(store, Folder), "`plan` stops before this stage"
    tables = judge_study(inputs, store, reference_group(inputs.study, store))
    if inputs.study.calibrators:
        tables |= screening.judge_calibration(inputs.study, store)
    for name in [*_SMALL_TABLES, *(tables.keys() & _OPTIONAL_TABLES)]:
        store.put_small(name, tables.get(name, pd.DataFrame()))
    counted = int(tables["confusion"][COUNTS].to_numpy().sum())
    inferred = inputs.study.groups.attribute if inputs.study.groups.inferred else None
    return rejects.tally(store.get("predictions").count(), counted, None) | {"inferred": inferred}


def _deploy(inputs: Inputs, store: Store) -> Entry:
    assert isinstance(store, Folder), "`plan` stops before this stage"
    tasks = _tasks(inputs, store, reference_group(inputs.study, store))
    return _all_kept(tasks) | deploy_study(inputs, tasks, store)


def _in_one_file(small: DataFrame, order: list[str]) -> DataFrame:
    return small.repartition(1).sortWithinPartitions(*order)


def _settings(inputs: Inputs, *keys: str) -> dict[str, Any]:
    return inputs.study.model_dump(include=set(keys))


def _files_of(*inputs: Rows | None) -> list[dict[str, Any]]:
    return [file for rows in inputs if rows for file in rows.fingerprint or ()]


STAGES = {
    "read": Stage(
        "Reading the input",
        _read,
        ("work/posts", "work/read/rejects"),
        lambda inputs: (
            _settings(inputs, "posts"),
            inputs.study.groups.column and vars(inputs.study.groups.grouping(inputs.study.groups.column)),
            inputs.study.reads_text,
            inputs.study.triage and inputs.study.triage.column,
            inputs.features,
            inputs.posts.fingerprint,
        ),
        files=lambda inputs: _files_of(inputs.posts),
    ),
    "groups": Stage(
        "Finding the groups",
        _groups,
        ("tags", "work/groups/rejects"),
        lambda inputs: (inputs.fingerprints["tagger"], inputs.study.groups.keep),
        rows="posts",
    ),
    "examples": Stage(
        "Joining labels",
        _examples,
        ("examples", "work/examples/rejects"),
        lambda inputs: (_settings(inputs, "tasks"), inputs.fingerprints["labels"]),
        rows="labels",
        files=lambda inputs: _files_of(*inputs.labels.values()),
    ),
    "embed": Stage(
        "Embedding the posts",
        _embed,
        ("work/embeddings",),
        lambda inputs: {name: encoder.checksum for name, encoder in inputs.encoders.items()},
        applies=lambda study: study.encoders,
    ),
    "fit": Stage(
        "Fitting models",
        _fit,
        ("predictions", "runs", "validations"),
        lambda inputs: (
            _settings(inputs, "seed", "tokenizer", "models", "mitigations"),
            inputs.study.quality,
            inputs.study.design.model_dump(exclude={"baseline"}),
            inputs.study.groups.reference,
            inputs.vector_files,
        ),
        # Folders of the first release have this table in place of `work/finished`.
        may_write=("work/fits",),
        files=lambda inputs: list(inputs.vector_files.values()),
    ),
    "explain": Stage(
        "Ranking features",
        _explain,
        tuple(EXPLANATION_TABLES),
        lambda inputs: (
            _settings(inputs, "explain", "seed", "tokenizer"),
            inputs.study.design.model_dump(exclude={"baseline", "seeds", "conditions", "mitigations"}),
            (inputs.study.groups.reference, inputs.study.groups.attribute),
            inputs.survey is not None and inputs.survey.to_csv(),
        ),
        after="examples",
        applies=lambda study: study.explaining,
    ),
    "calibrate": Stage(
        "Calibrating scores",
        _calibrate,
        ("calibrated",),
        lambda inputs: (inputs.study.calibrators, inputs.study.calibrated_models),
        applies=lambda study: study.calibrators,
    ),
    "fairness": Stage(
        "Judging the gaps",
        _fairness,
        tuple(TABLES),
        lambda inputs: (
            _settings(inputs, "groups", "triage", "recommend"),
            inputs.study.groups.inferred,
            inputs.study.baseline,
            inputs.fingerprints["self_reports"],
        ),
        may_write=_OPTIONAL_TABLES,
        files=lambda inputs: _files_of(inputs.self_reports),
    ),
    "deploy": Stage(
        "Saving the models",
        _deploy,
        ("deployed",),
        lambda inputs: _settings(inputs, "deploy", "name"),
        may_write=("models",),
        applies=lambda study: study.deploy.save,
    ),
}
