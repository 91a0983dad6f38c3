"""When two labels are the same: `Yes` is `yes`, and `1.0` and `TRUE` are `1`."""

import re
import unicodedata
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

if TYPE_CHECKING:
    from pyspark.sql import Column

# Three zeros after a comma may be thousands.
_WHOLE_NUMBER = r"^(-?[0-9]+)(?:\.0+|,00?)$"
# What other programs write for a missing value, in lower case.
MISSING_WORDS = ("na", "n/a", "#n/a", "nan", "null", "?")
_TRUTH = {"true": "1", "false": "0"}


def _single_if_one(values: object) -> object:
    return values[0] if isinstance(values, list | tuple) and len(values) == 1 else values


# The values that count as positive, or as negative.
Labels = Annotated[str | Annotated[list[str], Field(min_length=1)], BeforeValidator(_single_if_one)]


def canonical_label(label: str) -> str:
    value = " ".join(unicodedata.normalize("NFC", label.lower()).split())
    value = re.sub(_WHOLE_NUMBER, r"\1", value)
    return _TRUTH.get(value, value)


def as_list(labels: str | list[str] | None) -> list[str]:
    return [labels] if isinstance(labels, str) else labels or []


def canonical_labels(labels: str | list[str] | None) -> set[str]:
    return set(map(canonical_label, as_list(labels)))


def is_one_of(label: "Column", labels: str | list[str]) -> "Column":
    from pyspark.sql import functions as F

    value = F.regexp_replace(F.regexp_replace(F.lower(label), r"(?U)\s+", " "), _WHOLE_NUMBER, "$1")
    wanted = canonical_labels(labels)
    # Spark cannot normalise Unicode, so both forms are sought.
    spellings = wanted | {unicodedata.normalize("NFD", each) for each in wanted}
    return F.trim(value).isin(*sorted(spellings | {word for word in _TRUTH if _TRUTH[word] in wanted}))


def binary_label(label: "Column", positive: str | list[str], negative: str | list[str]) -> "Column":
    """1, 0, or null for any other value."""
    from pyspark.sql import functions as F

    return F.when(is_one_of(label, positive), 1).when(is_one_of(label, negative), 0)


def missing_words(values: list[str]) -> list[str]:
    """Those that other programs write for a missing value."""
    return sorted({value for value in values if value.lower() in MISSING_WORDS})
