"""Runs saved models on posts, on Spark."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame

from fairtrack.classifiers.packing import unpack
from fairtrack.classifiers.saved import Saved
from fairtrack.commands.options import GroupOptions
from fairtrack.commands.track.periods import periods_of
from fairtrack.commands.track.settings import TrackSettings
from fairtrack.core.errors import InputError
from fairtrack.inputs.numbers import as_numbers
from fairtrack.inputs.source import plain_name
from fairtrack.mitigation.interface import Predictor
from fairtrack.models.interface import Examples
from fairtrack.text.encoder import Encoder, embedding_columns, open_encoder
from fairtrack.text.tokenizers import TOKENIZERS, Tokenizer
from fairtrack.text.tokens import as_token_lists

Options = TypeVar("Options", bound=GroupOptions)
_CARRIED = ("id", "source", "group", "region", "time", "fault")


@dataclass
class Cascade:
    """Is broadcast, and unpacks its models once in each worker."""

    models: list[Saved]

    @property
    def inputs(self) -> dict:
        return self.models[0].card["inputs"]

    @property
    def tokenizer(self) -> Tokenizer:
        return TOKENIZERS[self.inputs["tokenizer"][0]]

    @property
    def groups(self) -> list[str]:
        return [row["group"] for row in self.models[0].card["tests"]["task"]["rates"]]

    def as_in_its_study(self, options: Options, columns: Collection[str]) -> Options:
        """With the study's missing values, and its map and bands if its column is among `columns`."""
        groups = self.models[0].card["groups"]
        study: dict[str, Any] = {"missing": [*self.inputs.get("missing", ()), *options.missing]}
        if (column := groups["column"]) and plain_name(column) in map(plain_name, columns):
            mapping = {f"{column}:{value}": group for value, group in groups.get("map", {}).items()}
            bands = {column: groups["bands"]} if groups.get("bands") else {}
            study |= {"group_map": mapping | options.group_map, "bands": bands | options.bands}
        return options.model_copy(update=study)

    @cached_property
    def classifiers(self) -> list[Predictor]:
        return [unpack(each.weights) for each in self.models]

    def examples_of(self, batch: pa.RecordBatch | pa.Table) -> Examples:
        """From `id`, `group`, and whichever of `text` and `features` the models read."""
        ids, groups = (np.array(batch.column(name).to_pylist(), object) for name in ("id", "group"))
        if self.inputs["text"]:
            tokens = self.tokenizer.in_python(batch.column("text"))
        else:
            tokens = as_token_lists([()] * len(ids))
        features = None
        if names := self.inputs["features"]:
            values = pd.DataFrame(batch.column("features").to_pylist(), columns=names)
            features = self.models[0].features_of(
                as_numbers(values, [f"id {each!r}" for each in ids]), groups
            )
        return Examples(tokens, np.zeros(len(ids), int), features, ids, groups)

    def score(self, examples: Examples) -> np.ndarray:
        """A row for each model, the innermost first."""
        scores = []
        for model, classifier in zip(self.models, self.classifiers, strict=True):
            if examples.features and examples.groups is not None:
                examples = replace(
                    examples, features=model.features_of(examples.features.values, examples.groups)
                )
            scores.append(classifier.score(examples))
        return np.array(scores)

    def open_encoders(self) -> dict[str, Encoder]:
        encoders = {}
        for each in self.models:
            if name := each.model.encoder:
                encoders[name] = open_encoder(name)
                if encoders[name].checksum != each.card["inputs"]["encoder"]:
                    raise InputError(
                        f"{name} has changed since the model of {each.card['task']!r} was trained on it."
                    )
        return encoders

    def with_inputs(self, posts: DataFrame, encoders: dict[str, Encoder]) -> DataFrame:
        """Does the JVM's part of the work: embeddings, and tokens."""
        for name, column in embedding_columns(encoders).items():
            posts = encoders[name].with_embeddings(posts, column)
        return self.tokenizer.in_spark(posts) if self.inputs["text"] else posts

    def score_batch(
        self, batch: pa.RecordBatch, wanted: pa.BooleanArray, embeddings: dict[str, str]
    ) -> tuple[np.ndarray, pa.Array]:
        """`score` in a task, with NaN for the rows not `wanted`, and beside each any mistake in the input.

        Raised in a task, the mistake would reach the user as a failure of Spark's.
        """
        # No GPU was asked for, and those of this machine may be another task's.
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        scores, mistake = np.full((len(self.models), len(batch)), np.nan), None
        rows = batch.filter(wanted)
        try:
            vectors = {name: _matrix(rows.column(column)) for name, column in embeddings.items()}
            found = self.score(replace(self.examples_of(rows), embeddings=vectors))
            scores[:, wanted.to_numpy(zero_copy_only=False)] = found
        except InputError as error:
            mistake = str(error)
        return scores, pa.array([mistake] * len(batch), pa.string())


def classify(
    posts: DataFrame, cascade: Cascade, encoders: dict[str, Encoder], settings: TrackSettings
) -> DataFrame:
    """`posts`, less their text, with `period`, `score`, and in `refused` any value that is no number.

    The score is the least of the models', and `outer` the least of all but the innermost's.
    """
    shared = posts.sparkSession.sparkContext.broadcast(Cascade(cascade.models))
    columns = embedding_columns(encoders)

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            scores, refused = shared.value.score_batch(batch, batch.column("fault").is_null(), columns)
            added = {
                "period": periods_of(batch.column("time"), settings.period, settings.zone),
                "score": pa.array(scores.min(axis=0), from_pandas=True),
                "outer": pa.array(scores[1:].min(axis=0, initial=1), from_pandas=True),
                "refused": refused,
            }
            yield pa.record_batch([*map(batch.column, _CARRIED), *added.values()], [*_CARRIED, *added])

    schema = ", ".join(f"`{name}` string" for name in (*_CARRIED, "period"))
    return cascade.with_inputs(posts, encoders).mapInArrow(
        run, f"{schema}, score double, outer double, refused string"
    )


def _matrix(vectors: pa.ListArray) -> np.ndarray:
    return vectors.flatten().to_numpy().reshape(len(vectors), -1 if len(vectors) else 0)
