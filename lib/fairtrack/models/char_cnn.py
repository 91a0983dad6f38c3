"""A CNN over characters, to which a word's variant spellings look alike."""

from typing import Any, ClassVar, Literal

import pyarrow as pa
from pydantic import PositiveFloat, PositiveInt

from fairtrack.models.cnn import cnn_learner, kim_cnn
from fairtrack.models.interface import Examples
from fairtrack.models.sequences import TokenNetwork
from fairtrack.text.tokens import as_token_lists

_WIDTHS = (3, 5, 9)


class CharCnn(TokenNetwork):
    cost: ClassVar[int] = 100

    kind: Literal["char-cnn"] = "char-cnn"
    # For each of the three widths.
    filters: PositiveInt = 256
    dimensions: PositiveInt = 24
    learning_rate: PositiveFloat = 0.002
    # Its tokens are characters.
    max_tokens: PositiveInt = 1024

    def inputs_of(self, examples: Examples) -> pa.ListArray:
        return as_token_lists(" ".join(words)[: self.max_tokens] for words in examples.tokens.to_pylist())

    def build(self, words: int, dimensions: int) -> Any:
        return kim_cnn(words, dimensions, self.filters, 2, self.dropout, _WIDTHS)

    def learner(self, network: Any, seed: int) -> Any:
        return cnn_learner(network, self.learning_rate, self.dropout, seed)
