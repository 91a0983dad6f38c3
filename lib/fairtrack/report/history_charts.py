"""The gaps and the signal over a folder of intervals."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairtrack.commands.report.history import DONE, History
from fairtrack.report import charts, phrases

MOST_LINES, MOST_CHARTS = 7, 24


def _days(times: pd.Series) -> pd.Series:
    """As Matplotlib counts them."""
    return (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def _timed(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(start=_days(rows["start"]), end=_days(rows["end"]))


def _largest(rows: pd.DataFrame, by: list[str], size: str, most: int) -> list[tuple[tuple, pd.DataFrame]]:
    parts = sorted(rows.fillna(dict.fromkeys(by, "")).groupby(by), key=lambda part: -part[1][size].sum())
    return sorted(parts[:most], key=lambda part: part[0])


def _charts(rows: pd.DataFrame, by: list[str], size: str, draw: Any) -> list[charts.Chart]:
    found = []
    for names, block in _largest(rows, by, size, MOST_CHARTS):
        lines = pd.concat(line for _, line in _largest(block, ["line"], size, MOST_LINES))
        found.append(charts.chart_of(list(names), lines, draw, 2, "line"))
    return found


def gap_charts(history: History) -> list[charts.Chart]:
    calendar = _timed(history.intervals)
    rows = history.gap_history.merge(calendar[["interval", "start", "end"]], on="interval")
    rows = rows.assign(
        line=rows["group"] + " minus " + rows["reference"], attribute="by " + rows["attribute"]
    )
    return _charts(rows, ["task", "classifier", "attribute"], "n", partial(_draw_gaps, calendar=calendar))


def signal_charts(history: History) -> list[charts.Chart]:
    rows = _timed(history.signal_history.query("outside == 0").dropna(subset="raw"))
    draw = partial(_draw_signal, calendar=_timed(history.intervals))
    return _charts(rows.assign(line=rows["group"]), ["task", "region"], "posts", draw)


def _broken(rows: pd.DataFrame) -> pd.DataFrame:
    """With an empty row wherever a line must not go on: over a time with no figure, or to another model."""
    rows = rows.assign(day=(rows["start"] + rows["end"]) / 2).sort_values("day", kind="stable")
    before = rows.groupby("number")[["end", "model"]].shift()
    breaks = rows[
        before["end"].notna() & ((before["end"] < rows["start"]) | (before["model"] != rows["model"]))
    ]
    return pd.concat([breaks[["number", "day"]], rows], ignore_index=True).sort_values("day", kind="stable")


def _draw_series(axes: Any, rows: pd.DataFrame, figure: str, banded: bool) -> None:
    charts.draw_lines(axes, rows, "day", figure)
    if banded:
        charts.draw_bars(axes, rows, "day", figure)


def _finish(axes: Any, rows: pd.DataFrame, figure: str, calendar: pd.DataFrame, command: str) -> None:
    from matplotlib import dates

    for row in calendar[calendar[command] != DONE].itertuples():
        axes.axvspan(row.start, row.end, facecolor="none", edgecolor="#c4c4c4", hatch="///", linewidth=0)
    for start in calendar["start"][calendar[f"{command}_model_is_new"] == 1]:
        axes.axvline(start, color="#444444", linewidth=1, linestyle="--")
        axes.plot(start, 1, "v", color="#444444", transform=axes.get_xaxis_transform(), clip_on=False)
    times = pd.concat([each[end] for each in (calendar, rows) for end in ("start", "end")])
    axes.set_xlim(times.min(), times.max())
    axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    charts.number_points(axes, rows.dropna(subset=figure).groupby("number").tail(1), "day", figure)


def _draw_gaps(panels: Any, rows: pd.DataFrame, calendar: pd.DataFrame) -> None:
    rows = rows.assign(gap=100 * rows["gap"], gap_low=100 * rows["ci_low"], gap_high=100 * rows["ci_high"])
    low, high = np.fmin(rows["gap_low"].min(), -1), np.fmax(rows["gap_high"].max(), 1)
    for axes, metric in zip(panels, ("fpr", "fnr"), strict=True):
        own = _broken(rows[rows["metric"] == metric])
        axes.axhline(0, color="#777777", linewidth=0.7)
        _draw_series(axes, own, "gap", banded=True)
        margin = 0.05 * (high - low)
        axes.set(title=f"Gap in the {phrases.METRIC_NAMES[metric]}", ylim=(low - margin, high + margin))
        _finish(axes, own, "gap", calendar, "audit")
    panels[0].set_ylabel("percentage points")


def _draw_signal(panels: Any, rows: pd.DataFrame, calendar: pd.DataFrame) -> None:
    from matplotlib import ticker

    rows = _broken(rows).rename(columns={"ci_low": "corrected_low", "ci_high": "corrected_high"})
    top = min(1.05 * max(rows[["raw", "corrected_high"]].max().max(), 0.01), 1.02)
    for axes, (figure, title) in zip(panels, {"raw": "Raw", "corrected": "Corrected"}.items(), strict=True):
        _draw_series(axes, rows, figure, banded=figure == "corrected")
        axes.set(title=title, ylim=(0, top))
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        _finish(axes, rows, figure, calendar, "track")
    panels[0].set_ylabel("share of posts that are positive")
