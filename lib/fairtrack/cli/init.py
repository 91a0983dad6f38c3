"""The command that drafts a study."""

import shlex
from typing import Annotated

from typer import Argument, Option

from fairtrack.cli.options import (
    Columns,
    Encoding,
    Format,
    Id,
    Master,
    Sheet,
    Text,
    Verbose,
    configure_spark,
    source_of,
)


def init(
    inputs: Annotated[
        list[str], Argument(metavar="DATA...", help="Files, folders or quoted patterns of rows.")
    ],
    out: Annotated[str, Option(metavar="FILE", help="The study to write. It must not exist.")] = "study.yaml",
    tagger: Annotated[
        str | None, Option(metavar="MODEL", help="Take the groups from this tagger, and not from a column.")
    ] = None,
    id_column: Id = "id",
    text: Text = "text",
    columns: Columns = None,
    file_format: Format = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Write a commented study for the columns of your data."""
    configure_spark(master, verbose)
    source = source_of(inputs, file_format, columns, encoding, sheet)
    from fairtrack.commands.init.job import write_draft

    # The defaults are also the first guesses, and need not be there.
    draft = write_draft(
        source, out, tagger, None if id_column == "id" else id_column, None if text == "text" else text
    )
    print(f"Wrote {out}, with guesses from {draft.table.rows_seen}. Read it through.")
    for line, point in draft.open_points.items():
        print(f"  Line {line}: {point}")
    print(f"Then:\n  fairtrack plan {shlex.quote(out)}\n  fairtrack run {shlex.quote(out)} --out out/study")
