"""The commands as Python functions. They use the Spark session that is running, or start a local one."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from fairtrack.classifiers.tagger.model import load_tagger
from fairtrack.commands.audit import job as auditing
from fairtrack.commands.audit.settings import SampleSettings
from fairtrack.commands.interval.layout import holds_intervals
from fairtrack.commands.keywords import Bands, GroupMap, Value, Values, as_text_map, as_texts
from fairtrack.commands.options import ReadingOptions
from fairtrack.commands.raters.results import RaterResults, load_rater_results, refuse_raters
from fairtrack.commands.sample import job as sampling
from fairtrack.core.errors import InputError, advice_on_spark, input_errors_of_executors
from fairtrack.inputs.rows import open_rows
from fairtrack.report import page
from fairtrack.report.history_page import write_history_report
from fairtrack.report.raters_page import write_raters_report
from fairtrack.report.signal_page import is_tracked, write_signal_report
from fairtrack.stats import gate as gating
from fairtrack.stats.gate import Gate
from fairtrack.storage import results as stored
from fairtrack.storage.files import absolute
from fairtrack.storage.results import Results

# What needs PySpark is imported where it is used: a small audit, `sample`, `gate` and reports do without it.
if TYPE_CHECKING:
    from pyspark.ml import PipelineModel
    from pyspark.sql import DataFrame

    from fairtrack.commands.run.plan import Plan

Path = str | os.PathLike[str]
Frame: TypeAlias = "DataFrame | pd.DataFrame"
Shares = float | tuple[float, float]


@advice_on_spark()
@input_errors_of_executors()
def plan(
    study: Path | Mapping[str, Any],
    *,
    overrides: Mapping[str, Any] | None = None,
    posts: "DataFrame | None" = None,
) -> "Plan":
    """Check a study. The result has pandas frames `examples` and `runs`, and the `reference` group.

    `overrides` maps dotted keys to values, as `--set` does. `posts` takes the place of `posts.path`.
    """
    from fairtrack.commands.run.plan import plan_study
    from fairtrack.commands.study.file import load_study

    return plan_study(load_study(study, (overrides or {}).items(), posts is not None), posts)


@advice_on_spark()
@input_errors_of_executors()
def run(
    study: Path | Mapping[str, Any],
    out: Path,
    *,
    overrides: Mapping[str, Any] | None = None,
    posts: "DataFrame | None" = None,
) -> Results:
    """Run a study, and write its tables and its report under `out`. The options are those of `plan`."""
    from fairtrack.commands.run.job import run_study
    from fairtrack.commands.study.file import load_study

    found = run_study(
        load_study(study, (overrides or {}).items(), posts is not None), absolute(out), posts=posts
    )
    assert found
    return found


@advice_on_spark()
def train_tagger(
    posts: "DataFrame",
    out: Path,
    *,
    label: str | None = None,
    teacher: Path | None = None,
    id: str = "id",
    text: str = "text",
    missing: Values | None = None,
    max_rejects: float | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Train a tagger from a `label` column or a `teacher`, and return what its `tagger.json` says.

    `settings` are the command's options: `epochs`, `filters`, `score_class` and so on.
    """
    from fairtrack.commands.train_tagger import job
    from fairtrack.commands.train_tagger.fitting import TaggerSettings

    if settings.get("embeddings"):
        settings["embeddings"] = absolute(settings["embeddings"])
    labelling = job.Labelling(label, os.fspath(teacher) if teacher else None)
    checked = TaggerSettings.checked(settings)
    reading = ReadingOptions.given(missing=as_texts(missing), max_rejects=max_rejects)
    return job.train_tagger(posts, {"id": id, "text": text}, labelling, checked, absolute(out), reading)


@advice_on_spark()
def tag(posts: "DataFrame", tagger: Path, *, id: str = "id", text: str = "text") -> "DataFrame":
    """`id, group, score` for each row of `posts`, lazily. No row is dropped, not even a repeat."""
    from fairtrack.classifiers.tagger.tagging import tag_posts

    loaded = load_tagger(absolute(tagger))
    loaded.tokenizer.prepare()
    return tag_posts(open_rows(posts, {"id": id, "text": text}).scan(), loaded)


@advice_on_spark()
def validate_tagger(
    posts: Frame, tagger: Path, *, text: str = "text", markers: Path | None = None, group: str | None = None
) -> pd.DataFrame:
    """The `markers` table: how much more often each marker occurs in the posts tagged `group`."""
    from fairtrack.commands.validate_tagger import job

    return job.validate_tagger(posts, text, absolute(tagger), _path(markers), group, None)


