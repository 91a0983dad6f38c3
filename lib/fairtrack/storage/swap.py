"""Puts new results in the place of the old ones: all of them, or none.

A swap is a list of moves, which is saved before the first. It deletes nothing, so it can be undone: at once
if it fails or is interrupted, or by the next job if its process was killed.
"""

import json
from collections.abc import Iterator, Mapping
from posixpath import basename, dirname, splitext

from fairtrack.core.errors import InputError, listing
from fairtrack.core.schemas import is_table
from fairtrack.runtime.session import running_session
from fairtrack.storage.files import file_system, read_bytes, sizes_under, uri
from fairtrack.storage.listings import UNFINISHED, own_files
from fairtrack.storage.manifest import MANIFEST

ASIDE = ".unfinished"
_SWAP = f"{ASIDE}/swap"
_MOVES, _OLD = f"{_SWAP}/moves.json", f"{_SWAP}/old"
_WARNING = b"fairtrack has not finished writing this table. If no job is running, run the command again.\n"

# From where and to where, within --out.
Move = tuple[str, str]


def is_half_swapped(out: str) -> bool:
    return file_system(out).exists(f"{out}/{_MOVES}")


def swap(out: str, places: Mapping[str, str | None]) -> None:
    """`places` says where within `out` each new file or folder is, or None for one that only goes."""
    files = file_system(out)
    try:
        moves = [move for name, new in places.items() if name != MANIFEST for move in _moves(out, name, new)]
        if MANIFEST in places:
            # No reader takes the folder for results while it has no manifest.
            *leaving, arriving = _moves(out, MANIFEST, places[MANIFEST])
            moves = [*leaving, *moves, arriving]
        files.write(f"{out}/{_MOVES}", json.dumps(moves).encode())
        for source, target in moves:
            files.rename(f"{out}/{source}", f"{out}/{target}")
        files.delete(f"{out}/{_MOVES}")
    finally:
        settle(out)
    for folder in sorted({dirname(source) for source, _ in moves} - {""}, reverse=True):
        files.delete_if_empty(f"{out}/{folder}")
    if session := running_session():
        # Spark would otherwise answer from a copy of an old table that the caller has cached.
        session.catalog.refreshByPath(uri(out))


def settle(out: str) -> None:
    """Undoes a swap that was not finished, and deletes what a finished one took out."""
    files = file_system(out)
    if is_half_swapped(out):
        for source, target in reversed(json.loads(read_bytes(f"{out}/{_MOVES}"))):
            if files.exists(f"{out}/{target}") and not files.exists(f"{out}/{source}"):
                files.rename(f"{out}/{target}", f"{out}/{source}")
                files.delete_if_empty(f"{out}/{dirname(target)}")
        files.delete(f"{out}/{_MOVES}")
    files.delete(f"{out}/{_SWAP}")


def _moves(out: str, name: str, new: str | None) -> Iterator[Move]:
    files, path = file_system(out), f"{out}/{name}"
    is_file, present = bool(splitext(name)[1]), sizes_under(path)
    if files.exists(path) and files.is_folder(path) == is_file:
        if new:
            raise InputError(
                f"{path} is there, which fairtrack did not write and would replace. Move it away."
            )
        return
    own = own_files(path, present)
    if is_file or (own == present.keys() and files.can_rename(path)):
        if files.exists(path):
            yield name, f"{_OLD}/{name}"
        if new:
            yield new, name
        return
    # The folder stays, for the user's files in it, as a link to another disk, or on an object store.
    arriving = sizes_under(f"{out}/{new}") if new else {}
    if taken := sorted(arriving.keys() & (present.keys() - own)):
        raise InputError(
            f"{path} holds {listing(taken, 5)}, which fairtrack did not write and would replace. "
            "Move that away."
        )
    guarded = is_table(basename(name)) and (own or arriving)
    if guarded and UNFINISHED not in own:
        files.write(f"{out}/{_SWAP}/{name}/{UNFINISHED}", _WARNING)
        yield f"{_SWAP}/{name}/{UNFINISHED}", f"{name}/{UNFINISHED}"
    yield from ((f"{name}/{each}", f"{_OLD}/{name}/{each}") for each in sorted(own - {UNFINISHED}))
    yield from ((f"{new}/{each}", f"{name}/{each}") for each in arriving)
    if guarded:
        yield f"{name}/{UNFINISHED}", f"{_OLD}/{name}/{UNFINISHED}"
