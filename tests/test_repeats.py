"""A repeated id meets the same fate in every command, whatever the order of the rows."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairtrack
from fairtrack.commands.demo.corpus import synthetic_posts
from fairtrack.commands.study.file import load_study
from fairtrack.commands.study.inputs import open_inputs

# Each id's copies, as `text, author, group`.
COPIES = {
    "same": [("whole text", "ann", "Velm")] * 2,
    "cut": [("whole te", "ann", "Velm"), ("whole text", "ann", "Velm")],
    "no-group": [("whole text", "ann", None), ("whole", "ann", "Oshka")],
    "no-author": [("whole text", "[deleted]", "Velm"), ("whole", "bo", "Velm")],
    "two-groups": [("whole text", "ann", "Velm"), ("whole text", "ann", "Oshka")],
    "two-authors": [("whole text", "ann", "Velm"), ("whole text", "bo", "Velm")],
}
LEFT_OUT = {"same": 1, "cut": 1, "no-group": 1, "no-author": 1, "two-groups": 2, "two-authors": 2}


@pytest.fixture(scope="module")
def posts():
    rows = [(name, *copy) for name, copies in COPIES.items() for copy in copies]
    repeated = pd.DataFrame(rows, columns=["id", "text", "author", "dialect"]).assign(sick="yes")
    others = synthetic_posts(200, seed=1).assign(author=lambda rows: rows["id"])
    return pd.concat([others, repeated]).assign(answer=lambda rows: rows["sick"], day="2024-05-08")


def left_out(folder):
    return pd.read_parquet(folder / "rejects")["id"].value_counts().to_dict()


@pytest.mark.parametrize("engine", ["duckdb", pytest.param("spark", marks=pytest.mark.jvm)])
def test_in_an_audit(request, posts, tmp_path, engine):
    rows = (
        request.getfixturevalue("spark").createDataFrame(posts.astype("string"))
        if engine == "spark"
        else posts
    )
    options = {"label": "sick", "positive": "yes", "prediction": "answer", "group": "dialect"}
    results = fairtrack.audit(rows, **options, author="author", text="text", out=tmp_path)
    assert left_out(tmp_path) == LEFT_OUT
    assert results.rates.set_index("group")["positives"].to_dict() == {"Oshka": 20 + 1, "Velm": 60 + 3}


def test_in_a_sample(posts):
    sheet = fairtrack.sample(posts, size=1000, group="dialect").set_index("id")
    assert "two-groups" not in sheet.index
    assert sheet.loc[["cut", "no-group"], ["text", "dialect"]].to_numpy().tolist() == [
        ["whole text", "Velm"],
        ["whole text", "Oshka"],
    ]


def test_in_a_study_and_its_signal_and_in_features(spark, posts, tmp_path):
    study = {
        "posts": {"author": "author"},
        "tasks": {"sick": {"label": "sick", "positive": "yes", "negative": "no"}},
        "groups": {"column": "dialect"},
        "models": {"svm": {"kind": "svm", "C": 1}},
        "design": {"splits": 1},
    }
    fairtrack.run(study, tmp_path / "run", posts=spark.createDataFrame(posts.astype("string")))
    assert left_out(tmp_path / "run") == LEFT_OUT
    inputs = open_inputs(load_study(study, [], True), spark.createDataFrame(posts.astype("string")))
    with inputs.texts as texts:
        kept = texts.posts.kept.toPandas().set_index("id")[["text", "author", "group"]]
    assert tuple(kept.loc["no-group"]) == ("whole text", "ann", "Oshka")
    assert tuple(kept.loc["no-author"]) == ("whole text", "bo", "Velm")

    # The first copy of this post has no time.
    timeless = posts.head(1).assign(day=None)
    posts = pd.concat([timeless, posts])
    first = {timeless["id"].iloc[0]: 1}
    # The one reads no author, and the other no group.
    fairtrack.track(posts, tmp_path / "run", task="sick", time="day", out=tmp_path / "signal")
    assert left_out(tmp_path / "signal") == LEFT_OUT | {"two-authors": 1} | first
    fairtrack.features(posts, author="author", out=tmp_path / "features")
    assert left_out(tmp_path / "features") == LEFT_OUT | {"two-groups": 1} | first


_COPY = st.tuples(
    st.sampled_from("xyz"), st.text("ab", min_size=1, max_size=3), st.sampled_from(["A", "B", None])
)


@settings(max_examples=15)
@given(st.lists(_COPY, min_size=1, max_size=9))
def test_against_the_rule_written_plainly(copies):
    rows = pd.DataFrame([*copies, ("other", "a", "A")], columns=["id", "text", "group"])
    expected = {
        name: (min(own["text"], key=lambda text: (-len(text), text)), own["group"].dropna().iloc[0])
        for name, own in rows.groupby("id")
        if own["group"].nunique() == 1
    }
    sheet = fairtrack.sample(rows, size=100, group="group", max_rejects=1)
    assert {row.id: (row.text, row.group) for row in sheet.itertuples()} == expected
