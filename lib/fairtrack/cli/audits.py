"""The commands for the predictions of anyone's classifier."""

import shlex
from typing import Annotated

from typer import Option

from fairtrack.cli import options
from fairtrack.cli.options import (
    Bands,
    Columns,
    Encoding,
    Format,
    GroupMap,
    Inputs,
    Master,
    MaxRejects,
    Missing,
    Out,
    Sheet,
    Verbose,
)
from fairtrack.core.errors import InputError
from fairtrack.storage.files import absolute, file_system

Prediction = Annotated[str | None, Option(metavar="COL", help="The classifier's answers.")]
Score = Annotated[str | None, Option(metavar="COL", help="Its scores, in the place of --prediction.")]
Threshold = Annotated[float | None, Option(metavar="T", help="A score at or above this is positive.")]
Group = Annotated[
    list[str] | None,
    Option(metavar="COL", help="A column of groups. May repeat; sex+age is the intersection."),
]
Tagger = Annotated[
    str | None, Option(metavar="MODEL", help="Infer dialects with this folder from train-tagger.")
]
Id = Annotated[str | None, Option("--id", metavar="COL", help="The id column. By default `id`.")]
Text = Annotated[
    str | None, Option(metavar="COL", help="The text column. By default `text`, where one is needed.")
]


def audit(
    inputs: Inputs,
    out: Out,
    label: Annotated[
        str | None, Option(metavar="COL", help="The true labels. Needed without --from.")
    ] = None,
    positive: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="The label that is positive. May repeat. Needed without --from."),
    ] = None,
    negative: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="The negative one, if there are more. May repeat. Others are left out."),
    ] = None,
    prediction: Prediction = None,
    score: Score = None,
    threshold: Threshold = None,
    pipeline: Annotated[
        str | None,
        Option(
            metavar="DIR", help="Apply this saved PipelineModel. --prediction or --score names its column."
        ),
    ] = None,
    classes: Annotated[
        str | None,
        Option(metavar="A,B", help="The labels of its classes 0, 1, ..., if the pipeline does not say."),
    ] = None,
    run: Annotated[
        str | None,
        Option(
            "--from",
            metavar="RUN_DIR",
            help="Apply the model that this run saved. Labels, groups and reference default to its study's.",
        ),
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="Which of its models, if it has several tasks.")
    ] = None,
    group: Group = None,
    group_map: GroupMap = None,
    bands: Bands = None,
    tagger: Tagger = None,
    reference: Annotated[
        list[str] | None,
        Option(metavar="GROUP", help="The group to compare with. By default the largest. May repeat."),
    ] = None,
    model: Annotated[str | None, Option(metavar="COL", help="Audit each value of this column apart.")] = None,
    author: Annotated[str | None, Option(metavar="COL", help="One author's rows count for less.")] = None,
    weight: Annotated[str | None, Option(metavar="COL", help="Sampling weights, as from `sample`.")] = None,
    self_reported: Annotated[
        str | None, Option(metavar="COL", help="Groups that some authors gave, to correct inferred ones.")
    ] = None,
    tagger_precision: Annotated[
        str | None,
        Option(metavar="LOW,HIGH", help="How precise the rarer tag plausibly is. By default 0.5,1."),
    ] = None,
    tagger_recall: Annotated[str | None, Option(metavar="LOW,HIGH", help="Likewise its recall.")] = None,
    missing: Missing = None,
    max_rejects: MaxRejects = None,
    file_format: Format = None,
    id_column: Id = None,
    text: Text = None,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Say whether any classifier's predictions fail one group more than another."""
    options.configure_spark(master, verbose)
    source = options.source_of(inputs, file_format, columns, encoding, sheet)
    from fairtrack.commands.audit import job as auditing
    from fairtrack.report import terminal

    given = {
        "label": label,
        "positive": positive,
        "negative": negative,
        "prediction": prediction,
        "score": score,
        "threshold": threshold,
        "pipeline": pipeline and absolute(pipeline),
        "classes": classes,
        "run": run and absolute(run),
        "task": task,
        "group": group,
        "group_map": group_map,
        "bands": bands,
        "missing": missing,
        "max_rejects": max_rejects,
        "tagger": tagger and absolute(tagger),
        "reference": reference,
        "model": model,
        "author": author,
        "weight": weight,
        "self_reported": self_reported,
        "tagger_precision": tagger_precision,
        "tagger_recall": tagger_recall,
        "id": id_column,
        "text": text,
    }
    folder = options.out_folder(out)
    terminal.print_results(auditing.audit(source, given, folder), folder)


def sample(
    inputs: Inputs,
    size: Annotated[int, Option(metavar="N", help="How many posts to draw.")],
    out: Annotated[str, Option(metavar="SHEET.csv", help="The file to write. It must not exist yet.")],
    group: Group = None,
    group_map: GroupMap = None,
    bands: Bands = None,
    tagger: Tagger = None,
    prediction: Prediction = None,
    score: Score = None,
    threshold: Threshold = None,
    seed: Annotated[int | None, Option(help="By default 0.")] = None,
    missing: Missing = None,
    max_rejects: MaxRejects = None,
    file_format: Format = None,
    id_column: Id = None,
    text: Text = None,
    columns: Columns = None,
    encoding: Encoding = "utf-8",
    sheet: Sheet = None,
    master: Master = None,
    verbose: Verbose = False,
) -> None:
    """Draw the posts to label next, stratified by group and prediction, with their weights."""
    options.configure_spark(master, verbose)
    source, path = options.source_of(inputs, file_format, columns, encoding, sheet), absolute(out)
    if not path.lower().endswith(".csv"):
        raise InputError(f"--out is {out!r}. The sheet is a CSV file: give a name that ends in .csv.")
    if file_system(path).exists(path):
        raise InputError(f"--out {path} exists, and may hold labels. Give another name.")
    from fairtrack.commands.audit.settings import SampleSettings
    from fairtrack.commands.sample import job as sampling
    from fairtrack.storage.sheets import sheet_bytes

    settings = SampleSettings.given(
        size=size,
        group=group,
        group_map=group_map,
        bands=bands,
        missing=missing,
        max_rejects=max_rejects,
        tagger=tagger and absolute(tagger),
        prediction=prediction,
        score=score,
        threshold=threshold,
        seed=seed,
        id=id_column,
        text=text,
    )
    drawn = sampling.sample(source, settings)
    try:
        file_system(path).write(path, sheet_bytes(list(drawn), drawn.itertuples(index=False)))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None
    # By row, since a spreadsheet rounds long ids.
    then = f"fairtrack audit {shlex.quote(out)} --id row --label label --positive VALUE --weight weight"
    answers = (
        ["--score", score, "--threshold", f"{threshold}"] if score else ["--prediction", prediction or "COL"]
    )
    groups = [word for name in settings.group for word in ("--group", name)]
    # The sheet's tags are a column now, and only that option still marks them as inferred.
    tags = " --group dialect --tagger-precision 0.5,1" if tagger else ""
    also = "" if score or prediction else " add a column COL of predictions,"
    print(f"Drew {len(drawn):,} posts into {path}. Fill in all of its `label` column,{also} and then:")
    print(f"  {then}{tags} {shlex.join([*answers, *groups])} --out DIR")
