"""The hashes by which a saved model knows the examples that it was trained or validated on.

Saved models keep them, so what they are made of must not change.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pandas as pd
import pyarrow as pa

from fairtrack.models.interface import Examples
from fairtrack.text.copies import copy_keys, start_keys

_STORED = "<i8"
# If more of a study's people have the very features of another, so will new people, by chance.
_MOST_ALIKE = 0.01


@dataclass(frozen=True)
class TrainingHashes:
    content: bytes
    # Whether some people are known only by their features and id together.
    need_ids: bool = False

    @classmethod
    def of(cls, examples: Examples, rows: np.ndarray, reads_text: bool) -> "TrainingHashes":
        """`examples` are all of a task's, and `rows` those that the model has seen."""
        if reads_text:
            assert examples.texts is not None
            texts = pa.array(examples.texts[rows], pa.large_string())
            return cls(_packed(np.concatenate([of(texts).drop_null() for of in (copy_keys, start_keys)])))
        alone, with_id = _of_features(examples)
        is_alike = pd.Series(alone).duplicated(keep=False).to_numpy()
        needs_id = is_alike | (is_alike.mean() > _MOST_ALIKE)
        return cls(_packed(np.where(needs_id, with_id, alone)[rows]), bool(needs_id[rows].any()))


def is_among(examples: Examples, keys: pa.Array | None, stored: Iterable[bytes]) -> np.ndarray:
    """`keys` are the `copy_keys` of the examples' texts, if they have any."""
    wanted = _of_features(examples) if keys is None else [keys.fill_null(0).to_numpy()]
    found = np.zeros(len(examples.labels), bool)
    for content in filter(None, stored):
        known = np.frombuffer(content, _STORED)
        for hashes in wanted:
            found |= known.take(known.searchsorted(hashes), mode="clip") == hashes
    return found


def _packed(hashes: np.ndarray) -> bytes:
    """Sorted, so that their order tells nothing of the ids."""
    return np.unique(hashes).astype(_STORED).tobytes()


def _of_features(examples: Examples) -> list[np.ndarray]:
    """Of each one's values alone, and with its id."""
    assert examples.ids is not None
    # Single precision forgives the last digits, which a file's format may change. Adding 0 makes -0 into 0.
    values = np.nan_to_num(examples.feature_values + 0.0, nan=np.inf).astype("<f4")
    alone = [row.tobytes() for row in values]
    with_id = [row + f" of {each}".encode() for row, each in zip(alone, examples.ids, strict=True)]
    return [
        np.frombuffer(b"".join(blake2b(row, digest_size=8).digest() for row in rows), _STORED)
        for rows in (alone, with_id)
    ]
