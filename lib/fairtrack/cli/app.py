"""The `fairtrack` command: its subcommands, and how a failure becomes an exit status."""

import io
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Annotated, Any, NoReturn

import typer

import fairtrack
from fairtrack.cli import audits, features, init, intervals, raters, results, studies, taggers, track
from fairtrack.commands.run.failures import FitsFailed
from fairtrack.core.errors import (
    InputError,
    advice_on_spark,
    cause_of,
    input_errors_of_executors,
    require_extras,
)
from fairtrack.runtime import session

FAILED, BAD_INPUT = 1, 2

_SPARK = {"pyspark": "spark"}
_NETWORKS = _SPARK | {"keras": "networks"}
# The modules that a command needs whatever its input, each with its extra.
_NEEDS: dict[Callable[..., None], Mapping[str, str]] = {
    **dict.fromkeys((studies.demo, taggers.train_tagger), _NETWORKS),
    **dict.fromkeys((studies.plan, studies.run, taggers.validate_tagger, taggers.tag), _SPARK),
    **dict.fromkeys((features.features, track.track, intervals.interval), _SPARK),
}


def _checking_extras(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def checked(**options: Any) -> None:
        require_extras(_NEEDS.get(command, {}), f"`{command.__name__.replace('_', '-')}`")
        with advice_on_spark(), input_errors_of_executors():
            command(**options)

    return checked


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(studies.demo, init.init, studies.plan, studies.run),
    *(taggers.train_tagger, taggers.validate_tagger, taggers.tag),
    *(audits.audit, audits.sample, results.report, results.gate),
    *(features.features, raters.raters, track.track, intervals.interval),
):
    app.command()(_checking_extras(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fairtrack {fairtrack.__version__}")
        raise typer.Exit


@app.callback()
def _fairtrack(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find out whether a text classifier fails one group of people more than another."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not fail a finished job.
        sys.stdout.reconfigure(errors="backslashreplace")
    descriptor, log = tempfile.mkstemp(prefix="fairtrack-", suffix=".log")
    os.close(descriptor)
    session.launch.log, session.launch.one_command = log, True
    keep_log = False
    try:
        app(arguments, prog_name="fairtrack")
    except InputError as error:
        print("\n".join(f"Error: {line}" for line in str(error).splitlines()), file=sys.stderr)
        sys.exit(BAD_INPUT)
    except FitsFailed as error:
        # In local mode the fits' stack traces are in the log. On a cluster the executors' logs have them.
        keep_log = not session.submitted() and session.launch.log is not None
        print(f"Failed: {error}" + f"\nThe details are in {log}" * keep_log, file=sys.stderr)
        sys.exit(FAILED)
    except Exception as error:
        keep_log = True
        with open(log, "a", encoding="utf-8") as details:
            traceback.print_exc(file=details)
        # A cluster's driver may take its temporary files with it.
        if session.launch.log is None or session.submitted():
            traceback.print_exc()
        print(f"Failed: {cause_of(error)}\nThe details are in {log}", file=sys.stderr)
        sys.exit(FAILED)
    finally:
        # Left running, a cluster's session loses its executors mid-call, and ends with stack traces.
        if session.submitted() and (spark := session.running_session()):
            spark.stop()
        if not keep_log:
            os.unlink(log)
    sys.exit(0)
