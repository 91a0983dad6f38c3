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
from fairtrack import session
from fairtrack.cli import audits, features, raters, results, studies, taggers, track
from fairtrack.errors import InputError, advice_on_spark, require_extras

FAILED, BAD_INPUT = 1, 2

_SPARK = {"pyspark": "spark"}
_NETWORKS = _SPARK | {"keras": "networks"}
# The modules that a command needs whatever its input, each with its extra.
_NEEDS: dict[Callable[..., None], Mapping[str, str]] = {
    **dict.fromkeys((studies.demo, taggers.train_tagger), _NETWORKS),
    **dict.fromkeys((studies.plan, studies.run, taggers.validate_tagger, taggers.tag), _SPARK),
    **dict.fromkeys((features.features, track.track), _SPARK),
}


def _checking_extras(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def checked(**options: Any) -> None:
        require_extras(_NEEDS.get(command, {}), f"`{command.__name__.replace('_', '-')}`")
        with advice_on_spark():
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
    *(studies.demo, studies.plan, studies.run),
    *(taggers.train_tagger, taggers.validate_tagger, taggers.tag),
    *(audits.audit, audits.sample, results.report, results.gate),
    *(features.features, raters.raters, track.track),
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


def _cause(error: Exception) -> str:
    """The line that says what went wrong, out of the Python and Java stacks that Spark wraps it in."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    raised = [line for line in lines if line.partition(":")[0].endswith(("Error", "Exception"))]
    return (raised[-1:] or causes[-1:] or lines[:2] or [type(error).__name__])[-1]


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not fail a finished job.
        sys.stdout.reconfigure(errors="backslashreplace")
    descriptor, log = tempfile.mkstemp(prefix="fairtrack-", suffix=".log")
    os.close(descriptor)
    session.launch.log = log
    keep_log = False
    try:
        app(arguments, prog_name="fairtrack")
    except InputError as error:
        print("\n".join(f"Error: {line}" for line in str(error).splitlines()), file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception as error:
        keep_log = True
        with open(log, "a", encoding="utf-8") as details:
            traceback.print_exc(file=details)
        # A cluster's driver may take its temporary files with it.
        if session.launch.log is None or session.submitted():
            traceback.print_exc()
        print(f"Failed: {_cause(error)}\nThe details are in {log}", file=sys.stderr)
        sys.exit(FAILED)
    finally:
        # Left running, a cluster's session loses its executors mid-call, and ends with stack traces.
        if session.submitted() and (spark := session.running_session()):
            spark.stop()
        if not keep_log:
            os.unlink(log)
    sys.exit(0)
