"""Fits the tagger's CNN from blocks on disk, so that memory does not grow with the number of posts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fairtrack.classifiers.tagger.model import weights_of
from fairtrack.commands.train_tagger.options import TaggerSettings
from fairtrack.models.cnn import WIDTHS, Cnn
from fairtrack.models.network import Merit, train_epochs
from fairtrack.models.sequences import starting_table
from fairtrack.runtime.keras_backend import load_keras
from fairtrack.text.tokens import Encoded, Vocabulary, WordVectors, as_token_lists

BLOCK_POSTS = 20_000
_MAX_TRAINING_TOKENS = 256
_MAX_BATCH = 256
# A small corpus gets smaller batches and more epochs, or it would see too few updates to learn.
_MIN_BATCH = 16
_BATCHES_AN_EPOCH = 200
_POSTS_TO_SEE = 50_000
_EPOCHS = (2, 10)


@dataclass
class Blocks:
    """Encoded posts with their classes, a file for every `BLOCK_POSTS`."""

    folder: Path
    paths: list[Path] = field(default_factory=list)
    posts: int = 0

    def fill(self, labelled: Iterable[tuple[list[str], int]], vocabulary: Vocabulary) -> "Blocks":
        self.folder.mkdir()
        remaining = iter(labelled)
        while block := list(islice(remaining, BLOCK_POSTS)):
            tokens, labels = zip(*block, strict=True)
            encoded = vocabulary.encode(as_token_lists(tokens))
            self.paths.append(self.folder / f"{len(self.paths)}.npz")
            np.savez(self.paths[-1], words=encoded.words, offsets=encoded.offsets, labels=np.array(labels))
            self.posts += len(block)
        return self

    def read(self, order: Iterable[int] | None = None) -> Iterator[tuple[Encoded, np.ndarray]]:
        for index in range(len(self.paths)) if order is None else order:
            with np.load(self.paths[index]) as block:
                yield Encoded(block["words"], block["offsets"]), block["labels"]


def _log_loss(model: Cnn, network: Any, validation: Blocks) -> float:
    total = 0.0
    for posts, labels in validation.read():
        right = model.probabilities(network, posts)[np.arange(len(labels)), labels]
        total -= float(np.log(np.maximum(right, 1e-12)).sum())
    return total / validation.posts


def fit_tagger(
    train: Blocks,
    validation: Blocks,
    vocabulary: Vocabulary,
    vectors: WordVectors | None,
    classes: int,
    settings: TaggerSettings,
    report: Callable[[str], None],
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The weights of the epoch with the least validation loss, and a record of the training."""
    model = Cnn(
        filters=settings.filters // len(WIDTHS),
        learning_rate=settings.learning_rate,
        dropout=0.5,
        max_tokens=_MAX_TRAINING_TOKENS,
        batch_size=int(np.clip(train.posts // _BATCHES_AN_EPOCH, _MIN_BATCH, _MAX_BATCH)),
        epochs=settings.epochs or int(np.clip(_POSTS_TO_SEE // train.posts, *_EPOCHS)),
    )
    load_keras().utils.set_random_seed(settings.seed)
    random = np.random.default_rng(settings.seed)
    table = starting_table(vocabulary, vectors, settings.dimensions, random)
    network = model.build(len(table), table.shape[1], classes)
    network.get_layer("embedding").set_weights([table])
    learner, losses = model.learner(network, settings.seed), []

    def run_epoch(epoch: int) -> Merit:
        seen = 0
        for posts, labels in train.read(random.permutation(len(train.paths))):
            for words, rows in model.training_batches(posts, random):
                learner.train_on_batch(words, labels[rows])
                seen += len(rows)
                report(f"epoch {epoch} of {model.epochs}, {seen:,} of {train.posts:,} posts")
        losses.append(_log_loss(model, learner, validation))
        return -losses[-1], epoch

    best_epoch, _ = train_epochs(network, learner, model.epochs, None, run_epoch)
    record = {"batch_size": model.batch_size, "validation_loss": losses, "best_epoch": best_epoch}
    return weights_of(network), record
