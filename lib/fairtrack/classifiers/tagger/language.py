"""Tells whether a post is in a tagger's language, from nothing but the tagger's own words.

A stock language filter takes much of a dialect for another language. This one has the dialect's words, and
gives an unknown word the benefit of the doubt if it is spelt like them.

Each word is evidence: how much likelier it is in this language than as a random string of its letters.
"""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairtrack.text.tokens import offsets_of

# Further down a vocabulary, its corpus's stray foreign words are mixed with the rare ones.
COMMON_WORDS = 15_000
# Those after them, up to this many, have these log odds more than a word that was never seen.
_LISTED_WORDS, _LISTED = 70_000, 2.0
# Fewer say nothing of what their language is like.
_FEWEST_WORDS = 80
# Not hashtags, numbers or emoji, which all languages share, nor a lone Latin letter.
_WORD = r"^(?:[\p{L}\p{M}']{2,}|[^\P{L}a-z])$"
# What is left of a broken `&gt;`.
_ENTITIES = "gt|lt|amp"
# The share of this language's words that are foreign, and of a foreign post's that are this language's.
_BORROWED, _LENT = 0.02, 0.2
# For a tagger with all of the COMMON_WORDS, and at most: the share of words in its language that are rarer,
# and the log odds that leave a post out.
_RARE, _MOST_RARE = 0.03, 0.4
_DOUBT, _MOST_DOUBT = 1.5, 7.0
# Another language's words are no random strings, so spelling says less than it seems to.
_SPELLING_WEIGHT = 0.5
_ALPHABET, _ALPHABET_COVERS = 62, 0.995
_SPACE, _OTHER = 0, 1
_SMOOTHING = 10


class Language:
    def __init__(self, words: Iterable[str], neutral: str = "") -> None:
        """`words` are tokens, the commonest first. Those that match the pattern `neutral` are no evidence."""
        listed = pa.array(list(islice(words, _LISTED_WORDS)), pa.string())
        tokens, self._less_common = listed[:COMMON_WORDS], listed[COMMON_WORDS:]
        self._neutral = f"^(?:{_ENTITIES}|{neutral})$"
        self._words = tokens.filter(self._are_words(tokens))
        # A small vocabulary lacks more of its own language, and so must be slower to refuse.
        growth = (COMMON_WORDS / max(len(tokens), 1)) ** 0.7
        self._rare = min(_RARE * growth, _MOST_RARE)
        self._doubt = min(_DOUBT + 2.5 * (growth - 1), _MOST_DOUBT)
        letters, starts = _letters_of(self._words)
        alphabet, places, counts = np.unique(letters, return_inverse=True, return_counts=True)
        self._codes = _codes_of(alphabet, counts)
        self._spelling = _spelling_odds(_trigrams(self._codes[letters]))
        by_chance = np.add.reduceat(np.log(counts / len(letters))[places], starts)
        zipf = 1 / (np.arange(len(self._words)) + 3)
        as_common = np.log((1 - self._rare) * zipf / zipf.sum()) - by_chance
        self._known = _evidence(np.logaddexp(as_common, self._as_rare(self._words)))
        self._unstretched = _unstretched(self._words)

    def is_foreign(self, posts: pa.ListArray) -> np.ndarray:
        """A post with no words is not. A word counts once in a post, however often it is there."""
        if len(self._words) < _FEWEST_WORDS:
            return np.zeros(len(posts), bool)
        # Slow to import, and an audit with no tagger answers at once.
        from scipy.sparse import csr_matrix

        tokens = posts.flatten().dictionary_encode()
        distinct = tokens.dictionary.cast(pa.string()).dictionary_encode()
        places = distinct.indices.to_numpy()[tokens.indices.to_numpy()]
        shape = (len(posts), len(distinct.dictionary))
        present = csr_matrix((np.ones(len(places), bool), places, offsets_of(posts)), shape)
        present.sum_duplicates()
        return present @ self._evidence_of(distinct.dictionary) < -self._doubt

    def _are_words(self, tokens: pa.Array) -> np.ndarray:
        is_word, is_neutral = (pc.match_substring_regex(tokens, each) for each in (_WORD, self._neutral))
        return pc.and_not(is_word, is_neutral).to_numpy(False)

    def _evidence_of(self, tokens: pa.Array) -> np.ndarray:
        places = pc.index_in(tokens, self._words).fill_null(-1).to_numpy()
        evidence = np.append(self._known, 0)[places]
        unknown = np.flatnonzero(places < 0)
        unknown = unknown[self._are_words(tokens.take(unknown))]
        words = tokens.take(unknown)
        is_listed = pc.is_in(words, self._less_common).to_numpy(False)
        # A known word with a letter more or less in a row, such as "heyy", counts neither way.
        is_stretched = pc.is_in(_unstretched(words), self._unstretched).to_numpy(False)
        evidence[unknown] = np.where(is_stretched, 0, _evidence(self._as_rare(words) + _LISTED * is_listed))
        return evidence

    def _as_rare(self, words: pa.Array) -> np.ndarray:
        letters, starts = _letters_of(words)
        odds = self._spelling[_trigrams(self._codes.take(letters, mode="clip"))]
        return np.log(self._rare) + _SPELLING_WEIGHT * np.add.reduceat(odds, starts)


def _evidence(log_odds: np.ndarray) -> np.ndarray:
    """Languages borrow, so no one word may decide."""
    odds = np.exp(np.minimum(log_odds, 50))
    return np.log(((1 - _BORROWED) * odds + _BORROWED) / (_LENT * odds + 1 - _LENT))


def _letters_of(words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """All the words' code points, with a space after each word, and where each word starts."""
    letters = np.frombuffer(" ".join([*words.to_pylist(), ""]).encode("utf-32-le"), np.uint32)
    return letters, np.flatnonzero(np.roll(letters, 1) == ord(" "))


def _unstretched(words: pa.Array) -> pa.Array:
    letters, _ = _letters_of(words)
    single = letters[letters != np.roll(letters, 1)]
    return pa.array(single.tobytes().decode("utf-32-le").split(" ")[:-1], pa.string())


def _codes_of(alphabet: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A small number for each code point. The rare ones, and all past the end, share `_OTHER`."""
    order = np.argsort(-counts, kind="stable")
    usual = order[np.cumsum(counts[order]) - counts[order] < _ALPHABET_COVERS * counts.sum()][:_ALPHABET]
    codes = np.full(alphabet.max(initial=ord(" ")) + 2, _OTHER)
    codes[alphabet[usual]] = np.arange(len(usual)) + 2
    codes[ord(" ")] = _SPACE
    return codes


def _trigrams(codes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each letter after the two before it in its word."""
    before = np.roll(codes, 1)
    return np.where(before == _SPACE, _SPACE, np.roll(codes, 2)), before, codes


def _spelling_odds(trigrams: tuple[np.ndarray, ...]) -> np.ndarray:
    """The log of how much likelier a letter is after the two before it than it is anywhere."""
    counts = np.zeros((_ALPHABET + 2,) * 3)
    np.add.at(counts, trigrams, 1)
    chances = anywhere = (counts.sum(axis=(0, 1)) + 1) / (counts.sum() + len(counts))
    for seen in (counts.sum(axis=0), counts):
        chances = (seen + _SMOOTHING * chances) / (seen.sum(axis=-1, keepdims=True) + _SMOOTHING)
    odds = np.log(chances / anywhere)
    # The few words in another script would otherwise vouch for every word in it.
    odds[:, :, _OTHER] = min(np.log(2 * anywhere[_OTHER]), 0)
    return odds
