"""What `audit --from` and `track` take over from the study of a saved model."""

from collections.abc import Collection
from typing import Any, TypeVar

from fairtrack.classifiers.cascade import Cascade
from fairtrack.commands.options import GroupOptions
from fairtrack.inputs.source import plain_name

Options = TypeVar("Options", bound=GroupOptions)


def as_in_its_study(cascade: Cascade, options: Options, columns: Collection[str]) -> Options:
    """With the study's missing values, and its map and bands if its column is among `columns`."""
    groups = cascade.card["groups"]
    study: dict[str, Any] = {"missing": [*cascade.card["inputs"].get("missing", ()), *options.missing]}
    if (column := groups["column"]) and plain_name(column) in map(plain_name, columns):
        mapping = {f"{column}:{value}": group for value, group in groups.get("map", {}).items()}
        bands = {column: groups["bands"]} if groups.get("bands") else {}
        study |= {"group_map": mapping | options.group_map, "bands": bands | options.bands}
    return options.model_copy(update=study)
