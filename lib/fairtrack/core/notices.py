"""Warnings are results. The manifest, the report, `gate` and Python all read the one list of them."""

from enum import StrEnum
from typing import Self


class Kind(StrEnum):
    INPUT = "input"
    LEFT_OUT = "rows-left-out"
    FITTING = "fitting"
    SIGNAL = "signal"
    NO_ANSWERS = "no-answers"
    NO_SKILL = "no-better-than-chance"
    BACKWARDS = "backwards-score"


# With one of these, a lack of gaps says nothing good.
GRAVE = (Kind.NO_ANSWERS, Kind.NO_SKILL, Kind.BACKWARDS)


class Notice(str):
    """A warning's sentence, which also has its `kind`."""

    kind: str

    def __new__(cls, message: str, kind: str = Kind.INPUT) -> Self:
        notice = super().__new__(cls, message)
        notice.kind = str(kind)
        return notice

    @property
    def message(self) -> str:
        return str(self)
