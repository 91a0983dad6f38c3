"""Fits the tagger's CNN from blocks on disk, so that memory does not grow with the number of posts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fairtrack.classifiers.tagger.cnn import weights_of
from fairtrack.commands.train_tagger.recipes import Recipe
from fairtrack.models.cnn import WIDTHS, Cnn
from fairtrack.models.network import Merit, train_epochs
from fairtrack.runtime.keras_backend import load_keras
from fairtrack.text.tokens import Encoded, Vocabulary, as_token_lists

BLOCK_POSTS = 20_000
_MAX_TRAINING_TOKENS = 256
# A small corpus gets smaller batches, or it would see too few updates to learn.
_MIN_BATCH = 16
_BATCHES_AN_EPOCH = 200


@dataclass
class Blocks:
    """Encoded posts with each class's probability, a file for every `BLOCK_POSTS`."""

    folder: Path
    paths: list[Path] = field(default_factory=list)
    posts: int = 0

    def fill(self, labelled: Iterable[tuple[list[str], list[float]]], vocabulary: Vocabulary) -> "Blocks":
        self.folder.mkdir()
        remaining = iter(labelled)
        while block := list(islice(remaining, BLOCK_POSTS)):
            tokens, targets = zip(*block, strict=True)
            encoded = vocabulary.encode(as_token_lists(tokens))
            self.paths.append(self.folder / f"{len(self.paths)}.npz")
            np.savez(
                self.paths[-1],
                words=encoded.words,
                offsets=encoded.offsets,
                targets=np.array(targets, np.float32),
            )
            self.posts += len(block)
        return self

    def read(self, order: Iterable[int] | None = None) -> Iterator[tuple[Encoded, np.ndarray]]:
        for index in range(len(self.paths)) if order is None else order:
            with np.load(self.paths[index]) as block:
                yield Encoded(block["words"], block["offsets"]), block["targets"]


def _log_loss(model: Cnn, network: Any, validation: Blocks) -> float:
    total = 0.0
    for posts, targets in validation.read():
        total -= float((targets * np.log(np.maximum(model.probabilities(network, posts), 1e-12))).sum())
    return total / validation.posts


def fit_tagger(
    train: Blocks,
    validation: Blocks,
    start: Callable[[np.random.Generator], np.ndarray],
    classes: int,
    recipe: Recipe,
    report: Callable[[str], None],
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The weights of the epoch with the least validation loss, and a record of the training.

    `start` gives the words' first vectors.
    """
    model = Cnn(
        filters=recipe.filters // len(WIDTHS),
        learning_rate=recipe.learning_rate,
        dropout=recipe.dropout,
        max_tokens=_MAX_TRAINING_TOKENS,
        batch_size=int(np.clip(train.posts // _BATCHES_AN_EPOCH, _MIN_BATCH, recipe.largest_batch)),
        epochs=recipe.epochs_for(train.posts),
    )
    load_keras().utils.set_random_seed(recipe.seed)
    random = np.random.default_rng(recipe.seed)
    table = start(random)
    network = model.build(len(table), table.shape[1], classes)
    network.get_layer("embedding").set_weights([table])
    network.get_layer("embedding").trainable = recipe.learns_vectors
    learner, losses = model.learner(network, recipe.seed, soft=True), []

    def run_epoch(epoch: int) -> Merit:
        seen = 0
        for posts, targets in train.read(random.permutation(len(train.paths))):
            for words, rows in model.training_batches(posts, random):
                if recipe.slows_down:
                    done = (epoch - 1 + seen / train.posts) / model.epochs
                    learner.optimizer.learning_rate = recipe.learning_rate * (1 - done)
                learner.train_on_batch(words, targets[rows])
                seen += len(rows)
                report(f"epoch {epoch} of {model.epochs}, {seen:,} of {train.posts:,} posts")
        losses.append(_log_loss(model, learner, validation))
        return -losses[-1], epoch

    best_epoch, _ = train_epochs(network, learner, model.epochs, None, run_epoch)
    record = {"batch_size": model.batch_size, "validation_loss": losses, "best_epoch": best_epoch}
    return weights_of(network), record
