"""Reads a study from YAML, applies `--set`, and makes its paths absolute."""

import copy
import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import yaml

from fairtrack.errors import InputError
from fairtrack.experiment.study import Study
from fairtrack.storage.files import absolute, read_bytes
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


class _TextLoader(yaml.SafeLoader):
    """Leaves `yes`, `01` and `1e-3` as text. The setting's own type then decides what each means."""

    yaml_implicit_resolvers: ClassVar[dict] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} stands twice", problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _parse(text: str | bytes, place: str) -> Any:
    try:
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}," if error.problem_mark else ""
        raise InputError(f"{place}{line} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{place} is not UTF-8 text.") from None


def parse_overrides(assignments: Iterable[str]) -> list[tuple[str, Any]]:
    overrides = []
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not all(key.strip().split(".")):
            raise InputError(f"--set {assignment!r} is not KEY=VALUE. For instance: --set design.splits=3")
        overrides.append((key.strip(), _parse(value, f"The value of --set {key}")))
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


def load_study(
    study: str | os.PathLike[str] | Mapping[str, Any], overrides: Iterable[tuple[str, Any]] = ()
) -> Study:
    """Paths in a file are relative to it; those in a mapping or an override, to the working folder."""
    if isinstance(study, Mapping):
        values, place = copy.deepcopy(dict(study)), ""
    else:
        path = absolute(study)
        values, place = _parse(read_bytes(path), path), f"{os.fspath(study)}: "
        if not isinstance(values, dict):
            raise InputError(f"{path} is no study. A study has the keys posts, tasks, groups and models.")
        for key in _PATH_KEYS:
            _anchor_paths(values, key.split("."), os.path.dirname(path))
    for key, value in overrides:
        _override(values, key, value)
    for key in _PATH_KEYS:
        _anchor_paths(values, key.split("."), ".")
    # So that the message is about the missing tagger or column.
    values["groups"] = values.get("groups") or {}
    return Study.checked(values, place)
