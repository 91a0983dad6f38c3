"""`audit`: from anyone's labels and predictions to the tables that `run` writes."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from fairtrack import progress
from fairtrack.auditing import sifting, values
from fairtrack.auditing.settings import AuditSettings
from fairtrack.auditing.table import MAX_GROUPS, Table, open_table
from fairtrack.dialect.tagger import load_tagger
from fairtrack.errors import InputError, choices, listing
from fairtrack.fairness import analysis
from fairtrack.fairness.error_analysis import error_words
from fairtrack.fairness.rates import with_effective_floors
from fairtrack.reading import rejects
from fairtrack.reading.rows import Data, has_column
from fairtrack.report.page import write_report
from fairtrack.results import REPORT_FILES, TABLES, Results, results_of
from fairtrack.storage.engines import Engine
from fairtrack.storage.files import file_system
from fairtrack.storage.manifest import Manifest
from fairtrack.storage.small_tables import write_small

if TYPE_CHECKING:
    from pyspark.ml import PipelineModel

    from fairtrack.auditing.pipeline import Pipeline

_WRITES = [*TABLES, "rejects", *REPORT_FILES]


def audit(
    data: Data, settings: AuditSettings, out: str | None, model: "PipelineModel | None" = None
) -> Results:
    """With `out`, also write the tables, manifest and report. Bad input leaves what stood there.

    `model` takes the place of the folder `settings.pipeline`.
    """
    pipeline, saved = _open_pipeline(data, settings, model) if settings.pipeline else (None, None)
    if pipeline and not settings.score:
        settings = settings.model_copy(update={"prediction": pipeline.output.column})
    columns = {"label": settings.label, "model": settings.model, "author": settings.author}
    columns |= {"weight": settings.weight, "reported": settings.self_reported}
    table = open_table(
        data, settings, columns | {"id": settings.id or ("id" if has_column(data, "id") else None)}, pipeline
    )
    manifest = Manifest(out, "audit", _WRITES) if out else None
    with progress.step("Auditing"), table.loaded() as (engine, rows):
        sifting.check_some_whole(engine, rows, table)
        sifted = sifting.sift(engine, rows, table, settings)
        counts = sifting.tally(engine, rows, sifted, table)
        if counts["rejected"]:
            progress.warn(rejects.describe(counts, "rows"))
        sifting.check_some_kept(engine, sifted)
        kept = engine.view(f"SELECT * FROM {sifted} WHERE reason IS NULL")
        references = _references(engine, kept, table, settings)
        inferred = next(iter(table.attributes)) if settings.inferred else None
        tables = _measure(engine, kept, table, settings, references)
        content: dict[str, Any] = {
            "settings": settings.model_dump(),
            "inputs": {"rows": table.rows.fingerprint, "tagger": table.tagger and table.tagger.fingerprint},
            "stages": {"audit": counts | {"references": references, "inferred": inferred}},
        }
        if pipeline:
            content["inputs"]["pipeline"] = saved
            content["stages"]["audit"]["classes"] = pipeline.output.classes
        results = results_of({"command": "audit", **content}, tables)
        if manifest:
            manifest.save(stages={})
            for name in REPORT_FILES:
                file_system(f"{out}").delete(f"{out}/{name}")
            engine.write(sifting.rejects_query(sifted, table), "rejects", f"{out}/rejects")
            for name in TABLES:
                write_small(getattr(results, name), name, f"{out}/{name}")
            manifest.save(**content)
            results.manifest.update(manifest.content)
            write_report(results, f"{out}")
    _warn_of_one_answer(results.confusion, settings)
    if pipeline and pipeline.output.classes:
        _warn_of_a_flip(results.confusion)
    return results


def _open_pipeline(
    data: Data, settings: AuditSettings, model: "PipelineModel | None"
) -> tuple["Pipeline", list[dict[str, Any]] | None]:
    """With the fingerprint of its folder."""
    # Spark ML is slow to import, and a small audit answers at once.
    from fairtrack.auditing.pipeline import open_pipeline
    from fairtrack.auditing.pipeline_folder import check_folder, load_folder

    if model:
        return open_pipeline(model, data, settings), None
    assert settings.pipeline
    fingerprint = check_folder(settings.pipeline)
    if settings.tagger:
        # Loading starts Spark, after which no jar can be added.
        load_tagger(settings.tagger).tokenizer.prepare()
    with progress.step("Loading the pipeline"):
        model = load_folder(settings.pipeline)
    return open_pipeline(model, data, settings), fingerprint


def _references(engine: Engine, kept: str, table: Table, settings: AuditSettings) -> dict[str, str]:
    """For each attribute, the first --reference that is one of its groups, or else its largest."""
    if settings.model and len(values.values_in(engine, kept, "model", MAX_GROUPS)) > MAX_GROUPS:
        raise InputError(f"--model {settings.model} has over {MAX_GROUPS:,} values. Is it the right column?")
    groups = {
        name: list(table.group_sizes(engine, kept, name, "row_weight").index) for name in table.attributes
    }
    for attribute, names in groups.items():
        if len(names) < 2:
            found = f"only the group {listing(names)}" if names else "no group"
            raise InputError(
                f"{attribute!r} has {found} in the rows that can be used. There is nothing to compare."
            )
    every_group = [name for names in groups.values() for name in names]
    if gaps := analysis.missing_words(every_group):
        progress.warn(f"{listing(gaps)} counts as a group. If it stands for a missing value, leave it empty.")
    for name in settings.reference:
        if name not in every_group:
            raise InputError(f"--reference {name!r} is no group. {choices(name, every_group, 'The groups')}")
    return {
        attribute: next((name for name in settings.reference if name in names), names[0])
        for attribute, names in groups.items()
    }


def _measure(
    engine: Engine, kept: str, table: Table, settings: AuditSettings, references: dict[str, str]
) -> analysis.Tables:
    attributes = list(table.attributes)
    names = pd.DataFrame({"place": range(len(attributes)), "attribute": attributes, "task": settings.label})
    group = " ".join(
        f"WHEN {place} THEN {column}" for place, column in enumerate(table.group_columns.values())
    )
    examples = engine.view(
        f"""SELECT task, coalesce(model, 'model') AS model, 'audit' AS `condition`, 'none' AS mitigation,
            0 AS split, 0 AS seed, attribute, CASE place {group} END AS `group`, actual AS label,
            predicted AS prediction, score, row_weight AS weight, author AS unit,
            CAST(abs(actual - predicted) AS double) AS error,
            CASE WHEN place = 0 THEN reported END AS reported
            {", tokens" if "text" in table.fields else ""}
        FROM {kept} CROSS JOIN {engine.add(names)} WHERE CASE place {group} END IS NOT NULL"""
    )
    if settings.self_reported:
        reported = values.values_in(engine, kept, "reported", analysis.MAX_REPORTED_GROUPS)
        analysis.check_reported(
            reported, references[attributes[0]], f"--self-reported {settings.self_reported}"
        )
    tables = analysis.measure(engine, examples, examples, references, scored=bool(settings.score))
    tables["fairness"] = with_effective_floors(tables["fairness"], tables["evidence"])
    if settings.inferred:
        reports = examples if settings.self_reported else None
        tables |= analysis.allow_for_inference(engine, reports, tables, attributes[0], settings)
    if "text" in table.fields:
        tables["error_words"] = error_words(engine, examples)
    return tables


def _warn_of_one_answer(confusion: pd.DataFrame, settings: AuditSettings) -> None:
    """Such a classifier has no gap, which would read as good news."""
    hint = f" Is --threshold {settings.threshold:g} on the scale of the scores?" if settings.score else ""
    for model, counts in confusion.groupby("model"):
        for answer, others in (("positive", ["fn", "tn"]), ("negative", ["tp", "fp"])):
            if not counts[others].to_numpy().any():
                whose = f" of {model!r}" if settings.model else ""
                progress.warn(f"Every prediction{whose} is {answer}.{hint}")


def _warn_of_a_flip(confusion: pd.DataFrame) -> None:
    """A pipeline does not record that its labels were indexed before it saw them."""
    tp, fp, fn, tn = confusion[["tp", "fp", "fn", "tn"]].sum()
    if tp * tn < fp * fn:
        progress.warn(
            "The pipeline does worse than chance. If its labels were indexed or recoded before it was "
            "trained, give their order with --classes."
        )
