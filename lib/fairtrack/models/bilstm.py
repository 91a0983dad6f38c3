"""A bidirectional LSTM that classifies a post by the last state of each direction."""

from typing import Any, ClassVar, Literal

from pydantic import PositiveInt

from fairtrack.models.sequences import WordNetwork, twin_on_cpu
from fairtrack.runtime.keras_backend import load_keras


class BiLstm(WordNetwork):
    cost: ClassVar[int] = 600

    kind: Literal["bilstm"] = "bilstm"
    # For each direction.
    units: PositiveInt = 512

    def build(self, words: int, dimensions: int) -> Any:
        keras = load_keras()
        layers = keras.layers
        tokens = keras.Input((None,), dtype="int32")
        vectors = layers.Embedding(words, dimensions, mask_zero=True, name="embedding")(tokens)
        features = layers.Dropout(self.dropout)(layers.Bidirectional(layers.LSTM(self.units))(vectors))
        return keras.Model(tokens, layers.Dense(2, activation="softmax")(features))

    def learner(self, network: Any, seed: int) -> Any:
        from fairtrack.models.cpu.bilstm import BiLstmTwin

        return twin_on_cpu(BiLstmTwin, network, self.learning_rate, self.dropout, seed)
