"""What the networks share: training that keeps the best epoch, against an adversary if need be."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from fairtrack.models.interface import Examples, Fitted, Model, Scorer, State, f1_of
from fairtrack.runtime import keras_backend
from fairtrack.text.tokens import WordVectors

# Trains on a batch of inputs, which are those rows of the training set.
Step = Callable[[np.ndarray, np.ndarray], object]


def compile_for_training(network: Any, learning_rate: float) -> None:
    optimizer = keras_backend.load_keras().optimizers.Adam(learning_rate)
    network.compile(optimizer=optimizer, loss=["sparse_categorical_crossentropy"] * len(network.outputs))


def _plain_step(learner: Any, train: Examples) -> Step:
    return lambda inputs, rows: learner.train_on_batch(
        inputs, train.labels[rows], None if train.weights is None else train.weights[rows].astype("f4")
    )


class Network(Model):
    uses_gpu: ClassVar[bool] = True
    refits_cheaply: ClassVar[bool] = False

    epochs: PositiveInt = 30
    # Stop when this many epochs in a row are no better on the validation set.
    patience: PositiveInt | None = None
    dropout: float = Field(0.5, ge=0, lt=1)
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 0.001

    def check_installed(self) -> None:
        keras_backend.check_installed(f"A {self.kind} model")

    @abstractmethod
    def start(
        self, train: Any, vectors: WordVectors | None, random: np.random.Generator
    ) -> tuple[Any, State]:
        """An untrained Keras model whose last layer gives two probabilities, and its layout."""

    @abstractmethod
    def rebuild(self, layout: State) -> Any: ...

    @abstractmethod
    def reader(self, layout: State) -> Callable[[Any], Any]:
        """From `inputs_of` to what `batches` and `predict` take."""

    @abstractmethod
    def batches(self, posts: Any, random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """One pass in random order: a batch's inputs, and their row numbers."""

    @abstractmethod
    def predict(self, network: Any, posts: Any) -> np.ndarray: ...

    def learner(self, network: Any, seed: int) -> Any:
        """What is trained: the network, or a twin with the same methods for training and scoring."""
        compile_for_training(network, self.learning_rate)
        return network

    def fit(
        self,
        train: Examples,
        validation: Examples,
        seed: int,
        vectors: WordVectors | None,
        step_for: Callable[[Any, Examples], Step] | None = None,
    ) -> Fitted:
        keras = keras_backend.load_keras()
        keras.utils.clear_session()
        keras.utils.set_random_seed(seed)
        random = np.random.default_rng(seed)
        network, layout = self.start(self.inputs_of(train), vectors, random)
        learner = network if step_for else self.learner(network, seed)
        step = (step_for or _plain_step)(learner, train)
        posts, held_out = map(self.reader(layout), map(self.inputs_of, (train, validation)))
        best, best_epoch, best_weights = (-1.0, 0.0), 0, None
        for epoch in range(1, self.epochs + 1):
            for inputs, rows in self.batches(posts, random):
                step(inputs, rows)
            scores = self.predict(learner, held_out)
            # Squared error breaks ties, which are common on a small validation set.
            merit = (f1_of(validation.labels, scores), -float(np.mean((scores - validation.labels) ** 2)))
            if merit > best:
                best, best_epoch, best_weights = merit, epoch, learner.get_weights()
            if epoch - best_epoch == self.patience:
                break
        network.set_weights(best_weights)
        state, score = {"layout": layout, "weights": best_weights}, self._scorer(network, layout)
        return Fitted(score, best[0], f"epoch={best_epoch}", keras_backend.device_of(network), lambda: state)

    def scorer(self, state: State) -> Scorer:
        network = self.rebuild(state["layout"])
        network.set_weights(state["weights"])
        return self._scorer(network, state["layout"])

    def _scorer(self, network: Any, layout: State) -> Scorer:
        read = self.reader(layout)
        return lambda inputs: self.predict(network, read(inputs))
