"""`audit`: from anyone's labels and predictions to the tables that `run` writes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairtrack.classifiers.tagger.model import load_tagger
from fairtrack.commands.audit import sifting
from fairtrack.commands.audit.settings import AuditSettings
from fairtrack.commands.audit.table import Table, open_table
from fairtrack.commands.measuring import analysis
from fairtrack.commands.measuring.error_analysis import error_words
from fairtrack.core.errors import InputError, choices, listing, require_extra
from fairtrack.core.reasons import Reason
from fairtrack.inputs import losses, rejects
from fairtrack.inputs.groups import MAX_GROUPS, doubts, values_in
from fairtrack.inputs.rows import Data, has_column
from fairtrack.report.page import write_report
from fairtrack.runtime import progress
from fairtrack.runtime.engines import Engine
from fairtrack.stats.rates import with_effective_floors
from fairtrack.storage.folders import remove_output
from fairtrack.storage.manifest import writing_to
from fairtrack.storage.results import REPORT_FILES, TABLES, Results, results_of
from fairtrack.storage.small_tables import write_small

if TYPE_CHECKING:
    from pyspark.ml import PipelineModel

    from fairtrack.classifiers.pipeline.model import Pipeline
    from fairtrack.commands.audit.saved_model import SavedModel

WRITES = [*TABLES, "rejects", *REPORT_FILES]


def audit(
    data: Data, options: Mapping[str, Any], out: str | None, model: "PipelineModel | None" = None
) -> Results:
    """With `out`, also write the tables, manifest and report. Bad input leaves what stood there.

    `options` are the fields of `AuditSettings`, None where left out. `model` takes the place of the folder
    `pipeline`.
    """
    settings, saved = _settings_of({name: value for name, value in options.items() if value is not None})
    pipeline, fingerprint = _open_pipeline(data, settings, model) if settings.pipeline else (None, None)
    if pipeline and not settings.score:
        settings = settings.model_copy(update={"prediction": pipeline.output.column})
    columns = {"label": settings.label, "model": settings.model, "author": settings.author}
    columns |= {"weight": settings.weight, "reported": settings.self_reported}
    columns["id"] = settings.id or ("id" if has_column(data, "id") else None)
    known = (
        [*settings.reference, *(name for names in saved.known_groups.values() for name in names)]
        if saved
        else settings.reference
    )
    table = open_table(data, settings, columns, pipeline or saved, known)
    if saved:
        table = replace(table, rows=saved.with_its_groups(table.rows))
    with (
        writing_to(out, "audit", WRITES) as manifest,
        progress.step("Auditing"),
        table.loaded() as (engine, rows),
    ):
        sifting.check_some_whole(engine, rows, table)
        sifted = sifting.sift(engine, rows, table, settings)
        counts = sifting.tally(engine, rows, sifted, table)
        sifting.check_some_kept(engine, sifted, counts)
        # A third label is left out at the user's word, and a stream is never labelled whole.
        excused = [Reason.UNKNOWN_LABEL] * (settings.negative is not None) + [Reason.NO_LABEL] * bool(saved)
        losses.check_share(counts, settings.max_rejects, excused=excused)
        if counts["rejected"]:
            counts["warnings"] = sifting.uneven_losses(engine, sifted, table)
            for warning in (rejects.describe(counts, "rows"), *counts["warnings"]):
                progress.warn(warning)
        kept = engine.view(f"SELECT * FROM {sifted} WHERE reason IS NULL")
        groups = _groups(engine, kept, table, settings, saved.known_groups if saved else {})
        references = _references(groups, settings, [saved.card["groups"]["reference"]] if saved else [])
        inferred = next(iter(table.attributes)) if settings.inferred else None
        tables = _measure(engine, kept, table, settings, groups, references, saved)
        content: dict[str, Any] = {
            "settings": settings.model_dump(),
            "inputs": {"rows": table.rows.fingerprint, "tagger": table.tagger and table.tagger.fingerprint},
            "stages": {"audit": counts | {"references": references, "inferred": inferred}},
            "model": saved and saved.described,
        }
        if pipeline:
            content["inputs"]["pipeline"] = fingerprint
            content["stages"]["audit"]["classes"] = pipeline.output.classes
        if saved:
            content["inputs"]["model"] = saved.card["checksum"]
        results = results_of({"command": "audit", **content}, tables)
        if manifest and out:
            manifest.save(stages={})
            remove_output(out, REPORT_FILES[0])
            sifting.write_rejects(engine, sifted, table, counts["rejected"], f"{out}/rejects")
            for name in TABLES:
                write_small(getattr(results, name), name, f"{out}/{name}")
            manifest.save(**content)
            results.manifest.update(manifest.content)
            write_report(results, out)
    _warn_of_one_answer(results.confusion, settings)
    if pipeline and pipeline.output.classes:
        _warn_of_a_flip(results.confusion)
    return results


def _settings_of(options: dict[str, Any]) -> tuple[AuditSettings, "SavedModel | None"]:
    if "run" not in options:
        return AuditSettings.given(**options), None
    require_extra("pyspark", "spark", "--from")
    from fairtrack.commands.audit.saved_model import open_saved

    return open_saved(options)


def _open_pipeline(
    data: Data, settings: AuditSettings, model: "PipelineModel | None"
) -> tuple["Pipeline", list[dict[str, Any]] | None]:
    """With the fingerprint of its folder."""
    require_extra("pyspark", "spark", "--pipeline")
    # Spark ML is slow to import, and a small audit answers at once.
    from fairtrack.classifiers.pipeline.folder import check_folder, load_folder
    from fairtrack.classifiers.pipeline.model import open_pipeline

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


def _groups(
    engine: Engine, kept: str, table: Table, settings: AuditSettings, known: dict[str, list[str]]
) -> dict[str, list[str]]:
    """Each attribute's, the largest first. Those that are `known` count even if they have no rows."""
    if settings.model and len(values_in(engine, kept, "model", MAX_GROUPS)) > MAX_GROUPS:
        raise InputError(f"--model {settings.model} has over {MAX_GROUPS:,} values. Is it the right column?")
    groups = {}
    for attribute in table.attributes:
        sizes = table.group_sizes(engine, kept, attribute, "row_weight")
        groups[attribute] = list(sizes.index)
        for warning in doubts(attribute, sizes["rows"].to_dict()):
            progress.warn(warning)
    for attribute, names in known.items():
        absent = [name for name in names if name not in groups[attribute]]
        if absent == names:
            raise InputError(
                f"{attribute!r} has {listing(groups[attribute])} in the rows that can be used, but the "
                f"study's groups are {listing(names)}."
            )
        if absent:
            progress.warn(f"No usable row is of {listing(absent)}, so some gaps are undefined.")
        groups[attribute] += absent
    for attribute, names in groups.items():
        if len(names) < 2:
            found = f"only the group {listing(names)}" if names else "no group"
            raise InputError(
                f"{attribute!r} has {found} in the rows that can be used. There is nothing to compare."
            )
    return groups


