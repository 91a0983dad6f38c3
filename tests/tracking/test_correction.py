"""The arithmetic of `track`, with one pair of error rates for each group."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from fairtrack.commands.track.periods import periods_of
from fairtrack.stats import signals


def signal_of(cells, rates):
    usual = {"period": "", "region": None, "passed": cells["posts"]}
    return signals.signals_of(pd.DataFrame(usual | dict(cells)), rates, 10)[0]


def corrected(flagged, posts, false_positives, misses, labelled=1000):
    """Each row has its own measurement of the error rates."""
    cells = pd.DataFrame({"flagged": np.atleast_1d(flagged), "posts": posts}).reset_index(names="group")
    rates = cells[["group"]].copy()
    for name, errors in (("fpr", false_positives), ("fnr", misses)):
        rates[name] = errors / labelled
        rates[f"{name}_low"], rates[f"{name}_high"] = proportion_confint(errors, labelled, method="wilson")
    return signal_of(cells, rates)


def test_it_is_rogan_and_gladens_estimate():
    assert corrected(310, 1000, 100, 200)["corrected"].item() == pytest.approx(0.3)


def test_a_perfect_classifier_leaves_wilsons_interval():
    row = corrected(30, 100, 0, 0, labelled=10**9).iloc[0]
    assert (row.ci_low, row.ci_high) == pytest.approx(proportion_confint(30, 100, method="wilson"), abs=1e-6)


@pytest.mark.parametrize(
    ("truth", "posts", "labelled"), [(0.05, 5000, 100), (0.3, 300, 40), (0.8, 10**6, 500)]
)
def test_the_interval_covers_the_truth_where_the_raw_share_is_off(truth, posts, labelled):
    draw, fpr, fnr = np.random.default_rng(0).binomial, 0.25, 0.1 if truth < 0.5 else 0.2
    flagged = draw(posts, truth * (1 - fnr) + (1 - truth) * fpr, 3000)
    rows = corrected(flagged, posts, draw(labelled, fpr, 3000), draw(labelled, fnr, 3000), labelled)
    assert abs(rows["raw"].mean() - truth) > 0.1
    # Near 0 the interval keeps its width, and so misses on one side only.
    most = 0.985 if truth < 0.1 else 0.975
    assert 0.93 < ((rows["ci_low"] <= truth) & (truth <= rows["ci_high"])).mean() < most


@pytest.mark.slow
@given(st.integers(0, 50), st.integers(0, 40), st.integers(0, 40))
def test_a_share_lies_within_its_interval_or_has_a_reason(flagged, false_positives, misses):
    row = corrected(flagged, 50, false_positives, misses, 40).iloc[0]
    if row.reason is None:
        assert 0 <= row.ci_low <= row.corrected <= row.ci_high <= 1
    else:
        assert row[["corrected", "ci_low", "ci_high"]].isna().all()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((4, 9, 100, 100), signals.SUPPRESSED),
        ((50, 100, 490, 490), signals.NO_BETTER_THAN_CHANCE),
        ((10, 1000, 200, 100), signals.IMPOSSIBLE),
    ],
)
def test_what_cannot_be_given_says_why(arguments, reason):
    row = corrected(*arguments).iloc[0]
    assert row.reason == reason
    assert np.isnan(row.corrected)
    assert np.isnan(row.raw) == np.isnan(row.posts) == (reason == signals.SUPPRESSED)


@pytest.mark.parametrize(("flagged", "errors", "end"), [(0, (76, 100), 0), (45, (100, 76), 1)])
def test_an_estimate_that_is_cut_keeps_the_width_of_its_interval(flagged, errors, end):
    row = corrected(flagged, 45, *errors).iloc[0]
    assert (row.corrected, row.caution) == (end, signals.CUT)
    assert row.ci_high - row.ci_low > proportion_confint(0, 45, method="wilson")[1]


def test_a_stream_unlike_the_few_labelled_outer_negatives_is_not_corrected():
    shares = {"fpr": 0.1, "fnr": 0.1, "negative_passed": 0.9, "inside_passed": 0.95}
    ends = {"": 0, "_low": -0.04, "_high": 0.04}
    rates = pd.DataFrame(
        [{name + end: share + by for name, share in shares.items() for end, by in ends.items()}]
    )
    cells = pd.DataFrame({"group": "a", "posts": 1000, "flagged": 180, "passed": [900, 400]})
    signal = signal_of(cells.assign(period=["first", "second"]), rates.assign(group="a"))
    assert signal["corrected"][0] == pytest.approx(0.1)
    assert signal["reason"].tolist() == [None, signals.MORE_OUTSIDE]


@pytest.mark.parametrize(
    ("time", "period", "zone", "first_day"),
    [
        ("2024-03-03T23:59:59Z", "week", "UTC", "2024-02-26"),
        ("Mon Mar 04 00:00:00 +0000 2024", "week", "UTC", "2024-03-04"),
        ("2024-03-04T01:00:00+02:00", "week", "UTC", "2024-02-26"),
        ("2024-03-04T03:00:00Z", "week", "America/Chicago", "2024-02-26"),
        ("2024-03-04", "week", "America/Chicago", "2024-03-04"),
        ("1709251200", "month", "UTC", "2024-03-01"),
        ("1709251200", "day", "America/Chicago", "2024-02-29"),
        ("soon", "day", "UTC", None),
    ],
)
def test_periods(time, period, zone, first_day):
    assert periods_of(pa.array([time]), period, zone).to_pylist() == [first_day]
