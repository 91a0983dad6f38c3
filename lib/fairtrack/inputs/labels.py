"""When two labels are the same: `Yes` is `yes`, and `1.0` and `TRUE` are `1`."""

import re
import unicodedata
from typing import Annotated

from pydantic import BeforeValidator, Field

# Three zeros after a comma may be thousands.
WHOLE_NUMBER = r"^(-?[0-9]+)(?:\.0+|,00?)$"
TRUTH = {"true": "1", "false": "0"}


def _single_if_one(values: object) -> object:
    return values[0] if isinstance(values, list | tuple) and len(values) == 1 else values


# The values that count as positive, or as negative.
Labels = Annotated[str | Annotated[list[str], Field(min_length=1)], BeforeValidator(_single_if_one)]


def canonical_label(label: str) -> str:
    value = " ".join(unicodedata.normalize("NFC", label.lower()).split())
    value = re.sub(WHOLE_NUMBER, r"\1", value)
    return TRUTH.get(value, value)


def as_list(labels: str | list[str] | None) -> list[str]:
    return [labels] if isinstance(labels, str) else labels or []


def canonical_labels(labels: str | list[str] | None) -> set[str]:
    return set(map(canonical_label, as_list(labels)))
