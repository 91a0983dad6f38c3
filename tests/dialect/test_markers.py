import pandas as pd
import pyarrow as pa
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

import fairtrack
from fairtrack.commands.validate_tagger.markers import AAE_MARKERS


@pytest.fixture(scope="module")
def tagger(word_tagger):
    return word_tagger(["Oshka", "Velm"], ["zoka"])


@pytest.mark.jvm
def test_a_users_markers_get_their_ratios(cli, tagger, tmp_path):
    texts = [f"zoka w{n} {'Hajo kozo' if n < 40 else 'hajoka'}" for n in range(200)]
    texts += [f"vela w{n} {'hajo kozo' if n < 20 else 'kozo hajo'}" for n in range(400)]
    pd.DataFrame({"text": texts + texts[:30]}).to_json(tmp_path / "posts.jsonl", orient="records", lines=True)
    (tmp_path / "markers.txt").write_text("\ufeff# invented\r\nHajo kozo\r\nending: /\\w+joka/\r\n")
    options = ["--tagger", tagger, "--markers", tmp_path / "markers.txt", "--out", tmp_path / "out"]
    outcome = cli("validate-tagger", tmp_path / "posts.jsonl", *options)
    assert "200 distinct posts tagged Oshka, and 400 others" in outcome.out
    phrase, ending, every = pd.read_parquet(tmp_path / "out/markers").itertuples()
    assert (phrase.ratio, every.ratio) == pytest.approx((4, 20))
    expected = confint_proportions_2indep(40, 200, 20, 400, compare="ratio", method="score")
    assert (phrase.ratio_low, phrase.ratio_high) == pytest.approx(expected, rel=0.02)
    assert pd.isna(ending.ratio)
    assert ending.ratio_low > 50


@pytest.mark.parametrize(
    ("content", "message"), [(None, "`markers=FILE`"), ("a: /(/", "line 1"), ("", "no markers")]
)
def test_bad_markers_are_named(tagger, tmp_path, content, message):
    (tmp_path / "markers.txt").write_text(content or "")
    markers = None if content is None else tmp_path / "markers.txt"
    with pytest.raises(fairtrack.InputError, match=message):
        fairtrack.validate_tagger(pd.DataFrame({"text": ["zoka"]}), tagger, markers=markers)


def test_the_built_in_markers_pass_over_standard_uses():
    standard = pa.array(
        ["i will be going", "she has gone to work", "well done everyone", "update the data over there"]
    )
    assert not any(marker.found_in(standard).any() for marker in AAE_MARKERS)


def test_the_built_in_markers_occur_in_real_tweets(spark, shared, word_tagger):
    posts = pd.read_json(shared / "data/dialect-pool/tweets.jsonl.gz", lines=True, dtype=str)[::3]
    markers = fairtrack.validate_tagger(posts, word_tagger(["AAE", "SAE"], ["the"]))
    assert len(markers) == len(AAE_MARKERS) + 1
    assert (markers["with_marker"] + markers["other_with_marker"] > 0).all()
