"""Which posts are copies of one text: a retweet and its original, or two that differ by a link or a handle.

Saved models keep these keys. To change what they yield, add a function under a new name.
"""

from hashlib import blake2b

import pyarrow as pa
import pyarrow.compute as pc

_NO_PART_OF_IT = "|".join(
    (
        r"^\W*((rt|mt)\b\W*([@＠]\w+|<user>)\W*)+",
        r"(\bvia )?([@＠]\w+([.-]\w+)*\.(social|com|org|net)\b|[@＠]\w+|<user>)",
        r"(https?:|www\.|pic\.twitter\.com/|\bt\.co/|\bbit\.ly/)\S*|<url>|\bhttpurl\b",
        r"&(amp;)*(amp|lt|gt|quot|#39);",
    )
)
# A retweet is cut at 140 characters, so only the start of a text of a tweet's length counts.
_COMPARED, _LONGEST_TWEET = 80, 300


def copy_keys(texts: pa.Array) -> pa.Array:
    """A number that copies share. It is null where a text has nothing but links, handles and punctuation."""
    bare = pc.replace_substring_regex(pc.utf8_lower(texts), _NO_PART_OF_IT, "")
    bare = pc.replace_substring_regex(bare, r"[\pP\pZ\pC<>]+", "")
    is_tweet = pc.less_equal(pc.utf8_length(bare), _LONGEST_TWEET)
    starts = pc.if_else(is_tweet, pc.utf8_slice_codeunits(bare, 0, _COMPARED), bare).cast(pa.large_binary())
    keys = (
        int.from_bytes(blake2b(start, digest_size=8).digest(), signed=True) if start else None
        for start in starts.to_pylist()
    )
    return pa.array(keys, pa.int64(), size=len(texts))
