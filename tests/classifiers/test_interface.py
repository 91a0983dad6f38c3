"""One suite for every kind of classifier: the tagger, a saved model, a cascade and a Spark pipeline."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from fairtrack.classifiers.cascade import load_cascade
from fairtrack.classifiers.pipeline.request import Request
from fairtrack.classifiers.tagger.loading import load_tagger
from fairtrack.core.errors import InputError
from fairtrack.runtime.task_errors import cause_of, receiving_errors

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def posts():
    rows = pd.read_csv(RELEASED / "inputs/week-1.csv", on_bad_lines="skip").dropna().drop_duplicates("id")
    return rows[["id", "text", "sick"]].head(60).assign(key=rows["id"], group="Velm", raw0=rows["text"])


def fitted_pipeline(spark, posts):
    from pyspark.ml import Pipeline, classification, feature

    from fairtrack.classifiers.pipeline.model import open_pipeline

    stages = [
        feature.StringIndexer(inputCol="sick", outputCol="label"),
        feature.Tokenizer(inputCol="text", outputCol="words"),
        feature.HashingTF(inputCol="words", outputCol="features", numFeatures=64),
        classification.NaiveBayes(),
    ]
    return open_pipeline(
        Pipeline(stages=stages).fit(spark.createDataFrame(posts)), posts, Request("sick", "yes")
    )


KINDS = {
    "tagger": lambda *_: load_tagger(str(RELEASED / "outputs/tagger")),
    "saved model": lambda *_: load_cascade(str(RELEASED / "outputs/study"), "sick").models[0],
    "cascade": lambda *_: load_cascade(str(RELEASED / "outputs/study"), "sick"),
    "pipeline": fitted_pipeline,
}


@pytest.mark.parametrize("kind", KINDS)
def test_spark_gives_each_post_the_answer_that_it_gets_in_a_batch(spark, posts, kind):
    classifier = KINDS[kind](spark, posts)
    classifier.prepare()
    direct = classifier.answers(pa.RecordBatch.from_pandas(posts, preserve_index=False))
    assert classifier.name
    assert set(direct["answer"].to_pylist()) == set(classifier.classes)
    frame = spark.createDataFrame(posts).repartition(3)
    mapped = classifier.over(frame, ["id", "text"], {"answer": "said", "score": "sure"}).toPandas()
    mapped = mapped.set_index("id").loc[posts["id"]]
    assert mapped["text"].tolist() == posts["text"].tolist()
    assert mapped["said"].tolist() == direct["answer"].to_pylist()
    assert mapped["sure"].astype(float).tolist() == pytest.approx(
        direct["score"].to_numpy(False), nan_ok=True
    )


def test_an_error_on_an_executor_reaches_the_driver_as_it_was_raised(spark):
    tagger = KINDS["tagger"]()

    def refuse(_, posts):
        kind = InputError if posts.column("text")[0].as_py() == "bad" else KeyError
        raise kind("Line 1: café > 100%.\nLine 2.")

    def classify(text):
        with receiving_errors():
            tagger.mapped(spark.sql(f"SELECT '{text}' AS text"), refuse, "answer string").collect()

    with pytest.raises(InputError, match=r"^Line 1: café > 100%\.\nLine 2\.$"):
        classify("bad")
    with pytest.raises(Exception, match="fairtrack-error") as failure:
        classify("other")
    assert cause_of(failure.value).startswith("KeyError: 'Line 1: café")
