"""Charts over time. Each row has a `line`, a `model`, and its `start`, `end` and `day` in `days`."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairtrack.report import charts, phrases

MOST_LINES, MOST_CHARTS = 7, 24
# Draws on a panel what lies behind the lines, and sets the limits of its time.
Background = Callable[[Any, pd.DataFrame], None]


def days(times: pd.Series) -> pd.Series:
    """As Matplotlib counts them."""
    return (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def gap_chart(title: Iterable[str], rows: pd.DataFrame, background: Background) -> charts.Chart:
    draw = partial(_draw_gaps, background=background)
    return charts.chart_of(title, "The FPR and FNR gaps of each interval", rows, draw, 2, "line")


def signal_chart(title: Iterable[str], rows: pd.DataFrame, background: Background) -> charts.Chart:
    draw = partial(_draw_signal, background=background)
    return charts.chart_of(title, "The raw and the corrected share of each group", rows, draw, 2, "line")


def _broken(rows: pd.DataFrame) -> pd.DataFrame:
    """With an empty row wherever a line must not go on: over a time with no figure, or to another model."""
    rows = rows.sort_values("day", kind="stable")
    before = rows.groupby("number")[["end", "model"]].shift()
    is_apart = (before["end"] < rows["start"]) | (before["model"] != rows["model"])
    breaks = rows.loc[before["end"].notna() & is_apart, ["number", "day"]]
    return pd.concat([breaks, rows], ignore_index=True).sort_values("day", kind="stable")


def _draw_panel(axes: Any, rows: pd.DataFrame, figure: str, background: Background) -> None:
    from matplotlib import dates

    rows = _broken(rows)
    charts.draw_lines(axes, rows, "day", figure)
    if f"{figure}_low" in rows:
        charts.draw_bars(axes, rows, "day", figure)
    background(axes, rows)
    axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    charts.number_points(axes, rows, "day", figure)


def _draw_gaps(panels: Any, rows: pd.DataFrame, background: Background) -> None:
    rows = rows.assign(gap=100 * rows["gap"], gap_low=100 * rows["ci_low"], gap_high=100 * rows["ci_high"])
    low, high = np.fmin(rows["gap_low"].min(), -1), np.fmax(rows["gap_high"].max(), 1)
    margin = 0.05 * (high - low)
    for axes, metric in zip(panels, ("fpr", "fnr"), strict=True):
        axes.axhline(0, color="#777777", linewidth=0.7)
        axes.set(title=f"Gap in the {phrases.metric_name(metric)}", ylim=(low - margin, high + margin))
        _draw_panel(axes, rows[rows["metric"] == metric], "gap", background)
    panels[0].set_ylabel("percentage points")


def _draw_signal(panels: Any, rows: pd.DataFrame, background: Background) -> None:
    from matplotlib import ticker

    rows = rows.rename(columns={"ci_low": "corrected_low", "ci_high": "corrected_high"})
    top = min(1.05 * max(rows[["raw", "corrected_high"]].max().max(), 0.01), 1.02)
    for axes, figure in zip(panels, ("raw", "corrected"), strict=True):
        axes.set(title=figure.capitalize(), ylim=(0, top))
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        _draw_panel(axes, rows, figure, background)
    panels[0].set_ylabel("share of posts that are positive")
