"""Writes the `report.html` of `raters`, and its tables as files beside it."""

from collections.abc import Sequence

import numpy as np

from fairtrack.commands.raters.results import RaterResults
from fairtrack.core.errors import InputError
from fairtrack.core.words import GAP
from fairtrack.report import phrases, raters_grids
from fairtrack.report.forest import Forest
from fairtrack.report.grids import Grid
from fairtrack.report.page import templates, write_page
from fairtrack.report.raters_findings import rater_findings
from fairtrack.report.raters_grids import MAJORITIES

_PLOTTED_ROWS = 12


def write_raters_report(results: RaterResults, folder: str, examples: bool = False) -> str:
    """Returns the page's path."""
    if examples:
        raise InputError(f"--examples shows posts, but {folder} is the folder of `raters`, which keeps none.")
    majorities = list(MAJORITIES) if len(results.rater_gaps) else []
    sections: dict[str, Sequence[Grid | None]] = {
        "agreement": [raters_grids.agreement_grid(results), raters_grids.groups_grid(results)],
        "rates": raters_grids.rates_grids(results) if len(results.rater_rates) else [],
        "ratios": [raters_grids.ratios_grid(results, consensus) for consensus in majorities],
        "raters": [raters_grids.raters_grid(results), raters_grids.pairs_grid(results)],
        "data": [raters_grids.values_grid(results), raters_grids.left_out_grid(results)],
        "gaps": [raters_grids.gaps_grid(results)] if majorities else [],
    }
    grids = {name: [grid for grid in section if grid] for name, section in sections.items()}
    page = (
        templates()
        .get_template("raters.html")
        .render(
            settings=results.manifest["settings"],
            warnings=raters_grids.stage_of(results)["warnings"],
            phrases=phrases,
            findings=rater_findings(results),
            forests=[_forest(results, consensus) for consensus in majorities],
            **grids,
        )
    )
    return write_page(folder, page, [grid for section in grids.values() for grid in section])


def _forest(results: RaterResults, consensus: str) -> Forest:
    """The raters together, and those single raters who have the most evidence of a gap."""
    rows = raters_grids.shown(results.rater_gaps[results.rater_gaps["consensus"] == consensus], results)
    rows["name"] = rows["rater"] + " · " + rows["group"]
    surest = rows.groupby(["metric", rows["rank"] == 0])["p_value"].rank(method="first", na_option="bottom")
    plotted = rows[surest <= _PLOTTED_ROWS]
    widest = plotted[["ci_low", "ci_high"]].abs().max().max()
    return Forest(
        f"Gaps against {MAJORITIES[consensus]}",
        rows["reference"].iloc[0],
        float(np.fmin(np.ceil(widest * 10) / 10, 1)),
        int((rows["verdict"] == GAP).sum()),
        {
            metric: list(plotted[plotted["metric"] == metric].itertuples())
            for metric in ("fnr", "fpr", "balanced_accuracy")
        },
        len(rows) - len(plotted),
    )
