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


Part = Grid | Chart | Forest | Boxes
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
    warnings: list[str]
    sections: list[Section]
    summary: Summary
    # What the template's fixed text depends on, beside the manifest.
    facts: dict[str, Any]

    @property
    def grids(self) -> list[Grid]:
        parts = (part for each in self.sections for part in (*each.parts, *each.folded, *each.files))
        return [part for part in parts if isinstance(part, Grid)]
