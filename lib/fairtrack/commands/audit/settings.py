"""The options of `audit` and `sample`."""

from typing import Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from fairtrack.commands.options import GroupOptions
from fairtrack.core.settings import Names
from fairtrack.core.values import TaggerAccuracy
from fairtrack.inputs.labels import Labels, canonical_label, canonical_labels

MAX_SHEET_ROWS = 1_000_000


class Predictions(GroupOptions):
    """Where an input has its predictions and its groups."""

    prediction: str | None = None
    score: str | None = None
    threshold: float | None = None
    group: Names = []
    tagger: str | None = None
    # Left out, they are `id` and `text` wherever they are needed.
    id: str | None = None
    text: str | None = None

    @model_validator(mode="after")
    def _predictions_and_groups(self) -> Self:
        if self.prediction and self.score:
            raise ValueError("Give --prediction or --score, and not both.")
        if (self.score is None) != (self.threshold is None):
            raise ValueError("--score and --threshold go together. A score at or above it is positive.")
        if not (self.group or self.tagger):
            raise ValueError("Give the groups: --group COL, or --tagger MODEL to infer dialects.")
        return self


class AuditSettings(Predictions, TaggerAccuracy):
    label: str
    positive: Labels
    negative: Labels | None = None
    reference: Names = []
    model: str | None = None
    author: str | None = None
    weight: str | None = None
    self_reported: str | None = None
    # A folder, or the uid of a PipelineModel in memory. `prediction` and `score` then name its columns.
    pipeline: str | None = None
    # The label that each of its classes stands for.
    classes: Names = []
    # The folder of a run, whose saved model of `task` gives the `score`.
    run: str | None = None
    task: str | None = None

    @field_validator("classes")
    @classmethod
    def _split_at_commas(cls, classes: list[str]) -> list[str]:
        names = [name.strip() for name in classes[0].split(",")] if len(classes) == 1 else classes
        if "" in names or len(set(map(canonical_label, names))) < len(names):
            raise ValueError(f"each class needs a label of its own, but got {','.join(names)!r}.")
        return names

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.prediction or self.score or self.pipeline):
            raise ValueError(
                "Give the predictions: --prediction COL, --score COL with --threshold T, --pipeline DIR, or "
                "--from RUN_DIR."
            )
        if self.task is not None and not self.run:
            raise ValueError("--task goes with --from.")
        if self.classes and not self.pipeline:
            raise ValueError("--classes goes with --pipeline.")
        if self.pipeline and self.model:
            raise ValueError("--pipeline is one model. Leave out --model.")
        answers = (self.prediction or self.score or "").strip().casefold()
        if self.label.strip().casefold() == answers and not (self.pipeline or self.run):
            raise ValueError(f"The labels and the predictions are both the column {self.label!r}.")
        if both := canonical_labels(self.negative) & canonical_labels(self.positive):
            raise ValueError(f"--positive and --negative are both {min(both)!r}.")
        if self.pipeline and not isinstance(self.positive, str):
            raise ValueError("With --pipeline, give one --positive: the label of its positive class.")
        return self

    @property
    def first_positive(self) -> str:
        return self.positive if isinstance(self.positive, str) else self.positive[0]

    @property
    def inferred(self) -> bool:
        """Whether the first attribute's groups are estimates: the tagger's, or else the first --group."""
        return bool(self.tagger or self.self_reported or self.accuracy_given)


class SampleSettings(Predictions):
    size: int = Field(gt=0, le=MAX_SHEET_ROWS)
    seed: NonNegativeInt = 0
