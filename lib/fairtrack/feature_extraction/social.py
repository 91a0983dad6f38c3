"""How an author deals with others: from the text, and from columns of counts."""

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from fairtrack.feature_extraction.measure import MILLIONTHS, Batch, Feature, Measure, ratio, side_by_side
from fairtrack.inputs.numbers import IN_DOUBT, flags, parse_numbers, plain_numbers
from fairtrack.text.tokens import URL, USER

ALLOWED_COUNTS = "Allowed: a number from 0 to 10^12, such as 1200 or 0.5."
_LARGEST = 10**12


class Interaction(Measure):
    features = [
        Feature("social", "mentions", "text", "Handles, per post."),
        Feature("social", "hashtags", "text", "Hashtags, per post."),
        Feature("social", "links", "text", "Links, per post."),
        Feature("social", "replies", "text", "The share of posts that start with a handle."),
        Feature("social", "retweets", "text", "The share of posts that start with RT and a handle."),
    ]

    def sums(self, batch: Batch) -> sparse.csr_array:
        is_handle = batch.among([USER])
        place = np.arange(len(batch.token)) - batch.offsets[batch.post]
        kinds = [
            is_handle,
            batch.matching("^#."),
            batch.among([URL]),
            is_handle & (place == 0),
            is_handle & (place == 1) & np.roll(batch.matching("^rt$"), 1),
        ]
        return side_by_side([*map(batch.per_post, kinds), np.ones(batch.size)])


class MeanCount(Measure):
    """Sums the whole part and the fraction apart, so that neither overflows."""

    width = 3

    def __init__(self, field: str, column: str) -> None:
        self._field = field
        parents, _, name = column.rpartition(".")
        self.features = [
            Feature("social", name, column, "The mean over the posts that have a value.", parents)
        ]

    def sums(self, batch: Batch) -> sparse.csr_array:
        values = batch.columns[self._field]
        numbers = parse_numbers(plain_numbers(values))
        is_read = (numbers >= 0) & (numbers <= _LARGEST)
        batch.note_faults(self._field, is_read)
        # Only the rest of the column can tell whether 1.200 or 1,200 is a fraction.
        for mark, pattern in IN_DOUBT.items():
            in_doubt = flags(pc.match_substring_regex(values, f"^{pattern}$"))
            batch.note_values(f"{self._field} thousands {mark}", values.filter(in_doubt))
            is_decimal = flags(pc.match_substring_regex(values, f"^[^{mark}]*[{mark}][0-9]+$")) & is_read
            batch.notes[f"{self._field} decimals {mark}"] = int((is_decimal & ~in_doubt).sum())
        whole, fraction = np.divmod(np.where(is_read, numbers, 0), 1)
        return side_by_side([whole, np.rint(fraction * MILLIONTHS), is_read])

    def values(self, sums: sparse.csr_array) -> np.ndarray:
        whole, fraction, posts = sums.toarray().T
        return ratio(whole + fraction / MILLIONTHS, posts)[:, None]
