import re
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from fairtrack import InputError
from fairtrack.commands.features.checks import Notes
from fairtrack.commands.features.options import FeaturesOptions
from fairtrack.commands.features.privacy import refuse_kept_authors, refuse_kept_text, warn_of_kept_names
from fairtrack.commands.features.pseudonyms import pseudonyms_of
from fairtrack.feature_extraction.extractor import Extractor, catalogue_of
from fairtrack.feature_extraction.families import family_of
from fairtrack.feature_extraction.function_words import attached_pronouns
from fairtrack.feature_extraction.measure import Feature
from fairtrack.feature_extraction.settings import FeatureSettings


def test_english(measured):
    texts = ["@ann I don’t like my #diet, do you? http://t.co/x", "RT @bo: we ate the chocolate!"]
    found = measured({"text": texts, "count0": ["10", "2.5"]}, count="user.likes").iloc[0]
    per_word = {"first_singular": 2, "first_plural": 1, "second_person": 1, "negations": 1, "articles": 1}
    per_word |= {"auxiliaries": 2, "long_words": 1, "prepositions": 0}
    expected = {f"linguistic__{name}": words / 12 for name, words in per_word.items()}
    expected |= {"linguistic__words_per_post": 6, "linguistic__questions": 0.5, "social__likes": 6.25}
    expected |= {f"social__{name}": 0.5 for name in ("hashtags", "links", "replies", "retweets")}
    assert dict(found[list(expected)]) == pytest.approx(expected)


def test_spanish(measured):
    text = "¿Él quiere ayudarme ¡El té de tu madre jamas estará aquí, dímelo"
    found = measured({"text": [text]}, language="es").iloc[0]
    per_word = {"first_singular": 2, "second_person": 1, "third_singular": 2, "articles": 1, "negations": 1}
    expected = {name: words / 12 for name, words in (per_word | {"future_auxiliaries": 1}).items()}
    expected |= {"questions": 1, "exclamations": 1}
    assert {name: found[f"linguistic__{name}"] for name in expected} == pytest.approx(expected)
    assert "affect__polarity" not in found


def test_nouns_that_end_like_a_verb_and_its_pronoun():
    words = "muerte parte arte fuerte firme duerme gobiernos cuadernos charla carlos perla primeros comer"
    assert [word for word in words.split() if attached_pronouns(word)] == []
    assert attached_pronouns("preocuparte") == ["second_person"]


def test_what_is_undefined_is_null(measured):
    columns = {"text": [None, "@ann"], "count0": [None, "many"], "time": [None, "soon"]}
    found = measured(columns, count="likes", time="t").iloc[0]
    undefined = ["linguistic__negations", "affect__polarity", "social__likes", "behaviour__posts_per_day"]
    assert found[undefined].isna().all()
    assert (found["posts"], found["social__mentions"]) == (2, 0.5)


def test_english_polarity_is_vaders_where_it_has_the_same_rules(measured):
    texts = ["a lovely day", "i am not happy", "awful pain :(", "no problem", "the bus", "never", "good 😭"]
    texts.append("rarely happy")
    found = measured({"author": texts, "text": texts}).loc[texts, "affect__polarity"]
    vader = SentimentIntensityAnalyzer()
    assert list(found) == pytest.approx([vader.polarity_scores(text)["compound"] for text in texts], abs=1e-4)


def test_spanish_polarity_comes_from_the_lexicons(measured, tmp_path):
    (tmp_path / "es.dic").write_text("%\n1\tEmoPos\n2\tEmoNeg\n%\nfeli*\t1\ntriste\t2\n")
    texts = ["muy feliz", "no estoy feliz", "no, feliz", "triste", "mesa"]
    found = measured({"author": texts, "text": texts}, language="es", lexicon=f"{tmp_path}/es.dic")
    assert list(np.sign(found.loc[texts, "affect__polarity"])) == [1, -1, 1, -1, 0]


def test_no_bit_depends_on_the_order_or_the_batches(measured):
    random = np.random.default_rng(0)
    posts = pd.DataFrame(
        {
            "author": random.choice(list("aaaaabcd"), 60),
            "text": [" ".join(random.choice(["i", "not", "sad", "great", "@x"], 5)) for _ in range(60)],
            "time": random.integers(1.5e9, 1.6e9, 60).astype(str),
            "count0": (random.random(60) * 1000).astype(str),
        }
    )
    whole = measured(dict(posts), time="t", count="n")
    cut = measured(dict(posts.sample(frac=1, random_state=0)), size=7, time="t", count="n")
    pd.testing.assert_frame_equal(whole, cut, check_exact=True)


