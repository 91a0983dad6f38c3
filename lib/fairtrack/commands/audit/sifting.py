"""Decides which rows of a table of predictions count, and gives every other a reason."""

from typing import Any

from fairtrack.commands.audit import values
from fairtrack.commands.audit.settings import AuditSettings
from fairtrack.commands.audit.table import Table
from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs import losses, rejects
from fairtrack.runtime.engines import Engine, LocalEngine, SparkEngine

COPIES_AT_ONCE = 100_000


def with_repeats(engine: Engine, rows: str, same: str, compared: list[str]) -> str:
    """Adds `reason`: the row's `fault`, or that its id stands twice. Repeats that disagree all go."""
    can_repeat = "fault IS NULL AND id IS NOT NULL"
    # The windows below sort every row, and most inputs have no repeat.
    twice = f"SELECT 1 FROM {rows} WHERE {can_repeat} GROUP BY {same} HAVING count(*) > 1 LIMIT 1"
    if engine.collect(twice).empty:
        return engine.view(f"SELECT *, fault AS reason FROM {rows}")
    over = f"OVER (PARTITION BY {same})"
    disagree = " OR ".join(
        f"min({column}) {over} <> max({column}) {over} OR count({column}) {over} NOT IN (0, count(*) {over})"
        for column in compared
    )
    return engine.view(
        f"""SELECT *, CASE WHEN {disagree} THEN '{Reason.CONFLICTING_ROWS}'
            WHEN row_number()
                OVER (PARTITION BY {same} ORDER BY source, length(text) DESC NULLS LAST, text) > 1
            THEN '{Reason.REPEATED}' END AS reason
        FROM {rows} WHERE {can_repeat}
        UNION ALL SELECT *, fault AS reason FROM {rows} WHERE NOT ({can_repeat})""",
        keep=True,
    )


def check_some_whole(engine: Engine, rows: str, table: Table) -> None:
    if len(engine.collect(f"SELECT source FROM {rows} WHERE broken IS NULL LIMIT 1")):
        return
    broken = engine.collect(f"SELECT broken FROM {rows} LIMIT 1")["broken"]
    if broken.empty:
        raise InputError(f"{table.rows.name} has no rows.")
    hint = " For a sheet from `sample`, give --id row." * (broken[0] == Reason.ROUNDED_ID)
    raise InputError(f"Every row of {table.rows.name} is broken. {rejects.example(broken[0])}{hint}")


def check_some_kept(engine: Engine, sifted: str, counts: dict[str, Any]) -> None:
    if not len(engine.collect(f"SELECT source FROM {sifted} WHERE reason IS NULL LIMIT 1")):
        reason, detail = engine.collect(f"SELECT reason, detail FROM {sifted} ORDER BY 1, 2 LIMIT 1").iloc[0]
        shown = f" ({detail[:200]!r})" if isinstance(detail, str) else ""
        raise InputError(
            f"No row can be used. One of them: {reason}{shown}. {rejects.describe(counts, 'rows')}"
        )


