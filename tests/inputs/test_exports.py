"""The same posts give the same rows and tags whichever tool wrote them, and each post counts once."""

import json
import random
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import fairtrack
from fairtrack.classifiers.tagger.loading import load_tagger
from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rows as reading
from fairtrack.inputs.rows import has_column, open_rows
from fairtrack.inputs.source import Source
from fairtrack.inputs.times import read_times
from fairtrack.runtime.session import launch
from fairtrack.text.tweets import tokenize_all

from .exports import NARROW, POSTS, TWARC, edits, exports, lines, page, v1, v2

FIELDS = {"id": "id", "text": "text", "author": "author", "time": "created_at"}
TOOLS = sorted({name.partition("/")[0] for name in exports()})
TEXTS = pa.array([post.text for post in POSTS])


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write):
    return write(tmp_path_factory.mktemp("exports"), exports())


@pytest.fixture(scope="module")
def tagger(word_tagger):
    return word_tagger(["Velm", "Oshka"], ["velm"])


@pytest.mark.parametrize("tool", TOOLS)
def test_the_same_posts_get_the_same_tags(folder, open_path, tagger, tool):
    rows = open_path(folder / tool, FIELDS).load().combine_chunks()
    assert rows["broken"].null_count == len(POSTS)
    assert [each.rpartition("/")[2] for each in rows["id"].to_pylist()] == [post.id for post in POSTS]
    assert [each.rpartition(":")[2] for each in rows["author"].to_pylist()] == [post.author for post in POSTS]
    assert read_times(rows["time"].chunk(0)).shown.tolist() == [post.seconds for post in POSTS]
    tokens = tokenize_all(rows["text"].chunk(0))
    assert tokens == tokenize_all(TEXTS)
    tags = load_tagger(str(tagger)).answers_to(tokens)["answer"].to_pylist()
    assert tags == ["Velm" if "velm" in post.text else "Oshka" for post in POSTS]


def test_spark_reads_every_tool_as_the_driver_does(folder, read):
    assert len(read(folder, FIELDS)) == len(TOOLS)


@pytest.mark.parametrize("name", ["default.csv", "json-text.csv", "json-all.csv"])
def test_twarcs_table_gives_the_very_texts_in_a_frame_too(name):
    frame = pd.read_csv(TWARC / name, dtype=str)
    assert open_rows(frame, FIELDS).load()["text"].to_pylist() == TEXTS.to_pylist()


@pytest.mark.parametrize("name", NARROW)
def test_twarcs_table_with_no_column_to_know_it_by(open_path, name):
    rows = open_path(TWARC / name).load().combine_chunks()
    assert rows["id"].to_pylist() == [post.id for post in POSTS]
    texts = pa.array([(post.original or post).text for post in POSTS])
    assert tokenize_all(rows["text"].chunk(0)) == tokenize_all(texts)


def test_a_backslash_in_another_table_stays(tmp_path, write, open_path):
    write(tmp_path, {"a.csv": 'id,text\n1,C:\\new\n2,"""a"""\n'})
    assert open_path(tmp_path).load()["text"].to_pylist() == ["C:\\new", '"a"']


def test_files_that_are_only_named_like_academictwitters_are_all_read(tmp_path, write, open_path):
    write(tmp_path, {"data_1.json": '[{"id": 1, "text": "a"}]', "users_1.json": '[{"id": 2, "text": "b"}]'})
    assert open_path(tmp_path).load()["id"].to_pylist() == ["1", "2"]


def test_zeeschuimers_other_sites_need_only_the_texts_column(tmp_path, write, open_path):
    item = {"id": 1, "item_id": "a7", "source_platform": "9gag.com", "data": {"title": "b"}}
    write(tmp_path, {"a.ndjson": lines([item])})
    with pytest.raises(InputError, match=r"no column 'text'.*'data\.title'"):
        open_path(tmp_path)
    assert open_path(tmp_path, {"id": "id", "text": "data.title"}).load()["id"].to_pylist() == ["a7"]


NO_POSTS = {
    "v2.json": '{"meta": {"result_count": 0}}',
    "null.json": '{"data": null, "meta": {}}',
    "feed.json": '{\n "feed": [],\n "cursor": "x"\n}',
    "refusal.json": '{"title": "Too Many Requests", "detail": "", "type": "about:blank", "status": 429}',
    "error.json": '{"error": "RateLimitExceeded", "message": "Rate Limit Exceeded"}',
    "like.json": '{"uri": "at://did:plc:a/app.bsky.feed.like/1", "value": {"$type": "app.bsky.feed.like"}}',
    "info.json": '{"payload": {"$type": "network.bsky.jetstream.subscribeEvents#info", "name": "x"}}',
    "data_.json": "{}",
    "nothing.json": "{}",
    "proxy.json": "<html>Bad gateway</html>",
}


