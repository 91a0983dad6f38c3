"""Whatever a standard writer writes comes back unchanged, and every row is accounted for."""

import csv
import io
import json
import random
from collections import Counter

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from fairtrack.inputs import rejects
from fairtrack.inputs import rows as reading
from fairtrack.inputs.posts import read_posts

AWKWARD = st.sampled_from(
    ['"', '""', ",", ";", "\t", "\n", "\\", '\\"', " ", "#", "'", "{", "null", "😷", "\u2028"]
)
# Spark's CSV reader does not keep a carriage return.
TEXTS = st.lists(AWKWARD | st.characters(codec="utf-8", exclude_characters="\r"), min_size=1, max_size=8).map(
    "".join
)
POSTS = st.lists(st.tuples(st.integers(0, 2**63 - 1).map(str), TEXTS), min_size=100, max_size=100)


def on_lines(records):
    return "".join(json.dumps(record, ensure_ascii=at % 2) + "\n" for at, record in enumerate(records))


def plain(posts):
    return [{"id": key and int(key), "text": text} for key, text in posts]


def delimited(delimiter, above="", **style):
    def write(posts):
        stream = io.StringIO()
        csv.writer(stream, delimiter=delimiter, **style).writerows([("id", "text"), *posts])
        return above + stream.getvalue()

    return write


def parquet(posts):
    pq.write_table(pa.table(list(zip(*posts, strict=True)), names=["id", "text"]), stream := io.BytesIO())
    return stream.getvalue()


def workbook(posts):
    book = openpyxl.Workbook()
    for row in [("Coded posts",), (), ("id", "text"), *posts]:
        book.active.append(row)
    for (cell,) in book.active.iter_rows(min_col=2):
        cell.data_type = "s"
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def twitteraae(posts):
    return "".join(f"{key or ''}\tt\tu\t[0, 0]\t1\t{json.dumps(text)}\t1\t0\t0\t0\n" for key, text in posts)


def twitter_v1(posts):
    return on_lines(
        {"id_str": key, "text": "…", "extended_tweet": {"full_text": text}} for key, text in posts
    )


def twarc_pages(posts):
    tweets = [{"id": key, "text": text, "author_id": "1"} for key, text in posts]
    return on_lines({"data": tweets[at : at + 7], "meta": {}} for at in range(0, len(tweets), 7))


WRITERS = {
    "a.jsonl": lambda posts: on_lines(plain(posts)),
    "a.jsonl.zst": lambda posts: on_lines(plain(posts)),
    "array.json.gz": lambda posts: json.dumps(plain(posts), indent=1),
    "v1.jsonl": twitter_v1,
    "pages.jsonl": twarc_pages,
    "a.csv": delimited(","),
    "excel.csv.bz2": delimited(";", "\ufeff", quoting=csv.QUOTE_ALL),
    "titled.csv": delimited(",", "Coded posts,\n,\n", lineterminator="\n"),
    "a.tsv": delimited("\t"),
    "a.xlsx": workbook,
    "a.parquet": parquet,
}
# Each example is a Spark job, so there are few, and a failure is not shrunk.
FEW = settings(max_examples=2, phases=[Phase.generate], suppress_health_check=list(HealthCheck))


def fit_for_xml(posts):
    """openpyxl does not mark the spaces of a cell that has nothing else as worth keeping."""
    fit = [(key, "".join(c for c in text if c.isprintable() or c in "\t\n")) for key, text in posts]
    return [(key, text if text.strip() else "x") for key, text in fit]


@FEW
@given(posts=POSTS)
def test_posts_with_ids(tmp_path_factory, write, read, posts):
    held = {name: fit_for_xml(posts) if name == "a.xlsx" else posts for name in WRITERS}
    files = {name: writer(held[name]) for name, writer in WRITERS.items()}
    assert read(write(tmp_path_factory.mktemp("trip"), files)) == held


@FEW
@given(posts=POSTS)
def test_twitteraae(tmp_path_factory, write, read, posts):
    folder = write(tmp_path_factory.mktemp("trip"), {"all": twitteraae(posts)})
    assert read(folder, format="twitteraae") == {"all": posts}


@FEW
@given(posts=POSTS)
def test_bluesky(tmp_path_factory, write, read, posts):
    posts = [(f"at://did:plc:a/app.bsky.feed.post/{key}", text) for key, text in posts]
    views = [{"uri": uri, "record": {"text": text}} for uri, text in posts]
    files = {"views.jsonl": on_lines(views), "feed.json": json.dumps({"feed": [{"post": v} for v in views]})}
    assert read(write(tmp_path_factory.mktemp("trip"), files)) == dict.fromkeys(files, posts)


@FEW
@given(posts=POSTS)
def test_a_post_a_line(tmp_path_factory, write, read, posts):
    texts = ["x" + text.replace("\n", " ") for _, text in posts]
    folder = write(tmp_path_factory.mktemp("trip"), {"a.txt": "\r\n".join(texts)})
    assert read(folder, format="text") == {"a.txt": [(str(n), text) for n, text in enumerate(texts, 1)]}


@pytest.mark.parametrize("small_bytes", [reading.SMALL_BYTES, 0], ids=["driver", "spark"])
def test_rows_read_are_rows_kept_and_rejects(spark, tmp_path, write, open_path, monkeypatch, small_bytes):
    monkeypatch.setattr(reading, "SMALL_BYTES", small_bytes)
    draw, files, ids, broken = random.Random(small_bytes), {}, [], 0
    for name, writer in WRITERS.items():
        own = [None if draw.random() < 0.1 else str(draw.randrange(1, 600)) for _ in range(60)]
        files[name], ids = writer([(key, f'post "{key}",\nagain') for key in own]), ids + own
        if ".jsonl" in name or "sv" in name:
            files[name] += "".join(["{cut short\n"] * (count := draw.randrange(1, 4)))
            broken += count
    known = Counter(filter(None, ids))
    with read_posts(open_path(write(tmp_path, files))) as posts:
        kept = [row.id for row in posts.kept.collect()]
        counts = rejects.tally(posts.read, len(kept), posts.rejects)
    assert sorted(kept) == sorted(known)
    assert counts.read == len(ids) + broken
    assert counts.reasons == {
        "broken record": broken,
        "no id": ids.count(None),
        "repeated id": known.total() - len(known),
    }
