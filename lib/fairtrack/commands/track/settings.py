"""The options of `track`."""

from datetime import tzinfo

from pydantic import PositiveInt, field_validator

from fairtrack.commands.options import GroupOptions
from fairtrack.commands.track.periods import Period
from fairtrack.core.values import DateOrder
from fairtrack.inputs.zones import ALLOWED_ZONES, zone_of


class TrackSettings(GroupOptions):
    run: str
    task: str
    time: str
    period: Period = "week"
    timezone: str = "UTC"
    date_order: DateOrder | None = None
    region: str | None = None
    # By default as in the study: by its tagger, or in a column of the same name.
    group: str | None = None
    min_posts: PositiveInt = 10
    scores: bool = False
    id: str = "id"
    text: str = "text"

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if zone_of(name) is None:
            raise ValueError(f"{name!r} is no time zone. {ALLOWED_ZONES}")
        return name

    @property
    def zone(self) -> tzinfo:
        zone = zone_of(self.timezone)
        assert zone
        return zone
