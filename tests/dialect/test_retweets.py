"""A retweet is no new post to `train-tagger`, `validate-tagger` or the classifier of `features`."""

import json

import pandas as pd
import pytest

import fairtrack
from fairtrack.commands.demo.corpus import MINORITY, synthetic_posts

POSTS = synthetic_posts(400, seed=0)[["id", "text", "dialect"]]
RETWEETS = POSTS.assign(id="rt" + POSTS["id"], text="RT @lemi: " + POSTS["text"] + " http://example.com/x")


@pytest.fixture(scope="module")
def trained(spark, tmp_path_factory):
    """Retweets have a label of their own, so that the card counts them apart."""
    retweets = RETWEETS.assign(dialect="retweet")
    posts = spark.createDataFrame(pd.concat([POSTS.assign(dialect=MINORITY), retweets]))
    folder = tmp_path_factory.mktemp("retweets") / "tagger"
    fairtrack.train_tagger(posts, str(folder), label="dialect", filters=6, dimensions=4, epochs=1)
    return folder


def test_a_retweet_is_held_out_with_its_original(trained):
    card = json.loads((trained / "tagger.json").read_text())
    assert card["metrics"][MINORITY]["support"] == card["metrics"]["retweet"]["support"] > 0
    assert [size % 2 for size in card["training"]["posts"].values()] == [0, 0, 0]


def test_a_retweet_adds_no_evidence_to_a_check(trained, tagger_folder):
    once, twice = (
        fairtrack.check_tagger(posts, str(trained), group=MINORITY, against=str(tagger_folder))
        for posts in (POSTS, pd.concat([RETWEETS, POSTS]))
    )
    pd.testing.assert_frame_equal(once, twice)


@pytest.mark.parametrize(("posts", "warns"), [(RETWEETS, True), (synthetic_posts(100, seed=1), False)])
def test_features_tells_when_its_classifier_learnt_the_posts(cli, trained, tmp_path, posts, warns):
    posts.to_csv(tmp_path / "posts.csv", index=False)
    options = ("--author", "id", "--classifier", trained, "--out", tmp_path / "out")
    done = cli("features", tmp_path / "posts.csv", *options)
    assert done.status == 0
    assert ("leak into" in " ".join(done.err.split())) == warns
