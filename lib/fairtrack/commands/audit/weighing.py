"""What each row of an audit is worth: its weight in a sheet, and the cluster of evidence that it is in."""

import pandas as pd

from fairtrack.commands.audit.sheet import STRATUM_SIZE
from fairtrack.commands.audit.table import Table
from fairtrack.core.errors import InputError, listing
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects
from fairtrack.runtime.engines import Engine, names
from fairtrack.stats.evidence import COPIES

# Copies share their label or their answer. Where neither agrees this often, the text does not decide them.
_AGREEMENT = 0.9


def with_sheet_weights(engine: Engine, judged: str) -> str:
    """The labelled rows of a stratum stand for all of its posts, however few of the sheet's they are."""
    unlabelled = ", ".join(f"'{why}'" for why in (Reason.NO_LABEL, Reason.BROKEN, *rejects.NO_LOSS))
    labelled = f"count(CASE WHEN coalesce(reason, '') NOT IN ({unlabelled}) THEN 1 END)"
    lacking = engine.collect(
        f"""SELECT min(try_cast(sheet_row AS int)) AS first_row FROM {judged}
        WHERE broken IS NULL AND {STRATUM_SIZE} > 0 GROUP BY stratum HAVING {labelled} = 0"""
    )["first_row"]
    if len(lacking):
        raise InputError(
            f"No labelled row stands for {len(lacking):,} of the sheet's strata, so the rates would be "
            f"biased. Label the row {listing(sorted(lacking.dropna().astype(int)))} too."
        )
    others = names(name for name in engine.columns(judged) if name != "row_weight")
    weight = f"row_weight / nullif({labelled} OVER (PARTITION BY stratum, model), 0)"
    return engine.view(f"SELECT {others}, {weight} AS row_weight FROM {judged}", keep=True)


def sheet_strata(engine: Engine, judged: str, table: Table) -> pd.DataFrame:
    """The table of that name, from which `gate` plans the next round."""
    drawn = f"SELECT stratum, count(DISTINCT id) AS drawn FROM {judged} GROUP BY stratum"
    counts = {
        attribute: engine.collect(
            f"""SELECT stratum, {STRATUM_SIZE} AS posts, drawn, {column} AS `group`, actual AS label,
                predicted AS prediction, count(*) AS n
            FROM {judged} JOIN ({drawn}) AS drawn USING (stratum)
            WHERE reason IS NULL AND {column} IS NOT NULL GROUP BY ALL ORDER BY ALL"""
        )
        for attribute, column in table.group_columns.items()
    }
    return pd.concat(counts, names=["attribute"]).reset_index("attribute")


def with_units(engine: Engine, kept: str) -> str:
    """With `unit`: the text if the row is one of its copies, and otherwise the author."""
    if "copy_key" not in engine.columns(kept):
        return engine.view(f"SELECT *, author AS unit FROM {kept}")
    agreement = "greatest(avg(actual), 1 - avg(actual), avg(predicted), 1 - avg(predicted))"
    copied = engine.view(
        f"""SELECT coalesce(model, '') AS of_model, copy_key AS of_text, count(*) AS text_rows FROM {kept}
        WHERE copy_key IS NOT NULL GROUP BY ALL HAVING count(*) > 1 AND {agreement} >= {_AGREEMENT}"""
    )
    # A bot that says many things twice is one author, more than it is many texts.
    unit = f"""CASE WHEN count(author) OVER (PARTITION BY model, coalesce(author, CAST(copy_key AS string)))
        < 2 * text_rows THEN '{COPIES}' || CAST(copy_key AS string) ELSE 'by ' || author END"""
    joined = f"{kept} LEFT JOIN {copied} ON copy_key = of_text AND coalesce(model, '') = of_model"
    return engine.view(f"SELECT {names(engine.columns(kept))}, {unit} AS unit FROM {joined}", keep=True)
