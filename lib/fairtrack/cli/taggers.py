"""The commands that train and apply a tagger."""

from typing import Annotated

from typer import Option

from fairtrack.cli import options
from fairtrack.cli.options import (
    Columns,
    Encoding,
    Format,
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


def train_tagger(
    inputs: Inputs,
    out: Out,
    label: Annotated[str | None, Option(metavar="COL", help="Learn the classes in this column.")] = None,
    teacher: Annotated[
        str | None,
        Option(metavar="DIR", help="Learn from the TwitterAAE model in DIR. `twitteraae` downloads it."),
    ] = None,
    file_format: Format = None,
    id_column: Id = "id",
    text: Text = "text",
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    tokenizer: Annotated[str | None, Option(metavar="NAME", help="tweet (default) or spark-nlp.")] = None,
    epochs: Annotated[int | None, Option(help="By default 2, or up to 10 for a small corpus.")] = None,
    filters: Annotated[int | None, Option(help="Over the three widths together. By default 900.")] = None,
    embeddings: Annotated[
        str | None, Option(metavar="FILE", help="Pretrained word vectors to start from.")
    ] = None,
    dimensions: Annotated[int | None, Option(help="Of vectors learnt from scratch. By default 300.")] = None,
    vocabulary: Annotated[int | None, Option(help="The most words to know. By default 50,000.")] = None,
    score_class: Annotated[
        str | None,
        Option(metavar="CLASS", help="Whose probability `score` is. By default AAE, or else the rarest."),
    ] = None,
    seed: Annotated[int | None, Option(help="By default 0.")] = None,
    missing: Missing = None,
    max_rejects: MaxRejects = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Train the dialect CNN, from --label, from --teacher, or from --format twitteraae."""
    options.configure_spark(master, verbose)
    source = options.source_of(inputs, file_format, columns, encoding, sheet)
    from fairtrack.commands.options import ReadingOptions
    from fairtrack.commands.train_tagger import job
    from fairtrack.commands.train_tagger.fitting import TaggerSettings
    from fairtrack.report import terminal

    settings = TaggerSettings.given(
        tokenizer=tokenizer,
        epochs=epochs,
        filters=filters,
        embeddings=embeddings and absolute(embeddings),
        dimensions=dimensions,
        vocabulary=vocabulary,
        score_class=score_class,
        seed=seed,
    )
    labelling = job.Labelling(label, teacher, release=file_format == "twitteraae" and not (label or teacher))
    folder, reading = options.out_folder(out), ReadingOptions.given(missing=missing, max_rejects=max_rejects)
    terminal.print_tagger(
        job.train_tagger(source, {"id": id_column, "text": text}, labelling, settings, folder, reading)
    )
    print(f"The tagger is in {folder}")


def tag(
    inputs: Inputs,
    tagger: Annotated[str, Option(metavar="MODEL", help="A folder from train-tagger.")],
    out: Out,
    max_rejects: MaxRejects = None,
    file_format: Format = None,
    id_column: Id = "id",
    text: Text = "text",
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Tag posts by dialect, and write the `tags` table."""
    options.configure_spark(master, verbose)
    source = options.source_of(inputs, file_format, columns, encoding, sheet)
    from fairtrack.commands.options import ReadingOptions
    from fairtrack.commands.tag.job import tag_files
    from fairtrack.report import terminal

    folder, limit = options.out_folder(out), ReadingOptions.given(max_rejects=max_rejects).max_rejects
    terminal.print_tags(tag_files(source, {"id": id_column, "text": text}, absolute(tagger), folder, limit))
    print(f"The tables are in {folder}")


def validate_tagger(
    inputs: Inputs,
    tagger: Annotated[str, Option(metavar="MODEL", help="A folder from train-tagger.")],
    markers: Annotated[
        str | None, Option(metavar="FILE", help="A word or phrase a line. By default, features of AAE.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="CLASS", help="Whose markers they are. By default the score's class.")
    ] = None,
    out: Annotated[str | None, Option(metavar="DIR", help="Also write the `markers` table there.")] = None,
    file_format: Format = None,
    id_column: Annotated[
        str | None, Option("--id", metavar="COL", help="Not needed: each text counts once.")
    ] = None,
    text: Text = "text",
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Measure how much more often a dialect's known features occur in the posts tagged with it."""
    options.configure_spark(master, verbose)
    source = options.source_of(inputs, file_format, columns, encoding, sheet)
    from fairtrack.commands.validate_tagger import job
    from fairtrack.report import terminal

    folder = None if out is None else options.out_folder(out)
    terminal.print_markers(
        job.validate_tagger(source, text, absolute(tagger), markers and absolute(markers), group, folder)
    )
