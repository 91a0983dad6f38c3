"""`run` and `plan`: takes a study through its stages, and skips those that are already done."""

from contextlib import AbstractContextManager
from functools import reduce

import pandas as pd
from pyspark.sql import DataFrame

from fairtrack.classifiers.saved import MODELS, check_is_ours
from fairtrack.commands.run import failures
from fairtrack.commands.run.freshness import Freshness
from fairtrack.commands.run.stages import STAGES, Entry
from fairtrack.commands.study.inputs import Inputs, check_group_values, check_label_values, open_inputs
from fairtrack.commands.study.model import Study
from fairtrack.core.errors import InputError, choices
from fairtrack.core.reasons import Reason
from fairtrack.inputs import losses, rejects
from fairtrack.report.page import write_report
from fairtrack.runtime import progress
from fairtrack.runtime.gpus import gpus_of
from fairtrack.runtime.session import spark_session
from fairtrack.storage.manifest import Manifest, writing_to
from fairtrack.storage.results import REPORT_FILES, Results, load_results
from fairtrack.storage.stores import Folder, Store


def study_folder(out: str) -> AbstractContextManager[Manifest]:
    """Raises InputError if a study may not write to `out`."""
    names = {name.partition("/")[0] for stage in STAGES.values() for name in stage.writes + stage.may_write}
    return writing_to(out, "run", sorted({*names, "rejects", "failures", *REPORT_FILES}))


def run_study(
    study: Study, out: str, only: str | None = None, posts: DataFrame | None = None
) -> Results | None:
    """Run every stage that is not up to date, or `only` one. From `fairness` on, that gives the results."""
    if only is not None and only not in STAGES:
        raise InputError(f"--stage {only!r} is no stage. {choices(only, STAGES)}")
    inputs = open_inputs(study, posts)
    with study_folder(out) as manifest:
        return _run(inputs, manifest, only)


def _run(inputs: Inputs, manifest: Manifest, only: str | None) -> Results | None:
    study, out, folder = inputs.study, manifest.folder, Folder(manifest.folder)
    order = [name for name, stage in STAGES.items() if stage.applies(study)]
    if only and only not in order:
        progress.say(f"{STAGES[only].title}: not part of this study")
        return None
    wanted, freshness = order[: order.index(only) + 1] if only else order, Freshness(inputs, order)
    # A scheduler that runs a stage at a time decides for itself whether to go on after failed fits.
    done = freshness.done(manifest, despite_failures=[name for name in order if only not in (None, name)])
    if only and (lacking := [name for name in wanted[:-1] if name not in done]):
        raise InputError(
            f"The stage {only} needs {lacking[0]}, which has not run in {out} for this study and these "
            f"inputs. The stages, in order: {', '.join(order)}."
        )
    if "examples" not in done:
        check_label_values(inputs)
    if "fit" not in done:
        check_group_values(inputs)
        # A mistake in these settings is told now, and not after hours of tagging.
        gpus_of(spark_session())
    check_is_ours(f"{out}/{MODELS}")
    _clear_stale(inputs, manifest, order, done)

    for name in wanted:
        fits = manifest.stages.get("fit", {})
        if fits.get("failed") and (name == "deploy" or not fits["runs"]):
            break
        if name not in done:
            stamp = freshness.stamp(name)
            entry = _perform(name, inputs, folder)
            if _rejects_of(name):
                _gather_rejects(order[: order.index(name) + 1], folder)
            manifest.stages[name] = entry | stamp
            if entry.get("failed"):
                _gather_failures(manifest)
            manifest.save()
        elif only in (None, name):
            progress.say(f"{STAGES[name].title}: already done")
        _check_rejects(study, name, manifest.stages[name])
        if only in (None, name):
            _warn_of_rejects(study, name, manifest.stages[name])
    results = load_results(out) if "fairness" in wanted and "fairness" in manifest.stages else None
    if results:
        write_report(results, out)
    failures.raise_any(manifest.content, wanted, out, results)
    return results


def _clear_stale(inputs: Inputs, manifest: Manifest, order: list[str], done: list[str]) -> None:
    """Stale tables go before new ones come, so that the folder never mixes two studies."""
    folder, stale = Folder(manifest.folder), [name for name in STAGES if name not in done]
    # A stage that never ran, as `deploy` after failed fits, leaves the report true.
    report_is_stale = "fairness" in stale or any(name in manifest.stages for name in stale)
    for name in stale:
        manifest.stages.pop(name, None)
    manifest.save(study=inputs.study.model_dump(), inputs=inputs.fingerprints)
    for name in REPORT_FILES if report_is_stale else ():
        folder.delete(name)
    for table in [
        table for name in reversed(stale) for table in STAGES[name].writes + STAGES[name].may_write
    ]:
        folder.delete(table)
    if not folder.has("rejects") or any(_rejects_of(name) for name in order if name not in done):
        _gather_rejects(done, folder)
    _gather_failures(manifest)


def _gather_failures(manifest: Manifest) -> None:
    if rows := failures.failures_in(manifest.content):
        Folder(manifest.folder).put_small("failures", pd.DataFrame(rows))
    else:
        Folder(manifest.folder).delete("failures")


def _perform(name: str, inputs: Inputs, store: Store) -> Entry:
    with progress.step(STAGES[name].title):
        return STAGES[name].work(inputs, store)


def _rejects_of(name: str) -> list[str]:
    return [table for table in STAGES[name].writes if table.endswith("/rejects")]


def _gather_rejects(finished: list[str], folder: Folder) -> None:
    if parts := [folder.get(table) for name in finished for table in _rejects_of(name)]:
        folder.put("rejects", reduce(DataFrame.unionByName, parts))
    else:
        folder.delete("rejects")


def _tallies(study: Study, name: str, entry: Entry) -> dict[str, Entry]:
    """By what they count."""
    rows = STAGES[name].rows if study.reads_text else STAGES[name].rows.replace("posts", "people")
    return {f"{rows} for {task}": counts for task, counts in entry.get("tasks", {}).items()} or {rows: entry}


def _check_rejects(study: Study, name: str, entry: Entry) -> None:
    for rows, counts in _tallies(study, name, entry).items() if _rejects_of(name) else ():
        # Most of a published set's posts may be gone. The join has a warning of its own.
        losses.check_share(counts, study.max_rejects, rows, excused=[Reason.NO_POST])


def _warn_of_rejects(study: Study, name: str, entry: Entry) -> None:
    for rows, counts in _tallies(study, name, entry).items():
        if counts["rejected"]:
            progress.warn(" ".join([rejects.describe(counts, rows), *counts.get("join", ())]))
    for warning in entry.get("warnings", ()) if _rejects_of(name) else ():
        progress.warn(warning)
