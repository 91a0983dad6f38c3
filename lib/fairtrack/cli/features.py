"""The `features` command."""

from typing import Annotated

from typer import Option

from fairtrack.cli import options
from fairtrack.cli.options import (
    Columns,
    DateOrder,
    Encoding,
    Format,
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


def features(
    inputs: Inputs,
    author: Annotated[str, Option(metavar="COL", help="Who wrote each post.")],
    out: Out,
    language: Annotated[str, Option(metavar="CODE", help="The posts' language: en or es.")] = "en",
    lexicon: Annotated[
        list[str] | None,
        Option(metavar="[FAMILY=]FILE", help="A LIWC .dic, EmoLex, Empath or a list of words. May repeat."),
    ] = None,
    lexicon_encoding: Annotated[str, Option(metavar="NAME", help="The lexicons' encoding.")] = "utf-8",
    keep: Annotated[
        list[str] | None, Option(metavar="COL,COL", help="Columns to pass on, such as a group and a label.")
    ] = None,
    count: Annotated[
        list[str] | None, Option(metavar="COL,COL", help="Counts to average, such as followers and likes.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="When it was posted, in any usual spelling.")
    ] = None,
    date_order: DateOrder = None,
    timezone_column: Annotated[
        str | None, Option(metavar="COL", help="The author's time zone, or their offset from UTC.")
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="The zone of posts that have none, such as Europe/Madrid.")
    ] = None,
    local_times: Annotated[
        bool, Option("--local-times", help="Times with no offset are the author's own, and not UTC.")
    ] = False,
    night: Annotated[
        str, Option(metavar="FROM-TO", help="The hours at which night starts and ends.")
    ] = "0-6",
    classifier: Annotated[
        str | None, Option(metavar="MODEL", help="A post classifier from train-tagger --label.")
    ] = None,
    flag: Annotated[
        str | None, Option(metavar="CLASS", help="The class that flags a post. By default the score's.")
    ] = None,
    key_file: Annotated[
        str | None, Option(metavar="FILE", help="Pseudonymise authors with the key in this file.")
    ] = None,
    key_env: Annotated[
        str | None, Option(metavar="NAME", help="The same, with the key in this environment variable.")
    ] = None,
    id_column: Annotated[
        str | None, Option("--id", metavar="COL", help="Repeated ids count once. By default `id`, if any.")
    ] = None,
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
    """Turn posts into one row of features for each author, with no text."""
    options.configure_spark(master, verbose)
    source = options.source_of(inputs, file_format, columns, encoding, sheet)
    from fairtrack.commands.features.job import extract_features
    from fairtrack.commands.features.pseudonyms import Pseudonyms
    from fairtrack.features.settings import FeatureSettings

    settings = FeatureSettings.given(
        author=author,
        id=id_column,
        text=text,
        language=language,
        lexicon=lexicon,
        lexicon_encoding=lexicon_encoding,
        keep=keep,
        count=count,
        time=time,
        date_order=date_order,
        timezone=timezone,
        timezone_column=timezone_column,
        local_times=local_times,
        night=night,
        classifier=classifier and absolute(classifier),
        flag=flag,
        missing=missing,
        max_rejects=max_rejects,
    )
    folder = options.out_folder(out)
    found = extract_features(source, settings, Pseudonyms.from_options(key_file, key_env), folder)
    families = found.catalogue["family"].iloc[1 + len(settings.keep) :].value_counts(sort=False)
    print(f"{found.counts['authors']:,} authors, from {found.counts['kept']:,} posts.")
    print(f"{families.sum():,} features: {', '.join(f'{name} {size}' for name, size in families.items())}.")
    print(f"The tables are in {folder}")
