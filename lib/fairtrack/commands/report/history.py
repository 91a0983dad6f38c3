"""Gathers the audits and the signals of a folder of intervals into tables over time."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

import pandas as pd

from fairtrack.commands.interval.layout import Interval, intervals_in, spelt
from fairtrack.core.errors import InputError
from fairtrack.core.schemas import conformed
from fairtrack.core.words import GROUP, LABEL_OF, NOTHING
from fairtrack.inputs.zones import zone_of
from fairtrack.stats.changes import gap_changes, signal_changes
from fairtrack.storage.manifest import check_manifest_version, read_manifest
from fairtrack.storage.small_tables import read_small
from fairtrack.storage.tables import is_whole

DONE, UNFINISHED, NOT_RUN, MISSING = "done", "unfinished", "not run", "missing"
TABLES = ("intervals", "gap_history", "signal_history", "changes")
_READS = {"track": ["signal"], "audit": ["gaps", "evidence"]}
_LENGTHS = {"day": pd.DateOffset(days=1), "week": pd.DateOffset(weeks=1), "month": pd.DateOffset(months=1)}


@dataclass(frozen=True)
class Step:
    state: str
    # Within the folder of intervals.
    place: str = ""
    manifest: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class History:
    intervals: pd.DataFrame
    gap_history: pd.DataFrame
    signal_history: pd.DataFrame
    changes: pd.DataFrame
    # By command and interval, those that are done, the earliest first.
    steps: dict[str, dict[str, Step]]


def load_history(folder: str) -> History:
    found = intervals_in(folder)
    steps = {each.name: {command: _step(folder, each.name, command) for command in _READS} for each in found}
    if all(step.state == NOT_RUN for own in steps.values() for step in own.values()):
        raise InputError(
            f"{folder} holds no interval with an audit or a signal. Expected folders such as "
            "2024-01-01_2024-01-08/audit and 2024-01-01_2024-01-08/track."
        )
    done = {
        command: {name: own[command] for name, own in steps.items() if own[command].state == DONE}
        for command in _READS
    }
    by_name = {each.name: each for each in found}
    several = any(step.tables["gaps"]["model"].nunique() > 1 for step in done["audit"].values())
    gaps = _stacked([_gaps(name, step, several) for name, step in done["audit"].items()], "gap_history")
    signal = _stacked(
        [_signal(by_name[name], step) for name, step in done["track"].items()], "signal_history"
    )
    changes = _stacked([gap_changes(gaps), signal_changes(signal)], "changes")
    return History(_calendar(found, steps), gaps, signal, changes, done)


def _stacked(frames: list[pd.DataFrame], table: str) -> pd.DataFrame:
    frames = [conformed(frame, table) for frame in frames if len(frame)]
    return conformed(pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(), table)


def _step(folder: str, name: str, command: str) -> Step:
    for place in (f"{name}/{command}", name):
        path = f"{folder}/{place}"
        manifest = read_manifest(path)
        if not manifest or manifest["command"] != command:
            continue
        check_manifest_version(manifest, path)
        if NOTHING in manifest["stages"]:
            return Step(NOTHING)
        paths = {table: f"{path}/{table}" for table in _READS[command]}
        try:
            if command not in manifest["stages"] or not all(map(is_whole, paths.values())):
                return Step(UNFINISHED)
            tables = {table: read_small(table, each) for table, each in paths.items()}
        except (OSError, ValueError):
            if read_manifest(path) == manifest:
                raise
            return Step(UNFINISHED)
        # A backfill may be replacing it right now, and will write the report again when it is done.
        return Step(DONE, place, manifest, tables) if read_manifest(path) == manifest else Step(UNFINISHED)
    return Step(NOT_RUN)


def _saved_model(manifest: dict[str, Any]) -> str | None:
    """Its name, and a mark that changes with its weights, its tagger or its error rates."""
    if not (model := manifest.get("model")):
        return None
    parts = [manifest["inputs"]["model"], model["groups"]["tagger"], model["rates"]]
    mark = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:6]
    mitigation = model["mitigation"]["name"]
    return f"{model['model']['name']}{f', {mitigation}' * (mitigation != 'none')} ({mark})"


def _gaps(name: str, step: Step, several_models: bool) -> pd.DataFrame:
    gaps = step.tables["gaps"]
    gaps = gaps[gaps["metric"].isin(LABEL_OF)]
    sizes = step.tables["evidence"].set_index([*GROUP, "label"])["effective_n"]
    for side, column in (("group", "effective_n"), ("reference", "reference_effective_n")):
        keys = gaps[GROUP].assign(group=gaps[side], label=gaps["metric"].map(LABEL_OF))
        gaps = gaps.assign(**{column: sizes.reindex(pd.MultiIndex.from_frame(keys)).to_numpy()})
    saved = _saved_model(step.manifest)
    classifier = gaps["model"] if several_models else None
    return gaps.assign(interval=name, classifier=classifier, model=saved or gaps["model"])


def _signal(interval: Interval, step: Step) -> pd.DataFrame:
    settings, signal = step.manifest["settings"], step.tables["signal"]
    first = pd.to_datetime(signal["period"])
    start, end = (
        days.dt.tz_localize(zone_of(settings["timezone"]), ambiguous=True, nonexistent="shift_forward")
        .dt.tz_convert("UTC")
        for days in (first, first + _LENGTHS[settings["period"]])
    )  # fmt: skip
    outside = (end <= interval.start) | (start >= (interval.end or end))
    if outside.all() and not interval.end:
        # The folders may not be named by when their posts were written.
        outside = ~outside
    else:
        start = start.where(outside, start.clip(lower=interval.start))
        end = end.where(outside, end.clip(upper=interval.end)) if interval.end else end
    return signal.assign(
        interval=interval.name,
        task=settings["task"],
        model=_saved_model(step.manifest),
        start=start.map(_iso),
        end=end.map(_iso),
        outside=outside.astype(int),
    )


def _iso(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def _calendar(found: list[Interval], steps: dict[str, dict[str, Step]]) -> pd.DataFrame:
    """The `intervals` table, with a row for each stretch that no folder covers."""
    spacings = [later.start - earlier.start for earlier, later in pairwise(found)]
    usual = min(filter(None, spacings), default=timedelta(days=1))
    rows: list[dict[str, Any]] = []
    models: dict[str, str] = {}
    covered = found[0].start
    for each, spacing in zip(found, [*spacings, usual], strict=True):
        # Where a name gives no end, the interval lasts until the next, unless one would fit between them.
        end = each.end or each.start + (spacing if spacing < 1.5 * usual else usual)
        if each.start > covered:
            hole = {"interval": "_".join(spelt(covered, each.start)), "track": MISSING, "audit": MISSING}
            rows.append(hole | {"start": _iso(covered), "end": _iso(each.start), "overlaps": 0})
        row: dict[str, Any] = {"interval": each.name, "start": _iso(each.start), "end": _iso(end)}
        row["overlaps"] = int(each.start < covered)
        for command, step in steps[each.name].items():
            row[command] = step.state
            if step.state == DONE:
                model = _saved_model(step.manifest) or ", ".join(step.tables["gaps"]["model"].unique())
                row[f"{command}_rows"] = step.manifest["stages"][command]["kept"]
                row[f"{command}_model"] = model
                row[f"{command}_model_is_new"] = int(models.get(command, model) != model)
                models[command] = model
        rows.append(row)
        covered = max(covered, end)
    return conformed(pd.DataFrame(rows), "intervals")
