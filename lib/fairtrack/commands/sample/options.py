"""The options of `sample`."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, model_validator

from fairtrack.commands.audit.options import PredictionOptions
from fairtrack.core.options import Option

MAX_SHEET_ROWS = 1_000_000


class SampleOptions(PredictionOptions):
    """Draw the posts to label next, stratified by group and prediction, with their weights."""

    command = "sample"

    size: Annotated[int, Field(gt=0, le=MAX_SHEET_ROWS), Option("N", "How many posts to draw.")]
    out: Annotated[
        str | None, Option("SHEET.csv", "The file to write. It must not exist yet.", required=True)
    ] = None
    seed: Annotated[NonNegativeInt, Option("N", "Another gives another sample.")] = 0

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.out is not None and not self.out.lower().endswith(".csv"):
            raise ValueError(
                f"--out is {self.out!r}. The sheet is a CSV file: give a name that ends in .csv."
            )
        self.check_predictions_and_groups()
        return self
