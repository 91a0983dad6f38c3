"""Links, handles and line breaks as some platforms and tools spell them, and the usual spelling of each.

The tokenizers, the masks, the traits and the copies all start from the usual spelling, so that they agree.
The patterns mean the same to Arrow and to Java.
"""

import pyarrow as pa
import pyarrow.compute as pc

# With no path after it, a host must end in one of these. `so`, `it`, `me` and the like are endings too, but
# far more often they start a sentence after a missing space.
_ENDINGS = (
    "com|org|net|gov|edu|mil|int|info|biz|app|dev|xyz|blog|social|io|ai|fm|tv|ly|gl|gg|eu"
    "|uk|ca|au|nz|ie|za|de|fr|nl|ch|es|se|dk|fi|pl|cz|ru|jp|kr|cn|br|mx"
)
# Not within a word, an e-mail address or a link. A host may follow an ellipsis.
_BEFORE_A_HOST = r"^[.-]?|[^a-z0-9_@#./-]|[^a-z0-9][.-]"
_HOST = rf"(?:[a-z0-9][a-z0-9-]*\.)+(?:(?:{_ENDINGS})\b|[a-z][a-z]+(?::[0-9]+)?/)"

# Each is a pattern, and what replaces it.
RESPELLINGS = (
    # A table that keeps each post on one line has a backslash and `n` for a line break.
    (r"(?:\\r)?\\n", " "),
    # On Bluesky, a handle is any domain.
    (r"(?i)(^|[^a-z0-9_])@(?:[a-z0-9][a-z0-9-]*\.)+[a-z][a-z]+\b", r"\1@handle"),
    # Bluesky, and a tweet as it is shown, leave out a link's scheme.
    (rf"(?i)({_BEFORE_A_HOST})({_HOST})", r"\1http://\2"),
)
_MAY_DIFFER = r"(?i)\\n|[a-z0-9-]\.[a-z][a-z]"


def respelled(texts: pa.Array) -> pa.Array:
    """One quick pass spares most of them the three slow ones."""
    may_differ = pc.match_substring_regex(texts, _MAY_DIFFER).fill_null(False)
    changed = texts.filter(may_differ)
    if not len(changed):
        return texts
    for pattern, replacement in RESPELLINGS:
        changed = pc.replace_substring_regex(changed, pattern, replacement)
    return pc.replace_with_mask(texts, may_differ, changed)
