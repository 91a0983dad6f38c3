from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairtrack.feature_extraction.matching import Matcher
from fairtrack.feature_extraction.measure import Batch
from fairtrack.text.tweets import tokenize


def counts(terms, texts):
    names = sorted(set().union(*terms.values()))
    found = Matcher(terms, names).counts(Batch(pa.record_batch({"text": texts}))).toarray()
    return [+Counter(dict(zip(names, row, strict=True))) for row in found]


def plain_counts(terms, tokens):
    """At each word, try every entry."""

    def fits(piece, token):
        return token.startswith(piece[:-1]) if piece.endswith("*") else token == piece

    def strength(pieces):
        return len(pieces), [(not piece.endswith("*"), len(piece)) for piece in pieces]

    found, at = Counter(), 0
    while at < len(tokens):
        entries = (term.split() for term in terms)
        fitting = [
            each for each in entries if len(each) <= len(tokens) - at and all(map(fits, each, tokens[at:]))
        ]
        best = max(fitting, key=strength, default=None)
        found.update(terms[" ".join(best)] if best else ())
        at += len(best) if best else 1
    return found


words = st.text("ab", min_size=1, max_size=3)
entries = st.lists(words | words.map("{}*".format), min_size=1, max_size=3).map(" ".join)


@settings(max_examples=50)
@given(
    st.dictionaries(entries, st.sets(st.sampled_from("xyz"), min_size=1), min_size=1, max_size=12),
    st.lists(st.lists(words | st.just(","), max_size=12), min_size=1, max_size=4),
)
def test_matching_agrees_with_a_plain_loop(terms, posts):
    assert counts(terms, [" ".join(post) for post in posts]) == [plain_counts(terms, post) for post in posts]


@pytest.mark.parametrize("name", ["mfd2.dic", "empath.tsv"])
def test_real_lexicons_agree_with_a_plain_loop(shared, measured, name):
    path = shared / "data/lexicons" / name
    rows = [line.split("\t") for line in path.read_text().splitlines() if "\t" in line]
    if name == "mfd2.dic":
        names = {number: "other__" + category.replace(".", "_") for number, category in rows[:10]}
        pairs = [(term, names[number]) for term, number in rows[10:]]
    else:
        pairs = [(term.replace("_", " "), f"topics__{row[0]}") for row in rows for term in row[1:] if term]
    terms = {}
    for term, category in pairs:
        terms.setdefault(" ".join(tokenize(term)), set()).add(category)
    starting = pd.Series(list(terms)).groupby([term.split()[0] for term in terms]).agg(list).to_dict()

    people = pd.read_csv(shared / "data/worry/people.csv", dtype=str, nrows=50)
    found = measured({"author": people["id"], "text": people["text_long"]}, lexicon=str(path))
    expected = {}
    for author, text in zip(people["id"], people["text_long"], strict=True):
        tokens = [token.removeprefix("#") or token for token in tokenize(text)]
        near = {term: terms[term] for token in tokens for term in starting.get(token, ())}
        expected[author] = pd.Series(plain_counts(near, tokens), dtype=float) / sum(
            t[0].isalnum() for t in tokens
        )
    expected = pd.DataFrame(expected).T.reindex(columns=sorted({name for _, name in pairs})).fillna(0)
    assert (expected > 0).sum().sum() > 50
    pd.testing.assert_frame_equal(found.loc[expected.index, expected.columns], expected, check_names=False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("PAPÁ", "father"),
        ("papa", "potato"),
        ("#Depresion", "low"),
        ("depresión", "low"),
        ("ánimo", "spirit"),
        ("un año", None),
        ("#Mía", "tag"),
        ("#thinspo2", "tag"),
        ("es mía, mia, thinspo", None),
        ("self-harming", "harm"),
        ("don’t", "negation"),
    ],
)
def test_spelling(text, expected):
    terms = {"papá": "father", "papa": "potato", "depresión": "low", "animo": "spirit", "ano": "body"}
    terms |= {"self-harm*": "harm", "don'*": "negation", "#mia": "tag", "#thin*": "tag"}
    assert list(counts({term: {name} for term, name in terms.items()}, [text])[0]) == [expected] * bool(
        expected
    )
