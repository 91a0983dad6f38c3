import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from fairtrack.stats.changes import GAP_SERIES, gap_changes, signal_changes

# So many that the ranges are the normal ones, and tell the risk that each takes.
SIZE = 10**8


def steady_gaps(weeks, metrics=("fpr", "fnr")):
    rows = pd.DataFrame({"interval": range(weeks)}).merge(pd.DataFrame({"metric": metrics}), "cross")
    names = {name: "" for name in (*GAP_SERIES, "model") if name != "metric"}
    return rows.assign(
        **names, gap=0, rate=0.5, reference_rate=0.5, effective_n=SIZE, reference_effective_n=SIZE
    )


def steady_signal(weeks):
    rows = pd.DataFrame({"interval": range(weeks)}).merge(pd.DataFrame({"group": ["Velm", "Oshka"]}), "cross")
    return rows.assign(model="", task="sick", region=None, outside=0, raw=0.5, posts=SIZE)


def risks(changes, rates):
    return 2 * norm.sf(changes["change_high"] / np.sqrt(rates * 0.25 / SIZE))


KINDS = pytest.mark.parametrize(
    ("judge", "steady", "rates"), [(gap_changes, steady_gaps, 4), (signal_changes, steady_signal, 2)]
)


@KINDS
def test_a_year_of_weekly_reports_takes_the_promised_risk_once(judge, steady, rates):
    year = steady(52)
    reports = pd.concat(judge(year[year["interval"] < weeks]) for weeks in range(2, 53))
    widest_risks = reports.assign(risk=risks(reports, rates)).groupby(
        ["metric", "group", "since", "interval"]
    )
    assert 0.024 < widest_risks["risk"].max().sum() <= 0.025


@KINDS
@pytest.mark.parametrize("weeks", [2, 52, 300])
def test_no_report_takes_more_than_the_promised_risk(judge, steady, rates, weeks):
    assert 0 < risks(judge(steady(weeks)), rates).sum() <= 0.025


def test_a_claim_is_not_withdrawn_as_intervals_are_added():
    gaps = steady_gaps(52, ["fpr"]).assign(effective_n=200, reference_effective_n=800)
    gaps.loc[3:, "rate"] = 0.71
    early, late = (gap_changes(gaps[:weeks]).query("since == 2").iloc[0] for weeks in (4, 52))
    assert early["verdict"] == late["verdict"] == "rose"
    assert early["change_low"] == late["change_low"]


@KINDS
@pytest.mark.parametrize("weeks", [0, 1])
def test_a_history_with_nothing_to_compare_has_no_changes(judge, steady, rates, weeks):
    assert judge(steady(weeks)).empty
