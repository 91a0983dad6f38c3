"""Why rows are left out, and the proof that every row is accounted for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fairtrack import spark_functions as F
from fairtrack.core.reasons import Reason
from fairtrack.storage.tables import conform

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame


ROUNDED_CURE = (
    "Excel saves a long id as 1.23E+17, which has lost digits and is not joined. Export the ids again, with "
    "their column formatted as text."
)
BROKEN_CAUSE = "A broken record has more or fewer values than the header has names, or is no JSON object."
DETAIL_LENGTH = 200
# SQL for the reason of a row that has `broken`.
WHY_BROKEN = (
    f"CASE WHEN broken IN ('{Reason.ROUNDED_ID}', '{Reason.NOTICE}') THEN broken ELSE '{Reason.BROKEN}' END"
)


@dataclass(frozen=True)
class Sifted:
    kept: "DataFrame"
    rejects: "DataFrame"
    # Counted apart from the other two, so that their sum can be checked against it.
    read: int


def unusable() -> "Column":
    """The reason why a row of any input cannot be used, or null. More cases can be chained on."""
    return F.when(F.col("broken").isNotNull(), F.expr(WHY_BROKEN)).when(F.col("id").isNull(), Reason.NO_ID)


def rejected(rows: "DataFrame", stage: str, detail: "Column | None" = None) -> "DataFrame":
    """The rows that have a `reason`, as rows of `rejects`."""
    shown = F.substring(F.lit(None).cast("string") if detail is None else detail, 1, DETAIL_LENGTH)
    rows = rows.where(F.col("reason").isNotNull()).withColumns({"stage": F.lit(stage), "detail": shown})
    return conform(rows, "rejects")


def tally(read: int, kept: int, rejects: "DataFrame | None") -> dict[str, Any]:
    return account(
        read, kept, dict(rejects.groupBy("reason").count().collect()) if rejects is not None else {}
    )


def account(read: int, kept: int, reasons: dict[str, int]) -> dict[str, Any]:
    """A stage's entry in the manifest."""
    left_out = sum(reasons.values())
    if read != kept + left_out:
        raise RuntimeError(
            f"{read:,} rows were read, but {kept:,} were kept and {left_out:,} rejected. "
            "Did an input change during the run?"
        )
    return {"read": read, "kept": kept, "rejected": left_out, "reasons": dict(sorted(reasons.items()))}


def describe(counts: dict[str, Any], rows: str) -> str:
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in counts["reasons"].items())
    cure = f" {ROUNDED_CURE}" * (Reason.ROUNDED_ID in counts["reasons"])
    return f"{counts['rejected']:,} of {counts['read']:,} {rows} are left out ({reasons}).{cure}"


def example(broken: str) -> str:
    """The end of a message about an input that has no usable row."""
    advice = {Reason.ROUNDED_ID: ROUNDED_CURE, Reason.NOTICE: ""}.get(broken, BROKEN_CAUSE)
    return f"One of them: {broken[:DETAIL_LENGTH]!r}. {advice}".strip()
