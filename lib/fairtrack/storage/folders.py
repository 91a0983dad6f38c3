"""Replaces the folders in `--out`: never half way for a reader, and only files that fairtrack wrote."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from posixpath import basename, dirname, splitext
from uuid import uuid4

from fairtrack.core.errors import InputError, listing
from fairtrack.storage.claims import check_still_claimed
from fairtrack.storage.files import file_system, read_bytes, sizes_under

FORMAT_VERSION = 1
# Spark, Arrow and pandas all pass over a name that starts with a dot or an underscore.
WRITTEN, MARKER = ".written.json", "_table.json"
# No Parquet file, so that any reader fails on a table that is being written where it stands.
UNFINISHED = "UNFINISHED.parquet"
_WARNING = b"fairtrack has not finished writing this table. If no job is running, run the command again.\n"
_OF_A_TABLE = re.compile(
    r"\.?(part-\d+[\w.-]*\.parquet|_SUCCESS|_table\.json|UNFINISHED\.parquet)(\.crc|\.unfinished)?"
    r"|(_temporary|__magic[^/]*)/.*"
)
_OF_MODELS = re.compile(
    r"models\.json|[^/]+/(card\.json|card\.md|weights\.npz|tagger\.json|vocabulary\.json)"
)
_GRID_FORMATS = (".csv", ".md", ".tex")
_REPORT_MS = 5000


def written_in(folder: str, present: Collection[str]) -> dict[str, int] | None:
    """The size of each file as it was written. None for a folder that keeps no such list."""
    if WRITTEN not in present:
        return None
    try:
        return dict(json.loads(read_bytes(f"{folder}/{WRITTEN}"))["files"])
    except (ValueError, KeyError, TypeError):
        return None


def own_files(folder: str, present: Collection[str]) -> set[str]:
    written = written_in(folder, present)
    own = {WRITTEN, *(written or ())}
    own |= {_hidden(name) for name in own}
    if UNFINISHED in present or (written is None and _was_a_table(present)):
        own |= set(filter(_OF_A_TABLE.fullmatch, present))
    elif written is None and "models.json" in present:
        own |= set(filter(_OF_MODELS.fullmatch, present))
    elif written is None and present and basename(folder) == "report-tables":
        own |= _first_grids(folder)
    return (own | {_hidden(UNFINISHED)}) & set(present)


def _first_grids(folder: str) -> set[str]:
    """A report wrote each of its tables in three formats, and all at once. A user's copies are younger."""
    times = {basename(file.path): file.modified_ms for file in file_system(folder).files_under(folder)}
    grids = [{splitext(name)[0] + suffix for suffix in _GRID_FORMATS} for name in times]
    names = set().union(*(grid for grid in grids if grid <= times.keys()))
    return {name for name in names if times[name] < min(map(times.__getitem__, names)) + _REPORT_MS}


def _was_a_table(present: Collection[str]) -> bool:
    return MARKER in present or any(name.startswith("_temporary/") for name in present)


def _hidden(name: str) -> str:
    return f"{dirname(name)}/.{basename(name)}.unfinished".removeprefix("/")


def is_seen(name: str) -> bool:
    return not any(part.startswith((".", "_")) for part in name.split("/"))


def check_only_ours(table: str) -> None:
    """Another file in a table's folder would be read as part of it."""
    files, present = file_system(table), sizes_under(table)
    if not present and files.exists(table) and not files.is_folder(table):
        raise InputError(f"{table} is a file, which fairtrack did not write and would replace. Move it away.")
    if others := sorted(filter(is_seen, present.keys() - own_files(table, present))):
        raise InputError(
            f"{table} is the folder of a table, but holds {listing(others, 5)}, which fairtrack did not "
            "write. Move that away."
        )


def remove_output(out: str, name: str) -> None:
    """A name with a suffix is a file's. Of a folder, only what fairtrack wrote there goes."""
    files, path = file_system(out), f"{out}/{name}"
    if not splitext(name)[1]:
        _remove(path)
    elif files.exists(path) and not files.is_folder(path):
        check_still_claimed(path)
        files.delete(path)


def _remove(folder: str) -> None:
    files, present = file_system(folder), sizes_under(folder)
    own = own_files(folder, present)
    if own:
        check_still_claimed(folder)
    if own and own == present.keys() and files.can_rename(folder):
        files.rename(folder, f"{_hidden_path(folder)}/{uuid4().hex}")
    elif own:
        if own & {MARKER, UNFINISHED}:
            files.write(f"{folder}/{UNFINISHED}", _WARNING)
        _delete(folder, own - {UNFINISHED})
        if own != present.keys():
            # The folder stays for the user's files in it, and is still known as fairtrack's.
            _list(folder, {})
        files.delete(f"{folder}/{UNFINISHED}")
        files.delete_if_empty(folder)
    files.delete(_hidden_path(folder))


def _hidden_path(folder: str) -> str:
    return f"{dirname(folder)}/.{basename(folder)}.unfinished"


def _delete(folder: str, names: set[str]) -> None:
    files = file_system(folder)
    # What says that the folder is whole goes first, and what says whose the files are goes last.
    for name in sorted(names, key=lambda name: (name not in (MARKER, "models.json"), name == WRITTEN)):
        files.delete(f"{folder}/{name}")
    for inner in sorted({dirname(name) for name in names} - {""}, reverse=True):
        files.delete_if_empty(f"{folder}/{inner}")


def _list(folder: str, sizes: Mapping[str, int]) -> None:
    content = {"format_version": FORMAT_VERSION, "files": dict(sorted(sizes.items()))}
    file_system(folder).write(f"{folder}/{WRITTEN}", json.dumps(content, indent=1).encode())


@contextmanager
def replacing_table(path: str) -> Iterator[str]:
    """Gives the folder to add a table's files to. They stand in `path` once the block ends well."""
    check_still_claimed(path)
    check_only_ours(path)
    files, present = file_system(path), sizes_under(path)
    own = own_files(path, present)
    others, aside = present.keys() - own, _hidden_path(path)
    if files.can_rename(path) and not others:
        files.delete(aside)
        # A name of its own, since the executors of a dead driver may still be writing to theirs.
        new = f"{aside}/{uuid4().hex}"
        yield new
        _list(new, sizes_under(new))
        check_still_claimed(path)
        if files.exists(path):
            files.rename(path, f"{aside}/{uuid4().hex}")
        files.rename(new, path)
        files.delete(aside)
    else:
        files.write(f"{path}/{UNFINISHED}", _WARNING)
        _delete(path, own - {UNFINISHED})
        yield path
        check_still_claimed(path)
        _list(
            path,
            {name: size for name, size in sizes_under(path).items() if name not in {*others, UNFINISHED}},
        )
        files.delete(f"{path}/{UNFINISHED}")


def replace_files(folder: str, contents: Mapping[str, bytes]) -> None:
    """The files are written in the order given. The user's own files beside them stay."""
    check_still_claimed(folder)
    present = sizes_under(folder)
    own = own_files(folder, present)
    if taken := sorted(contents.keys() & (present.keys() - own)):
        raise InputError(
            f"{folder} holds {listing(taken, 5)}, which fairtrack did not write and would replace. "
            "Move that away."
        )
    sizes = {name: len(content) for name, content in contents.items()}
    # Listed before they exist, so that the files of a job that dies here are known to the next.
    _list(folder, {name: present[name] for name in own} | sizes)
    _delete(folder, own - {WRITTEN})
    files = file_system(folder)
    for name, content in contents.items():
        files.write(f"{folder}/{name}", content)
    _list(folder, sizes)
