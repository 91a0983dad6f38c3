"""`raters`: from a table of ratings to its tables, manifest and report."""

from typing import Any

import pandas as pd

from fairtrack.commands.raters import sifting
from fairtrack.commands.raters.consensus import score_raters
from fairtrack.commands.raters.doubts import MOST_CATEGORIES, doubts_of
from fairtrack.commands.raters.results import TABLES, RaterResults
from fairtrack.commands.raters.scale import MAX_VALUES, Scale, name_of, scale_of
from fairtrack.commands.raters.settings import RaterSettings
from fairtrack.commands.raters.tables import agreement_table, compared, raters_table
from fairtrack.core.errors import InputError, choices
from fairtrack.core.schemas import conformed
from fairtrack.inputs import losses, rejects
from fairtrack.inputs.groups import check_count, doubts, regrouped_view, values_in
from fairtrack.inputs.labels import canonical_label
from fairtrack.inputs.rows import Data, has_column, open_rows
from fairtrack.report.raters_page import write_raters_report
from fairtrack.runtime import progress, session
from fairtrack.runtime.engines import Engine, LocalEngine, SparkEngine
from fairtrack.storage.folders import remove_output
from fairtrack.storage.manifest import writing_to
from fairtrack.storage.results import REPORT_FILES
from fairtrack.storage.small_tables import write_small


def measure_raters(data: Data, settings: RaterSettings, out: str | None) -> RaterResults:
    """With `out`, also write the tables, manifest and report. Bad input leaves what stood there."""
    fields = sifting.fields_of(settings, settings.id or ("id" if has_column(data, "id") else None))
    opened = open_rows(data, fields)
    load = None if opened.fingerprint and (session.launch.master or session.submitted()) else opened.load
    with (
        writing_to(out, "raters", [*TABLES, "rejects", *REPORT_FILES]) as manifest,
        progress.step("Comparing raters"),
        LocalEngine() if load else SparkEngine() as engine,
    ):
        rows = engine.view(f"SELECT * FROM {engine.add(load() if load else opened.scan())}", keep=True)
        if settings.group:
            rows = regrouped_view(
                engine, rows, {"item_group": settings.grouping(settings.group, [settings.group])}
            )
        scale = _scale(engine, rows, opened.name, settings)
        positive = scale.positive_codes(settings) if settings.scored else []
        sifted = sifting.sift(engine, rows, fields, scale)
        counts = sifting.tally(engine, rows, sifted)
        sifting.check_usable(counts, settings)
        losses.check_share(counts, settings.max_rejects, excused=sifting.NO_FAULT)
        uneven = []
        if counts["rejected"]:
            query = losses.uneven_query(sifted, "item_group", excused=sifting.NO_FAULT)
            uneven = losses.uneven(engine.collect(query).itertuples(index=False))
            for warning in (rejects.describe(counts, "rows"), *uneven):
                progress.warn(warning)
        tables, found = _measure(sifting.collect(engine, sifted), scale, positive, settings)
        found["warnings"] += uneven
        content: dict[str, Any] = {
            "settings": settings.model_dump(),
            "inputs": {"rows": opened.fingerprint},
            "stages": {"raters": counts | found},
        }
        results = RaterResults(
            {"command": "raters", **content},
            *(conformed(tables.get(name, pd.DataFrame()), name) for name in TABLES),
        )
        if manifest:
            manifest.save(stages={})
            for name in (*REPORT_FILES, *TABLES, "rejects"):
                remove_output(f"{out}", name)
            for name in TABLES:
                write_small(getattr(results, name), name, f"{out}/{name}")
            engine.write(sifting.rejects_query(sifted), "rejects", f"{out}/rejects")
            manifest.save(**content)
            results.manifest.update(manifest.content)
            write_raters_report(results, f"{out}")
    return results


def _scale(engine: Engine, rows: str, source: str, settings: RaterSettings) -> Scale:
    spellings = values_in(engine, rows, "rating", MAX_VALUES)
    if not spellings:
        first = engine.collect(f"SELECT broken FROM {rows} ORDER BY broken NULLS FIRST LIMIT 1")["broken"]
        if first.empty:
            raise InputError(f"{source} has no rows.")
        if first.notna().all():
            raise InputError(f"Every row of {source} is broken. {rejects.example(first[0])}")
    return scale_of(spellings, settings)


def _measure(
    ratings: pd.DataFrame, scale: Scale, positive: list[int], settings: RaterSettings
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """The tables, and what the manifest says of the ratings."""
    ratings["rating"] = scale.ratings(ratings["code"])
    used = compared(ratings)
    groups = _groups(used, settings)
    reference = _reference(groups, settings)
    warnings = doubts_of(scale, positive, groups, list(ratings["rater"].cat.categories), settings)
    for warning in warnings:
        progress.warn(warning)
    votes = ratings.assign(positive=ratings["code"].isin(positive))
    with LocalEngine() as engine:
        tables = {
            "agreement": agreement_table(engine, votes if positive and len(scale.values) > 2 else ratings),
            "raters": raters_table(ratings, numeric=not scale.words),
        }
        if positive:
            tables |= score_raters(engine, votes[["item", "rater", "group", "positive"]], reference)
    uses = used["code"].value_counts().sort_index()
    sizes = used["item"].value_counts()
    return tables, {
        "values": {name_of(scale.values[code]): n for code, n in uses.items()}
        if len(uses) <= MOST_CATEGORIES
        else None,
        "numeric": not scale.words,
        "raters_per_item": [int(sizes.min()), int(sizes.max())],
        "reference": reference,
        "warnings": warnings,
    }


def _groups(ratings: pd.DataFrame, settings: RaterSettings) -> list[str]:
    """The one with the most items first, and among equals by name."""
    sizes = ratings.groupby("group", observed=True)["item"].nunique()
    check_count(f"{settings.group}", list(sizes.index))
    for warning in doubts(
        f"{settings.group}",
        ratings["group"].value_counts()[sizes.index].to_dict(),
        missing="--group-map VALUE=",
    ):
        progress.warn(warning)
    return list(sizes.sort_values(ascending=False, kind="stable").index)


def _reference(groups: list[str], settings: RaterSettings) -> str | None:
    """None where there is nothing to compare."""
    wanted, named = settings.reference, groups
    if wanted is not None:
        alike = [name for name in groups if canonical_label(name) == canonical_label(wanted)]
        if not (named := [wanted] if wanted in groups else alike):
            raise InputError(f"--reference {wanted!r} is no group. {choices(wanted, groups, 'The groups')}")
    return named[0] if settings.scored and len(groups) > 1 else None
