"""Reads a study from YAML, applies `--set`, and makes its paths absolute."""

import copy
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any

from fairtrack.commands.study.model import Study
from fairtrack.commands.study.yaml_text import MAX_STUDY_BYTES, MAX_STUDY_DEPTH, Document, read_yaml
from fairtrack.core.errors import InputError
from fairtrack.core.mistakes import Mistake, refusal
from fairtrack.storage.files import absolute, opened
from fairtrack.text.encoder import names_a_hub_model

_PATH_KEYS = (
    "posts.path",
    "tasks.*.labels.path",
    "groups.tagger",
    "groups.self_reports.path",
    "models.*.embeddings",
    "explain.survey.path",
)
# Setting one of these takes the other away.
_RIVALS = {"design.splits": "folds", "design.folds": "splits"}


def parse_overrides(assignments: Iterable[str]) -> list[tuple[str, Any]]:
    overrides = []
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not all(key.strip().split(".")):
            raise InputError(f"--set {assignment!r} is not KEY=VALUE. For instance: --set design.splits=3")
        if key.count(".") >= MAX_STUDY_DEPTH:
            raise InputError(f"--set {key[:80]}: it is nested too deeply. Allowed: {MAX_STUDY_DEPTH} levels.")
        document = read_yaml(value, place := f"The value of --set {key}")
        if document.mistakes:
            raise InputError("\n".join(f"{place}: {mistake.what}" for mistake in document.mistakes))
        overrides.append((key.strip(), document.value))
    return overrides


def _override(values: dict[str, Any], key: str, value: Any) -> None:
    *parents, last = key.split(".")
    for name in parents:
        inner = values.get(name) or {}
        if not isinstance(inner, dict):
            raise InputError(f"--set {key}: {name} is {inner!r}, which has no keys inside it.")
        # A copy, since a YAML anchor may share this mapping with another key.
        values[name] = values = dict(inner)
    if key in _RIVALS and value is not None:
        values.pop(_RIVALS[key], None)
    values[last] = copy.deepcopy(value)


def _anchor_paths(value: Any, keys: list[str], base: str) -> None:
    if not isinstance(value, dict):
        return
    for key in [key for key in value if keys[0] in ("*", key)]:
        if keys[1:]:
            _anchor_paths(value[key], keys[1:], base)
        elif isinstance(value[key], list):
            value[key] = [_anchored(path, base) for path in value[key]]
        elif not (value.get("kind") == "transformer" and names_a_hub_model(str(value[key]), base)):
            value[key] = _anchored(value[key], base)


def _anchored(path: Any, base: str) -> Any:
    return absolute(path, base) if path and isinstance(path, str | os.PathLike) else path


def _read(path: str, name: str) -> Document:
    with opened(path) as stream:
        document = read_yaml(stream.read(MAX_STUDY_BYTES + 1), name)
    if not isinstance(document.value, dict):
        raise InputError(f"{path} is no study. A study has the keys posts, tasks, groups and models.")
    for key in _PATH_KEYS:
        _anchor_paths(document.value, key.split("."), os.path.dirname(path))
    return document


def _refusal(mistakes: list[Mistake], name: str, document: Document, overridden: list[str]) -> InputError:
    """In the order of the file's lines. What `--set` has replaced is on none of them."""

    def line_of(mistake: Mistake) -> int | None:
        dotted = ".".join(map(str, mistake.key)) + "."
        is_set = mistake not in document.mistakes and dotted.startswith(
            tuple(f"{key}." for key in overridden)
        )
        return None if is_set else document.line_of(mistake.key)

    def spell(mistake: Mistake) -> str:
        place = f"{name}, line {line}" if (line := line_of(mistake)) else name
        return f"{place}: {mistake}" if place else str(mistake)

    return refusal(sorted(mistakes, key=lambda mistake: line_of(mistake) or math.inf), spell)


def load_study(
    study: str | os.PathLike[str] | Mapping[str, Any],
    overrides: Iterable[tuple[str, Any]] = (),
    posts_given: bool = False,
) -> Study:
    """Paths in a file are relative to it; those in a mapping or an override, to the working folder.

    `posts_given` says that a DataFrame takes the place of `posts.path`.
    """
    if isinstance(study, Mapping):
        name, document = "", Document(copy.deepcopy(dict(study)))
    else:
        name, document = os.fspath(study), _read(absolute(study), os.fspath(study))
    values, overrides = document.value, list(overrides)
    for key, value in overrides:
        _override(values, key, value)
    for key in _PATH_KEYS:
        _anchor_paths(values, key.split("."), ".")
    loaded, mistakes = Study.examined(values)
    if mistakes := document.mistakes + mistakes:
        from fairtrack.commands.study.input_checks import mistakes_in_other_files, mistakes_in_posts

        mistakes += ([] if posts_given else mistakes_in_posts(loaded)) + mistakes_in_other_files(loaded)
        raise _refusal(mistakes, name, document, [key for key, _ in overrides])
    return loaded
