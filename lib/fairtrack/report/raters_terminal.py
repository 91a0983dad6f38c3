"""What `raters` prints on standard output."""

from fairtrack.commands.raters.results import RaterResults
from fairtrack.report.raters_findings import rater_findings
from fairtrack.report.raters_grids import agreement_grid, groups_grid
from fairtrack.report.terminal import print_sentences, print_table

_MOST_ROWS = 20


def print_raters(results: RaterResults, folder: str) -> None:
    findings = rater_findings(results)
    print_sentences(f"{findings.design} {findings.agreement}")
    print()
    for grid in filter(None, (agreement_grid(results), groups_grid(results))):
        print_table(
            grid.names, grid.figures, ([cell.value for cell in row] for row in grid.rows[:_MOST_ROWS])
        )
        if rest := grid.rows[_MOST_ROWS:]:
            print(f"{len(rest):,} more groups are in the report.")
    for sentence in filter(None, (*findings.absent, findings.positive, findings.verdict)):
        print_sentences(sentence)
    for gap in findings.gaps:
        print_sentences(gap, "- ")
    if findings.caveat:
        print_sentences(findings.caveat)
    by_rank = not results.manifest["settings"]["name_raters"]
    if by_rank and any(gap.startswith("Rater ") for gap in findings.gaps):
        print_sentences("A rater's number is a rank and not an id. The raters table says who is who.")
    print(f"\nThe report is {folder}/report.html, and the tables are beside it.")
