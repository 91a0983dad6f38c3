"""The parts of a study that explain a screening model, calibrate it, and spend a budget by it."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt, field_validator

from fairtrack.core.errors import listing
from fairtrack.core.settings import EachOnce, Names, OneOrMore, Settings
from fairtrack.inputs.source import Source


class Survey(Source):
    rater: str = "rater"
    family: str = "family"
    score: str = "score"


class Explain(Settings):
    methods: Annotated[list[Literal["rfe", "shap", "mi"]], OneOrMore, EachOnce] = ["rfe", "shap", "mi"]
    top: PositiveInt = 10
    # Whether the ranking for everyone may choose the group itself, as the paper's may.
    group_feature: bool = True
    # The columns of each family, where their names do not tell.
    families: dict[str, Names] = {}
    survey: Survey | None = None

    @field_validator("families")
    @classmethod
    def _one_family_each(cls, families: dict[str, list[str]]) -> dict[str, list[str]]:
        uses = Counter(column for columns in families.values() for column in set(columns))
        if twice := [column for column, count in uses.items() if count > 1]:
            raise ValueError(f"{listing(twice)} stands in more than one family.")
        return families


class Calibration(Settings):
    methods: Annotated[list[Literal["isotonic", "sigmoid"]], OneOrMore, EachOnce] = ["isotonic", "sigmoid"]
    # By default the baseline.
    models: Annotated[Names, Field(min_length=1), EachOnce] | None = None


class Triage(Settings):
    budget: NonNegativeFloat
    # What it costs to see anyone, or the column that says so for each person.
    cost: float | str = Field(1.0, union_mode="left_to_right")

    @field_validator("cost")
    @classmethod
    def _above_zero(cls, cost: float | str) -> float | str:
        if not isinstance(cost, str) and cost <= 0:
            raise ValueError(f"it is {cost:g}. Give a number above zero, or a column.")
        return cost

    @property
    def column(self) -> str | None:
        return self.cost if isinstance(self.cost, str) else None
