"""`sample`: the posts to label next, stratified by group and prediction, with their weights."""

import shlex

import numpy as np
import pandas as pd

from fairtrack.commands.audit import values
from fairtrack.commands.audit.table import Table, open_table
from fairtrack.commands.sample.options import SampleOptions
from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.inputs.groups import values_in
from fairtrack.inputs.labels import canonical_label
from fairtrack.inputs.rows import Data, has_column
from fairtrack.runtime import progress
from fairtrack.runtime.engines import Engine
from fairtrack.storage.files import absolute, file_system
from fairtrack.storage.sheets import sheet_bytes

_OWN_COLUMNS = ("row", "id", "text", "label", "weight")
_MIN_IN_STRATUM = 2


def perform(data: Data, options: SampleOptions) -> pd.DataFrame:
    path = options.out and absolute(options.out)
    if path and file_system(path).exists(path):
        raise InputError(f"--out {path} exists, and may hold labels. Give another name.")
    drawn = _draw(data, options)
    try:
        if path:
            file_system(path).write(path, sheet_bytes(list(drawn), drawn.itertuples(index=False)))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None
    return drawn


def show(drawn: pd.DataFrame, options: SampleOptions) -> None:
    # By row, since a spreadsheet rounds long ids.
    then = ["fairtrack", "audit", f"{options.out}", "--id", "row", "--label", "label"]
    then += ["--positive", "VALUE", "--weight", "weight"]
    if options.tagger:
        # Not --tagger, since the sheet may have altered a text, and the weights are those of the first tags.
        then += ["--group", "dialect", "--inferred"]
    if options.score:
        then += ["--score", options.score, "--threshold", f"{options.threshold}"]
    else:
        then += ["--prediction", options.prediction or "COL"]
    then += [word for name in options.group for word in ("--group", name)]
    also = "" if options.score or options.prediction else " add a column COL of predictions,"
    path = absolute(f"{options.out}")
    print(f"Drew {len(drawn):,} posts into {path}. Fill in all of its `label` column,{also} and then:")
    print(f"  {shlex.join(then)} --out DIR")


def allocate(sizes: np.ndarray, total: int) -> np.ndarray:
    """Equal shares, as a gap is only as sure as its smallest group. What one lacks goes to the rest."""
    drawn = np.zeros(len(sizes), int)
    for taken, stratum in enumerate(np.argsort(sizes, kind="stable")):
        drawn[stratum] = min(sizes[stratum], (total - drawn.sum()) // (len(sizes) - taken))
    return drawn


def _draw(data: Data, options: SampleOptions) -> pd.DataFrame:
    """The same posts, seed and size give the same sheet, whatever the order of the rows."""
    text = options.text or ("text" if options.tagger or has_column(data, "text") else None)
    table = open_table(data, options, {"id": options.id or "id", "text": text})
    shown = {field: column for field, column in table.fields.items() if field not in ("id", "text")}
    shown |= {"dialect": "dialect"} if table.tagger else {}
    if clash := {column.casefold() for column in shown.values()}.intersection(_OWN_COLUMNS):
        raise InputError(
            f"The sheet has a column {min(clash)!r} of its own. Rename that column of the input."
        )
    with progress.step("Drawing the sample"), table.loaded() as (engine, rows):
        posts = _usable(engine, rows, table, options)
        keys = [*table.group_columns.values(), "answer"]
        strata = engine.collect(f"SELECT {', '.join(keys)}, count(*) AS posts FROM {posts} GROUP BY ALL")
        strata = strata.sort_values(keys, ignore_index=True)
        if (least := np.minimum(strata["posts"], _MIN_IN_STRATUM).sum()) > options.size:
            raise InputError(
                f"--size {options.size:,} is too small for {len(strata):,} strata of group and prediction. "
                f"Give at least {least:,}."
            )
        strata["drawn"] = allocate(strata["posts"].to_numpy(), options.size)
        # The posts with the least hashes are drawn. Those far past the cut need not come to the driver.
        reach = (strata["drawn"] + 8 * np.sqrt(strata["drawn"]) + 30) / strata["posts"]
        strata["cut"] = [f"{int(share * 16**12):012x}" if share < 1 else "g" for share in reach]
        near = engine.collect(
            f"""SELECT id, text, draw, posts, drawn, {", ".join([*keys, *shown])}
            FROM {posts} JOIN {engine.add(strata)} USING ({", ".join(keys)}) WHERE draw < cut"""
        ).sort_values("draw")
    chosen = near[near.groupby(keys).cumcount() < near["drawn"]]
    # Left in the order of the hashes, the first rows would all be of the largest strata.
    chosen = chosen.iloc[np.random.default_rng(options.seed).permutation(len(chosen))].reset_index(drop=True)
    sheet = chosen[["id", "text"] if text else ["id"]].assign(label=None)
    sheet.insert(0, "row", sheet.index + 1)
    sheet = sheet.assign(**{column: chosen[field] for field, column in shown.items()})
    return sheet.assign(weight=chosen["posts"] / chosen["drawn"])


def _usable(engine: Engine, rows: str, table: Table, options: SampleOptions) -> str:
    """One row a post, with its `answer` (the prediction, or '' without one) and its hash, `draw`."""
    answer = "''"
    if options.score:
        values.check_numbers(engine, rows, {"output": f"--score {options.score}"})
        answer = f"CAST(score >= {options.threshold:.17e} AS string)"
    elif options.prediction:
        found = values_in(engine, rows, "prediction")
        values.check_not_scores(options.prediction, found)
        if not found:
            raise InputError(f"--prediction {options.prediction} is empty.")
        spellings = engine.add(pd.DataFrame({"prediction": found, "meaning": map(canonical_label, found)}))
        rows, answer = (
            engine.view(f"SELECT * FROM {rows} LEFT JOIN {spellings} USING (prediction)"),
            "meaning",
        )
    fault = (
        f"coalesce({rejects.UNUSABLE}, {rejects.first_fault((f'{answer} IS NULL', Reason.NO_PREDICTION))})"
    )
    drawn = f"{answer} AS answer, md5('{options.seed} ' || id) AS draw"
    judged = table.judged(
        engine, engine.view(f"SELECT *, {drawn}, {fault} AS fault FROM {rows}"), ["answer", "score"]
    )
    rejects.check_some_whole(engine, rows, table.rows.name)
    counts = rejects.tally_views(engine, rows, judged, table.any_reason)
    if not counts.kept:
        raise InputError(f"There is no post to draw. {rejects.describe(counts)}")
    table.review(engine, judged, counts, options.max_rejects)
    posts = engine.view(f"SELECT * FROM {judged} WHERE {table.any_reason} IS NULL")
    for attribute in table.attributes:
        table.groups_in(engine, posts, attribute)
    return posts
