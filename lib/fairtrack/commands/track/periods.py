"""The day, week or month in which a post falls."""

import numpy as np
import pyarrow as pa

from fairtrack.core.values import Period
from fairtrack.inputs.times import DAY, on_the_clock_of, read_times
from fairtrack.inputs.zones import zone_of

# 1 January 1970 was a Thursday.
_DAYS_SINCE_MONDAY = 3


def periods_of(values: pa.Array, period: Period, timezone: str) -> pa.Array:
    """Each one's first day, or null. A time with no offset is in UTC; a bare date is that day anywhere."""
    times, zone = read_times(values), zone_of(timezone)
    assert zone
    unread = np.isnan(times.shown)
    shown = np.nan_to_num(times.shown)
    days = np.where(times.has_hour, on_the_clock_of(zone, shown - np.nan_to_num(times.offset)), shown) // DAY
    if period == "week":
        days -= (days + _DAYS_SINCE_MONDAY) % 7
    dates = days.astype(np.int64).astype("datetime64[D]")
    if period == "month":
        dates = dates.astype("datetime64[M]").astype("datetime64[D]")
    return pa.array(dates, mask=unread).cast(pa.string())
