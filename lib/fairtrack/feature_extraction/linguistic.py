"""Counts of words: function words, a lexicon's categories, the length of posts, and their marks."""

from collections import defaultdict
from posixpath import basename

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from fairtrack.feature_extraction import function_words
from fairtrack.feature_extraction.function_words import HOMOGRAPHS, MARKERS, MEANINGS, word_classes
from fairtrack.feature_extraction.lexicons import Lexicon
from fairtrack.feature_extraction.matching import Matcher
from fairtrack.feature_extraction.measure import Batch, Feature, Measure, occurrences, side_by_side
from fairtrack.feature_extraction.settings import LANGUAGE_NAMES, Language
from fairtrack.inputs.numbers import flags

_LONG_WORD = r"^#?\pL{7}"


class FunctionWords(Measure):
    def __init__(self, language: Language) -> None:
        self._language = language
        terms: dict[str, set[str]] = defaultdict(set, {word: set() for word in HOMOGRAPHS[language]})
        for name, words in word_classes(language).items():
            for word in words:
                terms[word].add(name)
        self._matcher = Matcher(terms, list(MEANINGS))
        source = f"fairtrack's {LANGUAGE_NAMES[language]} function words"
        self.features = [
            *(Feature("linguistic", name, source, f"{words}, per word.") for name, words in MEANINGS.items()),
            Feature("linguistic", "long_words", "text", "Words of seven letters or more, per word."),
        ]

    def sums(self, batch: Batch) -> sparse.csr_array:
        self._note_language(batch)
        counts = self._matcher.counts(batch)
        if self._language == "es":
            counts = counts + _attached_pronouns(batch)
        return side_by_side([counts, batch.per_post(batch.matching(_LONG_WORD)), batch.words])

    def _note_language(self, batch: Batch) -> None:
        markers = {code: batch.per_post(batch.among(words.split())) for code, words in MARKERS.items()}
        own = markers.pop(self._language)
        batch.notes.update(
            {
                "words": int(batch.words.sum()),
                "posts with no words": int((batch.words == 0).sum()),
                "markers": int(own.sum()),
                "posts in the other language": int((sum(markers.values()) > own).sum()),
            }
        )


def _attached_pronouns(batch: Batch) -> sparse.csr_array:
    candidates = np.flatnonzero(
        flags(pc.match_substring_regex(batch.folded, function_words.MAY_END_IN_PRONOUN))
    )
    pairs = [
        (token, list(MEANINGS).index(name))
        for token, word in zip(candidates, batch.folded.take(candidates).to_pylist(), strict=True)
        for name in function_words.attached_pronouns(word)
    ]
    tokens, classes = np.array(pairs, np.int64).reshape(-1, 2).T
    has_any = np.isin(batch.token, tokens)
    uses = occurrences(batch.post[has_any], batch.token[has_any], (batch.size, len(batch.distinct)))
    return uses @ occurrences(tokens, classes, (len(batch.distinct), len(MEANINGS)))


class Style(Measure):
    features = [
        Feature("linguistic", "words_per_post", "text", "Words, per post."),
        Feature("linguistic", "questions", "text", "The share of posts with ? or ¿."),
        Feature("linguistic", "exclamations", "text", "The share of posts with ! or ¡."),
    ]

    def sums(self, batch: Batch) -> sparse.csr_array:
        marked = [batch.per_post(batch.matching(marks)) > 0 for marks in ("[?¿]", "[!¡]")]
        return side_by_side([batch.words, *marked, np.ones(batch.size)])


class Vocabulary(Measure):
    """How much an author uses each category of a lexicon."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._matcher = Matcher(lexicon.terms, list(lexicon.families))
        self.features = [
            Feature(family, name, basename(lexicon.path), f"Matches of {name!r}, per word.", lexicon.name)
            for name, family in lexicon.families.items()
        ]

    def sums(self, batch: Batch) -> sparse.csr_array:
        return side_by_side([self._matcher.counts(batch), batch.words])
