"""What the models of features share: imputing and scaling that are fitted on the training set alone."""

import warnings
from abc import abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np

from fairtrack.models.interface import Examples, Fitted, Model, Scorer, State
from fairtrack.text.tokens import WordVectors

ClassWeight = Literal["balanced"] | None


class Standardiser:
    """Fills in medians, and scales to unit variance. A feature that training saw no change in stays zero."""

    def __init__(self, train: np.ndarray) -> None:
        from sklearn.impute import SimpleImputer
        from sklearn.preprocessing import StandardScaler

        self.varies = np.fmax.reduce(train) > np.fmin.reduce(train)
        imputer = SimpleImputer(strategy="median", keep_empty_features=True)
        scaler = StandardScaler().fit(imputer.fit_transform(train))
        self.state = {
            "varies": self.varies,
            "medians": imputer.statistics_,
            "means": scaler.mean_,
            "scales": scaler.scale_,
        }

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return standardise(self.state, features)


def standardise(state: State, features: np.ndarray) -> np.ndarray:
    filled = np.where(np.isnan(features), state["medians"], features)
    return np.where(state["varies"], (filled - state["means"]) / state["scales"], 0)


class Tabular(Model):
    reads_text: ClassVar[bool] = False
    validates: ClassVar[bool] = False

    # Whether the model is told each person's group.
    group_feature: bool = False

    @property
    def reads_group(self) -> bool:
        return self.group_feature

    @abstractmethod
    def estimator(self, seed: int) -> Any:
        """An unfitted classifier of scikit-learn's."""

    @abstractmethod
    def learnt(self, classifier: Any) -> State:
        """Its arrays. A pickle would run code when it is loaded, and ties a model to one scikit-learn."""

    @abstractmethod
    def apply(self, learnt: State, standardised: np.ndarray) -> np.ndarray:
        """The scores, from those arrays."""

    def inputs_of(self, examples: Examples) -> np.ndarray:
        assert examples.features is not None
        return examples.features.with_groups if self.group_feature else examples.features.values

    def fit(self, train: Examples, validation: Examples, seed: int, vectors: WordVectors | None) -> Fitted:
        from scipy.special import expit
        from sklearn.exceptions import ConvergenceWarning

        standardised = Standardiser(self.inputs_of(train))
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", ConvergenceWarning)
            classifier = self.estimator(seed).fit(
                standardised(self.inputs_of(train)), train.labels, sample_weight=train.weights
            )

        def score(features: np.ndarray) -> np.ndarray:
            if hasattr(classifier, "predict_proba"):
                return classifier.predict_proba(standardised(features))[:, 1]
            return expit(classifier.decision_function(standardised(features)))

        unconverged = any(warning.category is ConvergenceWarning for warning in raised)
        return Fitted(
            score,
            None,
            chosen="stopped before converging" * unconverged,
            state=lambda: {"scaling": standardised.state, "learnt": self.learnt(classifier)},
        )

    def scorer(self, state: State) -> Scorer:
        return lambda features: self.apply(state["learnt"], standardise(state["scaling"], features))
