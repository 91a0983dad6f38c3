"""Which features matter for whom: rankings made inside each split, and the tables that sum them up."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from fairtrack.commands.study.screening import Explain
from fairtrack.feature_extraction.families import OTHER
from fairtrack.models.interface import Examples
from fairtrack.models.tabular import learn_scaling, standardise
from fairtrack.stats import intervals
from fairtrack.stats.feature_selection import logistic, rank_features, scaled
from fairtrack.stats.splits import Split

# Of each label, in a training set.
FEWEST_TO_RANK = 5
_CURVE_STEPS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200)
_RANKING = ["method", "group"]
_SHUFFLES = 5


@dataclass(frozen=True)
class Question:
    """Which features tell the label in one split's training set, for one group or, with None, for all?"""

    split: int
    group: str | None
    # The number of a shuffle of the labels, to see what chance gives. 0 for the true labels.
    shuffle: int = 0


def questions(splits: int, groups: Iterable[str]) -> list[Question]:
    """Overlap varies much from shuffle to shuffle, so each of several gets just one pair of splits."""
    asked = [(split, 0) for split in range(splits)]
    if splits > 1:
        asked += [((shuffle + step) % splits, shuffle + 1) for shuffle in range(_SHUFFLES) for step in (0, 1)]
    return [Question(split, group, shuffle) for group in (None, *groups) for split, shuffle in asked]


@dataclass(frozen=True)
class Answer:
    ranks: pd.DataFrame
    errors: pd.DataFrame


def answer(
    question: Question,
    examples: Examples,
    groups: np.ndarray,
    split: Split,
    settings: Explain,
    attribute: str,
    seed: int,
) -> Answer | None:
    """None where the group has too few of a label to train on."""
    assert examples.features
    values, names = examples.features.values, examples.features.names
    if question.group is None and settings.group_feature:
        values = examples.features.with_groups
        names = [*names, *(f"{attribute}={group}" for group in examples.features.groups)]
    train = np.union1d(split.train, split.validation)
    own = train if question.group is None else train[groups[train] == question.group]
    labels, random = examples.labels[own], np.random.default_rng([seed, question.split])
    if np.bincount(labels, minlength=2).min() < FEWEST_TO_RANK:
        return None
    if question.shuffle:
        labels = _shuffled(examples.labels, groups, question, seed)[own]
        if len(set(labels)) < 2:
            return None
    features, ranks, errors = standardise(learn_scaling(values[own]), values[own]), [], []
    for method in settings.methods:
        ranking = rank_features(method, features, labels, seed)
        # Ties are broken at random, or the first columns would pass for stable choices.
        order = np.lexsort([random.random(len(names)), ranking.ranks])
        table = pd.DataFrame({"feature": names, "mean_rank": ranking.ranks, "importance": ranking.importance})
        ranks.append(table.assign(method=method, is_top=np.argsort(order) < settings.top))
        if not question.shuffle:
            curve = _curve(values[:, order], examples.labels, groups, train, split.test)
            errors.append(pd.concat(curve).assign(method=method))
    return Answer(
        pd.concat(ranks).assign(**vars(question)),
        pd.concat(errors).assign(ranked_for=question.group) if errors else pd.DataFrame(),
    )


def _shuffled(labels: np.ndarray, groups: np.ndarray, question: Question, seed: int) -> np.ndarray:
    """The same in every split, since real labels are, and that is much of why rankings agree."""
    labels, rows = labels.copy(), np.flatnonzero((groups == question.group) | (question.group is None))
    labels[rows] = np.random.default_rng([question.shuffle, seed]).permutation(labels[rows])
    return labels


def _curve(
    ranked: np.ndarray, labels: np.ndarray, groups: np.ndarray, train: np.ndarray, test: np.ndarray
) -> Iterator[pd.DataFrame]:
    """As in the paper, the classifier learns from every group, whoever the features were ranked for."""
    features, tested = (
        standardise(learn_scaling(ranked[train]), ranked),
        {"group": groups[test], "label": labels[test]},
    )
    for count in [*(step for step in _CURVE_STEPS if step < ranked.shape[1]), ranked.shape[1]]:
        predicted = logistic().fit(features[train, :count], labels[train]).predict(features[test, :count])
        rows = pd.DataFrame(tested | {"wrong": predicted != labels[test]})
        counts = rows.groupby(list(tested), as_index=False)["wrong"].agg(wrong="sum", tests="size")
        yield counts.assign(features=count)


def ranks_table(ranks: pd.DataFrame, families: Mapping[str, str], attribute: str) -> pd.DataFrame:
    table = (
        ranks[ranks["shuffle"] == 0]
        .groupby([*_RANKING, "feature"], dropna=False, as_index=False)
        .agg(
            mean_rank=("mean_rank", "mean"),
            importance=("importance", "mean"),
            top_splits=("is_top", "sum"),
            splits=("is_top", "size"),
        )
        .sort_values([*_RANKING, "mean_rank", "feature"], ignore_index=True)
    )
    return table.assign(
        rank=table.groupby(_RANKING, dropna=False).cumcount() + 1,
        family=table["feature"].map(lambda name: families.get(name, families.get(attribute, OTHER))),
    )


def stability_table(ranks: pd.DataFrame) -> pd.DataFrame:
    def overlap(rows: pd.DataFrame) -> float:
        tops = rows.groupby("split")["feature"].agg(frozenset)
        return pd.Series([len(one & other) / len(one) for one, other in combinations(tops, 2)]).mean()

    found = []
    for (method, group), rows in ranks[ranks["is_top"]].groupby(_RANKING, dropna=False):
        real = rows[rows["shuffle"] == 0]
        chance = pd.Series([overlap(own) for shuffle, own in rows.groupby("shuffle") if shuffle]).mean()
        splits = real["split"].nunique()
        found.append([method, group, len(real) // splits, splits, overlap(real), chance])
    return pd.DataFrame(found, columns=[*_RANKING, "top", "splits", "overlap", "chance_overlap"])


def curves_table(errors: pd.DataFrame, independent: pd.Series) -> pd.DataFrame:
    """`independent` counts the units that were tested, by group and label."""
    keys = ["method", "ranked_for", "features", "group"]
    sums = errors.groupby([*keys, "label"], dropna=False, as_index=False)[["wrong", "tests"]].sum()
    sums = sums.join(independent.rename("units"), on=["group", "label"])
    sums = sums.assign(rate=sums["wrong"] / sums["tests"], size=np.minimum(sums["units"], sums["tests"]))
    sides = (sums.loc[sums["label"] == label, [*keys, "rate", "size"]] for label in (0, 1))
    table = pd.merge(*sides, "outer", keys, suffixes=("0", "1"))
    fpr, fnr = (intervals.wilson(table[f"rate{label}"], table[f"size{label}"]) for label in (0, 1))
    accuracy = intervals.balanced_accuracy(fpr, fnr)
    return table[keys].assign(**accuracy.columns("balanced_accuracy"), fpr=fpr.value, fnr=fnr.value)


def families_table(ranks: pd.DataFrame) -> pd.DataFrame:
    """The paper's score, from `ranks_table`: the mean of a family's ranks, counted from the bottom."""
    from_bottom = ranks.groupby(_RANKING, dropna=False)["feature"].transform("size") + 1 - ranks["mean_rank"]
    by_family = ranks.assign(score=from_bottom).groupby([*_RANKING, "family"], dropna=False, as_index=False)
    table = by_family["score"].agg(features="size", score="mean")
    return table.assign(scaled=table.groupby(_RANKING, dropna=False)["score"].transform(scaled))
