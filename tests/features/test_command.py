import hmac
import json
from datetime import UTC, datetime

import pandas as pd
import pytest

import fairtrack

KEY = "0123456789abcdef"
POSTS = """id,user,sex,at,text
1,annabel,F,2020-01-01T03:00:00Z,I have a fever
1,annabel,F,2020-01-01T03:00:00Z,I have a fever
2,annabel,NA,yesterday,all is well
3,annabel,f,2020-01-04T12:00:00Z,
4,bernard,M,2020-01-01T12:00:00Z,fever again
4,bernard,F,2020-01-01T12:00:00Z,fever again
5,,F,2020-01-01T12:00:00Z,nobody wrote this
8,[deleted],F,2020-01-01T12:00:00Z,nor this
6,bernard,M,2020-01-01T12:00:00Z,one,too many
the rest of a post, cut at a line break
7,annabel,F,2020-01-01T12:00:00Z,whose is it
7,bernard,M,2020-01-01T12:00:00Z,whose is it
"""


def pseudonym(author):
    return hmac.new(KEY.encode(), author.encode(), "sha256").hexdigest()[:32]


@pytest.mark.jvm
def test_every_row_is_accounted_for_and_no_author_leaks(cli, word_tagger, tmp_path, monkeypatch):
    (tmp_path / "annabel.csv").write_text(POSTS)
    (tmp_path / "ill.txt").write_text("fever*\n")
    monkeypatch.setenv("KEY", KEY)
    out = tmp_path / "out"
    done = cli(
        *("features", tmp_path / "annabel.csv", "--author", "user", "--keep", "sex", "--time", "at"),
        *(
            "--lexicon",
            f"condition={tmp_path}/ill.txt",
            "--classifier",
            word_tagger(["ill", "well"], ["fever"]),
        ),
        *("--key-env", "KEY", "--out", out),
    )
    assert done.status == 0, done.err
    tables = {name: pd.read_parquet(out / name) for name in ("features", "catalogue", "rejects")}
    found = tables["features"].set_index("author")
    assert list(found.columns) == list(tables["catalogue"]["feature"])
    columns = ["posts", "sex", "condition__ill", "condition__flagged_posts", "behaviour__night"]
    assert found[columns].T.to_dict("list") == {
        pseudonym("annabel"): [3, "F", 1 / 7, 1 / 2, 1 / 2],
        pseudonym("bernard"): [1, None, 1 / 2, 1, 0],
    }

    manifest = (out / "manifest.json").read_text()
    counts = json.loads(manifest)["stages"]["features"]
    reasons = {"broken record": 2, "no author": 2, "repeated id": 2, "repeated id with another author": 2}
    assert (counts["read"], counts["kept"], counts["reasons"]) == (12, 4, reasons)
    assert dict(tables["rejects"]["reason"].value_counts()) == reasons
    broken = tables["rejects"].query("reason == 'broken record'")
    assert (set(broken["id"]), set(broken["detail"])) == ({pseudonym("6"), None}, {None})
    assert (counts["conflicts"], counts["values"]["--time at"]["unreadable"]) == ({"sex": 1}, 1)
    assert "'xxxxxxxxx'" in done.err
    assert "--keep sex: 1 of 2 authors" in done.err
    written = manifest + "".join(table.to_csv() for table in tables.values())
    assert [secret for secret in ("annabel", "bernard", "fever", KEY) if secret in written] == []


def test_a_frame_with_no_ids_in_a_session_of_another_zone(spark):
    post = (7.0, "I am up", datetime(2020, 1, 1, 3, tzinfo=UTC))
    posts = spark.createDataFrame([post] * 3, "user double, text string, at timestamp")
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        found = fairtrack.features(posts, author="user", time="at")
        assert spark.conf.get("spark.sql.session.timeZone") == "Asia/Tokyo"
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)
    rows = found.features.select("author", "posts", "behaviour__night", "behaviour__day_variation").collect()
    assert rows == [("7", 3, 1, None)]


@pytest.mark.jvm
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--time", "sex"], "--time sex: no value in the first 8 rows"),
        (["--keep", "gender"], "no column 'gender'"),
        (["--keep", "text"], "never writes"),
        (["--language", "fr"], "--language"),
        (["--time", "at", "--timezone", "Madrid"], "Europe/Madrid"),
    ],
)
def test_bad_input_stops_before_anything_is_written(cli, tmp_path, options, message):
    (tmp_path / "posts.csv").write_text(POSTS)
    done = cli("features", tmp_path / "posts.csv", "--author", "user", "--out", tmp_path / "out", *options)
    assert (done.status, (tmp_path / "out").exists()) == (2, False)
    assert message in done.err
