"""What every kind of report is made of. The page, its files and the terminal's summary all come from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fairtrack.report.charts import Chart
from fairtrack.report.forest import Forest
from fairtrack.report.grids import Grid


@dataclass(frozen=True)
class Claim:
    text: str
    # The rest is of a classifier's gap.
    size: str = ""
    sureness: str = ""
    # It does not survive the correction for every comparison in the report, but only for those of its cell.
    tentative: bool = False
    # What it does to the gap that the groups were inferred.
    inferred: str = ""
    # What is left of it like for like, and what follows from that.
    why: str = ""
    advice: str = ""
    # Its row of `like_for_like`, if it has one.
    adjusted: Any = None


@dataclass(frozen=True)
class Finding:
    headline: str
    # The most important first, since only the first few are printed.
    claims: Sequence[Claim] = ()
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Boxes:
    """Box plots of features. Each row has a group's boxes for the negatives and the positives."""

    title: str
    rows: list[dict]
    not_shown: int


@dataclass(frozen=True)
class Step:
    name: str
    start: float
    end: float


@dataclass(frozen=True)
class Steps:
    """From the plain gap in a row of `like_for_like` to the adjusted one, trait by trait."""

    title: str
    row: Any
    steps: list[Step]

    def at(self, gap: float) -> float:
        """The place on the axis, in percent of its width."""
        shown = [0, self.row.gap, self.row.ci_low, self.row.ci_high, *(step.end for step in self.steps)]
        return round(3 + 94 * (gap - min(shown)) / (max(shown) - min(shown)), 2)


Part = Grid | Chart | Forest | Boxes | Steps
# What the terminal prints. An empty text is an empty line.
Summary = list[str | Finding | Grid]


@dataclass(frozen=True)
class Section:
    # Also the name of the macro, in the page's template, that has the section's fixed text.
    anchor: str
    title: str
    parts: Sequence[Part] = ()
    # What it finds.
    sentences: Sequence[str] = ()
    # Parts that the reader opens.
    folded: Sequence[Part] = ()
    # Written as files, and not shown.
    files: Sequence[Grid] = ()
    # In the page's contents, if it is not the title.
    link: str = ""
    # Whether only its files are written.
    hidden: bool = False


@dataclass(frozen=True)
class Page:
    template: str
    title: str
    findings: list[Finding]
    warnings: Sequence[str]
    sections: list[Section]
    summary: Summary
    # What the template's fixed text depends on, beside the manifest.
    facts: dict[str, Any]

    @property
    def grids(self) -> list[Grid]:
        parts = (part for each in self.sections for part in (*each.parts, *each.folded, *each.files))
        return [part for part in parts if isinstance(part, Grid)]
