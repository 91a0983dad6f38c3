"""Tells fairtrack's results from the input around them, for when --out lies inside the input folder."""

from collections.abc import Callable
from functools import cache

from fairtrack.core.outputs import LOOSE_FILES
from fairtrack.storage.files import absolute, file_system, is_uri, sizes_under
from fairtrack.storage.listings import MARKER, WRITTEN
from fairtrack.storage.manifest import MANIFEST, read_manifest

_WILDCARDS = frozenset("*?[{")


def results_within(pattern: str) -> Callable[[str], bool]:
    """Whether a file that `pattern` reaches is a result that it does not name.

    A folder of results may hold the user's files too, and those must not vanish.
    """
    named = _parts(pattern)
    is_literal = not is_uri(pattern) and file_system(pattern).exists(pattern)
    fixed = next(
        (at for at, part in enumerate(named) if _WILDCARDS & set(part) and not is_literal), len(named)
    )

    @cache
    def has_manifest(folder: str) -> bool:
        return read_manifest(folder) is not None

    @cache
    def is_written(folder: str) -> bool:
        return any(name.rpartition("/")[2] in (WRITTEN, MARKER) for name in sizes_under(folder))

    def is_result(path: str) -> bool:
        parts, whole = _parts(path), absolute(path)
        for at in range(fixed, len(parts)):
            folder = whole.rsplit("/", len(parts) - at)[0]
            if parts[at] in named[fixed:] or not has_manifest(folder):
                continue
            if at == len(parts) - 1:
                return parts[at] in (MANIFEST, *LOOSE_FILES)
            # A folder with a manifest of its own is another job's --out.
            if not has_manifest(inner := f"{folder}/{parts[at]}") and is_written(inner):
                return True
        return False

    return is_result


def _parts(path: str) -> list[str]:
    """Without a URI's scheme and host, which Hadoop may spell otherwise."""
    if is_uri(path := absolute(path)):
        path = path.partition(":")[2]
        path = path[2:].partition("/")[2] if path.startswith("//") else path
    return [part for part in path.split("/") if part]
