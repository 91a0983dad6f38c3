"""The names of the table's columns, which hold no dots and differ by more than letter case."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import pandas as pd

from fairtrack.core.errors import InputError
from fairtrack.features.families import column_name, family_of
from fairtrack.features.measure import Feature

OWN_COLUMNS = ("author", "posts")


def _plain(name: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())) or "unnamed"


def kept_name(column: str) -> str:
    return re.sub("[.`]", "_", column)


def feature_names(features: Sequence[Feature]) -> list[str]:
    def name(feature: Feature, qualified: bool) -> str:
        return column_name(feature.family, _plain(f"{feature.qualifier * qualified} {feature.name}"))

    uses = Counter(name(feature, False) for feature in features)
    names: list[str] = []
    for feature in features:
        wanted = chosen = name(feature, uses[name(feature, False)] > 1)
        number = 1
        while chosen in names:
            chosen = f"{wanted}_{(number := number + 1)}"
        names.append(chosen)
    return names


def catalogue_of(features: Sequence[Feature], keep: Sequence[str]) -> pd.DataFrame:
    """A row for each column after `author`, in the table's order."""
    names = feature_names(features)
    taken = {name.casefold() for name in (*OWN_COLUMNS, *names)}
    for column in keep:
        if kept_name(column).casefold() in taken:
            raise InputError(
                f"--keep {column}: the table has a column {kept_name(column)!r} already, in this or another "
                "letter case. Rename it in the input, or leave it out."
            )
        taken.add(kept_name(column).casefold())
    rows = [
        ("posts", family_of("posts"), "input", "The number of the author's posts."),
        *(
            (kept_name(column), family_of(kept_name(column)), column, "Kept. Null where the values conflict.")
            for column in keep
        ),
        *((name, each.family, each.source, each.meaning) for name, each in zip(names, features, strict=True)),
    ]
    return pd.DataFrame(rows, columns=["feature", "family", "source", "meaning"])
