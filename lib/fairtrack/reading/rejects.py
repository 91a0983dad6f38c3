"""Why rows are left out, and the proof that every row is accounted for."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fairtrack import spark_functions as F
from fairtrack.storage.tables import conform

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

BROKEN = "broken record"
# A reader puts these two in `broken`, in the place of the record.
ROUNDED_ID = "id rounded by a spreadsheet or a floating-point number"
NOTICE = "error or notice in the place of a post"
NO_ID = "no id"
REPEATED = "repeated id"
REPEATED_DIFFERENTLY = "repeated id with another text"
CONFLICTING_GROUPS = "conflicting groups"
EMPTY_TEXT = "empty text"
NOTHING_TO_READ = "nothing to read but handles and links"
NO_GROUP = "no group"
GROUP_NOT_KEPT = "group not in keep"
NO_LABEL = "no label"
UNKNOWN_LABEL = "label is neither positive nor negative"
CONFLICTING_LABELS = "conflicting labels"
NO_POST = "label with no post"
POST_LEFT_OUT = "label of a post that was left out"
OUTSIDE_PARENT = "negative in the task that it is within"
SOME_GROUPS = "lacks some of the groups; counted in the others"
CONFLICTING_ROWS = "repeated id with other values"
NO_PREDICTION = "no prediction"
UNKNOWN_PREDICTION = "prediction is neither positive nor negative"
NO_SCORE = "score is not a number"
NO_WEIGHT = "weight is not a number above zero"
NO_MODEL = "no model"
NO_TIME = "time is missing or cannot be read"
NO_REGION = "no region"
REPEATED_OR_EMPTY = "repeated text, or nothing to read"

ROUNDED_CURE = (
    "Excel saves a long id as 1.23E+17, which has lost digits and is not joined. Export the ids again, with "
    "their column formatted as text."
)
BROKEN_CAUSE = "A broken record has more or fewer values than the header has names, or is no JSON object."
DETAIL_LENGTH = 200
# SQL for the reason of a row that has `broken`.
WHY_BROKEN = f"CASE WHEN broken IN ('{ROUNDED_ID}', '{NOTICE}') THEN broken ELSE '{BROKEN}' END"


@dataclass(frozen=True)
class Sifted:
    kept: "DataFrame"
    rejects: "DataFrame"
    # Counted apart from the other two, so that their sum can be checked against it.
    read: int


def unusable() -> "Column":
    """The reason why a row of any input cannot be used, or null. More cases can be chained on."""
    return F.when(F.col("broken").isNotNull(), F.expr(WHY_BROKEN)).when(F.col("id").isNull(), NO_ID)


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
    cure = f" {ROUNDED_CURE}" * (ROUNDED_ID in counts["reasons"])
    return f"{counts['rejected']:,} of {counts['read']:,} {rows} are left out ({reasons}).{cure}"


def example(broken: str) -> str:
    """The end of a message about an input that has no usable row."""
    advice = {ROUNDED_ID: ROUNDED_CURE, NOTICE: ""}.get(broken, BROKEN_CAUSE)
    return f"One of them: {broken[:DETAIL_LENGTH]!r}. {advice}".strip()
