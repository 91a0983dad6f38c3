"""Which files in a folder of results are fairtrack's. No other is ever replaced or deleted."""

import json
import re
from collections.abc import Collection

from fairtrack.core.errors import InputError, listing
from fairtrack.storage.files import file_system, read_bytes, sizes_under

FORMAT_VERSION = 1
# Spark, Arrow and pandas all pass over a name that starts with a dot or an underscore.
WRITTEN, MARKER = ".written.json", "_table.json"
# No Parquet file, so that any reader fails on a table that is being replaced file by file.
UNFINISHED = "UNFINISHED.parquet"
_OF_A_TABLE = re.compile(
    r"\.?(part-\d+[\w.-]*\.parquet|_SUCCESS|_table\.json|UNFINISHED\.parquet)(\.crc|\.unfinished)?"
    r"|(_temporary|__magic[^/]*)/.*"
)


def write_listing(folder: str) -> None:
    content = {"format_version": FORMAT_VERSION, "files": dict(sorted(sizes_under(folder).items()))}
    file_system(folder).write(f"{folder}/{WRITTEN}", json.dumps(content, indent=1).encode())


def _listed(folder: str, present: Collection[str]) -> dict[str, int]:
    """The size of each file as it was written."""
    try:
        return dict(json.loads(read_bytes(f"{folder}/{WRITTEN}"))["files"]) if WRITTEN in present else {}
    except (ValueError, KeyError, TypeError):
        return {}


def own_files(folder: str, present: Collection[str]) -> set[str]:
    own = {WRITTEN, *_listed(folder, present)}
    # A copy of a table may have lost its hidden files, and an unfinished one has no listing yet.
    if UNFINISHED in present or (MARKER in present and WRITTEN not in present):
        own |= set(filter(_OF_A_TABLE.fullmatch, present))
    return own & set(present)


def is_seen(name: str) -> bool:
    return not any(part.startswith((".", "_")) for part in name.split("/"))


def is_whole(folder: str, last: str = MARKER) -> bool:
    """It has the file that is written `last`, and has lost none of the others since."""
    present = sizes_under(folder)
    parts = {name: size for name, size in _listed(folder, present).items() if is_seen(name)}
    return last in present and UNFINISHED not in present and parts.items() <= present.items()


def check_only_ours(table: str) -> None:
    """Another file in a table's folder would be read as part of it."""
    present = sizes_under(table)
    if others := sorted(filter(is_seen, present.keys() - own_files(table, present))):
        raise InputError(
            f"{table} is the folder of a table, but holds {listing(others, 5)}, which fairtrack did not "
            "write. Move that away."
        )
