"""Times as people and spreadsheets write them, in ISO 8601. The slow way, for what the quick one leaves."""

import re

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4] if name == "september" else name)
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?"
_CLOCK = (
    r"(?:(?:,? |,? at |t)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r"(?: ?(?P<half>[ap])\.?m\.?)? ?(?:(?:utc|gmt)(?=[+-]))?(?P<offset>z|utc|gmt|[+-][\d:]+)?)?"
)
_FORMS = [
    re.compile(_WEEKDAY + date + _CLOCK, re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_DAY}[ -]{_MONTH},?[ -](?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
    )
]


def as_iso(value: str) -> str | None:
    plain = " ".join(value.lower().split())
    if not (found := next(filter(None, (form.fullmatch(plain) for form in _FORMS)), None)):
        return None
    month = int(found["month"]) if found["month"].isdigit() else _MONTHS.get(found["month"], 0)
    year = found["year"] if len(found["year"]) == 4 else f"20{found['year']}"
    date = f"{year}-{month:02}-{int(found['day']):02}"
    if not found["hour"]:
        return date
    hour = int(found["hour"])
    if found["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (found["half"] == "p")
    return f"{date} {hour:02}{found['rest']}{found['offset'] or ''}"
