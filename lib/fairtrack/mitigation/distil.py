"""Distils the model with a threshold for each group into one that is not told the group.

The student is the plain model, less an offset that it reads off the post or the features. So it still
treats groups apart, as far as it can guess them: see Lipton, Chouldechova and McAuley, "Does mitigating
ML's impact disparity require treatment disparity?".
"""

from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit, logit

from fairtrack.mitigation.interface import PostProcessing, comparable, groups_of, left_alone
from fairtrack.mitigation.judging import Rates, counts_by_group, gap_of, quality_of
from fairtrack.mitigation.thresholds import best_threshold, equalising
from fairtrack.mitigation.training import HeldOut, Trainer
from fairtrack.models.interface import Examples, Model, State
from fairtrack.models.tabular import Standardiser, standardise
from fairtrack.stats.splits import PER_GROUP
from fairtrack.text.tfidf import Tfidf

# How much of the teacher's offsets the student takes on.
_STRENGTHS = np.linspace(0, 2, 21)


def _log_odds(scores: np.ndarray | float) -> np.ndarray:
    return logit(np.clip(scores, 1e-6, 1 - 1e-6))


def _guesses(lines: State, features: Any) -> np.ndarray:
    """A column of ones, and the chance of each group but the first."""
    return np.column_stack([np.ones(features.shape[0]), expit(features @ lines["weights"] + lines["biases"])])


def _fit_guesser(features: Any, groups: np.ndarray, names: list[str], of_text: bool) -> State:
    from sklearn.linear_model import LogisticRegression

    guesser = LogisticRegression(
        C=3 if of_text else 0.1,
        class_weight="balanced",
        solver="liblinear",
        dual=of_text,
        max_iter=1000,
        random_state=0,
    )
    weights, biases = np.zeros((features.shape[1], len(names) - 1)), np.zeros(len(names) - 1)
    for place, name in enumerate(names[1:]):
        if 0 < (groups == name).sum() < len(groups):
            guesser.fit(features, groups == name)
            weights[:, place], biases[place] = guesser.coef_[0], guesser.intercept_[0]
    return {"weights": weights, "biases": biases}


def _reading(rule: State, examples: Examples) -> Any:
    if "tfidf" in rule:
        return Tfidf.restore(rule["tfidf"])(examples.tokens)
    assert examples.features
    return standardise(rule["scaling"], examples.features.values)


def _guesser(trainer: Trainer, names: list[str]) -> tuple[State, np.ndarray]:
    """The guesser, and its held-out guesses by row of the task."""
    train, of_text = trainer.train, trainer.model.reads_text
    if of_text:
        tfidf, features = Tfidf.learn(train.tokens, characters=True)
        rule = {"tfidf": tfidf.state()}
    else:
        assert train.features
        rule = {"scaling": Standardiser(train.features.values).state}
        features = _reading(rule, train)
    rule |= _fit_guesser(features, groups_of(train), names, of_text)
    guesses = np.full((len(trainer.population.labels), len(names)), np.nan)
    guesses[trainer.validation_rows] = _guesses(rule, _reading(rule, trainer.validation))
    for fold in trainer.folds(trainer.train_rows):
        own = np.isin(trainer.train_rows, fold)
        lines = _fit_guesser(features[~own], groups_of(train)[~own], names, of_text)
        guesses[trainer.train_rows[own]] = _guesses(lines, features[own])
    return rule, guesses


class Distil(PostProcessing):
    needs_group: ClassVar[bool] = False

    kind: Literal["distil"] = "distil"
    equalise: Rates = "both"
    # Of held-out quality. A group that is hard to guess takes large offsets, which cost accuracy.
    max_loss: float = Field(0.005, ge=0, le=1)

    def why_not(self, model: Model, condition: str) -> str | None:
        if condition == PER_GROUP:
            return "it is meant to do without the group, and here the group picks the model"
        return super().why_not(model, condition)

    def rule(self, trainer: Trainer, held_out: HeldOut) -> tuple[State, str]:
        groups, labels = trainer.population.groups[held_out.rows], trainer.population.labels[held_out.rows]
        names = sorted(comparable(groups, labels, "held-out"), key=lambda name: -(groups == name).sum())
        if (key := ("guesser", *names)) not in trainer.remembered:
            trainer.remembered[key] = _guesser(trainer, names)
        guesser, guesses = trainer.remembered[key]
        guesses, margins = guesses[held_out.rows], _log_odds(held_out.scores)

        # Scaled so that each group's mean offset is its own threshold, which least squares would shrink.
        thresholds = equalising(held_out.scores, labels, groups, names, self.equalise, trainer.quality)
        means = np.array([guesses[groups == name].mean(axis=0) for name in names])
        taught = np.linalg.lstsq(means, _log_odds(thresholds), rcond=1e-3)[0]
        students = [np.zeros(len(names))]
        for strength in _STRENGTHS:
            offsets = strength * taught
            offsets[0] += _log_odds(
                best_threshold(expit(margins - guesses @ offsets), labels, trainer.quality)
            )
            students.append(offsets)
        counts = [
            counts_by_group(groups, labels, margins >= guesses @ offsets, names) for offsets in students
        ]
        least = quality_of(counts[0], trainer.quality) - self.max_loss
        best = np.argmin(
            [
                gap_of(each, self.equalise) if quality_of(each, trainer.quality) >= least else np.inf
                for each in counts
            ]
        )
        told = f"strength {_STRENGTHS[best - 1]:.1f}" if best else "no offset helps"
        return guesser | {"offsets": students[best]}, told + left_alone(groups, names)

    def after(self, rule: State, model: Model, examples: Examples, scores: np.ndarray) -> np.ndarray:
        return expit(_log_odds(scores) - _guesses(rule, _reading(rule, examples)) @ rule["offsets"])
