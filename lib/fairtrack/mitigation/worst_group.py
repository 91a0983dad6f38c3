"""Shifts weight, round by round, to the groups whose errors are highest.

After Sagawa et al., "Distributionally robust neural networks for group shifts". The errors are held-out
ones, since a model may make none on what it was trained on.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from fairtrack.mitigation.group_balanced import keeping_base_rate
from fairtrack.mitigation.interface import Mitigation, Predictor, comparable, groups_of, left_alone
from fairtrack.mitigation.judging import counts_by_group, gap_of
from fairtrack.mitigation.training import Trainer
from fairtrack.models.interface import THRESHOLD


class WorstGroup(Mitigation):
    kind: Literal["worst-group"] = "worst-group"
    # The fits after the plain one. The one with the least gap is kept.
    rounds: PositiveInt = 4
    # In each round, a weight's logarithm moves by this times its error rate's distance from everyone's.
    step: PositiveFloat = 6

    def learn(self, trainer: Trainer) -> Predictor:
        train, out_of_fold = trainer.train, trainer.model.refits_cheaply
        shifts, tried = np.zeros(len(train.labels)), []
        for _ in range(self.rounds + 1):
            weighted = replace(train, weights=keeping_base_rate(np.exp(shifts), train.labels))
            parts = trainer.fit(weighted)
            held_out = trainer.held_out(parts, weighted, out_of_fold)
            if out_of_fold:
                # The validation set is then left to judge the result.
                held_out = held_out.where(np.isin(held_out.rows, trainer.train_rows))
            groups, labels = (
                trainer.population.groups[held_out.rows],
                trainer.population.labels[held_out.rows],
            )
            names = comparable(groups, labels, "held-out")
            tp, fp, fn, tn = counts = counts_by_group(groups, labels, held_out.scores >= THRESHOLD, names)
            tried.append((gap_of(counts, "both"), parts))
            for label, (errors, sizes) in enumerate([(fp, fp + tn), (fn, fn + tp)]):
                for name, excess in zip(names, errors / sizes - errors.sum() / sizes.sum(), strict=True):
                    shifts[(groups_of(train) == name) & (train.labels == label)] += self.step * excess
        best = int(np.argmin([gap for gap, _ in tried]))
        return Predictor(
            trainer.model, tried[best][1], self, chosen=f"round {best}{left_alone(groups, names)}"
        )
