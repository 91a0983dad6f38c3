"""A study's values by their keys, for the checks that must not wait until all of it is valid."""

from collections.abc import Iterable, Iterator
from typing import Any

from fairtrack.core.mistakes import Key, Mistake

# As in tasks.NAME.labels.path.
_LONGEST_KEY = 4


class Outline:
    """A setting with a known mistake has no text here, so that no check adds a second one for it."""

    def __init__(self, values: dict[str, Any], mistakes: Iterable[Mistake] = ()) -> None:
        self._values = dict(_by_key(values, ()))
        self.mistaken: set[Key] = set()
        for mistake in mistakes:
            self.mistaken.add(tuple(name for name in mistake.key if isinstance(name, str)))
            if mistake.meant:
                self.mistaken.add((*mistake.key[:-1], mistake.meant))
        self.mistaken_sections = {key[0] for key in self.mistaken if key}

    def get(self, *key: str | int) -> Any:
        return self._values.get(key)

    def is_given(self, *key: str | int) -> bool:
        """Rightly or wrongly."""
        return self.get(*key) is not None or key in self.mistaken

    def names(self, *key: str | int) -> list[str]:
        """The keys of a section."""
        section = self.get(*key)
        return list(map(str, section)) if isinstance(section, dict) else []

    def texts(self, *key: str | int) -> list[str]:
        """The one value of a setting, or its list of them."""
        value = None if key in self.mistaken else self.get(*key)
        values = value if isinstance(value, list | tuple) else [value]
        return [str(each) for each in values if isinstance(each, str | int | float)]


def _by_key(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    yield key, value
    if isinstance(value, dict) and len(key) < _LONGEST_KEY:
        for name, inner in value.items():
            yield from _by_key(inner, (*key, str(name)))