def test_a_page_with_no_posts_is_one_reject(tmp_path, write, open_path):
    write(tmp_path, NO_POSTS | {"users_.json": "{}", "posts.json": '{"key": 1, "body": "a"}'})
    rows = open_path(tmp_path, {"id": "key", "text": "body"}).load().to_pylist()
    assert len(rows) == len(NO_POSTS) + 1
    assert {Path(row["source"]).name: row["broken"] for row in rows if row["id"] is None} == {
        **dict.fromkeys(NO_POSTS, Reason.NOTICE),
        "nothing.json": None,
        "proxy.json": "line 1 is not a whole JSON object of the expected form",
    }


CUT = [
    {"id_str": "31", "text": "velm and th… https://t.co/a", "truncated": True},
    {"id": "32", "author_id": "7", "text": "RT @ann: velm and th…"},
    {"id": "33", "author_id": "7", "text": "velm " * 55 + "a… https://t.co/a"},
    {"id_str": "34", "text": "velm and the…", "truncated": True},
]
WHOLE = [
    {
        "id_str": "34",
        "text": "velm and the…",
        "truncated": True,
        "extended_tweet": {"full_text": "velm and the rest"},
    },
    {"id_str": "35", "text": "velm, well…", "truncated": False},
]
GONE = [
    ("41", "[removed]"),
    ("41", "velm"),
    ("42", "[deleted]"),
    ("43", "[ Removed by Reddit ]"),
    ("44", "[ill] velm"),
]
LEFT_OUT = [
    *(("34", Reason.REPEATED_DIFFERENTLY), ("41", Reason.REMOVED), ("42", Reason.REMOVED)),
    *(("43", Reason.REMOVED), ("998", Reason.EDITED), ("999", Reason.EDITED)),
]
N_CUT = "3 of 9 tweets (33.3%) are cut short"


@pytest.fixture(scope="module")
def stream(tmp_path_factory, write):
    answers = {"sick": "yes", "answer": "yes", "site": "a"}
    records = [*edits(), *CUT, *WHOLE, *({"id": key, "text": text} for key, text in GONE)]
    records[-1] |= {"sick": "no", "answer": "no", "site": "b"}
    folder = write(tmp_path_factory.mktemp("stream"), {"a.jsonl": lines(answers | each for each in records)})
    return Source(path=[str(folder)])


def left_out(out):
    return sorted(pd.read_parquet(out / "rejects")[["id", "reason"]].itertuples(index=False, name=None))


def warnings_in(out):
    return str(json.loads((out / "manifest.json").read_text())["warnings"])


@pytest.fixture
def no_spark(monkeypatch):
    """Files go to Spark once another test has said where that runs."""
    monkeypatch.setattr(launch, "master", None)


def test_edited_removed_and_cut_posts_in_an_audit(no_spark, stream, tagger, tmp_path):
    options = {"label": "sick", "positive": "yes", "prediction": "answer"}
    fairtrack.audit(stream, **options, tagger=tagger, group="site", out=tmp_path / "out")
    assert [each for each in left_out(tmp_path / "out") if each[1] != Reason.OTHER_LANGUAGE] == LEFT_OUT
    assert N_CUT in warnings_in(tmp_path / "out")


def test_an_audit_that_needs_no_text_counts_a_row_whose_text_is_gone(no_spark, stream, tmp_path):
    fairtrack.audit(stream, label="sick", positive="yes", prediction="answer", group="site", out=tmp_path)
    assert [key for key, _ in left_out(tmp_path)] == ["34", "41", "998", "999"]


def test_edited_removed_and_cut_posts_on_spark(spark, cli, stream, tagger, tmp_path):
    assert cli("tag", *stream.path, "--tagger", tagger, "--out", tmp_path).status == 0
    assert [each for each in left_out(tmp_path) if each[1] != Reason.OTHER_LANGUAGE] == LEFT_OUT
    assert N_CUT in warnings_in(tmp_path)
    frame = spark.createDataFrame(pd.read_csv(TWARC / "edits.csv", dtype=str).dropna(axis="columns"))
    assert sorted(fairtrack.sample(frame, size=9, group="author")["id"]) == ["1000", "2001"]


@pytest.mark.parametrize("seed", range(5))
def test_the_latest_version_that_is_there_counts(no_spark, tmp_path, write, seed):
    draw, tweets, latest = random.Random(seed), [], set()
    for post in range(12):
        ids = [str(90 + post + 400 * version) for version in range(draw.randint(1, 4))]
        there = sorted(draw.sample(range(len(ids)), draw.randint(1, len(ids))))
        latest.add(ids[there[-1]])
        for place in there:
            # A stream knows the versions so far, and a later search all of them.
            history = draw.choice([ids[: place + 1], ids])
            tweets.append(
                {"id": ids[place], "text": "a", "site": "ab"[post % 2], "edit_history_tweet_ids": history}
            )
    draw.shuffle(tweets)
    write(tmp_path, {"a.jsonl": lines(tweets)})
    assert set(fairtrack.sample(Source(path=[str(tmp_path)]), size=100, group="site")["id"]) == latest


