"""Finds a lexicon's words, wildcards and phrases in a batch of posts.

From left to right, the entry with the most tokens wins and uses them up. Among equals a whole word beats a
wildcard, and a longer stem a shorter one. Accents count only between whole words that differ by them alone.
A word finds its hashtag too, but a hashtag finds only itself: `#mia` is not `mía`.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fairtrack.feature_extraction.measure import Batch, occurrences, without_accents
from fairtrack.text.tweets import tokenize_all

# Stands in for a wildcard's star, so that the tokenizer leaves it on its word. It is a letter of no language
# that is read here, and has no other case or form.
_STAR = "\u01c2"
_WILDCARD = re.compile(r"(?<=[\w'’-])\*+(?=\s|$)")
_ROOT, _NO_ENTRY = 0, -1


class Piece(NamedTuple):
    """What one token must be."""

    text: str
    is_stem: bool = False
    has_accents: bool = False


Entry = tuple[Piece, ...]


def _entries(terms: Mapping[str, Set[int]]) -> dict[Entry, set[int]]:
    lists = tokenize_all(pa.array([_WILDCARD.sub(_STAR, term) for term in terms], pa.string()))
    spelt = lists.flatten()
    tokens = zip(spelt.to_pylist(), without_accents(spelt).to_pylist(), strict=True)
    entries: dict[Entry, set[int]] = defaultdict(set)
    respelt: dict[Entry, set[int]] = defaultdict(set)
    for length, categories in zip(pc.list_value_length(lists).to_pylist(), terms.values(), strict=True):
        pairs = [next(tokens) for _ in range(length)]
        entry = tuple(Piece(folded.removesuffix(_STAR), folded.endswith(_STAR)) for _, folded in pairs)
        if length == 1 and not entry[0].is_stem and pairs[0][0] != pairs[0][1]:
            entries[(Piece(pairs[0][0], has_accents=True),)] |= categories
            respelt[entry] |= categories
        elif entry:
            entries[entry] |= categories
    return respelt | entries


def _strength(entry: Entry) -> tuple[int, list[tuple[bool, bool, int]]]:
    return len(entry), [(not piece.is_stem, piece.has_accents, len(piece.text)) for piece in entry]


class Matcher:
    """A trie of entries, which all the tokens of a batch walk at once."""

    def __init__(self, terms: Mapping[str, Set[str]], categories: Sequence[str]) -> None:
        column = {name: number for number, name in enumerate(categories)}
        found = _entries({term: {column[name] for name in names} for term, names in terms.items()})
        # Of two entries that match at one place, the one with the higher number wins.
        entries = sorted(found, key=_strength)
        pairs = [(number, each) for number, entry in enumerate(entries) for each in found[entry]]
        rows, columns = np.array(pairs, np.int64).reshape(-1, 2).T
        self.categories_of = occurrences(rows, columns, (len(entries), len(categories)))
        self._lengths = np.array([len(entry) for entry in entries], np.int64)

        pieces: dict[Piece, int] = {}
        edges: dict[tuple[int, int], int] = {}
        ends = {}
        for number, entry in enumerate(entries):
            node = _ROOT
            for piece in entry:
                node = edges.setdefault((node, pieces.setdefault(piece, len(pieces))), len(edges) + 1)
            ends[node] = number
        self._pieces = len(pieces)
        # An edge's place in this list is one less than the node that it leads to.
        self._edges = pa.array([node * len(pieces) + piece for node, piece in edges], pa.int64())
        self._entry_at = np.array([ends.get(node, _NO_ENTRY) for node in range(len(edges) + 1)])
        self._leads_on = np.isin(np.arange(len(edges) + 1), [node for node, _ in edges])

        alike: dict[tuple[bool, bool, int | None], dict[str, int]] = defaultdict(dict)
        for piece, number in pieces.items():
            stem_length = len(piece.text) if piece.is_stem else None
            alike[piece.text.startswith("#"), piece.has_accents, stem_length][piece.text] = number
        self._lookups = [
            (*kind, pa.array(list(texts), pa.string()), np.array(list(texts.values())))
            for kind, texts in alike.items()
        ]

    def _fitting(self, batch: Batch) -> sparse.csr_array:
        """For each distinct token, the pieces that it fits."""
        tokens, pieces = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for is_hashtag, has_accents, stem_length, texts, numbers in self._lookups:
            forms = batch.forms(is_hashtag, has_accents)
            if stem_length is not None:
                forms = pc.utf8_slice_codeunits(forms, 0, stem_length)
            places = pc.index_in(forms, texts).fill_null(-1).to_numpy()
            tokens.append(np.flatnonzero(places >= 0))
            pieces.append(numbers[places[tokens[-1]]])
        return occurrences(
            np.concatenate(tokens), np.concatenate(pieces), (len(batch.distinct), self._pieces)
        )

    def find(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The token at which each match starts, and its entry."""
        fitting = self._fitting(batch)
        best = np.full(len(batch.token), _NO_ENTRY)
        starts = np.flatnonzero((np.diff(fitting.indptr) > 0)[batch.token])
        nodes, depth = np.full(len(starts), _ROOT), 0
        while len(starts):
            steps = fitting[batch.token[starts + depth]].tocoo()
            edges = pc.index_in(nodes[steps.row] * self._pieces + steps.col, self._edges)
            nodes = edges.fill_null(-1).to_numpy().astype(np.int64) + 1
            starts, nodes, depth = starts[steps.row][nodes != _ROOT], nodes[nodes != _ROOT], depth + 1
            np.maximum.at(best, starts, self._entry_at[nodes])
            goes_on = self._leads_on[nodes] & (starts + depth < batch.offsets[batch.post[starts] + 1])
            starts, nodes = starts[goes_on], nodes[goes_on]

        starts = np.flatnonzero(best != _NO_ENTRY)
        for start in starts[self._lengths[best[starts]] > 1]:
            if best[start] != _NO_ENTRY:
                best[start + 1 : start + self._lengths[best[start]]] = _NO_ENTRY
        starts = np.flatnonzero(best != _NO_ENTRY)
        return starts, best[starts]

    def counts(self, batch: Batch) -> sparse.csr_array:
        """A row a post, and a column a category."""
        starts, entries = self.find(batch)
        return occurrences(batch.post[starts], entries, (batch.size, len(self._lengths))) @ self.categories_of
