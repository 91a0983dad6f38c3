import json
from collections import Counter

import pytest

from fairtrack.core.reasons import Reason

FIELDS = {"id": "id", "text": "text", "author": "author", "time": "created_at", "lang": "lang"}
WHEN, ISO = "Wed Oct 10 20:19:24 +0000 2018", "2021-04-08T19:34:16.000Z"
BIG = "1050118621198921728"
URI = "at://did:plc:abc/app.bsky.feed.post/3k"


def v1(key, **more):
    return {
        "created_at": WHEN,
        "id": float(key),
        "id_str": key,
        "user": {"id_str": "7"},
        "lang": "en",
        **more,
    }


def v2(key, text, **more):
    return {"id": key, "text": text, "author_id": "7", "created_at": ISO, "lang": "en", **more}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


LONG = {"text": "the who…", "truncated": True, "extended_tweet": {"full_text": "the whole"}}
V1 = [
    v1(BIG, text="short", retweeted_status=None),
    v1("2", **LONG),
    v1("3", full_text="in extended mode"),
    {"delete": {"status": {"id_str": "9"}}},
    v1("4", text="RT @a_1: the w…", retweeted_status=v1("2", **LONG)),
    v1("5", full_text="RT @a: in ext…", retweeted_status=v1("3", full_text="in extended mode")),
    v1("6", text="so true", quoted_status=v1("2", **LONG)),
    {"limit": {"track": 3}},
]
V1_TEXTS = [
    *((BIG, "short"), ("2", "the whole"), ("3", "in extended mode"), None),
    *(("4", "RT @a_1: the whole"), ("5", "RT @a: in extended mode"), ("6", "so true"), None),
]
V1_ROWS = [(*each, "7", WHEN, "en") if each else "broken" for each in V1_TEXTS]

GONE = {"resource_id": "9", "resource_type": "tweet", "parameter": "ids", "title": "Not Found Error"}
SUSPENDED = {"resource_id": "x", "resource_type": "user", "parameter": "entities.mentions.username"}
ORIGINAL = v2("8", "the who…", note_tweet={"text": "the whole"})


def tweets(referred):
    return [
        v2("1", "RT @a: the w…", referenced_tweets=[{"type": "retweeted", **referred}]),
        v2("2", "so true", referenced_tweets=[{"type": "quoted", **referred}]),
        v2("3", "RT @a: it is go…", referenced_tweets=[{"type": "retweeted", "id": "9"}]),
        ORIGINAL,
    ]


PAGE = {
    "data": tweets({"id": "8"}),
    "includes": {"tweets": [ORIGINAL]},
    "errors": [SUSPENDED, GONE],
    "meta": {},
}
V2_TEXTS = [("1", "RT @a: the whole"), ("2", "so true"), ("3", "RT @a: it is go…"), ("8", "the whole")]
V2_ROWS = [*((*each, "7", ISO, "en") for each in V2_TEXTS), "broken"]

RECORD = {"$type": "app.bsky.feed.post", "text": "sky", "createdAt": ISO}
VIEW = {"uri": URI, "author": {"did": "did:plc:abc"}, "record": RECORD}
SKY = (URI, "sky", "did:plc:abc", ISO, None)
EVENT = {"did": "did:plc:abc", "time_us": 1, "kind": "commit"}

