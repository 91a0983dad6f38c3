"""The options of `plan`."""

from fairtrack.commands.study.options import StudyOptions


class PlanOptions(StudyOptions):
    """Check a study, and print its examples by group and the runs to come."""

    command = "plan"
