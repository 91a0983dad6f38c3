"""`audit`: from anyone's labels and predictions to the tables that `run` writes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from fairtrack.commands.audit.options import AuditOptions
from fairtrack.commands.audit.rows import check_some_kept, judge_rows, put_rejects
from fairtrack.commands.audit.table import DIALECT, ONLY_FOR_TRAITS, Table, open_table
from fairtrack.commands.measuring import analysis
from fairtrack.commands.measuring.columns import adjusted_fields, check_adjustable
from fairtrack.commands.measuring.error_analysis import error_words
from fairtrack.commands.measuring.explaining import Kinded, explain
from fairtrack.commands.writing import writing
from fairtrack.core.errors import InputError, choices, errors_at, listing
from fairtrack.core.manifest import Audited, Stages
from fairtrack.core.outputs import TABLES
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.groups import MAX_GROUPS, regrouped, values_in
from fairtrack.inputs.rows import Data, has_column
from fairtrack.report.pages import print_summary
from fairtrack.runtime import progress
from fairtrack.runtime.engines import Engine
from fairtrack.stats.metrics import check_metrics
from fairtrack.stats.rates import with_effective_floors
from fairtrack.storage.results import Results, results_in

if TYPE_CHECKING:
    from fairtrack.classifiers.cascade import Cascade

_AN_EXAMPLE = """task, coalesce(model, only_model) AS model, 'audit' AS `condition`, mitigation, copies,
    actual AS label, CAST(abs(actual - predicted) AS double) AS error, row_weight AS weight, author AS unit"""


def perform(data: Data, options: AuditOptions) -> Results:
    check_metrics(options.metric)
    saved, pipeline, inputs = None, None, dict[str, Any]()
    if options.run or options.pipeline:
        # The models are slow to import, and a small audit of predictions answers at once.
        from fairtrack.commands.audit.classifiers import its_grouping, open_saved, open_spark_pipeline
    if options.run:
        saved, options = open_saved(options, options.run)
        inputs["model"] = saved.card["checksum"]
    elif options.pipeline:
        pipeline, options, inputs["pipeline"] = open_spark_pipeline(data, options)
    # The study's groups count even with no labelled post, so that the gate cannot pass without them.
    known = {saved.card["groups"]["attribute"]: saved.groups} if saved and saved.by_group else {}
    _check_adjust_for(options)
    columns = {"label": options.label, "model": options.model, "author": options.author}
    columns |= {"weight": options.weight, "reported": options.self_reported}
    columns["id"] = options.id or ("id" if has_column(data, "id") else None)
    if not (options.text or options.tagger) and has_column(data, "text"):
        columns[ONLY_FOR_TRAITS] = "text"
    columns |= {field: column for column, field in adjusted_fields(options.adjust_for).items()}
    spellings = [*options.reference, *(name for names in known.values() for name in names)]
    table = open_table(data, options, columns, saved or pipeline, spellings)
    if saved and "group" in saved.fields:
        table = replace(
            table, rows=regrouped(table.rows, "group", its_grouping(saved, options), checks_map=False)
        )
    inputs |= {"rows": table.rows.fingerprint, "tagger": table.tagger and table.tagger.fingerprint}

    with writing(data, options) as store, progress.step("Auditing"), table.loaded() as (engine, rows):
        rejects.check_some_whole(engine, rows, table.rows.name, " For a sheet from `sample`, give --id row.")
        if pipeline:
            pipeline.check_labels(values_in(engine, rows, "label"))
        judged = judge_rows(engine, rows, table, options)
        counts = rejects.tally_views(engine, rows, judged, table.any_reason, "copies")
        check_some_kept(engine, judged, table, counts)
        # A third label is left out at the user's word, and a stream is never labelled whole.
        excused = {Reason.UNKNOWN_LABEL: options.negative, Reason.NO_LABEL: saved}
        table.review(engine, judged, counts, options.max_rejects, [why for why in excused if excused[why]])
        kept = engine.view(f"SELECT * FROM {judged} WHERE reason IS NULL")
        groups = _groups(engine, kept, table, options, known)
        references = _references(groups, options, [saved.card["groups"]["reference"]] if saved else [])
        tables = _measure(engine, kept, table, options, groups, references, saved)
        for name in TABLES:
            store.put(name, tables.get(name, pd.DataFrame()))
        if options.out:
            put_rejects(engine, judged, table, counts, store)
        inferred = next(iter(table.attributes)) if options.groups_are_inferred else None
        entry = Audited(
            **dict(counts), references=references, inferred=inferred, accuracy_given=options.accuracy_given
        )
        if pipeline:
            entry.classes = pipeline.classes
        store.record(inputs=inputs, stages=Stages(audit=entry), model=saved and saved.note)
    _warn_of_one_answer(tables["confusion"], options)
    if entry.classes:
        _warn_of_a_flip(tables["confusion"])
    return results_in(store)


def show(results: Results, options: AuditOptions) -> None:
    print_summary(results, f"{options.out}")


def _check_adjust_for(options: AuditOptions) -> None:
    taken = {options.label: "the label"}
    if not (options.run or options.pipeline):
        taken |= {options.prediction: "the prediction", options.score: "the score"}
    # With several attributes, one may be adjusted for in the gaps of another.
    if len(options.group) == 1 and not options.tagger:
        taken[options.group[0]] = "the group"
    with errors_at("--adjust-for"):
        check_adjustable(options.adjust_for, taken)


def _groups(
    engine: Engine, kept: str, table: Table, options: AuditOptions, known: dict[str, list[str]]
) -> dict[str, list[str]]:
    """Each attribute's, the largest first. Those that are `known` count even if they have no rows."""
    if options.model and len(values_in(engine, kept, "model", MAX_GROUPS)) > MAX_GROUPS:
        raise InputError(f"--model {options.model} has over {MAX_GROUPS:,} values. Is it the right column?")
    groups = {attribute: table.groups_in(engine, kept, attribute) for attribute in table.attributes}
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


