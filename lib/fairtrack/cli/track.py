"""The `track` command."""

from typing import Annotated

from typer import Option

from fairtrack.cli import options
from fairtrack.cli.options import (
    Bands,
    Columns,
    DateOrder,
    Encoding,
    Format,
    GroupMap,
    Id,
    Inputs,
    Master,
    MaxRejects,
    Missing,
    Out,
    Sheet,
    Text,
    Verbose,
)
from fairtrack.storage.files import absolute


def track(
    inputs: Inputs,
    run: Annotated[
        str, Option("--from", metavar="RUN_DIR", help="The --out folder of `run`, or its `models`.")
    ],
    task: Annotated[str, Option(metavar="NAME", help="The task whose saved model classifies the posts.")],
    time: Annotated[str, Option(metavar="COL", help="When it was posted, in any usual spelling.")],
    out: Out,
    period: Annotated[
        str, Option(metavar="NAME", help="day, week or month. Weeks start on Monday.")
    ] = "week",
    timezone: Annotated[
        str, Option(metavar="ZONE", help="Where days begin, such as America/Chicago.")
    ] = "UTC",
    date_order: DateOrder = None,
    region: Annotated[
        str | None, Option(metavar="COL", help="Give each value of this column its own rows.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="Where the groups are. By default, as in the study.")
    ] = None,
    group_map: GroupMap = None,
    bands: Bands = None,
    min_posts: Annotated[
        int, Option(metavar="N", help="Suppress the figures of fewer posts than this.")
    ] = 10,
    scores: Annotated[bool, Option("--scores", help="Also write each post's score.")] = False,
    id_column: Id = "id",
    text: Text = "text",
    missing: Missing = None,
    max_rejects: MaxRejects = None,
    file_format: Format = None,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Classify new posts, and give each period's share of positives, corrected for each group's errors."""
    options.configure_spark(master, verbose)
    source = options.source_of(inputs, file_format, columns, encoding, sheet)
    from fairtrack.commands.track import job
    from fairtrack.commands.track.settings import TrackSettings
    from fairtrack.report.signal_page import print_signal

    settings = TrackSettings.given(
        run=absolute(run),
        task=task,
        time=time,
        period=period,
        timezone=timezone,
        region=region,
        group=group,
        group_map=group_map,
        bands=bands,
        date_order=date_order,
        missing=missing,
        max_rejects=max_rejects,
        min_posts=min_posts,
        scores=scores,
        id=id_column,
        text=text,
    )
    folder = options.out_folder(out)
    job.track(source, settings, folder)
    print_signal(folder)
