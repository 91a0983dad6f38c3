"""Tests and intervals, against SciPy's and statsmodels'."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from fairtrack.stats import intervals
from fairtrack.stats.exact import chance, holm, summed_gaps

promise = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/audit_promise.py"))
counts = st.integers(1, 3000).flatmap(lambda size: st.tuples(st.integers(0, size), st.just(size)))


def wilson(errors, size):
    return intervals.wilson(np.float64(errors / size), size)


@given(counts, counts)
def test_intervals_equal_statsmodels(a, b):
    assert wilson(*a)[1:] == pytest.approx(proportion_confint(*a, method="wilson"), abs=1e-12)
    expected = confint_proportions_2indep(*a, *b, method="newcomb")
    assert intervals.difference(wilson(*a), wilson(*b))[1:] == pytest.approx(expected, abs=1e-9)


@given(counts, counts)
def test_the_p_value_is_fishers(a, b):
    expected = stats.fisher_exact([[errors, size - errors] for errors, size in (a, b)]).pvalue
    assert chance(*a, *b).p_value == pytest.approx(expected, rel=1e-6, abs=1e-200)


@given(counts.filter(lambda count: count[0]), counts.filter(lambda count: count[0]))
def test_a_ratios_limits_are_where_the_difference_reaches_zero(a, b):
    first, second = wilson(*a), wilson(*b)
    _, low, high = intervals.ratio(first, second)
    for limit, end in ((low, "low"), (high, "high")):
        scaled = intervals.Estimate(*(limit * part for part in second))
        assert getattr(intervals.difference(first, scaled), end) == pytest.approx(0, abs=1e-7)


@pytest.mark.slow
@settings(max_examples=10)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_holm_equals_statsmodels_and_passes_over_nan(p_values):
    adjusted = holm(np.array([np.nan, *p_values]))
    assert np.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(multipletests(p_values, method="holm")[1])


def test_the_test_of_balanced_accuracy_equals_a_permutation_test():
    random = np.random.default_rng(0)
    first, second = random.hypergeometric(20, 110, 30, 400_000), random.hypergeometric(17, 63, 20, 400_000)
    sizes = np.abs(first / 30 - (20 - first) / 100 + second / 20 - (17 - second) / 60)
    seen = 7 / 30 - 13 / 100 + 6 / 20 - 11 / 60
    found = summed_gaps(chance(7, 30, 13, 100), chance(6, 20, 11, 60))
    assert found == pytest.approx(((sizes >= seen - 1e-9).mean(), sizes.mean()), rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("design", promise["DESIGNS"].values())
def test_the_promise_holds_in_a_short_simulation(design):
    def outcomes(audits, groups, size, rates):
        return promise["outcomes"](promise["simulate"](design, audits, groups, (size, size), rates))

    assert outcomes(100, 9, 20, (0.01, 0.01))["found"] <= 0.05
    fair, unfair = outcomes(500, 2, 200, (0.3, 0.3)), outcomes(300, 2, 1000, (0.1, 0.2))
    assert fair["found"] <= 0.06
    assert min(fair["gap"], unfair["gap"], unfair["ratio"]) >= 0.92
    assert unfair["found"] > 0.9


def test_the_reason_explains_an_interval_that_excludes_zero_without_a_gap(rows_of, audited):
    rows = rows_of(a=[50, 20, 0, 180], b=[5, 6, 0, 14], **{name: [5, 2, 0, 18] for name in "cdefgh"})
    row = audited(rows).gaps.iloc[0]
    assert (row.group, row.verdict, row.ci_low > 0, row.p_value < 0.05) == ("b", "no-evidence", True, True)
    assert "excludes zero" in row.reason
    assert row.p_adjusted == pytest.approx(21 * stats.fisher_exact([[6, 14], [20, 180]]).pvalue)
