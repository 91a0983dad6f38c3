"""The same posts, as each collection tool writes them.

The tables in `twarc/` are the real twarc-csv's. To write them again, put twarc-csv 0.7.2 on the PATH and run
this file.
"""

import csv
import html
import io
import json
import subprocess
import tempfile
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

TWARC = Path(__file__).with_name("twarc")
TWARC_OPTIONS = {
    "default.csv": [],
    "json-text.csv": ["--json-encode-text"],
    "json-all.csv": ["--json-encode-all"],
}
NARROW = {
    "narrow.csv": ["--output-columns", "id,text"],
    "narrow-json.csv": ["--output-columns", "id,text", "--json-encode-text"],
}


@dataclass(frozen=True)
class Post:
    id: str
    # With `{}` for a link.
    words: str
    author: str
    seconds: int
    original: "Post | None" = None

    @property
    def text(self):
        return f"RT @ann: {self.original.text}" if self.original else self.words.format("https://t.co/Ab1")

    @property
    def own_text(self):
        return f"{self.text[:20]}…" if self.original else self.text

    def time(self, form="%Y-%m-%dT%H:%M:%S.000Z"):
        return datetime.fromtimestamp(self.seconds, UTC).strftime(form)


_WORDS = [
    "in bed\nvelm all day\n\nso tired",
    'she said "rest", and I did 😷 café',
    "read {} before your shot",
    "velm again; fever, cough & all",
    '"quoted from end to end"',
    "{}\nvelm",
]
POSTS = [
    Post(str(1700000000000000001 + place), words, str(70 + place % 3), 1_700_000_000 + 90_000 * place)
    for place, words in enumerate(_WORDS)
]
POSTS.append(Post("1700000000000000009", "", "79", 1_701_000_000, POSTS[0]))


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def v1(post):
    tweet = {"id_str": post.id, "created_at": post.time("%a %b %d %H:%M:%S +0000 %Y")}
    tweet |= {"user": {"id_str": post.author}, "full_text": post.own_text}
    return tweet | ({"retweeted_status": v1(post.original)} if post.original else {})


def v2(post):
    tweet = {"id": post.id, "text": post.own_text, "author_id": post.author, "created_at": post.time()}
    tweet |= {"edit_history_tweet_ids": [post.id], "public_metrics": {"like_count": 0}}
    return tweet | (
        {"referenced_tweets": [{"type": "retweeted", "id": post.original.id}]} if post.original else {}
    )


def page(posts):
    users = [{"id": author, "username": "ann"} for author in sorted({post.author for post in posts})]
    includes = {"users": users, "tweets": [v2(post.original) for post in posts if post.original]}
    return {"data": list(map(v2, posts)), "includes": includes, "meta": {"result_count": len(posts)}}


def on_the_website(post):
    legacy = {key: value for key, value in v1(post).items() if key not in ("user", "retweeted_status")}
    legacy["user_id_str"] = post.author
    if post.original:
        legacy["retweeted_status_result"] = {"result": {"tweet": on_the_website(post.original)}}
        return {"rest_id": post.id, "legacy": legacy}
    note = {"note_tweet_results": {"result": {"text": post.text}}}
    return {"rest_id": post.id, "legacy": legacy | {"full_text": post.text[:9]}, "note_tweet": note}


_ON_OTHER_SITES = {
    "tiktok.com": lambda post: {"desc": post.text, "author": {"id": post.author}, "createTime": post.seconds},
    "tiktok-comments": lambda post: {
        "text": post.text,
        "user": {"uid": post.author},
        "create_time": post.seconds,
    },
    "threads.net": lambda post: {
        "caption": {"text": post.text},
        "user": {"pk": post.author},
        "taken_at": post.seconds,
    },
    "truthsocial.com": lambda post: {
        "content": "<p>" + html.escape(post.text).replace("\n", "<br/>") + "</p>",
        "account": {"id": post.author},
        "created_at": post.time(),
    },
}


def zeeschuimer(site, data_of):
    return [
        {"nav_index": "1:2", "item_id": post.id, "source_platform": site, "data": data_of(post), "id": number}
        for number, post in enumerate(POSTS, 1)
    ]


def through_4cat(item):
    return item["data"] | {"__import_meta": {key: value for key, value in item.items() if key != "data"}}


def table_of_4cat():
    table = io.StringIO()
    rows = [[post.id, post.id, "1999-01-01 00:00:00", post.seconds, post.text, post.author] for post in POSTS]
    csv.writer(table).writerows([["id", "thread_id", "timestamp", "unix_timestamp", "body", "author"], *rows])
    return table.getvalue()


