"""The options of `raters`."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from fairtrack.commands.options import GroupOptions, Values, as_text
from fairtrack.core.options import Option
from fairtrack.core.outputs import RATER_TABLES, REPORT_FILES


class RatersOptions(GroupOptions):
    """Say how far raters agree, and whether they depart from the majority more for one group.

    The input has a row for each rating.
    """

    command = "raters"
    writes = (*RATER_TABLES, "rejects", *REPORT_FILES)

    item: Annotated[str, Option("COL", "What was rated.")]
    rater: Annotated[str, Option("COL", "Who rated it.")]
    rating: Annotated[str, Option("COL", "The rating, a number or a word. It may be missing.")]
    group: Annotated[str | None, Option("COL", "The item's group, not the rater's.")] = None
    positive: Annotated[
        Values, Option("VALUE", "Score raters against the majority, with this as positive.", repeats=True)
    ] = []
    threshold: Annotated[float | None, Option("T", "Or with every rating at or above this as positive.")] = (
        None
    )
    reference: Annotated[
        str | None,
        BeforeValidator(as_text),
        Option("GROUP", "The group to compare with. By default the largest."),
    ] = None
    missing: Annotated[Values, Option("VALUE", "Stands for no rating, as NA does.", repeats=True)] = []
    name_raters: Annotated[
        bool, Option("", "Show raters' ids in the report, in the place of their ranks.")
    ] = False
    id: Annotated[str | None, Option("COL", "Names a row in rejects. By default `id`, or the item.")] = None
    text: Annotated[str | None, Option("COL", "Accepted as elsewhere. No text is read.")] = None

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