def _references(groups: dict[str, list[str]], options: AuditOptions, usual: list[str]) -> dict[str, str]:
    """For each attribute, the first --reference or `usual` one among its groups, or else its largest."""
    every_group = [name for names in groups.values() for name in names]
    for name in options.reference:
        if name not in every_group:
            raise InputError(f"--reference {name!r} is no group. {choices(name, every_group, 'The groups')}")
    return {
        attribute: next((name for name in [*options.reference, *usual] if name in names), names[0])
        for attribute, names in groups.items()
    }


def _measure(
    engine: Engine,
    kept: str,
    table: Table,
    options: AuditOptions,
    groups: dict[str, list[str]],
    references: dict[str, str],
    saved: "Cascade | None",
) -> analysis.Tables:
    attributes = list(table.attributes)
    names = pd.DataFrame({"place": range(len(attributes)), "attribute": attributes}).assign(
        task=options.task or options.label,
        only_model=saved.name if saved else "model",
        mitigation=saved.card["mitigation"]["name"] if saved else "none",
    )
    group = " ".join(
        f"WHEN {place} THEN {column}" for place, column in enumerate(table.group_columns.values())
    )
    named = f"{kept} CROSS JOIN {engine.add(names)}"
    examples = engine.view(
        f"""SELECT {_AN_EXAMPLE}, 0 AS split, 0 AS seed, attribute, CASE place {group} END AS `group`,
            predicted AS prediction, score, CASE WHEN place = 0 THEN reported END AS reported
            {_sureness(table)} {", tokens" if "text" in table.fields else ""}
        FROM {named} WHERE CASE place {group} END IS NOT NULL"""
    )
    if options.self_reported:
        reported = values_in(engine, kept, "reported", analysis.MAX_REPORTED_GROUPS)
        analysis.check_reported(
            reported, references[attributes[0]], f"--self-reported {options.self_reported}"
        )
    every_group = names[["task", "attribute"]].assign(group=list(groups.values())).explode("group")
    tables = analysis.measure(
        engine,
        examples,
        examples,
        references,
        bool(options.score),
        every_group,
        "copies",
        metrics=options.metric,
    )
    tables["fairness"] = with_effective_floors(tables["fairness"], tables["evidence"])
    if options.groups_are_inferred:
        reports = examples if options.self_reported else None
        tables |= analysis.allow_for_inference(engine, reports, tables, attributes[0], options)
    if table.tagger:
        by_tag = tables["gaps"]["attribute"].map(lambda name: DIALECT in table.attributes[name])
        tagged = engine.view(f"SELECT * FROM {examples} WHERE next_group IS NOT NULL")
        tables["tag_sensitivity"] = analysis.tag_sensitivity(
            engine, tagged, tagged, tables["gaps"][by_tag], references[DIALECT]
        )
    if "text" in table.fields:
        tables["error_words"] = error_words(engine, examples)
    return tables | explain(engine, _kinded(engine, named, kept, table, options), tables["gaps"])


def _kinded(engine: Engine, named: str, kept: str, table: Table, options: AuditOptions) -> Kinded:
    """Each row once, with the groups of every attribute."""
    columns, groups = adjusted_fields(options.adjust_for), table.group_columns
    kinds = [*groups.values(), *columns.values(), *({"traits"} & set(engine.columns(kept)))]
    rows = engine.view(
        f"""SELECT {_AN_EXAMPLE}, {", ".join(kinds)} FROM {named}
        WHERE place = 0 AND coalesce({", ".join(groups.values())}) IS NOT NULL"""
    )
    made_of = {
        attribute: [table.fields[part] for part in parts if part != DIALECT]
        for attribute, parts in table.attributes.items()
    }
    return Kinded(rows, groups, columns, made_of, "copies")


def _sureness(table: Table) -> str:
    """SQL for the columns that `tag_sensitivity` needs, if there is a tagger."""
    cases = [
        f"WHEN {place} THEN " + " || '+' || ".join("runner_up" if part == DIALECT else part for part in parts)
        for place, parts in enumerate(table.attributes.values())
        if DIALECT in parts
    ]
    return (
        f", {DIALECT} AS tag, margin, runner_up, CASE place {' '.join(cases)} END AS next_group"
        if cases
        else ""
    )


def _warn_of_one_answer(confusion: pd.DataFrame, options: AuditOptions) -> None:
    """Such a classifier has no gap, which would read as good news."""
    own_scores = options.score and not options.run
    hint = f" Is --threshold {options.threshold:g} on the scale of the scores?" if own_scores else ""
    for model, counts in confusion.groupby("model"):
        for answer, others in (("positive", ["fn", "tn"]), ("negative", ["tp", "fp"])):
            if not counts[others].to_numpy().any():
                whose = f" of {model!r}" if options.model else ""
                progress.warn(f"Every prediction{whose} is {answer}.{hint}")


def _warn_of_a_flip(confusion: pd.DataFrame) -> None:
    """A pipeline does not record that its labels were indexed before it saw them."""
    tp, fp, fn, tn = confusion[["tp", "fp", "fn", "tn"]].sum()
    if tp * tn < fp * fn:
        progress.warn(
            "The pipeline does worse than chance. If its labels were indexed or recoded before it was "
            "trained, give their order with --classes."
        )
