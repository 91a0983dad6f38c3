"""The page and the terminal summary of `track`."""

from typing import Any

import pandas as pd

from fairtrack.core.errors import InputError
from fairtrack.report import charts, phrases
from fairtrack.report.grids import RATES, Grid, grid_of
from fairtrack.report.page import templates
from fairtrack.report.terminal import print_sentences, print_table
from fairtrack.storage.claims import claimed
from fairtrack.storage.files import file_system
from fairtrack.storage.manifest import check_manifest_version, read_manifest
from fairtrack.storage.small_tables import read_small

SIGNAL_FILES = _PAGE, _SHEET = ("report.html", "signal.csv")
_MOST_REGIONS, _MOST_GROUPS, _MOST_PRINTED = 24, 7, 20
_STEPS = {"day": "D", "week": "W-MON", "month": "MS"}
_FIGURES = {
    "posts": "posts",
    "raw": "raw",
    "corrected": "corrected",
    "ci_low": "95% low",
    "ci_high": "95% high",
}
_ASSUMPTION = (
    "The corrected share assumes that each group's error rates carry over from the labelled posts to these. "
    "It is a share of posts, and not of people."
)


def is_tracked(folder: str) -> bool:
    return (read_manifest(folder) or {}).get("command") == "track"


def _load(folder: str) -> tuple[dict[str, Any], pd.DataFrame]:
    manifest = read_manifest(folder)
    assert manifest
    check_manifest_version(manifest, folder)
    if "track" not in manifest["stages"]:
        raise InputError(f"The `track` in {folder} has not finished. Run it again.")
    return manifest, read_small("signal", f"{folder}/signal")


def _grid(signal: pd.DataFrame, period: str) -> Grid:
    names = {"period": f"{period} of", **({"region": "region"} if signal["region"].notna().any() else {})}
    names |= {"group": "group", **({"reason": "note"} if signal["reason"].notna().any() else {})}
    table = signal.assign(
        posts=signal["posts"].astype("Int64").astype(object), reason=signal["reason"].fillna("")
    )
    return grid_of("signal", "The signal", table, names, _FIGURES)


def _charts(signal: pd.DataFrame, period: str) -> list[charts.Chart]:
    shown = signal.dropna(subset="raw").assign(region=signal["region"].fillna(""))
    regions, groups = (
        shown.groupby(name)["posts"].sum().nlargest(most).index
        for name, most in (("region", _MOST_REGIONS), ("group", _MOST_GROUPS))
    )
    found = []
    for region in regions:
        rows = shown[(shown["region"] == region) & shown["group"].isin(groups)]
        rows = rows.assign(period=pd.to_datetime(rows["period"]))
        # A period with no figure breaks the line.
        periods = (
            pd.date_range(rows["period"].min(), rows["period"].max(), freq=_STEPS[period])
            if len(rows)
            else []
        )
        everything = pd.MultiIndex.from_product([sorted(groups), periods], names=["group", "period"])
        rows = rows.set_index(["group", "period"]).reindex(everything).reset_index()
        rows = rows.rename(columns={"ci_low": "corrected_low", "ci_high": "corrected_high"})
        found += [charts.chart_of([region or "All posts"], rows, _draw, 2, "group")] * bool(len(rows))
    return found


def _draw(panels: Any, rows: pd.DataFrame) -> None:
    from matplotlib import dates, ticker

    rows = rows.assign(day=dates.date2num(rows["period"]))
    top = min(1.05 * max(rows[["raw", "corrected_high"]].max().max(), 0.01), 1.02)
    for axes, (figure, title) in zip(panels, {"raw": "Raw", "corrected": "Corrected"}.items(), strict=True):
        charts.draw_lines(axes, rows, "day", figure)
        if figure == "corrected":
            charts.draw_bars(axes, rows, "day", figure)
        margin = max(0.03 * (rows["day"].max() - rows["day"].min()), 3)
        axes.set(title=title, ylim=(0, top), xlim=(rows["day"].min() - margin, rows["day"].max() + margin))
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        charts.number_points(axes, rows.dropna(subset=figure).groupby("number").tail(1), "day", figure)
    panels[0].set_ylabel("share of posts that are positive")


def write_signal_report(folder: str) -> str:
    """Returns the page's path."""
    manifest, signal = _load(folder)
    period, model = manifest["settings"]["period"], manifest["model"]
    rates = grid_of("rates", "The error rates used", pd.DataFrame(model["rates"]), {"group": "group"}, RATES)
    page = (
        templates()
        .get_template("signal.html")
        .render(
            settings=manifest["settings"],
            entry=manifest["stages"]["track"],
            model=model,
            assumption=_ASSUMPTION,
            dialect_note=phrases.DIALECT_NOTE * bool(model["groups"]["tagger"]),
            charts=_charts(signal, period),
            partial=signal["region"].nunique() > _MOST_REGIONS or signal["group"].nunique() > _MOST_GROUPS,
            signal=_grid(signal, period),
            rates=rates,
        )
    )
    with claimed(folder):
        file_system(folder).write(f"{folder}/{_SHEET}", _grid(signal, period).as_csv())
        file_system(folder).write(f"{folder}/{_PAGE}", page.encode())
    return f"{folder}/{_PAGE}"


def print_signal(folder: str) -> None:
    manifest, signal = _load(folder)
    shown = signal.dropna(subset="raw")
    grid = _grid(shown.tail(_MOST_PRINTED), manifest["settings"]["period"])
    print_table(grid.names, grid.figures, ([cell.value for cell in row] for row in grid.rows))
    sentences = [f"These are the last {_MOST_PRINTED} of {len(shown):,} rows."] * (len(shown) > _MOST_PRINTED)
    if suppressed := len(signal) - len(shown):
        fewest = manifest["settings"]["min_posts"]
        sentences.append(
            f"Suppressed, for fewer than {fewest:,} posts: {phrases.counted(suppressed, 'row')}."
        )
    print_sentences(" ".join([*sentences, _ASSUMPTION]))
    if manifest["model"]["groups"]["tagger"]:
        print_sentences(phrases.DIALECT_NOTE)
    print(f"\nThe chart is in {folder}/{_PAGE}, and the tables are beside it.")
