from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from fairtrack.text.tfidf import Tfidf, keys_of
from fairtrack.text.tokens import as_token_lists

POSTS = st.lists(st.lists(st.text("abé😷", min_size=1, max_size=4), max_size=6), max_size=12)


@pytest.mark.parametrize("characters", [False, True])
@settings(max_examples=40)
@given(train=POSTS.filter(any), new=POSTS)
def test_the_figures_are_scikit_learns(characters, train, new):
    def terms(tokens):
        runs = CountVectorizer(analyzer="char", ngram_range=(3, 5)).build_analyzer()
        inside = [f"\t{run}" for token in tokens for run in runs(f" {token} ")]
        return [*tokens, *map(" ".join, pairwise(tokens)), *inside * characters]

    theirs = TfidfVectorizer(analyzer=terms)
    tfidf, features = Tfidf.learn(as_token_lists(train), characters)
    expected, names = theirs.fit_transform(train).toarray(), list(theirs.get_feature_names_out())
    order = np.argsort(keys_of(names))
    np.testing.assert_allclose(features.toarray(), expected[:, order])
    posts, expected = as_token_lists([["a"], *new])[1:], theirs.transform([["a"], *new]).toarray()[1:]
    np.testing.assert_allclose(Tfidf.restore(tfidf.state())(posts).toarray(), expected[:, order])
    released = {"characters": characters, "terms": names, "idf": theirs.idf_}
    np.testing.assert_allclose(Tfidf.restore(released)(posts).toarray(), expected)


def test_the_keys_of_saved_models_never_change():
    """The first is `printf flu | b2sum -l 64`, read from its last byte."""
    assert [f"{key:x}" for key in keys_of(["flu", "flu shot"])] == ["ed9c495ff1d6de2e", "56e3a2e1868977c7"]
