"""The report's error analysis: words that go with errors, and the posts that nearly all runs get wrong."""

import pandas as pd

from fairtrack.commands.measuring.error_analysis import MIN_UNITS, NEARLY_ALL
from fairtrack.core.errors import InputError
from fairtrack.report import phrases
from fairtrack.report.grids import Grid, grid_of
from fairtrack.storage.results import Results
from fairtrack.text.tweets import masked

_KINDS = {0: "false positive", 1: "false negative"}
_EXAMPLES_OF_A_KIND = 5


def _first_setting(table: pd.DataFrame, results: Results, keys: list[str]) -> pd.DataFrame:
    """The page shows one classifier or setting for each task. The tables hold them all."""
    first = phrases.in_order(results.fairness, results).drop_duplicates("task")
    return first[["task", *keys]].merge(table, on=["task", *keys])


def words_grid(results: Results) -> Grid | None:
    words = _first_setting(results.error_words, results, ["model", "condition", "mitigation"])
    if words.empty:
        return None
    words = words.assign(shown=[f"{row.word} ({row.errors_with_word:.0f})" for row in words.itertuples()])
    keys = ["task", "group", "kind"]
    table = words.groupby([*keys, "attribute"], sort=False, as_index=False)["shown"].agg(", ".join)
    note = (
        "Most over-represented first, against the same group's right "
        "answers on the same label, with the number "
        "of errors that hold the word. A word is shown only if the errors "
        f"of {MIN_UNITS} authors or posts hold it. "
        "These are leads and not tests: chance alone would give such a list."
    )
    title = f"Words in the errors{phrases.using(words.iloc[0])}"
    return grid_of("error-words", title, table, {key: key for key in keys} | {"shown": "words"}, {}, note)


def _hard(results: Results) -> pd.DataFrame:
    hard = _first_setting(results.hard_examples, results, ["condition", "mitigation"])
    return hard.assign(kind=hard["label"].map(_KINDS))


def hard_counts_grid(results: Results) -> Grid | None:
    hard = _hard(results)
    if hard.empty:
        return None
    table = hard.groupby(["task", "group", "kind"], as_index=False).size()
    title = f"Examples that nearly all runs get wrong, trained as “{phrases.setting(hard.iloc[0])}”"
    note = (
        f"Tested at least twice, and wrong {NEARLY_ALL:.0%} of the time "
        "or more. Some may have a wrong label. "
        "Groups differ in size and in how often they are tested, "
        "so compare their rates and not these counts."
    )
    names = {name: name for name in ("task", "group", "kind")}
    return grid_of(
        "hard-examples", title, phrases.in_order(table, results), names, {"size": "examples"}, note
    )


def hard_texts_grid(results: Results, folder: str) -> Grid:
    """The only part of a report that holds the text of posts."""
    from fairtrack.storage.stores import Folder

    if not Folder(folder).has("work/posts"):
        raise InputError(
            f"--examples needs the posts that `fairtrack run` keeps, and {folder} has no work/posts."
        )
    if not results.manifest["stages"]["read"]["text"]:
        raise InputError(f"--examples shows the text of posts, and the study in {folder} read none.")
    keys = ["task", "group", "kind"]
    hard = _hard(results).sort_values(["error", "runs", "id"], ascending=[False, False, True])
    hard = hard.groupby(keys).head(_EXAMPLES_OF_A_KIND).sort_values(keys, kind="stable")
    posts = Folder(folder).get("work/posts")
    table = hard.merge(
        posts.where(posts["id"].isin(list(hard["id"]))).select("id", "text").toPandas(), on="id"
    )
    table = phrases.in_order(table.assign(text=table["text"].map(masked)), results)
    names = {name: name for name in (*keys, "text")}
    note = "Handles and links are masked, but a search for a post's words can still find its author."
    return grid_of("hard-texts", "Some of those posts", table, names, {"runs": "runs"}, note)