def test_names_are_unique_in_any_case_and_have_no_dots():
    given = [("Sad", "liwc"), ("sad", "nrc"), ("care.vice", "mfd"), ("Care vice", "mfd"), ("polarity", "")]
    features = [Feature("affect", name, "", "", qualifier) for name, qualifier in given]
    catalogue = catalogue_of(features, ["user.Sex", "age"])
    names = ["liwc_sad", "nrc_sad", "mfd_care_vice", "mfd_care_vice_2", "polarity"]
    assert list(catalogue["feature"]) == ["posts", "user_Sex", "age", *(f"affect__{name}" for name in names)]
    assert list(catalogue["family"]) == list(map(family_of, catalogue["feature"]))
    with pytest.raises(InputError, match="--keep Posts"):
        catalogue_of(features, ["Posts"])


@pytest.mark.parametrize(
    ("language", "text", "warning"),
    [
        ("en", "hoy no quiero comer y el día es largo", "look Spanish"),
        ("es", "it is a long day and i am tired", "look English"),
        ("es", "heute ist ein langer tag und ich bin müde", "do not look Spanish"),
        ("es", "hoy no quiero comer y el día es largo", None),
    ],
)
def test_the_wrong_language_is_warned_of(capsys, language, text, warning):
    settings = FeatureSettings(author="author", language=language)
    sums = Extractor(settings, [], None).partial_sums(
        pa.record_batch({"author": ["a"] * 20, "text": [text] * 20})
    )
    capsys.readouterr()
    Notes.of(settings, sums["notes"].to_pylist()).warn()
    printed = capsys.readouterr().err
    assert warning in printed if warning else not printed


@pytest.mark.parametrize(
    ("likes", "is_refused"),
    [
        (["15", "1.200"], True),
        (["15", "1,200"], True),
        (["15", "1\u00a0200", "1,200,000"], False),
        (["1.5", "1.200"], False),
    ],
)
def test_a_thousands_separator_is_not_taken_for_a_decimal_point(likes, is_refused):
    settings = FeatureSettings(author="author", count="likes", language="es")
    posts = pa.record_batch({"author": likes, "text": likes, "count0": likes})
    notes = Notes.of(settings, Extractor(settings, [], None).partial_sums(posts)["notes"][:1].to_pylist())
    with pytest.raises(InputError, match="seems to have a thousands") if is_refused else nullcontext():
        notes.refuse_unreadable_columns("posts.csv")


def test_a_key_is_the_same_however_it_was_saved(tmp_path, monkeypatch):
    def keyed(**options):
        return pseudonyms_of(FeaturesOptions.given(author="author", **options))

    (tmp_path / "key").write_bytes(b"\xef\xbb\xbf0123456789abcdef\r\n")
    monkeypatch.setenv("KEY", "0123456789abcdef")
    assert keyed(key_file=tmp_path / "key") == keyed(key_env="KEY") == keyed(key="0123456789abcdef")
    monkeypatch.setenv("KEY", "")
    with pytest.raises(InputError, match="16 or more"):
        keyed(key_env="KEY")


def test_a_kept_column_may_not_undo_the_pseudonyms():
    settings = FeatureSettings(author="user", keep="page")
    rows = {"author": ["anna", "e"], "id": ["1", "2"]}
    refuse_kept_authors(settings, pa.record_batch(rows | {"keep0": ["Female", "Male"]}))
    with pytest.raises(InputError, match="--keep page holds the author"):
        refuse_kept_authors(settings, pa.record_batch(rows | {"keep0": ["example.com/Anna", None]}))


def test_a_kept_column_may_not_copy_the_text():
    settings = FeatureSettings(author="user", keep="full_text")
    texts = ["no", "a post that is longer than thirty letters, cut…"]
    refuse_kept_text(settings, pa.record_batch({"text": texts, "keep0": ["no", "a"]}))
    with pytest.raises(InputError, match="--keep full_text holds the text"):
        refuse_kept_text(settings, pa.record_batch({"text": texts, "keep0": ["no", texts[1][:-1] + " here"]}))


def test_a_kept_column_that_looks_like_names_is_warned_of(capsys):
    authors = [str(number) for number in range(12)]
    kept = {"keep0": [f"name{each}" for each in authors], "keep1": authors[::-1], "keep2": [*"FM" * 6]}
    settings = FeatureSettings(author="user", keep="handle,age,sex")
    warn_of_kept_names(settings, pa.record_batch({"author": authors} | kept))
    assert re.findall(r"--keep (\w+)", capsys.readouterr().err) == ["handle"]
