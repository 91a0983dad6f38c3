"""Whether the rows that were left out are too many, or fall on one group."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

from scipy.special import bdtrc

from fairtrack import spark_functions as F
from fairtrack.core.errors import InputError
from fairtrack.core.reasons import Reason
from fairtrack.inputs import rejects

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# The user asked for these, or they lose no post and no label.
NO_LOSS = (
    *(Reason.REPEATED, Reason.REPEATED_DIFFERENTLY, Reason.NOTICE, Reason.GROUP_NOT_KEPT),
    *(Reason.OUTSIDE_PARENT, Reason.POST_LEFT_OUT, Reason.SOME_GROUPS),
)
_TIMES_THE_OTHERS, _RISK = 2, 0.05


def check_share(
    counts: dict[str, Any], most: float, rows: str = "rows", excused: Collection[str] = ()
) -> None:
    """`counts` is a stage's entry in the manifest."""
    lost = sum(count for reason, count in counts["reasons"].items() if reason not in (*NO_LOSS, *excused))
    if lost > most * counts["read"]:
        raise InputError(
            f"{rejects.describe(counts, rows)} The faulty ones are {lost / counts['read']:.1%}, and the "
            f"limit is {100 * most:g}%. Mend the input, or give --max-rejects 1 (`max_rejects` in a study) "
            "to go on and find them in the table `rejects`."
            + f" {rejects.BROKEN_CAUSE}"
            * (Reason.BROKEN in counts["reasons"])
        )


def uneven(groups: Iterable[tuple[str, int, int]], rows: str = "rows") -> list[str]:
    """A warning, if one group loses twice the others' share, beyond chance. Each has `name, rows, lost`."""
    groups = list(groups)
    total, all_lost = sum(size for _, size, _ in groups), sum(lost for *_, lost in groups)
    suspects = [
        (bdtrc(lost - 1, all_lost, size / total) * len(groups), name, size, lost)
        for name, size, lost in groups
        if lost and size < total and lost / size >= _TIMES_THE_OTHERS * (all_lost - lost) / (total - size)
    ]
    return [
        f"The {rows} that are left out fall mostly on the group {name!r}: it loses {lost:,} of {size:,} "
        f"({lost / size:.1%}), and the others {(all_lost - lost) / (total - size):.1%}. That can make or "
        "hide a gap, so look at them in `rejects`."
        for chance, name, size, lost in sorted(suspects)[:1]
        if chance < _RISK
    ]


def uneven_query(
    rows: str, group: str, reason: str = "reason", excused: Collection[str] = (), copies: str = "1"
) -> str:
    """For `uneven`. A broken row's group may be any of its values, so very small ones are passed over."""
    spared = ", ".join(f"'{each}'" for each in (*NO_LOSS, *excused))
    return f"""SELECT {group} AS name, CAST(sum({copies}) AS long) AS size,
            CAST(sum(CASE WHEN {reason} IS NULL THEN 0 ELSE {copies} END) AS long) AS lost
        FROM {rows} WHERE {group} IS NOT NULL AND coalesce({reason}, '') NOT IN ({spared})
        GROUP BY {group} HAVING sum({copies}) > 2 ORDER BY size DESC, name LIMIT 1000"""


def uneven_in(frame: "DataFrame", rows: str = "rows") -> list[str]:
    """`frame` has `group` and `reason`."""
    frame = frame.select(F.col("group").alias("of"), "reason")
    return uneven(frame.sparkSession.sql(uneven_query("{frame}", "`of`"), frame=frame).collect(), rows)
