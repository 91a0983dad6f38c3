"""The report of `track`."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fairtrack.report import phrases
from fairtrack.report.charts import Chart
from fairtrack.report.grids import RATES, Grid, grid_of, interval
from fairtrack.report.page_model import Page, Section, Summary
from fairtrack.report.terminal import MOST_ROWS
from fairtrack.report.time_charts import MOST_CHARTS, MOST_LINES, days, signal_chart
from fairtrack.storage.results import Results

SHARES = {"posts": "posts", "raw": "raw", "corrected": "corrected", **interval()}
_ASSUMPTION = (
    "The corrected share assumes that each group's error rates carry over from the labelled posts to these. "
    "It is a share of posts, and not of people."
)


def signal_page(results: Results) -> Page:
    manifest, signal = results.record, results.signal
    assert manifest.model
    assert manifest.stages.track
    settings, measured = manifest.settings, signal.dropna(subset="raw")
    period = settings["period"]
    rates = grid_of("", "The error rates used", pd.DataFrame(manifest.model.rates), ["group"], RATES)
    sections = [
        Section("signal", "Signal", [*_charts(measured, period), _grid(signal, period)]),
        Section("model", "The model", [rates]),
    ]
    notes = []
    if len(measured) > MOST_ROWS:
        notes.append(f"These are the last {MOST_ROWS} of {len(measured):,} rows.")
    if suppressed := len(signal) - len(measured):
        rows = phrases.counted(suppressed, "row")
        notes.append(f"Suppressed, for fewer than {settings['min_posts']:,} posts: {rows}.")
    dialect = phrases.dialect_note(tagged=bool(manifest.model.groups["tagger"]))
    summary: Summary = [_grid(measured.tail(MOST_ROWS), period), " ".join([*notes, _ASSUMPTION]), *dialect]
    partial = signal["region"].nunique() > MOST_CHARTS or signal["group"].nunique() > MOST_LINES
    facts = {"assumption": _ASSUMPTION, "partial": partial}
    title = f"Signal: “{settings['task']}” by {period}"
    return Page("signal.html", title, [], manifest.stages.track.warnings + dialect, sections, summary, facts)


def _grid(signal: pd.DataFrame, period: str) -> Grid:
    titles = {"period": f"{period} of", "region": "region", "group": "group", "reason": "note"}
    unused = [name for name in ("region", "reason") if signal[name].isna().all()]
    names = {name: title for name, title in titles.items() if name not in unused}
    table = signal.fillna({"reason": ""}).assign(posts=signal["posts"].astype("Int64").astype(object))
    return replace(grid_of("signal", "The signal", table, names, SHARES), beside=True)


def _charts(signal: pd.DataFrame, period: str) -> list[Chart]:
    start = pd.to_datetime(signal["period"])
    end = start + pd.DateOffset(**{f"{period}s": 1})
    rows = signal.assign(start=days(start), end=days(end), day=days(start), line=signal["group"], model="")
    rows = rows.fillna({"region": ""})
    regions = rows.groupby("region")["posts"].sum().nlargest(MOST_CHARTS).index
    groups = rows.groupby("group")["posts"].sum().nlargest(MOST_LINES).index
    # As categories, the groups keep their numbers in a region that lacks some of them.
    rows = rows[rows["group"].isin(groups)].astype({"line": "category"})
    blocks = [(region, rows[rows["region"] == region]) for region in regions]
    return [signal_chart([region or "All posts"], own, _set_limits) for region, own in blocks if len(own)]


def _set_limits(axes: Any, rows: pd.DataFrame) -> None:
    first, last = rows["day"].min(), rows["day"].max()
    margin = max(0.03 * (last - first), 3)
    axes.set_xlim(first - margin, last + margin)
