"""The options of `raters`."""

from typing import Self

from pydantic import model_validator

from fairtrack.commands.options import GroupOptions
from fairtrack.core.settings import Names


class RaterSettings(GroupOptions):
    item: str
    rater: str
    rating: str
    group: str | None = None
    reference: str | None = None
    positive: Names = []
    threshold: float | None = None
    name_raters: bool = False
    id: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        options: dict[str, str] = {}
        for option in ("item", "rater", "rating", "group"):
            column = getattr(self, option)
            if column is not None and (first := options.setdefault(column.strip(), option)) != option:
                raise ValueError(f"--{first} and --{option} are both the column {column!r}.")
        if (self.group_map or self.bands) and not self.group:
            raise ValueError("--group-map and --bands go with --group.")
        if self.positive and self.threshold is not None:
            raise ValueError("Give --positive or --threshold, and not both.")
        if self.reference is not None and not (self.group and self.scored):
            raise ValueError("--reference needs --group, and --positive or --threshold.")
        return self

    @property
    def scored(self) -> bool:
        """Whether each rater is scored against the majority."""
        return bool(self.positive) or self.threshold is not None
