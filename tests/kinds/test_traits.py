import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtrack.text.traits import TRAITS, traits_of
from fairtrack.text.tweets import masked

FILLER = " tuqu ryxy pyqu tuxu ruqy pyxy tyqu ruxu"


def names(text):
    [code] = traits_of(pa.array([text], pa.string()))
    return {trait.name for bit, trait in enumerate(TRAITS) if code >> bit & 1}


@pytest.mark.parametrize(
    ("trait", "spellings"),
    [
        (
            "link",
            ["https://t.co/i?a#b", "www.cdc.gov", "cdc.gov/flu", "<url>", "URL", "HTTPURL", "[link]", "http"],
        ),
        (
            "first person",
            ["I", "i", "I’m", "im", "ima", "imma", "I've", "ive", "MY", "meeee", "myself", "idk"],
        ),
        ("mention", ["@cdc", "'@cdc", "@USER", "<user>", "AT_USER", "[USER]", "@ann.bsky.social"]),
        ("question", ["tuqu?", "tuqu!?", "tuqu？", "Why", "did you", "what's", "how do"]),
        ("hashtag", ["#flu", "#H1N1", "<hashtag>"]),
        ("quotation", ["RT", '"tuqu"', "“tuqu”", "&quot;tuqu"]),
        ("long", ["tuqu " * 52]),
    ],
)
def test_each_spelling_has_its_trait_and_no_other(trait, spellings):
    assert [names(spelling + FILLER) for spelling in spellings] == [{trait}] * len(spellings)


@pytest.mark.parametrize(
    "words", ["ill", "we", "H1N1 #1", "a link", "the user", "flu.Then", 'a "cure"', "at 5@6"]
)
def test_lookalikes_have_none(words):
    assert names(words + FILLER) == set()


def test_length_counts_only_words_and_an_empty_text_is_a_kind_of_its_own():
    assert names("tuqu ryxy pyqu tuxu ruqy pyxy tyqu ! 5 <url> @a #b") == {
        "short",
        "link",
        "mention",
        "hashtag",
    }
    assert names(None) == names(" ") == {"no text"}
    assert traits_of(pa.array([], pa.string())).tolist() == []


@given(
    st.lists(st.sampled_from(["I", "RT", "@cdc:", "https://t.co/a?i", "www.a.org", "#b", "?", "why", "tuqu"]))
)
def test_masking_changes_no_trait(words):
    assert names(masked(" ".join(words))) == names(" ".join(words))


def test_respelling_real_tweets_seldom_changes_a_trait(shared):
    pairs = pd.read_json(shared / "data/pairs/respelled.jsonl.gz", lines=True)
    written, standard = (traits_of(pa.array(pairs[side].map(" ".join))) for side in ("input", "output"))
    changed = [np.mean((written ^ standard) >> bit & 1) for bit in range(len(TRAITS))]
    assert 0 < max(changed) < 0.05
