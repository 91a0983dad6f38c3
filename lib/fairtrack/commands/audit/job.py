"""`audit`: from anyone's labels and predictions to the tables that `run` writes."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fairtrack.classifiers.interface import Classifier
from fairtrack.commands.audit import sheet, weighing
from fairtrack.commands.audit.copies import with_units
from fairtrack.commands.audit.left_out import unanswered
from fairtrack.commands.audit.measuring import cell_of, measure
from fairtrack.commands.audit.options import AuditOptions
from fairtrack.commands.audit.rows import check_some_kept, judge_rows, put_rejects
from fairtrack.commands.audit.table import UNNAMED_TEXT, Table, open_table
from fairtrack.commands.measuring import doubts
from fairtrack.commands.measuring.columns import adjusted_fields, check_adjustable
from fairtrack.commands.writing import writing
from fairtrack.core.errors import InputError, choices, errors_at, listing
from fairtrack.core.manifest import Audited, Stages
from fairtrack.core.notices import Kind
from fairtrack.core.outputs import TABLES
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.groups import MAX_GROUPS, values_in
from fairtrack.inputs.rows import Data, has_column
from fairtrack.inputs.source import plain_name
from fairtrack.report.pages import print_summary
from fairtrack.runtime import progress
from fairtrack.runtime.engines import Engine
from fairtrack.stats.metrics import check_metrics
from fairtrack.storage.results import Results, results_in


def perform(data: Data, options: AuditOptions) -> Results:
    check_metrics(options.metric)
    is_sheet = sheet.is_sheet(data)
    design = sheet.design_of(data) if is_sheet else None
    options = _as_in_its_sheet(options, design) if is_sheet else options
    options.check_complete()
    saved, pipeline, inputs = None, None, dict[str, Any]()
    if options.run or options.pipeline:
        # The models are slow to import, and a small audit of predictions answers at once.
        from fairtrack.commands.audit.classifiers import open_saved, open_spark_pipeline, with_its_groups
    if options.run:
        saved, options = open_saved(data, options, options.run)
        inputs["model"] = saved.card["checksum"]
    elif options.pipeline:
        pipeline, options, inputs["pipeline"] = open_spark_pipeline(data, options)
    # The study's groups count even with no labelled post, so that the gate cannot pass without them.
    known = {saved.card["groups"]["attribute"]: saved.groups} if saved and saved.by_group else {}
    _check_adjust_for(options)
    spellings = [*options.reference, *(name for names in known.values() for name in names)]
    table = _open(data, options, _columns(data, options, design), saved or pipeline, spellings)
    table = replace(with_its_groups(table, saved, options) if saved else table, is_sheet=is_sheet)
    inputs |= {"rows": table.rows.fingerprint, "tagger": table.tagger and table.tagger.fingerprint}
    if design:
        inputs["sheet"] = design.model_dump()

    with writing(data, options) as store, progress.step("Auditing"), table.loaded() as (engine, rows):
        rejects.check_some_whole(engine, rows, table.rows.name, " If each row is a post, give --id ''.")
        if pipeline:
            pipeline.check_labels(values_in(engine, rows, "label"))
        judged = judge_rows(engine, rows, table, options)
        counts = rejects.tally_views(engine, rows, judged, table.any_reason, "copies")
        check_some_kept(engine, judged, table, counts)
        # A third label is left out at the user's word, and a stream or a sheet need not be labelled whole.
        excused = {Reason.UNKNOWN_LABEL: options.negative, Reason.NO_LABEL: saved or is_sheet}
        table.review(engine, judged, counts, options.max_rejects, [why for why in excused if excused[why]])
        judged = weighing.with_sheet_weights(engine, judged, design) if design else judged
        kept = with_units(engine, engine.view(f"SELECT * FROM {judged} WHERE reason IS NULL"))
        groups, cell = _groups(engine, kept, table, options, known), cell_of(options, saved)
        references = _references(groups, options, [saved.card["groups"]["reference"]] if saved else [])
        tables = measure(engine, kept, table, options, groups, references, cell)
        tables["unanswered"] = unanswered(
            engine, judged, table, counts, cell, design, bool(saved or is_sheet)
        )
        if design and not options.model:
            tables["sheet_strata"] = weighing.sheet_strata(engine, judged, table)
        for name in TABLES:
            store.put(name, tables.get(name, pd.DataFrame()))
        put_rejects(engine, judged, table, counts, store)
        inferred = next(iter(table.attributes)) if options.groups_are_inferred else None
        entry = Audited(
            **dict(counts), references=references, inferred=inferred, accuracy_given=options.accuracy_given
        )
        if pipeline:
            entry.classes = pipeline.classes
        store.record(inputs=inputs, stages=Stages(audit=entry), model=saved and saved.note)
        progress.warn(*doubts.doubts_of(results_in(store)))
    return results_in(store)


def _as_in_its_sheet(options: AuditOptions, design: sheet.Design | None) -> AuditOptions:
    """The sheet fills in what the user left out. Of options that go together, it gives all or none."""
    usual: dict[str, Any] = {"label": "label", "weight": "weight", "id": sheet.KEY if design else "row"}
    alike = [("prediction", "score", "threshold", "pipeline", "run"), ("group", "tagger")]
    given = options.model_fields_set
    ruled_out = {name for names in alike if given & {*names} - {"threshold"} for name in names}
    if not (design or "weight" in given):
        progress.warn(
            "This is read as a sheet from `sample`, and weighted by its column `weight`. If those are no "
            "sampling weights, give --weight ''."
        )
    if design:
        usual |= {
            name: design.audit[name] for name in sheet.FOR_AUDIT if name in design.audit.keys() - ruled_out
        }
        if design.audit.get("inferred") and (options.group or usual.get("group", [""]))[0] == "dialect":
            usual["inferred"] = True
    return options.model_copy(update={name: usual[name] for name in usual.keys() - given})


def _columns(data: Data, options: AuditOptions, design: sheet.Design | None) -> dict[str, str | None]:
    columns = {"label": options.label, "model": options.model, "author": options.author}
    columns |= {"weight": options.weight, "reported": options.self_reported}
    columns["id"] = options.id if options.id is not None else "id" if has_column(data, "id") else None
    if design:
        # Its weights are worked out anew, for the rows that have labels.
        columns |= {"stratum": sheet.STRATUM, "sheet_row": "row"}
        columns["weight"] = None if plain_name(options.weight or "") == "weight" else options.weight
        if options.author == design.audit.get("author") and has_column(data, sheet.AUTHOR):
            columns["author"] = sheet.AUTHOR
    return columns | {field: column for column, field in adjusted_fields(options.adjust_for).items()}


def _open(
    data: Data,
    options: AuditOptions,
    columns: dict[str, str | None],
    classifier: Classifier | None,
    known: list[str],
) -> Table:
    """A text that nobody named is read if it can be, and never stops an audit."""
    try:
        if options.text is None and not options.tagger and has_column(data, "text"):
            return open_table(data, options, columns | {UNNAMED_TEXT: "text"}, classifier, known)
    except (InputError, UnicodeError):
        table = open_table(data, options, columns, classifier, known)
        progress.warn(
            "The column `text` cannot be read, so copies of a text count apart, and there is no comparison "
            "by kind of post. Name it with --text to learn why."
        )
        return table
    return open_table(data, options, columns, classifier, known)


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
            progress.warn(
                f"No usable row is of {listing(absent)}, so some gaps are undefined.", kind=Kind.LEFT_OUT
            )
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
