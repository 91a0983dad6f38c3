import gzip
import json
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import entropy

from fairtrack.inputs.times import read_times
from fairtrack.inputs.zones import offset_of

MOMENT = datetime.fromisoformat("2020-01-31T23:59:00Z").timestamp()


def test_every_spelling_of_a_moment():
    spellings = [
        *("2020-01-31T23:59:00Z", "2020-01-31 23:59:00.250+00", "2020-02-01T05:29+05:30"),
        *("2020/01/31 23:59:00 UTC", "Fri Jan 31 23:59:00 +0000 2020", "Fri Jan 31 18:59:00 -0500 2020"),
        *("1580515140", "1580515140.5", "1.58051514E9", "1580515140000", "1580515140000000"),
    ]
    times = read_times(pa.array(spellings))
    assert list(times.shown - times.offset) == [MOMENT] * len(spellings)


def test_what_is_ambiguous_or_impossible_is_not_read():
    values = [
        None,
        "01/02/2024",
        "2021-02-30 10:00",
        "2020-01-31 25:00",
        "2020-01-31T10:00+25:00",
    ]
    values += [
        "0",
        "4386.5",
        "1970-01-01T00:00:00Z",
        "2020-01-31 13:00 PM",
        "Fri Ene 31 23:59:00 +0000 2020",
    ]
    assert np.isnan(read_times(pa.array(values)).shown).all()


def test_offsets():
    hours = {"-18000": -5, "-3600": -1, "19800.0": 5.5, "-5": -5, "5.75": 5.75, "+0900": 9, "-03:30": -3.5}
    assert {text: offset_of(text) / 3600 for text in hours} == hours
    assert [offset_of(text) for text in ("-300", "60", "900", "99999", "Madrid")] == [None] * 5


def test_night_follows_the_authors_clock_through_daylight_saving(measured):
    posts = {
        "winter": ("2020-01-15T04:30Z", "Europe/Madrid"),
        "summer": ("2020-07-15T04:30Z", "Europe/Madrid"),
        "offset": ("2020-07-15T08:30Z", "-18000"),
        "own offset": ("2020-07-15T03:00+09:00", None),
        "no zone": ("2020-07-15T03:00Z", None),
        "bad zone": ("2020-07-15T03:00Z", "Mars"),
        "no hour": ("2020-07-15", "Europe/Madrid"),
        "bad time": ("15/07/2020 03:00", "Europe/Madrid"),
    }
    times, zones = zip(*posts.values(), strict=True)
    columns = {"author": list(posts), "time": times, "zone": zones}
    found = measured(columns, time="t", timezone_column="z").loc[list(posts)]
    np.testing.assert_equal(found["behaviour__night"].to_numpy(), [1, 0, 1, 1, *[np.nan] * 4])
    np.testing.assert_equal(found["behaviour__span_days"].to_numpy(), [*[1] * 7, np.nan])


@pytest.mark.parametrize(
    ("options", "night"),
    [
        ({}, 0),
        ({"night": "22-6"}, 1),
        ({"timezone": "Europe/Madrid"}, 1),
        ({"timezone": "Europe/Madrid", "local_times": True}, 0),
    ],
)
def test_a_time_with_no_offset(measured, options, night):
    assert measured({"time": ["2020-01-15 23:30"]}, time="t", **options)["behaviour__night"].item() == night


def test_rhythm_counts_the_empty_periods(measured):
    # A Sunday twice, the Monday after it, and a Sunday in March.
    days = ["2020-01-05", "2020-01-05", "2020-01-06", "2020-03-01"]
    found = measured({"time": days}, time="t").iloc[0]
    expected = {"weekend": 3 / 4, "span_days": 57, "active_days": 3 / 57, "posts_per_week": 4 / 9}
    expected |= {"active_months": 2 / 3, "month_variation": np.std([3, 0, 1], ddof=1) / (4 / 3)}
    assert {name: found[f"behaviour__{name}"] for name in expected} == pytest.approx(expected)


def test_fluvacc_agrees_with_plain_pandas(shared, measured):
    with gzip.open(shared / "data/fluvacc/tweets.jsonl.gz") as lines:
        tweets = pd.json_normalize([json.loads(line)["tweet"] for line in lines]).drop_duplicates("id_str")
    author, offset = tweets["user.id_str"], tweets["user.utc_offset"]
    zones = [None if pd.isna(seconds) else str(int(seconds)) for seconds in offset]
    columns = {"author": author, "time": tweets["created_at"], "zone": zones}
    found = measured(columns, size=3000, time="t", timezone_column="z").filter(like="behaviour__")

    utc = pd.to_datetime(tweets["created_at"], format="%a %b %d %H:%M:%S +0000 %Y")
    local = utc + pd.to_timedelta(offset, unit="s")
    hour, zoned = local.dropna().dt.hour, author[local.notna()]
    expected = {
        name: hour.between(start, start + 5).groupby(zoned).mean()
        for name, start in {"night": 0, "morning": 6, "afternoon": 12, "evening": 18}.items()
    }
    hours = hour.groupby(zoned).value_counts().unstack(fill_value=0)
    expected["hour_entropy"] = pd.Series(entropy(hours, base=24, axis=1), hours.index)
    expected["weekend"] = (local.dropna().dt.dayofweek >= 5).groupby(zoned).mean()
    for name, frequency in {"day": "D", "week": "W-SUN", "month": "M"}.items():
        periods = local.fillna(utc).dt.to_period(frequency).astype("int64").to_numpy()
        posts = {
            who: np.bincount(periods[rows] - periods[rows].min())
            for who, rows in author.groupby(author).indices.items()
        }
        posts = pd.Series(posts)
        expected[f"posts_per_{name}"] = posts.map(np.mean)
        expected[f"active_{name}s"] = posts.map(lambda n: np.count_nonzero(n) / len(n))
        expected[f"{name}_variation"] = posts.map(
            lambda n: n.std(ddof=1) / n.mean() if len(n) > 1 else np.nan
        )
        expected.setdefault("span_days", posts.map(len).astype(float))
    expected = pd.DataFrame(expected).add_prefix("behaviour__")
    pd.testing.assert_frame_equal(found, expected, check_like=True, check_names=False)
