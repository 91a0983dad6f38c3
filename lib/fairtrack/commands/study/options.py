"""The options that `plan` and `run` share."""

from typing import Annotated, Any

from fairtrack.commands.options import SPARK, Options
from fairtrack.core.options import Option


class StudyOptions(Options):
    takes = "nothing"
    needs = SPARK

    # From Python, both may be mappings.
    study: Annotated[Any, Option("STUDY", "The study's YAML file.", positional=True)]
    overrides: Annotated[
        list[str] | dict[str, Any],
        Option("KEY=VALUE", "Replace a dotted key's value with a YAML value.", repeats=True, flag="--set"),
    ] = []
