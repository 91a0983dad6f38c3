"""A saved model is not audited on the examples that it was trained on."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairtrack
from fairtrack.core.errors import InputError

TRAINED_ON = "the model was trained on it"
ANSWERS = {"positive": "yes", "negative": "no"}
STUDY = {
    "groups": {"column": "dialect"},
    "models": {"svm": {"kind": "svm", "C": 0.1}},
    "design": {"splits": 1},
}


def trained_on(results):
    return set(results.rejects.query("reason == @TRAINED_ON")["id"])


def card(run, task):
    return json.loads((run / "models" / task / "card.json").read_text())


@pytest.fixture(scope="module")
def posts(labelled):
    """No two are alike, and each is long enough to be cut short."""
    rows = labelled(600, 11).reset_index(drop=True)
    padding = " wembrix drallop" * 8
    return rows.assign(
        text=[f"{n} {text}{padding}" for n, text in enumerate(rows["text"])],
        writer=[f"w{n // 2}" for n in rows.index],
    )


@pytest.fixture(scope="module")
def study(spark, posts, tmp_path_factory):
    tasks = {"topic": {"label": "topic", **ANSWERS}, "sick": {"label": "sick", "within": "topic", **ANSWERS}}
    out = tmp_path_factory.mktemp("study")
    fairtrack.run(STUDY | {"tasks": tasks, "posts": {"author": "writer"}}, out, posts=posts)
    return out


@pytest.fixture(scope="module")
def own_audit(study, posts):
    return fairtrack.audit(posts.fillna({"sick": "no"}), run=study, task="sick")


def test_only_the_held_out_posts_of_a_study_are_audited(study, posts, own_audit):
    training = card(study, "topic")["training"]
    # Those off the topic were seen by the outer model alone.
    assert len(trained_on(own_audit)) == training["train"] + training["validation"]
    held_out = pd.DataFrame(card(study, "sick")["tests"]["cascade"]["rates"]).set_index("group")
    audited = own_audit.rates.set_index("group")
    np.testing.assert_allclose(audited[["fpr", "fnr"]], held_out.loc[audited.index, ["fpr", "fnr"]])
    assert own_audit.manifest["settings"]["author"] == "writer"
    assert "whoever holds a text can test" in (study / "models/sick/card.md").read_text()


def test_copies_are_recognised_and_ids_are_no_proof(study, posts, own_audit, labelled):
    seen = posts[posts["id"].isin(trained_on(own_audit))].fillna({"sick": "no"})[:3]
    first, second, third = seen["text"]
    texts = [f"RT @vel: {first}", f"{second} http://t.co/a1", f"RT @vel: {third}"[:139] + "…"]
    new = labelled(100, 12).assign(id=posts["id"][:100].to_numpy())
    rows = pd.concat([new, seen.assign(id=["retweet", "linked", "cut"], text=texts)]).drop(columns="writer")
    results = fairtrack.audit(rows, run=study, task="sick")
    assert trained_on(results) == {"retweet", "linked", "cut"}
    assert any("'writer', which this input lacks" in each for each in results.warnings)


def test_sample_draws_none_of_them_and_track_counts_them(study, posts, own_audit):
    sheet = fairtrack.sample(posts, run=study, task="sick", size=40)
    assert len(sheet) == 40
    assert not set(sheet["id"]) & trained_on(own_audit)
    assert "writer" in sheet
    signal = fairtrack.track(posts.assign(day="2024-01-01"), study, task="sick", time="day").signal
    assert signal["posts"].sum() == len(posts)


def test_an_input_of_training_posts_alone_is_refused(study, posts, own_audit):
    with pytest.raises(InputError, match="was trained on"):
        fairtrack.audit(posts[posts["id"].isin(trained_on(own_audit))], run=study, task="topic")


def test_a_model_that_lost_its_hashes_does_not_load(study, posts, tmp_path):
    folder = shutil.copytree(study / "models", tmp_path / "models")
    (folder / "topic/training.hashes").unlink()
    with pytest.raises(InputError, match=r"training\.hashes cannot be read"):
        fairtrack.audit(posts, run=folder, task="sick")


def test_a_released_model_is_audited_with_a_warning(spark, posts):
    results = fairtrack.audit(posts, run=Path(__file__).with_name("format-1"), task="topic")
    assert results.confusion[["tp", "fp", "fn", "tn"]].to_numpy().sum() == len(posts)
    assert any("training posts cannot be recognised" in each for each in results.warnings)


@pytest.mark.parametrize("is_coarse", [False, True])
def test_people_are_recognised_by_their_features(spark, tmp_path, is_coarse):
    """New people share coarse features by chance, so there the id must agree too."""
    random = np.random.default_rng(0)
    values = random.normal(size=(600, 3))
    people = pd.DataFrame(values.round() if is_coarse else values, columns=["a", "b", "c"]).assign(
        id=[f"p{n}" for n in range(600)],
        dialect=random.choice(["Oshka", "Velm"], 600),
        sick=np.where(values[:, 0] + random.normal(size=600) > 0, "yes", "no"),
    )
    people.loc[::7, "c"] = None
    study = STUDY | {"tasks": {"sick": {"label": "sick", **ANSWERS}}, "posts": {"features": ["a", "b", "c"]}}
    study |= {"models": {"logistic": {"kind": "logistic"}}, "explain": {"methods": []}}
    fairtrack.run(study, tmp_path, posts=people[:300])
    training = card(tmp_path, "sick")["training"]

    found = trained_on(fairtrack.audit(people, run=tmp_path))
    assert found <= set(people["id"][:300])
    assert len(found) == training["train"] + training["validation"]

    unnamed = fairtrack.audit(people.drop(columns="id"), run=tmp_path)
    assert any("without their ids" in each for each in unnamed.warnings) == is_coarse
    assert (unnamed.rejects["reason"] == TRAINED_ON).sum() == (0 if is_coarse else len(found))
