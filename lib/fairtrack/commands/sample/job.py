"""`sample`: the posts to label next, stratified by group and prediction, with their weights."""

import numpy as np
import pandas as pd

from fairtrack.commands.audit import values
from fairtrack.commands.audit.settings import SampleSettings
from fairtrack.commands.audit.sifting import uneven_losses, with_repeats
from fairtrack.commands.audit.table import Table, open_table
from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs import groups, losses, rejects
from fairtrack.inputs.groups import values_in
from fairtrack.inputs.labels import canonical_label
from fairtrack.inputs.rows import Data, has_column
from fairtrack.runtime import progress
from fairtrack.runtime.engines import Engine

_OWN_COLUMNS = ("row", "id", "text", "label", "weight")
_MIN_IN_STRATUM = 2


def allocate(sizes: np.ndarray, total: int) -> np.ndarray:
    """Equal shares, as a gap is only as sure as its smallest group. What one lacks goes to the rest."""
    drawn = np.zeros(len(sizes), int)
    for taken, stratum in enumerate(np.argsort(sizes, kind="stable")):
        drawn[stratum] = min(sizes[stratum], (total - drawn.sum()) // (len(sizes) - taken))
    return drawn


def sample(data: Data, settings: SampleSettings) -> pd.DataFrame:
    """The same posts, seed and size give the same sheet, whatever the order of the rows."""
    text = settings.text or ("text" if settings.tagger or has_column(data, "text") else None)
    table = open_table(data, settings, {"id": settings.id or "id", "text": text})
    shown = {field: column for field, column in table.fields.items() if field not in ("id", "text")}
    shown |= {"dialect": "dialect"} if table.tagger else {}
    if clash := {column.casefold() for column in shown.values()}.intersection(_OWN_COLUMNS):
        raise InputError(
            f"The sheet has a column {min(clash)!r} of its own. Rename that column of the input."
        )
    with progress.step("Drawing the sample"), table.loaded() as (engine, rows):
        posts = _usable(engine, rows, table, settings)
        keys = [*table.group_columns.values(), "answer"]
        strata = engine.collect(f"SELECT {', '.join(keys)}, count(*) AS posts FROM {posts} GROUP BY ALL")
        strata = strata.sort_values(keys, ignore_index=True)
        if (least := np.minimum(strata["posts"], _MIN_IN_STRATUM).sum()) > settings.size:
            raise InputError(
                f"--size {settings.size:,} is too small for {len(strata):,} strata of group and prediction. "
                f"Give at least {least:,}."
            )
        strata["drawn"] = allocate(strata["posts"].to_numpy(), settings.size)
        # The posts with the least hashes are drawn. Those far past the cut need not come to the driver.
        reach = (strata["drawn"] + 8 * np.sqrt(strata["drawn"]) + 30) / strata["posts"]
        strata["cut"] = [f"{int(share * 16**12):012x}" if share < 1 else "g" for share in reach]
        near = engine.collect(
            f"""SELECT id, text, draw, posts, drawn, {", ".join([*keys, *shown])}
            FROM {posts} JOIN {engine.add(strata)} USING ({", ".join(keys)}) WHERE draw < cut"""
        ).sort_values("draw")
    chosen = near[near.groupby(keys).cumcount() < near["drawn"]]
    # Left in the order of the hashes, the first rows would all be of the largest strata.
    chosen = chosen.iloc[np.random.default_rng(settings.seed).permutation(len(chosen))].reset_index(drop=True)
    sheet = chosen[["id", "text"] if text else ["id"]].assign(label=None)
    sheet.insert(0, "row", sheet.index + 1)
    sheet = sheet.assign(**{column: chosen[field] for field, column in shown.items()})
    return sheet.assign(weight=chosen["posts"] / chosen["drawn"])


def _usable(engine: Engine, rows: str, table: Table, settings: SampleSettings) -> str:
    """One row a post, with its `answer` (the prediction, or '' without one) and its hash, `draw`."""
    answer = "''"
    if settings.score:
        values.check_numbers(engine, rows, {"output": f"--score {settings.score}"})
        answer = f"CAST(score >= {settings.threshold:.17e} AS string)"
    elif settings.prediction:
        found = values_in(engine, rows, "prediction")
        values.check_not_scores(settings.prediction, found)
        if not found:
            raise InputError(f"--prediction {settings.prediction} is empty.")
        spellings = engine.add(pd.DataFrame({"prediction": found, "meaning": map(canonical_label, found)}))
        rows, answer = (
            engine.view(f"SELECT * FROM {rows} LEFT JOIN {spellings} USING (prediction)"),
            "meaning",
        )
    faulted = engine.view(
        f"""SELECT *, {answer} AS answer, md5('{settings.seed} ' || id) AS draw, coalesce(
            CASE WHEN broken IS NOT NULL THEN {rejects.WHY_BROKEN} WHEN id IS NULL THEN '{Reason.NO_ID}'
            WHEN {answer} IS NULL THEN '{Reason.NO_PREDICTION}' END, {table.no_group()}) AS fault
        FROM {rows}"""
    )
    sifted = with_repeats(engine, faulted, "id", ["answer", *table.group_columns.values()])
    reasons = engine.collect(f"SELECT coalesce(reason, '') AS why, count(*) AS n FROM {sifted} GROUP BY 1")
    counts = dict(zip(reasons["why"], map(int, reasons["n"]), strict=True))
    tally = rejects.account(sum(counts.values()), counts.pop("", 0), counts)
    if not tally["kept"]:
        raise InputError(f"There is no post to draw. {rejects.describe(tally, 'rows')}")
    losses.check_share(tally, settings.max_rejects)
    if tally["rejected"]:
        for warning in (rejects.describe(tally, "rows"), *uneven_losses(engine, sifted, table)):
            progress.warn(warning)
    posts = engine.view(f"SELECT * FROM {sifted} WHERE reason IS NULL")
    for attribute in table.attributes:
        for warning in groups.doubts(
            attribute, table.group_sizes(engine, posts, attribute)["rows"].to_dict()
        ):
            progress.warn(warning)
    return posts
