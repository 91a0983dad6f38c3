"""A mistake in someone's settings, and the plain words for what Pydantic finds."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

from pydantic_core import ErrorDetails

from fairtrack.core.errors import InputError, suggestion

# The names that lead to a setting, with a number for a place in a list.
Key = tuple[str | int, ...]

_MOST_SHOWN = 100
_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxother, _SHORT.maxlevel = 200, 200, 2


@dataclass(frozen=True)
class Mistake:
    key: Key
    what: str

    def __str__(self) -> str:
        names = [part if part.isprintable() else repr(part) for part in self.key if isinstance(part, str)]
        return f"{'.'.join(names)}: {self.what}" if names else self.what


class Mistakes(ValueError):
    """For a validator that finds several. Their keys start at the settings that it checks."""

    def __init__(self, found: Iterable[Mistake]) -> None:
        self.found = list(found)
        super().__init__("\n".join(map(str, self.found)))


class Unsound(Exception):
    """A check has read a setting whose own mistake is known already."""


def if_sound() -> AbstractContextManager[None]:
    """Skips the rest of a check that rests on a mistaken setting, since it could only add noise."""
    return suppress(Unsound)


def refusal(mistakes: Iterable[Mistake], spell: Callable[[Mistake], str] = str) -> InputError:
    lines = list(dict.fromkeys(map(spell, mistakes)))
    more = [f"There are {len(lines) - _MOST_SHOWN:,} more mistakes."] if lines[_MOST_SHOWN:] else []
    return InputError("\n".join(lines[:_MOST_SHOWN] + more))


def raised_at(key: Key, error: Exception) -> list[Mistake]:
    found = error.found if isinstance(error, Mistakes) else [Mistake((), str(error))]
    return [Mistake(key + each.key, each.what) for each in found]


def explained(errors: list[ErrorDetails], value: Any, key: Key) -> Iterator[Mistake]:
    """One for each faulty part of `value`, where Pydantic has one for each type that the part might have."""
    by_part = defaultdict(list)
    for error in errors:
        by_part[_part_at(error["loc"], value)].append(error)
    around = {part[:length] for part in by_part for length in range(len(part))}
    for part, alike in by_part.items():
        if part in around:
            continue
        if raised := [error["ctx"]["error"] for error in alike if error["type"] == "value_error"]:
            yield from (mistake for error in raised for mistake in raised_at(key + part, error))
        else:
            yield Mistake(key + part, _in_words(alike))


def _part_at(location: Key, value: Any) -> Key:
    """Without the names of types that Pydantic puts among the keys."""
    part: Key = ()
    for step in location:
        is_place = isinstance(value, list | tuple) and isinstance(step, int) and step < len(value)
        if is_place or (isinstance(value, dict) and step in value):
            part, value = (*part, step), value[step]
    return part


def _in_words(errors: list[ErrorDetails]) -> str:
    given = errors[0]["input"]
    wishes = " or ".join(dict.fromkeys(map(_wish, errors))).replace(" or should be ", " or ")
    if given is None:
        return f"{wishes}, but has no value."
    words = [
        word
        for error in errors
        if error["type"] == "literal_error"
        for word in re.findall("'(.*?)'", error["ctx"]["expected"])
    ]
    return f"{wishes}, but got {_SHORT.repr(given)}. {suggestion(given, words)}".strip()


def _wish(error: ErrorDetails) -> str:
    if error["type"] in ("model_type", "dict_type", "model_attributes_type"):
        return "expected keys with values, such as {key: value}"
    if error["type"] == "too_short":
        return f"should have at least {error['ctx']['min_length']}"
    if error["type"] == "bool_parsing":
        return "should be true or false"
    return error["msg"].removeprefix("Input ").partition(", unable to")[0]
