import pyarrow as pa
import pytest

from fairtrack.commands.demo.corpus import synthetic_posts
from fairtrack.text.copies import copy_keys, partial_copies, start_keys

SHORT = "Grusp wembrix, drallop 12 fendrith & quovil"
LONG = " ".join(f"wembrix{letter} drallop" for letter in "abcdefghijk")


def keys(*texts, of=copy_keys):
    return of(pa.array(texts, pa.string())).to_pylist()


def cut(text, ellipsis="…", handle="lemi"):
    return f"RT @{handle}: {text}"[: 140 - len(ellipsis)] + ellipsis


@pytest.mark.parametrize("text", [SHORT, LONG, "Грусп вембрикс", "😷 grusp", "格鲁"])
@pytest.mark.parametrize(
    "copy",
    [
        "RT @lemi: {}",
        "RT@lemi {}",
        "rt <user> : {} <url>",
        "RT @lemi: RT @zojo: {}",
        "MT @lemi.bsky.social: {}",
        "“@user: {}”",
        "@zojo {} https://t.co/a1B2",
        "{} - http://example.com/x (via @user)",
        "{} example.org/a?b=1",
        "{} https://t.co/a…",
        "{} htt…",
        " {}!!\n",
    ],
)
def test_copies_share_a_key(text, copy):
    first, second = keys(text, copy.format(text.replace("&", "&amp;")))
    assert first == second is not None


@pytest.mark.parametrize("opening", ["grusp", LONG])
def test_texts_that_differ_in_a_word_a_number_or_an_emoji_do_not(opening):
    endings = ["", "lemi", "zojo", "15", "1.5", "16", "😷", "🤒", ":)", ":(", "грусп", "\ue415"]
    assert len(set(keys(*(f"{opening} {ending}" for ending in endings)))) == len(endings)


def test_the_demos_posts_are_no_copies():
    texts = synthetic_posts(3000, 0)["text"]
    assert len(set(keys(*texts))) == texts.nunique()


def test_a_text_with_nothing_to_read_has_no_key():
    assert keys(None, "", "@lemi http://example.com/x", "?!…") == [None] * 4
    assert keys() == []


def test_the_keys_that_saved_models_hold_stay_the_same():
    assert keys(SHORT, cut(LONG)) == [4195455164068625571, 7686214279962075747]
    assert copy_keys(pa.chunked_array([[SHORT]], pa.large_string())).type == pa.int64()


def test_cut_copies_share_the_key_of_their_originals_start():
    copies = cut(LONG), cut(LONG, "...", "a_longer_handle"), f"{LONG[:110]}... http://example.com/x"
    assert set(keys(*copies)) == set(keys(LONG, of=start_keys))


@pytest.mark.parametrize(
    "copy", [cut(LONG), cut(LONG, ""), f"{LONG[:50]}.. http://example.com/x", f"zojo! RT @lemi: {LONG}"]
)
def test_a_part_is_paired_with_its_whole(copy):
    assert [set(pair) for pair in partial_copies([copy, SHORT, None, LONG])] == [{0, 3}]


def test_a_template_is_not_paired_through_one_retweet():
    texts = [f"{SHORT} {number}" for number in (1, 12, 13)]
    assert [set(pair) for pair in partial_copies([*texts, f"RT @lemi: {texts[0]}"])] == [{0, 3}]
    assert len(partial_copies([*texts, f"{SHORT}…"])) == 1
