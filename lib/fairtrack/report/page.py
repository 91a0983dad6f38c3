"""Writes `report.html`, and its tables as files beside it."""

from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairtrack.report import charts, mistakes, paper_tables, phrases
from fairtrack.report.calibration import calibration_section, triage_section
from fairtrack.report.detection import detection_section
from fairtrack.report.explanation import explanation_section
from fairtrack.report.findings import comparison_note, findings_of
from fairtrack.report.forest import forests_of
from fairtrack.report.grids import Cell, Grid
from fairtrack.report.mitigation import mitigation_section, recommendation_section, saved_section
from fairtrack.report.sections import Section
from fairtrack.storage.claims import claimed
from fairtrack.storage.files import file_system
from fairtrack.storage.folders import replace_files
from fairtrack.storage.results import REPORT_FILES, Results

_PAGE, _TABLES = REPORT_FILES
_ROWS_READ = {"read": "rows of posts", "groups": "posts", "examples": "labels", "audit": "rows"}


def templates() -> Environment:
    loader = PackageLoader("fairtrack.report")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)


def _left_out(results: Results) -> Grid:
    rows = []
    kinds = _ROWS_READ | ({"read": "rows", "groups": "people"} if phrases.about_people(results) else {})
    for stage, kind in kinds.items():
        if entry := results.manifest["stages"].get(stage):
            for task, counts in entry.get("tasks", {"": entry}).items():
                what = f"{counts['read']:,} {kind}" + (f" for “{task}”" if task else "")
                reasons = counts["reasons"] or {"none left out": 0}
                rows += [[Cell(what), Cell(reason), Cell(count)] for reason, count in reasons.items()]
    note = "The rejects table lists each of these rows. If they fall more on one group, the gaps may be off."
    return Grid("left-out", "Rows left out, wholly or in part", ["of", "reason"], ["left out"], rows, note)


def optional_sections(results: Results) -> list[Section]:
    makers: tuple = (detection_section, explanation_section, calibration_section, triage_section)
    makers += (mitigation_section, recommendation_section, saved_section)
    return [section for make in makers if (section := make(results))]


def write_report(results: Results, folder: str, examples: bool = False) -> str:
    """Returns the page's path. Only with `examples` does it hold the text of any post."""
    texts = mistakes.hard_texts_grid(results, folder) if examples else None
    sections = {
        "counts": [paper_tables.examples_grid(results)],
        "models": paper_tables.model_grids(results),
        "rates": [paper_tables.rates_grid(results)],
        "inference": paper_tables.inference_grids(results),
        "errors": [
            grid for grid in (mistakes.words_grid(results), mistakes.hard_counts_grid(results)) if grid
        ],
        "left_out": [_left_out(results)],
    }
    screening = optional_sections(results)
    page = (
        templates()
        .get_template("report.html")
        .render(
            manifest=results.manifest,
            study=results.manifest.get("study"),
            about_dialect=phrases.about_dialect(results),
            inferred=phrases.inferred_attribute(results),
            seeds=results.confusion["seed"].nunique(),
            phrases=phrases,
            findings=findings_of(results),
            comparison_note=comparison_note(results),
            forests=forests_of(results),
            # A recommendation has these charts in its own section.
            trade_offs=charts.trade_off_charts(results) if results.recommendations.empty else [],
            curves=charts.share_charts(results),
            texts=texts,
            screening=screening,
            **sections,
        )
    )
    grids = [paper_tables.gaps_grid(results), *(grid for grids in sections.values() for grid in grids)]
    grids += [part for each in screening for part in (*each.parts, *each.files) if isinstance(part, Grid)]
    return write_page(folder, page, grids)


def write_page(folder: str, page: str, grids: Iterable[Grid]) -> str:
    contents = {
        f"{grid.name}.{suffix}": content
        for grid in grids
        for suffix, content in (("csv", grid.as_csv()), ("md", grid.as_markdown()), ("tex", grid.as_latex()))
    }
    with claimed(folder):
        replace_files(f"{folder}/{_TABLES}", contents)
        file_system(folder).write(f"{folder}/{_PAGE}", page.encode())
    return f"{folder}/{_PAGE}"