@advice_on_spark()
def audit(
    data: Frame,
    *,
    label: str | None = None,
    positive: Values | None = None,
    negative: Values | None = None,
    prediction: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    pipeline: "Path | PipelineModel | None" = None,
    classes: str | Sequence[Value] | None = None,
    run: Path | None = None,
    task: str | None = None,
    group: str | Sequence[str] | None = None,
    group_map: GroupMap | None = None,
    bands: Bands | None = None,
    tagger: Path | None = None,
    reference: Value | Sequence[Value] | None = None,
    model: str | None = None,
    author: str | None = None,
    weight: str | None = None,
    self_reported: str | None = None,
    tagger_precision: Shares | None = None,
    tagger_recall: Shares | None = None,
    missing: Values | None = None,
    max_rejects: float | None = None,
    id: str | None = None,
    text: str | None = None,
    out: Path | None = None,
) -> Results:
    """Audit any classifier's predictions. The keywords are the command's options.

    `pipeline` is a PipelineModel or its folder, and `run` is the command's --from. Without either, a pandas
    frame starts no JVM. With `out`, the tables and the report are written there too.
    """
    # Whoever holds a PipelineModel has imported it.
    spark_ml = sys.modules.get("pyspark.ml")
    fitted: Any = pipeline if spark_ml and isinstance(pipeline, spark_ml.PipelineModel) else None
    if not (fitted or isinstance(pipeline, str | os.PathLike | None)):
        raise InputError(
            f"pipeline is a {type(pipeline).__name__}. Give a fitted PipelineModel, or its folder."
        )
    options = {
        "label": label,
        "positive": as_texts(positive),
        "negative": as_texts(negative),
        "prediction": prediction,
        "score": score,
        "threshold": threshold,
        "pipeline": fitted.uid if fitted else _path(pipeline),
        "classes": classes if isinstance(classes, str) else as_texts(classes),
        "run": _path(run),
        "task": task,
        "group": group,
        "tagger": _path(tagger),
        "reference": as_texts(reference),
        "group_map": as_text_map(group_map),
        "bands": bands,
        "missing": as_texts(missing),
        "max_rejects": max_rejects,
        "model": model,
        "author": author,
        "weight": weight,
        "self_reported": self_reported,
        "tagger_precision": tagger_precision,
        "tagger_recall": tagger_recall,
        "id": id,
        "text": text,
    }
    return auditing.audit(data, options, _path(out), fitted)


@advice_on_spark()
def sample(
    data: Frame,
    *,
    size: int,
    group: str | Sequence[str] | None = None,
    group_map: GroupMap | None = None,
    bands: Bands | None = None,
    tagger: Path | None = None,
    prediction: str | None = None,
    score: str | None = None,
    threshold: float | None = None,
    seed: int = 0,
    missing: Values | None = None,
    max_rejects: float | None = None,
    id: str | None = None,
    text: str | None = None,
) -> pd.DataFrame:
    """The posts to label next, with an empty `label`, and the `weight` that `audit` then needs."""
    settings = SampleSettings.given(
        size=size,
        group=group,
        group_map=as_text_map(group_map),
        bands=bands,
        missing=as_texts(missing),
        max_rejects=max_rejects,
        tagger=_path(tagger),
        prediction=prediction,
        score=score,
        threshold=threshold,
        seed=seed,
        id=id,
        text=text,
    )
    return sampling.sample(data, settings)


@advice_on_spark()
def load_results(folder: Path) -> Results:
    """What `run` or `audit` wrote there."""
    refuse_raters(absolute(folder), "load_results")
    return stored.load_results(absolute(folder))


@advice_on_spark()
def gate(
    results: Results | Path,
    max_gap: float,
    *,
    task: str | None = None,
    model: str | None = None,
    condition: str | None = None,
    mitigation: str | None = None,
) -> Gate:
    """Are all FPR and FNR gaps within ±`max_gap`? The `outcome` is pass, fail or too-little-evidence."""
    if isinstance(results, RaterResults):
        raise InputError("`gate` needs a classifier's results. The raters' verdicts are in `rater_gaps`.")
    if not isinstance(results, Results):
        refuse_raters(absolute(results), "gate")
        results = load_results(results)
    chosen = {"task": task, "model": model, "condition": condition, "mitigation": mitigation}
    return gating.gate(results, max_gap, chosen)


@advice_on_spark()
def write_report(folder: Path, *, examples: bool = False) -> str:
    """Write the report of `folder` again, and return its path. `examples` adds masked posts."""
    if holds_intervals(absolute(folder)):
        return write_history_report(absolute(folder))[0]
    if is_tracked(absolute(folder)):
        return write_signal_report(absolute(folder))
    if of_raters := load_rater_results(absolute(folder)):
        return write_raters_report(of_raters, absolute(folder), examples)
    return page.write_report(load_results(folder), absolute(folder), examples)


def __getattr__(name: str) -> Any:
    if name != "Plan":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with advice_on_spark():
        from fairtrack.commands.run.plan import Plan
    return Plan


def _path(path: Path | None) -> str | None:
    return None if path is None else absolute(path)
