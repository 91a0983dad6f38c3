"""From batches of posts to partial sums, and from partial sums to features. It knows no Spark."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fairtrack.core.errors import InputError
from fairtrack.feature_extraction.behaviour import Behaviour
from fairtrack.feature_extraction.families import SEPARATOR, family_of
from fairtrack.feature_extraction.flagged import Flagged
from fairtrack.feature_extraction.lexicons import Lexicon
from fairtrack.feature_extraction.linguistic import FunctionWords, Style, Vocabulary
from fairtrack.feature_extraction.measure import Batch, Feature, Measure, occurrences, side_by_side
from fairtrack.feature_extraction.sentiment import polarity_measures
from fairtrack.feature_extraction.settings import FeatureSettings
from fairtrack.feature_extraction.social import Interaction, MeanCount

PARTIAL_SCHEMA = "author string, posts long, sums binary, notes string"
# Most of an author's sums are zero. The others travel as bytes, which Spark copies and never looks into.
_CELL = np.dtype([("slot", "<i4"), ("sum", "<i8")])


def _packed(sums: sparse.csr_array) -> pa.Array:
    cells = np.empty(sums.nnz, _CELL)
    cells["slot"], cells["sum"] = sums.indices, sums.data
    offsets = (sums.indptr * _CELL.itemsize).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(cells.tobytes())]
    return pa.Array.from_buffers(pa.binary(), sums.shape[0], buffers)


def _unpacked(packed: pa.Array, width: int) -> sparse.csr_array:
    cells = np.frombuffer(b"".join(packed.to_pylist()), _CELL)
    starts = np.append(0, np.cumsum(pc.binary_length(packed).to_numpy() // _CELL.itemsize))
    return sparse.csr_array((cells["sum"].copy(), cells["slot"].copy(), starts), (len(packed), width))


def _by_author(rows: pa.RecordBatch) -> tuple[pa.Array, sparse.csr_array]:
    """The distinct authors, and the matrix that adds up their rows."""
    authors = rows["author"].dictionary_encode()
    shape = (len(authors.dictionary), len(rows))
    return authors.dictionary, occurrences(authors.indices.to_numpy(), np.arange(len(rows)), shape)


def _whole_authors(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Batches sorted by author, cut again so that no author is in two."""
    waiting: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        cut = pc.index(batch["author"], batch["author"][-1]).as_py()
        if cut:
            yield from pa.Table.from_batches([*waiting, batch[:cut]]).combine_chunks().to_batches()
            waiting = []
        waiting.append(batch[cut:])
    if waiting:
        yield from pa.Table.from_batches(waiting).combine_chunks().to_batches()


def _column_name(feature: Feature, qualifier: str = "") -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", f"{qualifier} {feature.name}").casefold())
    return f"{feature.family}{SEPARATOR}{'_'.join(words) or 'unnamed'}"


def _column_names(features: Sequence[Feature]) -> list[str]:
    """They hold no dots, and differ by more than letter case."""
    uses = Counter(map(_column_name, features))
    names: list[str] = []
    for feature in features:
        is_shared = uses[_column_name(feature)] > 1
        wanted = chosen = _column_name(feature, feature.qualifier if is_shared else "")
        number = 1
        while chosen in names:
            number += 1
            chosen = f"{wanted}_{number}"
        names.append(chosen)
    return names


def catalogue_of(features: Sequence[Feature], keep: Sequence[str]) -> pd.DataFrame:
    """A row for each column after `author`, in the table's order."""
    names = _column_names(features)
    taken = {name.casefold() for name in ("author", "posts", *names)}
    rows = [("posts", family_of("posts"), "input", "The number of the author's posts.")]
    for column in keep:
        name = re.sub("[.`]", "_", column)
        if name.casefold() in taken:
            raise InputError(
                f"--keep {column}: the table has a column {name!r} already, in this or another letter case. "
                "Rename it in the input, or leave it out."
            )
        taken.add(name.casefold())
        rows.append((name, family_of(name), column, "Kept. Null where the values conflict."))
    rows += [
        (name, each.family, each.source, each.meaning) for name, each in zip(names, features, strict=True)
    ]
    return pd.DataFrame(rows, columns=["feature", "family", "source", "meaning"])


class Extractor:
    def __init__(
        self, settings: FeatureSettings, lexicons: Sequence[Lexicon], flagged: Flagged | None
    ) -> None:
        self.measures: list[Measure] = [
            FunctionWords(settings.language),
            Style(),
            *polarity_measures(settings.language, lexicons),
            *map(Vocabulary, lexicons),
            *([flagged] if flagged else []),
            Interaction(),
            *(MeanCount(field, column) for field, column in settings.count_fields.items()),
            *([Behaviour(settings)] if settings.time else []),
        ]
        features = [feature for measure in self.measures for feature in measure.features]
        self.catalogue = catalogue_of(features, settings.keep)
        self._kept = list(settings.kept_fields)

    @property
    def schema(self) -> pa.Schema:
        kinds = [pa.int64(), *[pa.string()] * len(self._kept)]
        kinds += [pa.float64()] * (len(self.catalogue) - len(kinds))
        return pa.schema([("author", pa.string()), *zip(self.catalogue["feature"], kinds, strict=True)])

    def partial_sums(self, posts: pa.RecordBatch) -> pa.RecordBatch:
        """A row for each author in the batch, however much they wrote. The first has the batch's notes."""
        batch = Batch(posts)
        authors, adder = _by_author(posts)
        sums = side_by_side([adder @ measure.sums(batch) for measure in self.measures])
        notes = json.dumps({"counts": batch.notes, "examples": batch.examples})
        return pa.record_batch(
            [authors, adder.sum(axis=1), _packed(sums), pa.array([notes, *[None] * (len(authors) - 1)])],
            ["author", "posts", "sums", "notes"],
        )

    def features(self, partial_sums: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The rows come sorted by author, and each has its author's kept values."""
        edges = np.cumsum([0, *(measure.width for measure in self.measures)])
        for rows in _whole_authors(partial_sums):
            authors, adder = _by_author(rows)
            sums = adder @ _unpacked(rows["sums"], edges[-1])
            first_rows = adder.indices[adder.indptr[:-1]]
            columns = [authors, pa.array(adder @ rows["posts"].to_numpy())]
            columns += [rows[field].take(first_rows) for field in self._kept]
            for measure, start, end in zip(self.measures, edges, edges[1:], strict=False):
                columns += [pa.array(each, from_pandas=True) for each in measure.values(sums[:, start:end]).T]
            yield pa.record_batch(columns, schema=self.schema)
