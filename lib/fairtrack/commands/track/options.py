"""The options of `track`."""

from typing import Annotated

from pydantic import PositiveInt

from fairtrack.commands.options import SPARK, GroupOptions, Id, Location, Text
from fairtrack.core.options import Option
from fairtrack.core.values import DateOrderOption, Period
from fairtrack.feature_extraction.settings import Zone


class TrackOptions(GroupOptions):
    """Classify new posts, and give each period's share of positives, corrected for each group's errors."""

    command = "track"
    needs = SPARK
    writes = (
        "signal",
        "signal_total",
        "scores",
        "rejects",
        "report.html",
        "signal.csv",
        "signal_total.csv",
        "warnings.csv",
    )

    run: Annotated[Location, Option("RUN_DIR", "The --out folder of `run`, or its `models`.", flag="--from")]
    task: Annotated[str, Option("NAME", "The task whose saved model classifies the posts.")]
    time: Annotated[str, Option("COL", "When it was posted, in any usual spelling.")]
    period: Annotated[Period, Option("NAME", "day, week or month. Weeks start on Monday.")] = "week"
    timezone: Annotated[Zone, Option("ZONE", "Where days begin, such as America/Chicago.")] = "UTC"
    date_order: DateOrderOption = None
    region: Annotated[str | None, Option("COL", "Give each value of this column its own rows.")] = None
    group: Annotated[str | None, Option("COL", "Where the groups are. By default, as in the study.")] = None
    min_posts: Annotated[PositiveInt, Option("N", "Suppress the figures of fewer posts than this.")] = 10
    scores: Annotated[bool, Option("", "Also write each post's score.")] = False
    id: Id = "id"
    text: Text = "text"
