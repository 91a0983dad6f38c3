"""A small network on a pretrained transformer's embeddings, which a study computes once."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import PositiveInt

from fairtrack.core.values import DEFAULT_ENCODER
from fairtrack.models.interface import Examples, Size, State
from fairtrack.models.network import Batches, Network, chunks
from fairtrack.models.tabular import learn_scaling, standardise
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

    def start(
        self, train: Examples, vectors: WordVectors | None, random: np.random.Generator
    ) -> tuple[Any, State]:
        layout = {"scaling": learn_scaling(train.embeddings[self.encoder])}
        return self.rebuild(layout), layout

    def rebuild(self, layout: State) -> Any:
        keras = load_keras()
        layers = keras.layers
        embedding = keras.Input(layout["scaling"]["means"].shape)
        hidden = layers.Dense(self.units, activation="relu")(layers.Dropout(self.dropout / 2)(embedding))
        return keras.Model(
            embedding, layers.Dense(2, activation="softmax")(layers.Dropout(self.dropout)(hidden))
        )

    def reader(self, layout: State) -> Callable[[Examples], np.ndarray]:
        return lambda examples: standardise(layout["scaling"], examples.embeddings[self.encoder]).astype("f4")

    def training_batches(self, posts: np.ndarray, random: np.random.Generator) -> Batches:
        for rows in chunks(random.permutation(len(posts)), self.batch_size):
            yield posts[rows], rows

    def scoring_batches(self, posts: np.ndarray) -> Batches:
        if len(posts):
            yield posts, np.arange(len(posts))

    def epoch_seconds(self, size: Size) -> float:
        return 2e-3 * size.examples / self.batch_size
