"""The anorexia paper's classifiers. It names no settings, so the defaults are scikit-learn's."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import expit

from fairtrack.core.settings import OneOrMore
from fairtrack.models.interface import State
from fairtrack.models.tabular import ClassWeight, Tabular
from fairtrack.models.trees import leaf_values, tree_of


class Logistic(Tabular):
    deterministic: ClassVar[bool] = True

    kind: Literal["logistic"] = "logistic"
    C: PositiveFloat = 1
    class_weight: ClassWeight = None

    def estimator(self, seed: int) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=self.C, class_weight=self.class_weight, max_iter=1000)

    def learnt(self, classifier: Any) -> State:
        return {"weights": classifier.coef_[0], "bias": float(classifier.intercept_[0])}

    def apply(self, learnt: State, standardised: np.ndarray) -> np.ndarray:
        return expit(standardised @ learnt["weights"] + learnt["bias"])


class Forest(Tabular):
    cost: ClassVar[int] = 2

    kind: Literal["forest"] = "forest"
    trees: PositiveInt = 100
    max_depth: PositiveInt | None = None
    class_weight: ClassWeight = None

    def estimator(self, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(
            self.trees, max_depth=self.max_depth, class_weight=self.class_weight, random_state=seed
        )

    def learnt(self, classifier: Any) -> State:
        return {"trees": [tree_of(tree) for tree in classifier.estimators_]}

    def apply(self, learnt: State, standardised: np.ndarray) -> np.ndarray:
        votes = sum(
            (leaf_values(tree, standardised) for tree in learnt["trees"]), np.zeros(len(standardised))
        )
        return votes / len(learnt["trees"])

    def margin(self, scores: np.ndarray) -> np.ndarray:
        """A share of votes is often exactly 0 or 1, whose log-odds are infinite."""
        return scores


class KernelSvm(Tabular):
    deterministic: ClassVar[bool] = True
    gives_probabilities: ClassVar[bool] = False
    cost: ClassVar[int] = 2

    kind: Literal["kernel-svm"] = "kernel-svm"
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = "rbf"
    C: PositiveFloat = 1
    class_weight: ClassWeight = None

    def estimator(self, seed: int) -> Any:
        from sklearn.svm import SVC

        return SVC(C=self.C, kernel=self.kernel, class_weight=self.class_weight)

    def learnt(self, classifier: Any) -> State:
        return {
            "support": classifier.support_vectors_,
            "weights": classifier.dual_coef_[0],
            "bias": float(classifier.intercept_[0]),
            "kernel": {
                "gamma": float(classifier._gamma),
                "degree": classifier.degree,
                "coef0": classifier.coef0,
            },
        }

    def apply(self, learnt: State, standardised: np.ndarray) -> np.ndarray:
        from sklearn.metrics import pairwise_kernels

        likeness = pairwise_kernels(
            standardised, learnt["support"], self.kernel, filter_params=True, **learnt["kernel"]
        )
        return expit(likeness @ learnt["weights"] + learnt["bias"])


class Mlp(Tabular):
    cost: ClassVar[int] = 3

    kind: Literal["mlp"] = "mlp"
    # One number for each hidden layer.
    units: Annotated[list[PositiveInt], Field(min_length=1), OneOrMore] = [100]
    epochs: PositiveInt = 200
    penalty: NonNegativeFloat = 0.0001

    def estimator(self, seed: int) -> Any:
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier(self.units, alpha=self.penalty, max_iter=self.epochs, random_state=seed)

    def learnt(self, classifier: Any) -> State:
        return {"weights": classifier.coefs_, "biases": classifier.intercepts_}

    def apply(self, learnt: State, standardised: np.ndarray) -> np.ndarray:
        values = standardised
        for weights, biases in zip(learnt["weights"][:-1], learnt["biases"][:-1], strict=True):
            values = np.maximum(values @ weights + biases, 0)
        return expit(values @ learnt["weights"][-1] + learnt["biases"][-1])[:, 0]


class AdaBoost(Tabular):
    kind: Literal["adaboost"] = "adaboost"
    trees: PositiveInt = 50
    learning_rate: PositiveFloat = 1

    def estimator(self, seed: int) -> Any:
        from sklearn.ensemble import AdaBoostClassifier

        return AdaBoostClassifier(
            n_estimators=self.trees, learning_rate=self.learning_rate, random_state=seed
        )

    def learnt(self, classifier: Any) -> State:
        trees = [tree_of(tree) for tree in classifier.estimators_]
        return {"trees": trees, "weights": classifier.estimator_weights_[: len(trees)]}

    def apply(self, learnt: State, standardised: np.ndarray) -> np.ndarray:
        votes = [np.where(leaf_values(tree, standardised) > 0.5, 1, -1) for tree in learnt["trees"]]
        return expit(2 * np.average(votes, axis=0, weights=learnt["weights"]))
