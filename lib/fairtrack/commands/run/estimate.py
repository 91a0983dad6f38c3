"""How long a study's fits take on one core each, from unit costs measured on the machine of docs/speed.md."""

from dataclasses import dataclass
from functools import cache

import pyarrow.compute as pc

from fairtrack.commands.run.runs import TaskData, list_runs, sharing_fits
from fairtrack.commands.study.model import Study
from fairtrack.core.words import Run
from fairtrack.mitigation.adversarial import Adversarial
from fairtrack.mitigation.interface import Mitigation, PostProcessing
from fairtrack.mitigation.training import FOLDS
from fairtrack.mitigation.worst_group import WorstGroup
from fairtrack.models.bilstm import BiLstm
from fairtrack.models.char_cnn import CharCnn
from fairtrack.models.cnn import Cnn
from fairtrack.models.interface import Examples, Model
from fairtrack.models.network import Network
from fairtrack.models.svm import Svm
from fairtrack.text.vectors import dimensions_of

# Seconds for Spark's part in a fit, and for Keras to build a network and score the test set.
_A_TASK, _A_NETWORK = 0.05, 1.0
_KERAS_TO_TWIN = 3


@dataclass(frozen=True)
class Size:
    """Of a training set."""

    examples: int
    tokens: float
    characters: float
    features: int

    @staticmethod
    def of(examples: Examples) -> "Size":
        tokens, features = examples.tokens.flatten(), examples.features
        characters = len(tokens) + pc.sum(pc.utf8_length(tokens), min_count=0).as_py()
        return Size(len(examples.labels), len(tokens), characters, len(features.names) if features else 0)


def fit_seconds(model: Model, size: Size, dimensions: int | None = None) -> float:
    """With every epoch. `dimensions` are those of its pretrained vectors."""
    if isinstance(model, Svm):
        return size.tokens * (0.7e-6 + 0.4e-6 * len(model.C)) * (4 if model.characters else 1)
    if not isinstance(model, Network):
        return 1e-6 * size.examples * size.features * model.cost**2
    if isinstance(model, Cnn):
        epoch = 2.6e-10 * size.tokens * model.filters * ((dimensions or model.dimensions) + 28)
    elif isinstance(model, CharCnn):
        epoch = 4.8e-9 * size.characters * model.filters
    elif isinstance(model, BiLstm):
        epoch = 9e-10 * size.tokens * model.units * (model.units + (dimensions or model.dimensions) / 2 + 100)
    else:
        epoch = 2e-3 * size.examples / model.batch_size
    return _A_NETWORK + model.epochs * epoch


def _fits(mitigations: list[Mitigation], model: Model) -> float:
    """How many plain fits' time these take, which share one process."""
    first = mitigations[0]
    if isinstance(first, WorstGroup):
        return (first.rounds + 1) * (1 + FOLDS * model.refits_cheaply)
    if isinstance(first, Adversarial):
        return _KERAS_TO_TWIN
    refits = any(isinstance(each, PostProcessing) and each.out_of_fold(model) for each in mitigations)
    return (1 + FOLDS * refits) * (1 if model.validates else 2)


def study_seconds(study: Study, tasks: dict[str, TaskData]) -> list[float]:
    """For each set of its runs that are fitted together."""
    paths = {model.vectors_path for model in study.models.values()}
    dimensions = {path: dimensions_of(path) for path in paths if path}
    return job_seconds(study, tasks, sharing_fits(study, list_runs(study)), dimensions)


def job_seconds(
    study: Study, tasks: dict[str, TaskData], jobs: list[list[Run]], dimensions: dict[str, int]
) -> list[float]:
    """`dimensions` are those of each file of vectors."""

    @cache
    def size_of(task: str, condition: str) -> Size:
        return Size.of(tasks[task].examples.take(tasks[task].splits[condition, 0].train))

    def seconds_of(runs: list[Run]) -> float:
        model = study.models[runs[0].model]
        size = size_of(runs[0].task, runs[0].condition)
        fits = _fits([study.mitigation(run.mitigation) for run in runs], model)
        return _A_TASK + fits * fit_seconds(model, size, dimensions.get(model.vectors_path or ""))

    return list(map(seconds_of, jobs))