CASES = {
    "v1.jsonl": (lines(*V1), V1_ROWS),
    "v1-array.json": (json.dumps(V1, indent=2), V1_ROWS),
    "v1-search.jsonl": (lines({"statuses": V1[:3], "search_metadata": {}}), V1_ROWS[:3]),
    "v1-through-pandas.jsonl": (lines(v1(BIG, text="short", retweeted_status=float("nan"))), V1_ROWS[:1]),
    "flat.jsonl": (lines(*tweets(ORIGINAL), GONE), V2_ROWS),
    "pages.jsonl.gz": (
        lines(PAGE, {"meta": {"result_count": 0}}, {"errors": [GONE]}) + "{cut",
        [*V2_ROWS, "broken", "broken", "broken"],
    ),
    "page.json": (json.dumps(PAGE, indent=1), V2_ROWS),
    "stream.jsonl": (lines({"data": tweets({"id": "8"})[0], "includes": PAGE["includes"]}), V2_ROWS[:1]),
    "only-errors.jsonl": (lines({"errors": [GONE]}, GONE), ["broken"] * 2),
    "views.jsonl": (lines(VIEW), [SKY]),
    "feed.json": (json.dumps([VIEW, {"post": VIEW, "reply": {"parent": VIEW}}]), [SKY] * 2),
    "feed-pages.jsonl": (lines({"feed": [{"post": VIEW}], "cursor": "x"}, {"posts": [VIEW]}), [SKY] * 2),
    "jetstream.jsonl": (lines(EVENT | {"commit": {"rkey": "3k", "record": RECORD}}, EVENT), [SKY, "broken"]),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write):
    return write(tmp_path_factory.mktemp("tools"), {name: case[0] for name, case in CASES.items()})


@pytest.fixture(scope="module")
def files(folder, read):
    return read(folder, FIELDS)


@pytest.mark.parametrize("name", CASES)
def test_file(files, name):
    assert files[name] == CASES[name][1]


def test_errors_are_named_as_such(folder, open_path):
    assert Counter(open_path(folder).load()["broken"].drop_null().to_pylist()) == {
        Reason.NOTICE: 12,
        "line 4 is not a whole JSON object of the expected form": 1,
    }


def test_columns_of_the_users_own_choice_mean_what_they_say(folder, open_path):
    def first(name, **fields):
        row = open_path(folder / name, fields).load().to_pylist()[0]
        return [row[field] for field in fields]

    assert first("stream.jsonl", id="data.id", text="data.text") == ["1", "RT @a: the w…"]
    assert first("views.jsonl", id="uri", text="record.text") == [URI, "sky"]


def test_other_files_with_such_keys_are_left_alone(tmp_path, write, open_path):
    own = {"ID": 1, "Text": "a", "author_id": 2, "error": 0.5, "posts": [{"id": 3, "text": "b"}]}
    write(tmp_path, {"a.jsonl": lines({"error": "rate limit"}, own)})
    rows = open_path(tmp_path).load().select(["id", "text", "broken"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [(None, None, Reason.NOTICE), ("1", "a", None)]


@pytest.mark.parametrize("name", ["v1.jsonl", "flat.jsonl"])
def test_a_tweet_a_line_stays_on_sparks_own_reader(spark, folder, open_path, name):
    plan = open_path(folder / name, FIELDS | {"lang": "id"}).scan()._jdf.queryExecution().toString()
    assert "FileScan json" in plan
    assert "Arrow" not in plan


def test_twarcs_pages_give_the_posts_of_its_flattened_lines(shared, read):
    fields = {
        "id": "id",
        "text": "text",
        "author": "author",
        "time": "created_at",
        "place": "author.location",
    }
    pages, flat = read(
        [shared / f"data/formats/twarc-{kind}.jsonl" for kind in ("pages", "flat")], fields
    ).values()
    assert pages == flat
    retweets = [text for _, text, *_ in flat if text.startswith("RT @")]
    assert (len(flat), len(retweets)) == (100, 47)
    assert not [text for text in retweets if text.endswith("…")]


def test_real_bluesky_posts(shared, open_path):
    path = shared / "data/formats/bluesky.json"
    rows = open_path(path, FIELDS | {"lang": "id"}).load().to_pylist()
    for item, row in zip(json.loads(path.read_text()), rows, strict=True):
        post = item.get("post", item)
        if repost := item.get("reason"):
            assert (row["author"], row["time"]) == (repost["by"]["did"], repost["indexedAt"])
            assert row["text"].endswith(post["record"]["text"])
        else:
            assert (row["id"], row["text"]) == (post["uri"], post["record"]["text"])
            assert (row["author"], row["time"]) == (post["author"]["did"], post["indexedAt"])
