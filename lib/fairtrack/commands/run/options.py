"""The options of `run`."""

from typing import Annotated

from fairtrack.commands.options import Out
from fairtrack.commands.study.options import StudyOptions
from fairtrack.core.options import Option


class RunOptions(StudyOptions):
    """Run a study: tag, join labels, fit, judge the gaps, save models and write the report."""

    command = "run"

    out: Out
    stage: Annotated[
        str | None,
        Option(
            "NAME",
            "Run only one of: read, groups, examples, embed, fit, explain, calibrate, fairness, deploy.",
        ),
    ] = None
