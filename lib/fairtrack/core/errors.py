"""The error for bad input, and the phrases that its messages share."""

import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """A path, column, value or setting is wrong. The message names it, and says what is allowed."""


class EmptyInput(InputError):
    """An input has no rows, or nobody has labelled them yet. To a scheduler that is a quiet interval."""


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    """Put the setting at fault before the message of an input error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


class Problems:
    """Gathers the input errors of independent checks, so that the user mends them in one go."""

    def __init__(self) -> None:
        self._messages: list[str] = []

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._messages.append(f"{place}: {error}")

    def add(self, messages: Iterable[object]) -> None:
        self._messages += map(str, messages)

    def raise_any(self) -> None:
        if self._messages:
            raise InputError("\n".join(self._messages))


def listing(values: Iterable[object], most: int = 20) -> str:
    shown = [repr(value) for value in values]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return (", ".join(shown[:most]) or "none") + more


def nearest(given: object, allowed: Iterable[str], likeness: float = 0.6) -> str | None:
    """In whatever letter case."""
    names = list(allowed)
    spellings = {name.casefold(): name for name in names}
    close = get_close_matches(str(given).casefold(), spellings, n=1, cutoff=likeness)
    return str(given) if given in names else spellings[close[0]] if close else None


def suggestion(given: object, allowed: Iterable[str]) -> str:
    return f"Did you mean {meant!r}? " if (meant := nearest(given, allowed)) else ""


def choices(given: object, allowed: Iterable[str], noun: str = "Allowed") -> str:
    """The end of a message about an unknown name: the nearest spelling, then all that there are."""
    allowed = list(allowed)
    return f"{suggestion(given, allowed)}{noun}: {listing(allowed)}."


def cause_of(error: Exception) -> str:
    """The line that says what went wrong, out of the Python and Java stacks that Spark wraps it in."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    raised = [line for line in lines if line.partition(":")[0].endswith(("Error", "Exception"))]
    # After the first line of an AnalysisException comes its plan.
    opening = lines[: 1 if type(error).__name__ == "AnalysisException" else 2]
    # Spark gives no more for the cause of this than the end of the worker's stream.
    crashes = re.findall(r"Python worker exited unexpectedly.*", str(error))
    return (crashes or raised or causes or opening or [type(error).__name__])[-1].removeprefix(": ")


@contextmanager
def input_errors_of_executors() -> Iterator[None]:
    """A large file is checked where it is read, and Spark wraps what is raised there."""
    try:
        yield
    except Exception as error:
        kind, _, message = cause_of(error).partition(": ")
        if kind == f"{__name__}.{InputError.__name__}":
            raise InputError(message) from None
        raise


def require_extra(module: str, extra: str, purpose: str) -> None:
    require_extras({module: extra}, purpose)


def require_extras(extra_of: Mapping[str, str], purpose: str) -> None:
    """One message, and one command that installs the extra of each module that is missing."""
    if missing := {module: extra for module, extra in extra_of.items() if find_spec(module) is None}:
        # This very Python's pip knows the fairtrack that is installed, wherever that came from.
        wanted = f"fairtrack[{','.join(dict.fromkeys(missing.values()))}]"
        command = shlex.join([sys.executable, "-m", "pip", "install", wanted])
        raise InputError(
            f"{purpose} needs {' and '.join(missing)}, which {'are' if len(missing) > 1 else 'is'} not "
            f"installed. Run: {command}"
        )


def require_spark() -> None:
    """For work that does without Spark while its input is small and local."""
    require_extra("pyspark", "spark", "This job runs on Spark, and so")


@contextmanager
def advice_on_spark() -> Iterator[None]:
    """Turn a failed import of PySpark, however deep, into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] in ("pyspark", "py4j"):
            require_spark()
        raise
