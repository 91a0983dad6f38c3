import numpy as np
import pandas as pd
import pytest

import fairtrack
from fairtrack.inputs.rows import open_rows

NO_ONE = [
    *("[deleted]", "[removed]", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>"),
    *("?", " [deleted] "),
]
NAMES = ["Nan", "Na", "none", "deleted"]
AUTHORS = pd.DataFrame({"user": NO_ONE + NAMES})
EXPECTED = [None] * len(NO_ONE) + NAMES


def test_a_placeholder_in_a_file_is_no_author(tmp_path, read):
    AUTHORS.to_csv(tmp_path / "a.csv", index=False)
    AUTHORS.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    AUTHORS.to_parquet(tmp_path / "a.parquet")
    found = read(tmp_path, {"author": "user", "group": "user"})
    expected = list(zip(EXPECTED, AUTHORS["user"].str.strip(), strict=True))
    assert found == dict.fromkeys(["a.csv", "a.jsonl", "a.parquet"], expected)


def test_a_placeholder_in_a_frame_is_no_author(spark):
    for frame in (AUTHORS, spark.createDataFrame(AUTHORS)):
        assert [row.author for row in open_rows(frame, {"author": "user"}).scan().collect()] == EXPECTED


@pytest.fixture
def reddit(rows_of):
    """Most of one group's missed posts are from accounts that were deleted."""
    rows = rows_of(a=[90, 10, 10, 90], b=[60, 10, 40, 90])
    deleted = (rows["group"] == "b") & (rows["label"] > rows["prediction"]) & (rows.index % 4 > 0)
    own = [f"user{number}" for number in rows.index]
    return rows.assign(own=own, author=np.where(deleted, "[deleted]", own))


def gaps(rows, author):
    options = {"label": "label", "positive": 1, "prediction": "prediction", "group": "group"}
    return fairtrack.audit(rows, author=author, **options).gaps.set_index("metric")


def test_deleted_accounts_are_not_one_person(reddit):
    found = gaps(reddit, "author")
    pd.testing.assert_frame_equal(found, gaps(reddit, "own"))
    assert found["verdict"]["fnr"] == "gap"
    as_one_person = gaps(reddit.replace("[deleted]", "somebody"), "author")
    assert as_one_person["p_value"]["fnr"] > 100 * found["p_value"]["fnr"]


def test_deleted_accounts_are_not_one_person_on_spark(spark, reddit):
    pd.testing.assert_frame_equal(gaps(spark.createDataFrame(reddit), "author"), gaps(reddit, "own"))
