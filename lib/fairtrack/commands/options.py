"""The options that say how to take an input's values, which several commands share."""

from collections.abc import Collection
from typing import Any

from pydantic import field_validator

from fairtrack.core.errors import InputError, choices
from fairtrack.core.settings import Names, Settings
from fairtrack.core.values import MAX_REJECTS, Edges, Share
from fairtrack.inputs.groups import Grouping
from fairtrack.inputs.source import for_column, plain_name


class ReadingOptions(Settings):
    # Each is VALUE or COLUMN:VALUE.
    missing: Names = []
    max_rejects: Share = MAX_REJECTS


class GroupOptions(ReadingOptions):
    # Each key is VALUE or COLUMN:VALUE.
    group_map: dict[str, str | None] = {}
    # By column, or under '' for the only one.
    bands: dict[str, Edges] = {}

    @field_validator("group_map", mode="before")
    @classmethod
    def _from_assignments(cls, entries: Any) -> Any:
        if not isinstance(entries, list):
            return entries
        mapping: dict[str, str] = {}
        for entry in entries:
            value, _, group = (part.strip() for part in str(entry).rpartition("="))
            if not value:
                raise ValueError(f"{entry!r} is not FROM=TO. For instance: --group-map F=Female")
            if mapping.setdefault(value, group) != group:
                raise ValueError(f"{value!r} is mapped to both {mapping[value]!r} and {group!r}.")
        return mapping

    @field_validator("bands", mode="before")
    @classmethod
    def _by_column(cls, entries: Any) -> Any:
        if not isinstance(entries, list | tuple):
            return entries
        if not all(isinstance(entry, str) for entry in entries):
            return {"": list(entries)}
        parts = [entry.rpartition(":") for entry in entries]
        if len({column for column, _, _ in parts}) < len(parts):
            raise ValueError("give all of a column's edges at once, as in age:30,50.")
        return {column: edges.split(",") for column, _, edges in parts}

    def grouping(self, column: str, columns: Collection[str], known: Collection[str | None] = ()) -> Grouping:
        """For one of the `columns` that hold groups."""
        edges = {plain_name(name): each for name, each in self.bands.items()}
        if "" in edges and len(set(columns)) > 1:
            raise InputError(f"--bands must name its column, as in {column}:30,50, since there are several.")
        for name in self.bands:
            if name and plain_name(name) not in map(plain_name, columns):
                raise InputError(f"--bands names {name!r}, which holds no groups. {choices(name, columns)}")
        mapping = {
            value: group
            for entry, group in self.group_map.items()
            if (value := for_column(entry, column, columns)) is not None
        }
        return Grouping(column, mapping, edges.get(plain_name(column)) or edges.get("", []), known)
