"""Posts as the TF-IDF of their words and pairs of words, and if asked of runs of characters."""

from functools import partial
from itertools import pairwise
from typing import Any, Self

import pyarrow as pa
from scipy import sparse


def _terms(characters: bool, tokens: list[str]) -> list[str]:
    terms = tokens + [f"{first} {second}" for first, second in pairwise(tokens)]
    if characters:
        # The tab keeps a run apart from the word that it spells.
        terms += [
            f"\t{word[start : start + size]}"
            for word in (f" {token} " for token in tokens)
            for size in (3, 4, 5)
            for start in range(len(word) - size + 1)
        ]
    return terms


class Tfidf:
    def __init__(self, characters: bool, terms: list[str] | None = None) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._characters = characters
        self._vectorizer = TfidfVectorizer(analyzer=partial(_terms, characters), vocabulary=terms)

    @classmethod
    def learn(cls, posts: pa.ListArray, characters: bool) -> tuple[Self, sparse.csr_matrix]:
        tfidf = cls(characters)
        return tfidf, tfidf._vectorizer.fit_transform(posts.to_pylist())

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        tfidf = cls(state["characters"], state["terms"])
        tfidf._vectorizer.idf_ = state["idf"]
        return tfidf

    def state(self) -> dict[str, Any]:
        terms = self._vectorizer.get_feature_names_out().tolist()
        return {"characters": self._characters, "terms": terms, "idf": self._vectorizer.idf_}

    def __call__(self, posts: pa.ListArray) -> sparse.csr_matrix:
        if not len(posts):
            return sparse.csr_matrix((0, len(self._vectorizer.idf_)))
        return self._vectorizer.transform(posts.to_pylist())
