"""The `raters` command."""

from typing import Annotated

from typer import Argument, Option

from fairtrack.cli import options
from fairtrack.cli.options import (
    Bands,
    Columns,
    Encoding,
    Format,
    GroupMap,
    Master,
    MaxRejects,
    Out,
    Sheet,
    Verbose,
)


def raters(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT...", help="Files, folders or quoted patterns, with a row a rating."),
    ],
    item: Annotated[str, Option(metavar="COL", help="What was rated.")],
    rater: Annotated[str, Option(metavar="COL", help="Who rated it.")],
    rating: Annotated[str, Option(metavar="COL", help="The rating, a number or a word. It may be missing.")],
    out: Out,
    group: Annotated[str | None, Option(metavar="COL", help="The item's group, not the rater's.")] = None,
    group_map: GroupMap = None,
    bands: Bands = None,
    positive: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="Score raters against the majority, with this as positive. May repeat."),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="Or with every rating at or above this as positive.")
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="GROUP", help="The group to compare with. By default the largest.")
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="VALUE", help="Stands for no rating, as NA does. May repeat.")
    ] = None,
    max_rejects: MaxRejects = None,
    name_raters: Annotated[
        bool, Option("--name-raters", help="Show raters' ids in the report, in the place of their ranks.")
    ] = False,
    id_column: Annotated[
        str | None,
        Option("--id", metavar="COL", help="Names a row in rejects. By default `id`, or the item."),
    ] = None,
    text: Annotated[str | None, Option(metavar="COL", help="Accepted as elsewhere. No text is read.")] = None,
    file_format: Format = None,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Say how far raters agree, and whether they depart from the majority more for one group."""
    options.configure_spark(master, verbose)
    source = options.source_of(inputs, file_format, columns, encoding, sheet)
    from fairtrack.commands.raters.job import measure_raters
    from fairtrack.commands.raters.settings import RaterSettings
    from fairtrack.report.raters_terminal import print_raters

    settings = RaterSettings.given(
        item=item,
        rater=rater,
        rating=rating,
        group=group,
        reference=reference,
        positive=positive,
        threshold=threshold,
        missing=missing,
        max_rejects=max_rejects,
        group_map=group_map,
        bands=bands,
        name_raters=name_raters,
        id=id_column,
    )
    folder = options.out_folder(out)
    print_raters(measure_raters(source, settings, folder), folder)