def _references(groups: dict[str, list[str]], settings: AuditSettings, usual: list[str]) -> dict[str, str]:
    """For each attribute, the first --reference or `usual` one among its groups, or else its largest."""
    every_group = [name for names in groups.values() for name in names]
    for name in settings.reference:
        if name not in every_group:
            raise InputError(f"--reference {name!r} is no group. {choices(name, every_group, 'The groups')}")
    return {
        attribute: next((name for name in [*settings.reference, *usual] if name in names), names[0])
        for attribute, names in groups.items()
    }


def _measure(
    engine: Engine,
    kept: str,
    table: Table,
    settings: AuditSettings,
    groups: dict[str, list[str]],
    references: dict[str, str],
    saved: "SavedModel | None",
) -> analysis.Tables:
    attributes = list(table.attributes)
    names = pd.DataFrame({"place": range(len(attributes)), "attribute": attributes}).assign(
        task=settings.task or settings.label,
        only_model=saved.card["model"]["name"] if saved else "model",
        mitigation=saved.card["mitigation"]["name"] if saved else "none",
    )
    group = " ".join(
        f"WHEN {place} THEN {column}" for place, column in enumerate(table.group_columns.values())
    )
    examples = engine.view(
        f"""SELECT task, coalesce(model, only_model) AS model, 'audit' AS `condition`, mitigation,
            0 AS split, 0 AS seed, attribute, CASE place {group} END AS `group`, actual AS label,
            predicted AS prediction, score, row_weight AS weight, author AS unit, copies,
            CAST(abs(actual - predicted) AS double) AS error,
            CASE WHEN place = 0 THEN reported END AS reported
            {", tokens" if "text" in table.fields else ""}
        FROM {kept} CROSS JOIN {engine.add(names)} WHERE CASE place {group} END IS NOT NULL"""
    )
    if settings.self_reported:
        reported = values_in(engine, kept, "reported", analysis.MAX_REPORTED_GROUPS)
        analysis.check_reported(
            reported, references[attributes[0]], f"--self-reported {settings.self_reported}"
        )
    every_group = names[["task", "attribute"]].assign(group=list(groups.values())).explode("group")
    tables = analysis.measure(
        engine, examples, examples, references, bool(settings.score), every_group, "copies"
    )
    tables["fairness"] = with_effective_floors(tables["fairness"], tables["evidence"])
    if settings.inferred:
        reports = examples if settings.self_reported else None
        tables |= analysis.allow_for_inference(engine, reports, tables, attributes[0], settings)
    if "text" in table.fields:
        tables["error_words"] = error_words(engine, examples)
    return tables


def _warn_of_one_answer(confusion: pd.DataFrame, settings: AuditSettings) -> None:
    """Such a classifier has no gap, which would read as good news."""
    own_scores = settings.score and not settings.run
    hint = f" Is --threshold {settings.threshold:g} on the scale of the scores?" if own_scores else ""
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
