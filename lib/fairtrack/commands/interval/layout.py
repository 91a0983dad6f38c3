"""How a folder of intervals is laid out: DIR/START_END/STEP, with the times in UTC."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time
from posixpath import basename

from fairtrack.core.errors import InputError
from fairtrack.storage.files import file_system, is_uri, literal_uri
from fairtrack.storage.manifest import read_manifest

_TIME = r"(\d{4}-\d\d-\d\d(?:T\d{6}Z)?)"
_NAME = re.compile(f"{_TIME}(?:_{_TIME})?", re.ASCII)


@dataclass(frozen=True)
class Interval:
    name: str
    start: datetime
    # None where the folder's name gives only the start.
    end: datetime | None


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).replace(microsecond=0)


def spelt(*moments: datetime) -> list[str]:
    """With no colons, which Hadoop does not allow in a name."""
    form = "%Y-%m-%d" if all(each.time() == time() for each in moments) else "%Y-%m-%dT%H%M%SZ"
    return [f"{each:{form}}" for each in moments]


def interval_between(start: str | None, end: str | None) -> Interval:
    moments = []
    for option, text in (("--start", start), ("--end", end)):
        try:
            moments.append(_moment(text or ""))
        except ValueError:
            found = "missing" if text is None else repr(text)
            raise InputError(
                f"{option} is {found}. Give a time in ISO 8601, such as 2024-01-08 or 2024-01-08T06:00Z."
            ) from None
    if moments[1] <= moments[0]:
        raise InputError(f"The interval from {start} to {end} has no length. --end must come after --start.")
    return Interval("_".join(spelt(*moments)), *moments)


def intervals_in(folder: str) -> list[Interval]:
    """The earliest first. Whatever has another kind of name is passed over."""
    files, found = file_system(folder), []
    pattern = f"{literal_uri(folder) if is_uri(folder) else folder}/[0-9]*"
    for path in files.matches(pattern) if files.is_folder(folder) else []:
        if (match := _NAME.fullmatch(basename(path))) and files.is_folder(path):
            with suppress(ValueError):
                found.append(Interval(match[0], _moment(match[1]), _moment(match[2]) if match[2] else None))
    return sorted(found, key=lambda each: (each.start, each.name))


def holds_intervals(folder: str) -> bool:
    manifest = read_manifest(folder)
    return manifest.command == "report" if manifest else bool(intervals_in(folder))
