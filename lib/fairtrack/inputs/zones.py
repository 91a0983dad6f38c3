"""Time zones, by name or by their offset from UTC."""

import re
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

ALLOWED_ZONES = "Allowed: a name such as Europe/Madrid, or an offset such as +02:00, -5 or -18000 (seconds)."
_HOUR, _QUARTER, _FARTHEST = 3600, 900, 14 * 3600
_CLOCK_OFFSET = re.compile(
    r"(?:UTC|GMT)? ?([+-])([01]?[0-9])(?::([0-5][0-9]))?|([+-])([01][0-9])([0-5][0-9])"
)


@cache
def _names() -> dict[str, str]:
    # `localtime` is whatever zone the executor happens to be in.
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}


def offset_of(value: str) -> int | None:
    """Seconds east of UTC. Minutes are refused: JavaScript's have the opposite sign to everyone else's."""
    if found := _CLOCK_OFFSET.fullmatch(value):
        sign, hours, minutes = found.groups()[:3] if found[1] else found.groups()[3:]
        seconds = float(f"{sign}{int(hours) * _HOUR + int(minutes or 0) * 60}")
    elif re.fullmatch(r"[+-]?[0-9]{1,5}(\.[0-9]+)?", value):
        number = float(value)
        seconds = number if abs(number) >= _HOUR else number * _HOUR
    else:
        return None
    return int(seconds) if abs(seconds) <= _FARTHEST and seconds % _QUARTER == 0 else None


def zone_of(value: str) -> tzinfo | None:
    if (seconds := offset_of(value)) is not None:
        return timezone(timedelta(seconds=seconds))
    name = _names().get(value.casefold())
    return ZoneInfo(name) if name else None
