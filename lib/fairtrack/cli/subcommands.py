"""Makes a subcommand from a command's options."""

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from fairtrack.commands.options import Options
from fairtrack.commands.registry import job_of, perform
from fairtrack.core.errors import FitsFailed
from fairtrack.core.options import Option, flag_of, options_of
from fairtrack.inputs.formats import FORMATS
from fairtrack.inputs.source import Source
from fairtrack.runtime.session import launch
from fairtrack.storage.files import absolute

# In Python a DataFrame takes the place of these, and the running session that of the next.
_OF_FILES = {
    "path": Option("INPUT...", "Files, folders or quoted patterns.", repeats=True, positional=True),
    "format": Option("NAME", f"One of {', '.join(FORMATS)}, if the file's name doesn't tell."),
    "columns": Option("A,B,C", "Names for the columns of a file with no header."),
    "encoding": Option("NAME", "The encoding of text files."),
    "sheet": Option("NAME", "A workbook's sheet. By default, the one with the columns."),
}


class _SparkOptions(BaseModel):
    master: Annotated[
        str | None, Option("URL", "The Spark master. By default, every core of this machine.")
    ] = None
    verbose: Annotated[bool, Option("", "Show Spark's own log.")] = False


def _parameters(model: type[BaseModel], options: Mapping[str, Option]) -> list[Parameter]:
    """Typer passes on text, or None for what was left out. The model checks it, as it does from Python."""
    parameters = []
    for name, option in options.items():
        field, words = model.model_fields[name], [option.help]
        if option.repeats and not option.positional:
            words.append("May repeat.")
        if isinstance(field.default, str | int | float) and option.metavar:
            words.append(f"By default {field.default}.")
        shown: dict[str, Any] = {"metavar": option.metavar or None, "help": " ".join(words)}
        mark = typer.Argument(**shown) if option.positional else typer.Option(flag_of(name, option), **shown)
        kind = bool if not option.metavar else list[str] if option.repeats else str
        default = Parameter.empty if field.is_required() or option.required else None
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, mark])
        )
    return parameters


def subcommand(model: type[Options], run_command: Callable[[list[str]], int]) -> Callable[..., None]:
    def run(master: str | None = None, verbose: bool = False, **given: Any) -> None:
        if model.may_use_spark:
            launch.master, launch.log = master, None if verbose else launch.log
        data: Any = run_command if model.takes == "commands" else None
        if model.takes == "input":
            files = {name: value for name in _OF_FILES if (value := given.pop(name)) is not None}
            data = Source.checked(files | {"path": list(map(absolute, files["path"]))}, as_options=True)
        options = model.given(**given)
        try:
            result = perform(data, options)
        except FitsFailed as failure:
            job_of(options).show(failure.results, options)
            raise
        raise typer.Exit(job_of(options).show(result, options) or 0)

    parameters = _parameters(model, options_of(model))
    if model.takes == "input":
        parameters += _parameters(Source, _OF_FILES)
    if model.may_use_spark:
        parameters += _parameters(_SparkOptions, options_of(_SparkOptions))
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__, run.__doc__ = {}, model.__doc__
    return run
