"""Options that several commands share. Nothing heavy is imported here, so that `--help` is quick."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fairtrack.core.errors import InputError
from fairtrack.runtime import session
from fairtrack.storage.files import absolute

if TYPE_CHECKING:
    from fairtrack.inputs.source import Source

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Files, folders or quoted patterns of posts.")
]
Out = Annotated[str, Option(metavar="DIR", help="The folder to write to.")]
Id = Annotated[str, Option("--id", metavar="COL", help="The id column. A dot reaches into JSON.")]
Text = Annotated[str, Option(metavar="COL", help="The text column. A dot reaches into JSON.")]
Columns = Annotated[
    str | None, Option(metavar="A,B,C", help="Names for the columns of a file with no header.")
]
Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="jsonl, json, csv, tsv, xlsx, text, parquet or twitteraae, if the file's name doesn't tell.",
    ),
]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of text files.")]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="A workbook's sheet. By default, the one with the columns.")
]
Missing = Annotated[
    list[str] | None,
    Option(metavar="[COL:]VALUE", help="Stands for a missing value, such as ? or NA. May repeat."),
]
MaxRejects = Annotated[
    float | None, Option(metavar="SHARE", help="Stop if more of the rows are faulty. By default 0.5.")
]
GroupMap = Annotated[
    list[str] | None,
    Option(metavar="[COL:]FROM=TO", help="Count a value as another group, as in F=Female. May repeat."),
]
Bands = Annotated[
    list[str] | None,
    Option(metavar="[COL:]A,B", help="Cut a group column of numbers at these edges, as in age:30,50."),
]
DateOrder = Annotated[
    str | None, Option(metavar="ORDER", help="day-first or month-first, for dates such as 01/02/2024.")
]
Master = Annotated[
    str | None, Option(metavar="URL", help="The Spark master. By default, every core of this machine.")
]
Verbose = Annotated[bool, Option("--verbose", help="Show Spark's own log.")]


def configure_spark(master: str | None, verbose: bool) -> None:
    session.launch.master = master
    if verbose:
        session.launch.log = None


def out_folder(out: str) -> str:
    if not out.strip():
        raise InputError("--out is empty. Give a folder.")
    return absolute(out)


def source_of(
    inputs: list[str], file_format: str | None, columns: str | None, encoding: str, sheet: str | None
) -> "Source":
    from fairtrack.inputs.source import Source

    paths = [absolute(path) for path in inputs]
    return Source.given(path=paths, format=file_format, columns=columns, encoding=encoding, sheet=sheet)
