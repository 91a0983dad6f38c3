"""A small network on a pretrained transformer's embeddings, which a study computes once."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveInt

from fairtrack.core.values import DEFAULT_ENCODER
from fairtrack.models.batches import checked
from fairtrack.models.interface import Examples, State
from fairtrack.models.network import Network
from fairtrack.models.tabular import Standardiser, standardise
from fairtrack.runtime.keras_backend import load_keras
from fairtrack.text.tokens import WordVectors


class Transformer(Network):
    cost: ClassVar[int] = 5

    kind: Literal["transformer"] = "transformer"
    # A Hugging Face model's name, or a folder.
    embeddings: str = DEFAULT_ENCODER
    # Of the one hidden layer.
    units: PositiveInt = 256

    @property
    def encoder(self) -> str:
        return self.embeddings

    def inputs_of(self, examples: Examples) -> np.ndarray:
        return examples.embeddings[self.embeddings]

    def start(
        self, train: np.ndarray, vectors: WordVectors | None, random: np.random.Generator
    ) -> tuple[Any, State]:
        layout = {"scaling": Standardiser(train).state}
        return self.rebuild(layout), layout

    def rebuild(self, layout: State) -> Any:
        keras = load_keras()
        layers = keras.layers
        embedding = keras.Input(layout["scaling"]["means"].shape)
        hidden = layers.Dense(self.units, activation="relu")(layers.Dropout(self.dropout / 2)(embedding))
        return keras.Model(
            embedding, layers.Dense(2, activation="softmax")(layers.Dropout(self.dropout)(hidden))
        )

    def reader(self, layout: State) -> Callable[[np.ndarray], np.ndarray]:
        return lambda embeddings: standardise(layout["scaling"], embeddings).astype(np.float32)

    def batches(
        self, posts: np.ndarray, random: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        order = random.permutation(len(posts))
        for start in range(0, len(order), self.batch_size):
            rows = order[start : start + self.batch_size]
            yield posts[rows], rows

    def predict(self, network: Any, posts: np.ndarray) -> np.ndarray:
        return checked(network.predict_on_batch(posts)[:, 1].astype(float)) if len(posts) else np.empty(0)
