"""`tag` beside `predict_batch_udf` with the same Keras model, and beside Spark's read and write alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fairtrack.classifiers.tagger.loading import load_tagger
from fairtrack.runtime.session import spark_session

from .inputs import Inputs
from .measuring import call, command, show, show_ratio, timed

SIZE, BASELINE_SIZE, PADDED_TO = 10_000_000, 200_000, 50


def by_keras(posts: str, tagger_folder: str, out: str, times: int) -> dict[str, Any]:
    """Spark's start and Keras's are left out."""
    from pyspark.ml.functions import predict_batch_udf
    from pyspark.sql.types import FloatType

    def load() -> Callable[[np.ndarray], np.ndarray]:
        tagger = load_tagger(tagger_folder)
        network, column = tagger.network(), tagger.classes.index(tagger.score_class)

        def predict(texts: np.ndarray) -> np.ndarray:
            words = tagger.vocabulary.encode(tagger.tokenizer.in_python(pa.array(texts, pa.string())))
            return network.predict_on_batch(words.padded(np.arange(len(words)), PADDED_TO))[:, column]

        return predict

    rows = spark_session().read.parquet(posts)
    score = predict_batch_udf(load, return_type=FloatType(), batch_size=256)

    def write(chosen: Any) -> None:
        chosen.select("id", score("text").alias("expected")).write.mode("overwrite").parquet(out)

    write(rows.sample(0.01))
    return {"seconds": [timed(lambda: write(rows)) for _ in range(times)]}


def only_copy(posts: str, out: str) -> dict[str, Any]:
    rows = spark_session().read.parquet(posts).selectExpr("id", "'A' AS group", "length(text) / 7 AS score")
    rows.write.mode("overwrite").parquet(out)
    return {}


def compare(inputs: Inputs, times: int) -> None:
    posts, few, tagger = inputs.tweets(SIZE), inputs.tweets(BASELINE_SIZE), inputs.large_tagger
    out, expected = inputs.fresh("tags"), inputs.fresh("keras-tags")
    ours = command("tag", posts, "--tagger", tagger, "--out", out, times=times)
    show("tag, the whole command", f"{SIZE / ours.median:,.0f} a second; {ours}")
    copied = call(only_copy, posts, inputs.fresh("copy"), times=times)
    show("read and write alone, likewise", f"{SIZE / copied.median:,.0f} a second; {copied}")
    theirs = call(by_keras, few, tagger, expected, times)
    show("predict_batch_udf, once started", f"{BASELINE_SIZE / theirs.median:,.0f} a second; {theirs}")
    show_ratio(theirs, ours, "100", SIZE / BASELINE_SIZE)

    both = pd.read_parquet(few).merge(pd.read_parquet(expected)).merge(pd.read_parquet(out / "tags")).dropna()
    tokens = load_tagger(str(tagger)).tokenizer.in_python(pa.array(both["text"]))
    uncut = both[np.asarray(tokens.value_lengths()) <= PADDED_TO]
    largest = (uncut["score"] - uncut["expected"]).abs().max()
    flipped = ((uncut["score"] > 0.5) != (uncut["expected"] > 0.5)).sum()
    show(f"of {len(uncut):,} uncut tweets", f"scores differ by {largest:.1e} at most, and {flipped} tags")