# Each follows more plain records than the driver looks at.
PLAIN = lines({"id": number, "text": "x" * 1000} for number in range(110))
LATE = {
    "key.jsonl.gz": '{"id": "a", "text": "b", "Place": {"Région": "c"}}',
    "tweet.jsonl": '{"id": "a", "text": "cut", "extended_tweet": {"full_text": "whole"}}',
    "page.jsonl": lines([page(POSTS[-1:])]),
    "notice.jsonl": '{"delete": {"status": {}}}',
    "from cat.jsonl": '{"id": "a", "text": "b"}{"id": "c", "text": "d"}',
    "broken.jsonl": '{"id": "secret words", "text": "secret',
}


@pytest.fixture
def late(tmp_path, write, monkeypatch):
    monkeypatch.setattr(reading, "CHECKED_CHARACTERS", 0)
    return write(tmp_path, {name: PLAIN + last for name, last in LATE.items()})


def test_a_late_key_is_a_column(late, write, open_path):
    write(late, {"array.json": "[" + PLAIN.replace("\n", ",") + LATE["key.jsonl.gz"] + "]"})
    for name in ("key.jsonl.gz", "array.json"):
        assert open_path(late / name, {"place": "place.région"}).load()["place"][-1].as_py() == "c"
        assert has_column(Source(path=[str(late / name)]), "Place.Région")
    assert open_path(late / "page.jsonl", FIELDS).load()["author"][-1].as_py() == POSTS[-1].author
    with pytest.raises(InputError, match="no column 'région'"):
        open_path(late, {"place": "région"})


def test_spark_reads_late_records_as_it_does_early_ones(spark, late, open_path):
    ends = defaultdict(list)
    rows = open_path(f"file://{late}", {"id": "id", "text": "text", "place": "place.région"}).scan()
    for row in rows.where("coalesce(length(text), 0) < 1000").collect():
        ends[Path(row.source).name].append(row.broken or (row.id, row.text, row.place))
    assert ends == {
        "key.jsonl.gz": [("a", "b", "c")],
        "tweet.jsonl": [("a", "whole", None)],
        "page.jsonl": [(POSTS[-1].id, POSTS[-1].text, None)],
        "notice.jsonl": [Reason.NOTICE],
        "from cat.jsonl": [("a", "b", None), ("c", "d", None)],
        "broken.jsonl": ["a line of 38 characters is not a whole JSON object of the expected form"],
    }


def test_both_parsers_agree_on_tweets_with_any_of_their_keys(spark, tmp_path, write, open_path):
    draw = random.Random(0)

    def tweet(is_outer=True):
        text = draw.choice(["a", "RT @b: c…", "d" * 260 + "… https://t.co/e"])
        keys = {
            "id_str": "2",
            "full_text": text + "!",
            "truncated": draw.random() < 0.5,
            "extended_tweet": draw.choice([{"full_text": "f"}, {}, None]),
            "note_tweet": {"text": "g"},
            "user": {"id": 3},
            "author": draw.choice([{"id": "4"}, "ann", None]),
            "edit_history_tweet_ids": draw.choice([["0", "1", "2"], ["1"], ["5"], []]),
            "edit_history": {"initial_tweet_id": draw.choice("01")},
        }
        if is_outer:
            keys["retweeted_status"] = draw.choice([tweet(False), {}])
            keys["referenced_tweets"] = [tweet(False) | {"type": draw.choice(["retweeted", "quoted"])}]
        return {"id": "1", "text": text, "__twarc": {}} | {
            k: v for k, v in keys.items() if draw.random() < 0.3
        }

    rows = open_path(write(tmp_path, {"a.jsonl": lines(tweet() for _ in range(500))}), FIELDS)
    assert "FileScan json" in rows.scan()._jdf.queryExecution().toString()
    assert [row.asDict() for row in rows.scan().collect()] == rows.load().to_pylist()


def test_no_reject_shows_what_a_record_holds(spark, cli, tagger, tmp_path, write):
    good = lines(map(v1, POSTS))
    files = {
        "a.jsonl": good
        + '{"id": "secret", "text": "secret\n["secret"]\n{"text": "secret", "x": '
        + "[" * 9999,
        "b.json": json.dumps([v2(POSTS[0]), "secret"]),
    }
    done = cli("tag", write(tmp_path / "in", files), "--tagger", tagger, "--out", tmp_path / "out")
    rejects = pd.read_parquet(tmp_path / "out/rejects").query("reason == 'broken record'")
    assert sorted(re.match(r"line (\d+)", each)[1] for each in rejects["detail"]) == ["1", "10", "8", "9"]
    assert "secret" not in rejects.to_csv() + str(done)
