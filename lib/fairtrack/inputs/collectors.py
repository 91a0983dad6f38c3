"""Posts as collection tools write them: Twitter's v1.1 and v2 (twarc), and Bluesky."""

import re
from collections.abc import Iterator
from typing import Any

from fairtrack.core.reasons import Reason
from fairtrack.inputs.layout import Keys

Record = dict[str, Any]


def _paths(*names: str) -> list[Keys]:
    return [tuple(name.split(".")) for name in names]


_TWEET_TEXTS = ("extended_tweet.full_text", "note_tweet.text", "full_text", "text")
# The columns that every post has, whatever the tool. Each is the first of its paths that holds a value.
USUAL = {
    "id": _paths("id_str", "id", "uri"),
    "text": _paths(*_TWEET_TEXTS, "record.text", "value.text"),
    "author": _paths("user.id_str", "user.id", "author_id", "author.id", "author.did", "did"),
    "created_at": _paths("created_at", "record.createdAt", "value.createdAt"),
}
# A retweet's own text is cut short. The whole is in the tweet that it passes on.
RETWEETED_TEXT = _paths(*(f"retweeted_status.{name}" for name in _TWEET_TEXTS))
REFERENCES, REFERENCED_TEXT = "referenced_tweets", _paths("note_tweet.text", "text")
RETWEET_MARK = r"^RT @[A-Za-z0-9_]+: "

# What stands in the place of a post: errors, and a stream's messages.
NOTICES = (
    *("errors", "error", "resource_id", "delete", "limit", "warning", "disconnect"),
    *("scrub_geo", "status_withheld", "user_withheld"),
)
_TWITTER_KEYS = {
    *("id_str", "full_text", "extended_tweet", "retweeted_status", "note_tweet", REFERENCES),
    *("author_id", "edit_history_tweet_ids", "__twarc"),
}
_PAGES = ("data", "statuses", "tweets", "feed", "posts", "records", "bookmarks")
_AROUND_A_PAGE = {"includes", "meta", "__twarc", "matching_rules", "search_metadata", "cursor", "hitsTotal"}
_HOLDERS = {
    (name, path[0])
    for name, paths in (*USUAL.items(), ("text", RETWEETED_TEXT))
    for path in paths
    if path[1:]
}


def _at(record: Any, keys: Keys) -> Any:
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record if record == record else None


def _first(record: Any, paths: list[Keys]) -> Any:
    return next((value for keys in paths if (value := _at(record, keys)) is not None), None)


def _dicts(values: Any) -> list[Record]:
    return [each for each in values if isinstance(each, dict)] if isinstance(values, list) else []


def is_post(record: Record) -> bool:
    """Whether a tool wrote it."""
    if _TWITTER_KEYS.isdisjoint(record):
        return str(record.get("uri")).startswith("at://")
    return _first(record, USUAL["id"]) is not None and _first(record, USUAL["text"]) is not None


def is_only_a_notice(record: Record) -> bool:
    is_error = {"resource_id", "resource_type"} <= record.keys()
    return is_error or (bool(record) and record.keys() <= {*NOTICES, "__twarc"})


def _is_page(record: Record) -> bool:
    if not record or not record.keys() <= {*_PAGES, *_AROUND_A_PAGE, "errors"}:
        return False
    has_posts = any(isinstance(record.get(key), list) for key in _PAGES)
    return has_posts or _first(record, _paths("meta.result_count", "data.text")) is not None


def _is_event(record: Record) -> bool:
    """Of Bluesky's Jetstream."""
    return "time_us" in record and "did" in record


def _is_feed_item(record: Record) -> bool:
    return str(_at(record, ("post", "uri"))).startswith("at://")


def is_wrapped(record: Record) -> bool:
    return _is_page(record) or _is_event(record) or _is_feed_item(record)


def irregular_columns(post: Record) -> set[str]:
    """The usual columns that Spark cannot get from it, as it has, say, NaN where others have an object."""
    names = {name for name, key in _HOLDERS if not isinstance(post.get(key), dict | None)}
    return names if isinstance(post.get(REFERENCES), list | None) else names | {"text"}


def unwrapped(record: Any) -> Iterator[Any]:
    """The posts and notices in a record. One that wraps a single post keeps its own keys too."""
    if not isinstance(record, dict):
        yield record
    elif _is_page(record):
        yield from _on_page(record)
    elif _is_feed_item(record):
        yield record | record["post"]
    elif not _is_event(record):
        yield record
    elif _at(record, ("commit", "record", "$type")) == "app.bsky.feed.post":
        commit = record["commit"]
        uri = f"at://{record['did']}/app.bsky.feed.post/{commit.get('rkey')}"
        yield record | {"uri": uri, "record": commit["record"]}
    else:
        yield {"warning": "an event that is no new post"}


def _on_page(page: Record) -> Iterator[Any]:
    """As `twarc2 flatten` does, puts into each tweet its author and the tweets that it refers to."""
    users, tweets = (
        {str(each.get("id")): each for each in _dicts(_at(page, ("includes", kind)))}
        for kind in ("users", "tweets")
    )
    posts = [each for key in _PAGES if isinstance(page.get(key), list) for each in page[key]]
    posts += [page | page["data"]] if isinstance(page.get("data"), dict) else []
    for post in posts:
        if not isinstance(post, dict):
            yield post
            continue
        if author := users.get(str(post.get("author_id"))):
            post = {"author": author} | post
        if references := _dicts(post.get(REFERENCES)):
            post = post | {REFERENCES: [tweets.get(str(each.get("id")), {}) | each for each in references]}
        yield post | post["post"] if _is_feed_item(post) else post
    # The other errors are about what the posts mention, such as a suspended user.
    for error in _dicts(page.get("errors")):
        if not posts or error.get("parameter") == "ids":
            yield {"errors": error}


def usual_value(post: Record, name: str) -> Any:
    own = _first(post, USUAL[name])
    if name != "text":
        return own
    passed_on = [each for each in _dicts(post.get(REFERENCES)) if each.get("type") == "retweeted"]
    whole = _first(post, RETWEETED_TEXT)
    if whole is None and passed_on:
        whole = _first(passed_on[0], REFERENCED_TEXT)
    if whole is None:
        return own
    mark = re.match(RETWEET_MARK, str(own))
    return f"{mark[0] if mark else ''}{whole}"


def notice_in(post: Record, values: list[str | None]) -> str | None:
    """A record that gave any of the `values` is no notice, whatever else it holds."""
    is_empty = values.count(None) == len(values)
    return Reason.NOTICE if is_empty and any(post.get(key) is not None for key in NOTICES) else None
