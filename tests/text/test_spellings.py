"""A link, a handle or a line break is the same to every step, however the platform spells it."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrack.text.copies import copy_keys
from fairtrack.text.spark_nlp import _REPLACEMENTS
from fairtrack.text.traits import traits_of
from fairtrack.text.tweets import masked, tokenize_all

# The usual spelling, and others.
SAME = {
    "read {} before you go": (
        "https://t.co/Ab1",
        *("cdc.gov", "CDC.gov/flu", "nytimes.com/2024/01/31/he...", "youtu.be/a_1?t=2", "nhs.uk"),
        *("blog.example.health/a", "www.example.pizza", "my-site.example.co.uk", "example.fr:8080/a"),
    ),
    "well...{} says so": ("https://t.co/Ab1", "who.int/news"),
    "見て{}": ("https://t.co/Ab1", "example.jp/a"),
    "ask {}, who knows": ("@nurse", "@nurse.bsky.social", "@nurse.example.health", "@st-ann.de"),
    "in bed{}no work https://t.co/a{}so tired": ("\n", r"\n", r"\r\n"),
}
NO_LINKS = ["so ill.it hurts", "w/o a shot.b/c", "2.5mg/dl", "U.S./Canada", "at 9 a.m.", "me@example.org"]


def seen(text):
    texts = pa.array([text])
    return tokenize_all(texts).to_pylist(), masked(text).split(), traits_of(texts)[0], copy_keys(texts)[0]


@pytest.mark.parametrize("frame", SAME)
def test_every_step_reads_them_alike(frame):
    usual, *others = (seen(frame.replace("{}", each)) for each in SAME[frame])
    assert others == [usual] * len(others)


@pytest.mark.parametrize("text", NO_LINKS)
def test_a_missing_space_makes_no_link(text):
    assert "<url>" not in seen(text)[0][0]


_WORD = st.text("abcxyz", min_size=2, max_size=6)


@settings(max_examples=50, derandomize=True)
@given(st.lists(_WORD, min_size=2, max_size=4), st.text("abc/-_=?09", min_size=1, max_size=30))
def test_a_link_as_bluesky_shortens_it(host, path):
    host, path = ".".join(host), f"/{path}"
    short = host + (f"{path[:13]}..." if len(path) > 15 else path)
    assert seen(f"a cure? {short} maybe") == seen(f"a cure? https://{host}{path} maybe")


def test_java_reads_the_patterns_as_arrow_does(spark):
    from pyspark.sql import functions as F

    texts = [frame.replace("{}", each) for frame in SAME for each in SAME[frame]] + NO_LINKS
    cleaned = F.lower("text")
    for pattern, replacement in _REPLACEMENTS:
        cleaned = F.regexp_replace(cleaned, pattern, replacement)
    rows = spark.createDataFrame([(text,) for text in texts], "text string").select(cleaned).collect()
    for (text,), tokens in zip(rows, tokenize_all(pa.array(texts)).to_pylist(), strict=True):
        assert [text.count(each) for each in ("<url>", "<user>")] == list(
            map(tokens.count, ("<url>", "<user>"))
        )
