"""What every tagger does with its probabilities: gives a tag and how sure it is, or the reason for none."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairtrack.classifiers.interface import Answers, Classifier
from fairtrack.classifiers.tagger.language import Language
from fairtrack.core.reasons import Reason
from fairtrack.runtime.batches import TEXT_BYTES
from fairtrack.runtime.session import SparkFrame
from fairtrack.text.tokenizers import TOKENIZERS, Tokenizer
from fairtrack.text.tokens import URL, USER, count_per_post, for_each_token, offsets_of

AAE, SAE = "AAE", "SAE"
# For `over`: the columns of `tags`, and those of a classifier's input.
AS_TAGS = {"answer": "group", "score": "score"}
AS_GROUPS = {"answer": "group", "score": "tag_score", "reason": "tag_reason"}
SURENESS = {"margin": "margin", "runner_up": "runner_up"}
_REASONS = (Reason.EMPTY_TEXT, Reason.NOTHING_TO_READ, Reason.OTHER_LANGUAGE, Reason.UNKNOWN_WORDS)


class Tagger(Classifier):
    name = "tagger"
    batch_bytes = TEXT_BYTES
    # `margin` is the log of how many times as likely the tag is as the `runner_up`.
    gives = Classifier.gives | {"margin": "double", "runner_up": "string"}

    # The class whose probability is a post's `score`.
    score_class: str
    tokenizer_name: str

    @abstractmethod
    def probabilities(self, tokens: pa.ListArray) -> np.ndarray:
        """A row a post and a column a class. NaN where it has no answer."""

    @abstractmethod
    def files(self) -> dict[str, bytes]:
        """A folder that `load_tagger` opens."""

    @cached_property
    @abstractmethod
    def checksum(self) -> str: ...

    @cached_property
    @abstractmethod
    def language(self) -> Language: ...

    @property
    def tokenizer(self) -> Tokenizer:
        return TOKENIZERS[self.tokenizer_name]

    @property
    def fingerprint(self) -> dict[str, str]:
        """All that its tags depend on."""
        return {"checksum": self.checksum, "score_class": self.score_class, "tokenizer": self.tokenizer_name}

    def __getstate__(self) -> dict[str, Any]:
        # Worked out once, and not on every worker.
        return vars(self) | {"checksum": self.checksum, "language": self.language}

    def prepare(self) -> None:
        self.tokenizer.prepare()

    def in_spark(self, posts: SparkFrame) -> SparkFrame:
        return self.tokenizer.in_spark(posts)

    def answers(self, posts: pa.RecordBatch) -> Answers:
        return self.answers_to(self.tokenizer.compactly(posts.column("text")))

    def answers_to(self, tokens: pa.ListArray) -> Answers:
        probabilities = self.probabilities(tokens)
        faults = np.array(
            [*unreadable(tokens), self.language.is_foreign(tokens), np.isnan(probabilities[:, 0])]
        )
        untagged = faults.any(axis=0)
        # Of equals the last wins, so that a score of exactly a half is no AAE.
        places = np.argsort(probabilities, axis=1, kind="stable")[:, -2:]
        logs = np.log(np.maximum(np.take_along_axis(probabilities, places, axis=1), 1e-300))
        runner_up, answer = (pa.array(self.classes).take(pa.array(each, mask=untagged)) for each in places.T)
        return {
            "answer": answer,
            "score": pa.array(probabilities[:, self.classes.index(self.score_class)], mask=untagged),
            "reason": pa.array(_REASONS, pa.string()).take(pa.array(faults.argmax(axis=0), mask=~untagged)),
            "margin": pa.array(logs[:, 1] - logs[:, 0], mask=untagged),
            "runner_up": runner_up,
        }


def unreadable(tokens: pa.ListArray) -> tuple[np.ndarray, np.ndarray]:
    """Which posts are empty, and which have nothing but handles and links."""
    offsets = offsets_of(tokens)
    is_placeholder = for_each_token(tokens, lambda words: pc.is_in(words, pa.array([USER, URL])))
    return np.diff(offsets) == 0, count_per_post(~is_placeholder, offsets) == 0