def sift(engine: Engine, rows: str, table: Table, settings: AuditSettings) -> str:
    """The rows with `actual` and `predicted` (0 or 1), and a `reason` or null."""
    codes = engine.add(values.binary_values(engine, rows, settings))
    numeric = {"output": "--score", "weight": "--weight"}
    values.check_numbers(
        engine,
        rows,
        {
            field: f"{option} {table.fields[field]}"
            for field, option in numeric.items()
            if field in table.fields
        },
    )
    predicted = f"CAST(score >= {settings.threshold:.17e} AS int)" if settings.score else "p.code"
    typed = engine.view(
        f"""SELECT r.*, l.code AS actual, {predicted} AS predicted
        FROM {rows} AS r
        LEFT JOIN {codes} AS l ON r.label = l.value LEFT JOIN {codes} AS p ON r.prediction = p.value"""
    )
    # Each fault: when it applies, its reason, and the value to show.
    refusals = table.pipeline.REASONS if table.pipeline else ()
    faults = [
        *((f"broken = '{reason}'", reason, "NULL") for reason in (Reason.ROUNDED_ID, Reason.NOTICE)),
        ("broken IS NOT NULL", Reason.BROKEN, "broken"),
        ("label IS NULL", Reason.NO_LABEL, "NULL"),
        ("actual IS NULL", Reason.UNKNOWN_LABEL, "label"),
        *((f"refusal = '{reason}'", reason, "refused") for reason in refusals),
        ("coalesce(prediction, output) IS NULL", Reason.NO_PREDICTION, "NULL"),
        ("predicted IS NULL AND output IS NULL", Reason.UNKNOWN_PREDICTION, "prediction"),
        ("predicted IS NULL", Reason.NO_SCORE, "output"),
        (f"coalesce(row_weight, 0) <= 0 OR row_weight >= {values.LARGEST}", Reason.NO_WEIGHT, "weight"),
        *([("model IS NULL", Reason.NO_MODEL, "NULL")] if settings.model else []),
    ]
    reason = " ".join(f"WHEN {when} THEN '{reason}'" for when, reason, _ in faults)
    detail = " ".join(f"WHEN {when} THEN {shown}" for when, _, shown in faults)
    faulted = engine.view(f"SELECT *, CASE {reason} END AS fault, CASE {detail} END AS detail FROM {typed}")
    if "id" not in table.fields:
        return engine.view(f"SELECT *, fault AS reason FROM {faulted}")
    compared = [
        "actual",
        "predicted",
        "score",
        "row_weight",
        "author",
        "reported",
        *table.group_columns.values(),
    ]
    return with_repeats(engine, faulted, "model, id", compared)


def uneven_losses(engine: Engine, sifted: str, table: Table) -> list[str]:
    return [
        warning
        for column in table.group_columns.values()
        for warning in losses.uneven(
            engine.collect(losses.uneven_query(sifted, column, copies="copies")).itertuples(index=False)
        )
    ]


def write_rejects(engine: Engine, sifted: str, table: Table, rejected: int, path: str) -> None:
    """`rejected` is how many there are."""
    reason = f"coalesce(reason, {table.no_group()})"
    left_out = f"""
        SELECT source, id, {reason} AS reason, substr(detail, 1, {rejects.DETAIL_LENGTH}) AS detail, copies
        FROM {sifted} WHERE {f"{reason} IS NOT NULL" if rejected else "false"}"""
    if isinstance(engine, LocalEngine) and not table.rows.load and rejected > COPIES_AT_ONCE:
        # The driver has only their counts, and may have no room for the rows.
        schema = "source string, id string, reason string, detail string, copies long"
        with SparkEngine() as spark:
            counts = spark.spark.createDataFrame(engine.collect_rows(left_out), schema)
            spark.write(_each_copy(spark.add(counts)), "rejects", path)
    else:
        engine.write(_each_copy(engine.view(left_out)), "rejects", path)


def _each_copy(left_out: str) -> str:
    # In batches, since each list of copies must fit in memory.
    batches = f"""
        SELECT *, explode(sequence(0, CAST(floor((copies - 1) / {COPIES_AT_ONCE}) AS bigint))) AS batch
        FROM {left_out}"""
    return f"""
        SELECT source, id, reason, 'audit' AS stage, detail,
            explode(sequence(1, least(copies - batch * {COPIES_AT_ONCE}, {COPIES_AT_ONCE}))) AS copy
        FROM ({batches})"""


def tally(engine: Engine, rows: str, sifted: str, table: Table) -> dict[str, Any]:
    reasons = engine.collect(
        f"SELECT coalesce(reason, {table.no_group()}, '') AS why, sum(copies) AS n FROM {sifted} GROUP BY 1"
    )
    counts = dict(zip(reasons["why"], map(int, reasons["n"]), strict=True))
    read = int(engine.collect(f"SELECT sum(copies) AS n FROM {rows}")["n"][0])
    return rejects.account(read, counts.pop("", 0), counts)
