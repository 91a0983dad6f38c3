"""What the networks of words and of characters share: their vocabulary, and its table of vectors."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import PositiveInt

from fairtrack.models.batches import probabilities, training_batches
from fairtrack.models.interface import State
from fairtrack.models.network import Network, compile_for_training
from fairtrack.runtime.keras_backend import device_of
from fairtrack.text.tokens import FIRST_WORD, Encoded, Vocabulary, WordVectors

# Words seen less often stay unknown, which also teaches the network what an unknown word means.
MIN_WORD_COUNT = 2
RANDOM_VECTOR_SPREAD = 0.05


def starting_table(
    vocabulary: Vocabulary, vectors: WordVectors | None, dimensions: int, random: np.random.Generator
) -> np.ndarray:
    """A row a word: its pretrained vector, or else a random one."""
    vectors = vectors or WordVectors([], np.empty((0, dimensions), np.float32))
    row_of = {word: row for row, word in enumerate(vectors.words)}
    rows = np.array([-1] * FIRST_WORD + [row_of.get(word, -1) for word in vocabulary.words])
    table = np.empty((len(vocabulary), vectors.matrix.shape[1]), np.float32)
    table[rows >= 0] = vectors.matrix[rows[rows >= 0]]
    table[rows < 0] = random.normal(0, RANDOM_VECTOR_SPREAD, ((rows < 0).sum(), table.shape[1]))
    return table


def _vocabulary_of(train: pa.ListArray, vectors: WordVectors | None) -> Vocabulary:
    """A pretrained word that training never meets keeps its vector, and has no effect on the fit."""
    counts = Counter(train.flatten().to_pylist())
    frequent = {word for word, count in counts.items() if count >= MIN_WORD_COUNT}
    return Vocabulary(sorted(frequent.union(vectors.words if vectors else ())))


def twin_on_cpu(
    twin: Callable[..., Any], network: Any, learning_rate: float, dropout: float, seed: int
) -> Any:
    """On a GPU, Keras trains the network itself."""
    if device_of(network) == "cpu":
        return twin(network, learning_rate, dropout, seed)
    compile_for_training(network, learning_rate)
    return network


class TokenNetwork(Network):
    """Reads a post as a sequence, through a table of vectors."""

    # Of vectors learnt from scratch. A file of embeddings brings its own.
    dimensions: PositiveInt = 100
    max_tokens: PositiveInt = 256

    @abstractmethod
    def build(self, words: int, dimensions: int) -> Any:
        """A Keras model from padded word numbers to two probabilities, with a layer named `embedding`."""

    def start(
        self, train: pa.ListArray, vectors: WordVectors | None, random: np.random.Generator
    ) -> tuple[Any, State]:
        vocabulary = _vocabulary_of(train, vectors)
        table = starting_table(vocabulary, vectors, self.dimensions, random)
        layout = {"words": vocabulary.words, "dimensions": table.shape[1]}
        network = self.rebuild(layout)
        network.get_layer("embedding").set_weights([table])
        return network, layout

    def rebuild(self, layout: State) -> Any:
        return self.build(FIRST_WORD + len(layout["words"]), layout["dimensions"])

    def reader(self, layout: State) -> Callable[[pa.ListArray], Encoded]:
        return Vocabulary(layout["words"]).encode

    def batches(self, posts: Encoded, random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return training_batches(posts, np.arange(len(posts)), self.batch_size, self.max_tokens, random)

    def predict(self, network: Any, posts: Encoded) -> np.ndarray:
        return probabilities(network, posts, self.max_tokens)[:, 1]


class WordNetwork(TokenNetwork):
    embeddings: str | None = None
    tune_embeddings: bool = True

    @property
    def vectors_path(self) -> str | None:
        return self.embeddings

    def start(
        self, train: pa.ListArray, vectors: WordVectors | None, random: np.random.Generator
    ) -> tuple[Any, State]:
        network, layout = super().start(train, vectors, random)
        network.get_layer("embedding").trainable = self.tune_embeddings or vectors is None
        return network, layout
