"""The plain functions that fit and score runs."""

import time
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
import pandas as pd

from fairtrack.commands.run.runs import TaskData, seed_of
from fairtrack.commands.study.model import Study
from fairtrack.core.words import COUNTS, Run
from fairtrack.mitigation.criteria import counts_by_group
from fairtrack.mitigation.interface import Predictor
from fairtrack.mitigation.training import Trainer
from fairtrack.models.interface import THRESHOLD, Model
from fairtrack.stats.splits import Split
from fairtrack.text.tokens import WordVectors


def as_used(split: Split, model: Model) -> Split:
    """A kind that makes no choice on the validation set is trained on that too."""
    if model.validates:
        return split
    return Split(np.union1d(split.train, split.validation), split.validation[:0], split.test)


def trainer_for(run: Run, study: Study, data: TaskData, split: Split, vectors: WordVectors | None) -> Trainer:
    model = study.models[run.model]
    split = as_used(split, model)
    return Trainer(
        model,
        data.examples,
        data.population,
        run.condition,
        split.train,
        split.validation,
        seed_of(run, study.seed),
        vectors,
        study.quality,
    )


def fitter(
    first: Run, study: Study, data: TaskData, vectors: WordVectors | None
) -> Callable[[Run], pd.DataFrame]:
    """Gives the row of `fits` for a run that differs from `first` only in its mitigation."""
    split = data.splits[first.condition, first.split]
    trainer = trainer_for(first, study, data, split, vectors)
    # A kind that trains on the validation set too is fitted once more without it, to be judged there.
    without = trainer_for(first, study, data, Split(split.train, split.test[:0], split.validation), vectors)

    def fit(run: Run) -> pd.DataFrame:
        started, mitigation = time.time(), study.mitigation(run.mitigation)
        predictor = mitigation.predictor(trainer)
        if trainer.model.validates:
            validated = predictor.mitigation.validation_scores(trainer, predictor)
        else:
            validated = mitigation.predictor(without).score(data.examples.take(split.validation))
        sizes = {part: len(rows) for part, rows in vars(as_used(split, trainer.model)).items()}
        found = {
            "id": data.ids[split.test],
            "group": data.groups[split.test],
            "unit": data.units[split.test],
            "label": data.examples.labels[split.test],
            "score": predictor.score(data.examples.take(split.test)),
            "validated": _counts(data, split.validation, validated),
            **what_was_chosen(predictor),
            "started": started,
            "seconds": time.time() - started,
        }
        return pd.DataFrame([asdict(run) | sizes | found])

    return fit


def what_was_chosen(predictor: Predictor) -> dict[str, object]:
    parts = predictor.parts
    choices = [
        fitted.chosen if group is None else f"{group}: {fitted.chosen}"
        for group, fitted in parts.items()
        if fitted.chosen
    ]
    return {
        "validation_f1": pd.Series([fitted.validation_f1 for fitted in parts.values()], dtype=float).mean(),
        "chosen": "; ".join(filter(None, [*choices, predictor.chosen])),
        "unsolved": predictor.unsolved,
        "device": next(iter(parts.values())).device,
    }


def _counts(data: TaskData, rows: np.ndarray, scores: np.ndarray) -> list[dict[str, object]]:
    rows, scores = rows[~np.isnan(scores)], scores[~np.isnan(scores)]
    groups = data.groups[rows]
    names = sorted(set(groups))
    counts = counts_by_group(groups, data.examples.labels[rows], scores >= THRESHOLD, names)
    return pd.DataFrame(counts.T, columns=COUNTS).assign(group=names).to_dict("records")
