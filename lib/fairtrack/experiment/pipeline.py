"""`run` and `plan`: takes a study through its stages, and skips those that are already done."""

import hashlib
import json
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from functools import reduce
from uuid import uuid4

import pandas as pd
from pyspark.sql import DataFrame

import fairtrack
from fairtrack import progress
from fairtrack.deploying.saved import MODELS, check_is_ours, has_models
from fairtrack.errors import InputError, choices
from fairtrack.experiment.inputs import Inputs, check_group_values, check_label_values, open_inputs
from fairtrack.experiment.runs import left_out_pairings, list_runs
from fairtrack.experiment.stages import STAGES, Entry, example_counts, split_examples
from fairtrack.experiment.study import Study
from fairtrack.reading import rejects
from fairtrack.report.page import write_report
from fairtrack.results import REPORT_FILES, Results, load_results
from fairtrack.storage.manifest import Manifest, writing_to
from fairtrack.storage.stores import Folder, Scratch, Store


@dataclass(frozen=True)
class Plan:
    # A row for each task and group: `task, group, examples, positive, negative`.
    examples: pd.DataFrame
    # A row for each fit: `task, model, condition, mitigation, split, seed`.
    runs: pd.DataFrame
    reference: str
    # A sentence for each pairing of a mitigation with a model or a condition that cannot work.
    not_run: list[str] = field(default_factory=list)


def plan_study(study: Study, posts: DataFrame | None = None) -> Plan:
    inputs, store = open_inputs(study, posts), Scratch()
    check_label_values(inputs)
    check_group_values(inputs)
    for name in ("read", "groups", "examples"):
        _warn_of_rejects(study, name, _perform(name, inputs, store))
    with progress.step("Drawing the splits"):
        _, reference = split_examples(inputs, store)
    return Plan(
        example_counts(store),
        pd.DataFrame(map(asdict, list_runs(study))),
        reference,
        left_out_pairings(study),
    )


def study_folder(out: str) -> AbstractContextManager[Manifest]:
    """Raises InputError if a study may not write to `out`."""
    names = {name.partition("/")[0] for stage in STAGES.values() for name in stage.writes + stage.may_write}
    return writing_to(out, "run", sorted({*names, "rejects", *REPORT_FILES}))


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
    keys = _stage_keys(inputs, order)
    done = 0
    while done < len(order) and _is_current(order[done], keys, manifest, folder):
        done += 1
    last = order.index(only) if only else len(order) - 1
    if only and done < last:
        raise InputError(
            f"The stage {only} needs {order[done]}, which has not run in {out} for this study and these "
            f"inputs. The stages, in order: {', '.join(order)}."
        )
    if done <= order.index("examples"):
        check_label_values(inputs)
    if done <= order.index("fit"):
        check_group_values(inputs)

    check_is_ours(f"{out}/{MODELS}")

    # Stale tables go before new ones come, so that the folder never mixes two studies.
    stale = [name for name in STAGES if name not in order[:done]]
    for name in stale:
        manifest.stages.pop(name, None)
    manifest.save(study=study.model_dump(), inputs=inputs.fingerprints)
    for table in [table for name in stale for table in STAGES[name].writes + STAGES[name].may_write]:
        folder.delete(table)
    for name in REPORT_FILES if done < len(order) else ():
        folder.delete(name)
    if not folder.has("rejects") or any(_rejects_of(name) for name in order[done:]):
        _gather_rejects(order[:done], folder)

    for position, name in enumerate(order[: last + 1]):
        if position >= done:
            entry = _perform(name, inputs, folder)
            if _rejects_of(name):
                _gather_rejects(order[: position + 1], folder)
            manifest.stages[name] = entry | {"key": keys[name]}
            manifest.save()
        elif only in (None, name):
            progress.say(f"{STAGES[name].title}: already done")
        if only in (None, name):
            _warn_of_rejects(study, name, manifest.stages[name])
    if last < order.index("fairness"):
        return None
    results = load_results(out)
    write_report(results, out)
    return results


def _stage_keys(inputs: Inputs, order: list[str]) -> dict[str, str]:
    """Each key covers the stage's own inputs and settings, and those of all the stages before it."""
    key = fairtrack.__version__ if inputs.posts.fingerprint else uuid4().hex
    keys = {}
    for name in order:
        content = json.dumps([key, STAGES[name].depends_on(inputs)])
        key = keys[name] = hashlib.sha256(content.encode()).hexdigest()
    return keys


def _is_current(name: str, keys: dict[str, str], manifest: Manifest, folder: Folder) -> bool:
    if name == "deploy" and not has_models(f"{folder.path}/{MODELS}"):
        return False
    return manifest.stages.get(name, {}).get("key") == keys[name] and all(
        map(folder.has, STAGES[name].writes)
    )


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


def _warn_of_rejects(study: Study, name: str, entry: Entry) -> None:
    rows = STAGES[name].rows if study.reads_text else STAGES[name].rows.replace("posts", "people")
    for task, counts in entry.get("tasks", {None: entry}).items():
        if counts["rejected"]:
            progress.warn(rejects.describe(counts, rows + (f" for {task}" if task else "")))