def uri(post):
    return f"at://did:plc:{post.author}/app.bsky.feed.post/{post.id}"


def record(post):
    """Backdated. A link is as the app shortens it, or a front page that only `facets` shows to be one."""
    shown = "example.pizza" if post.words.startswith("{}") else "news.example.fr/2024/01/flu-..."
    text = post.text if post.original else post.words.format(shown)
    start = text.encode().find(shown.encode())
    link = {
        "index": {"byteStart": start, "byteEnd": start + len(shown)},
        "features": [{"uri": f"https://{shown}"}],
    }
    return {
        "$type": "app.bsky.feed.post",
        "text": text,
        "createdAt": "2009-01-01T00:00:00Z",
        "facets": [link] * (start >= 0),
    }


def view(post):
    author = {"did": f"did:plc:{post.author}", "handle": "ann.example.health"}
    return {"uri": uri(post), "author": author, "record": record(post), "indexedAt": post.time()}


def feed_item(post):
    if not post.original:
        return {"post": view(post)}
    reason = {"by": {"did": f"did:plc:{post.author}"}, "indexedAt": post.time(), "uri": uri(post)}
    return {"post": view(post.original), "reason": reason}


def event(post, version):
    commit = {"operation": "create", "rkey": post.id, "record": record(post)}
    if version == 1:
        return {"did": f"did:plc:{post.author}", "time_us": post.seconds * 10**6, "commit": commit}
    payload = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "did": f"did:plc:{post.author}"}
    return {"$type": "message", "payload": payload | {"time": post.time()} | commit}


def on_reddit(post):
    text = {"title": post.text, "selftext": "[removed]"} if int(post.id) % 2 else {"body": post.text}
    return {"id": post.id, "author": post.author, "subreddit": "flu", "created_utc": post.seconds, **text}


def exports():
    """By the name of each file. Those in a folder belong together."""
    site = zeeschuimer("twitter.com", on_the_website)
    records = [{"uri": uri(post), "value": record(post) | {"createdAt": post.time()}} for post in POSTS]
    # R writes an empty object where a tweet lacks what another has.
    in_r = [{"referenced_tweets": {}} | v2(post) for post in POSTS]
    return {
        "v1.jsonl": lines(map(v1, POSTS)),
        "v2.jsonl": lines([page(POSTS)]),
        **{f"twarc-{name}": (TWARC / name).read_bytes() for name in TWARC_OPTIONS},
        "zeeschuimer.ndjson": lines(site),
        **{f"{name}.ndjson": lines(zeeschuimer(name, data_of)) for name, data_of in _ON_OTHER_SITES.items()},
        "4cat.ndjson": lines(map(through_4cat, site)),
        "4cat.csv": table_of_4cat(),
        "feed.json": json.dumps({"feed": list(map(feed_item, POSTS)), "cursor": "x"}, indent=1),
        "repository.jsonl": lines([{"records": records}]),
        "jetstream-1.jsonl": lines(event(post, 1) for post in POSTS),
        "jetstream-2.jsonl": lines(event(post, 2) for post in POSTS),
        "reddit.jsonl": lines(map(on_reddit, POSTS)),
        f"r/data_{POSTS[-1].id}.json": json.dumps(in_r),
        f"r/users_{POSTS[-1].id}.json": json.dumps(page(POSTS)["includes"]),
        f"r/errors_{POSTS[-1].id}.json": '[{"resource_id":"x","parameter":"entities.mentions.username"}]',
        "r/query": "flu\n2023-01-01T00:00:00Z\n",
    }


def edits():
    """Three versions of a tweet, of which the last is the shortest. Then an edit with no earlier version."""
    ids = ["998", "999", "1000"]
    versions = [
        v2(replace(POSTS[3], id=each, words="velm " * (3 - place)))
        | {"edit_history_tweet_ids": ids[: place + 1]}
        for place, each in enumerate(ids)
    ]
    return [*versions, v2(replace(POSTS[1], id="2001")) | {"edit_history_tweet_ids": ["2000", "2001"]}]


def _run_twarc(one_page, name, options):
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        print(json.dumps(one_page), file=file, flush=True)
        subprocess.run(
            ["twarc2", "--bearer-token", "none", "csv", *options, file.name, TWARC / name], check=True
        )


if __name__ == "__main__":
    for table, its_options in (TWARC_OPTIONS | NARROW).items():
        _run_twarc(page(POSTS), table, its_options)
    _run_twarc(page(POSTS) | {"data": edits()}, "edits.csv", [])
