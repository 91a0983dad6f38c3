"""The options of `features`."""

import re
from typing import Literal, Self

from pydantic import field_validator, model_validator

from fairtrack.commands.options import ReadingOptions
from fairtrack.core.settings import Names
from fairtrack.core.values import DateOrder
from fairtrack.inputs.zones import ALLOWED_ZONES, zone_of

Language = Literal["en", "es"]
LANGUAGE_NAMES = {"en": "English", "es": "Spanish"}


class FeatureSettings(ReadingOptions):
    author: str
    # Left out, it is `id` where the input has such a column. Empty, every row counts.
    id: str | None = None
    text: str = "text"
    language: Language = "en"
    # Each is FILE or FAMILY=FILE.
    lexicon: Names = []
    lexicon_encoding: str = "utf-8"
    keep: Names = []
    count: Names = []
    time: str | None = None
    date_order: DateOrder | None = None
    timezone: str | None = None
    timezone_column: str | None = None
    local_times: bool = False
    night: str = "0-6"
    classifier: str | None = None
    flag: str | None = None

    @field_validator("keep", "count")
    @classmethod
    def _split_at_commas(cls, columns: list[str]) -> list[str]:
        names = (name.strip() for entry in columns for name in entry.split(","))
        return list(dict.fromkeys(filter(None, names)))

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone_of(zone) is None:
            raise ValueError(f"{zone!r} is no time zone. {ALLOWED_ZONES}")
        return zone

    @field_validator("night")
    @classmethod
    def _two_hours(cls, night: str) -> str:
        hours = re.fullmatch(r"([01]?[0-9]|2[0-4])-([01]?[0-9]|2[0-4])", night)
        if not hours or int(hours[1]) % 24 == int(hours[2]) % 24:
            raise ValueError(f"expected two different hours from 0 to 24, such as 22-6, but got {night!r}.")
        return night

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.time and (self.timezone or self.timezone_column or self.local_times):
            raise ValueError("--timezone, --timezone-column and --local-times need --time COL.")
        if self.flag and not self.classifier:
            raise ValueError("--flag needs --classifier MODEL.")
        if self.text.strip().casefold() in {name.strip().casefold() for name in (self.author, *self.keep)}:
            raise ValueError(f"{self.text!r} is the text, which `features` never writes. Do not keep it.")
        return self

    @property
    def night_hours(self) -> list[int]:
        start, end = map(int, self.night.split("-"))
        return [(start + hour) % 24 for hour in range((end - start) % 24)]

    @property
    def kept_fields(self) -> dict[str, str]:
        return {f"keep{number}": column for number, column in enumerate(self.keep)}

    @property
    def count_fields(self) -> dict[str, str]:
        return {f"count{number}": column for number, column in enumerate(self.count)}

    @property
    def measured_fields(self) -> dict[str, str]:
        """The columns that features are computed from."""
        optional = {"time": self.time, "zone": self.timezone_column}
        present = {field: column for field, column in optional.items() if column}
        return {"text": self.text, **present, **self.count_fields}
