import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.proportion import proportion_confint

promise = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/kinds_promise.py"))
Setting, outcomes = promise["Setting"], promise["outcomes"]


def of_fpr(results):
    return results.slices.query("metric == 'fpr'")


def test_a_slice_has_the_figures_of_its_rows_and_a_p_value_for_the_whole_search(audited, counted):
    sites = {"x": (300, 15), "y": (300, 15), "z": (50, 15)}
    [row] = of_fpr(audited(counted(a=sites, b=sites), adjust_for="site")).itertuples()
    assert (row.slice, row.n, row.verdict) == ("site = z", 100, "gap")
    assert (row.rate, row.rest_rate, row.share_of_errors) == pytest.approx((0.3, 0.05, 1 / 3))
    assert (row.ci_low, row.ci_high) == pytest.approx(proportion_confint(30, 100, method="wilson"))
    # Three sites and two groups, two depths, and two rates.
    assert row.p_adjusted == pytest.approx(fisher_exact([[30, 70], [60, 1140]]).pvalue * 5 * 2 * 2)


def test_the_many_slices_that_overlap_a_hard_one_are_shown_once(audited, posts):
    assert (
        audited(posts(), adjust_for=["site", "age"]).slices["slice"].tolist() == ["no link, first person"] * 2
    )


def test_another_cause_and_a_far_worse_part_are_slices_of_their_own(audited, posts):
    def chance(rows):
        worst = rows["first"] & rows["link"] & (rows["site"] == "z")
        return 0.02 + 0.3 * rows["first"] + 0.5 * worst + 0.3 * (~rows["first"] & (rows["group"] == "b"))

    assert set(of_fpr(audited(posts(20_000, chance=chance), adjust_for="site"))["slice"]) == {
        "first person",
        "link, first person, site = z",
        "not first person, group = b",
    }


def test_numbers_are_sliced_by_a_limit_that_picks_the_same_rows(audited, posts):
    rows = posts(chance=lambda rows: 0.05 + 0.3 * (rows["age"] >= rows["age"].quantile(0.9)))
    row = of_fpr(audited(rows, adjust_for="age")).iloc[0]
    limit = float(re.fullmatch(r"age ([\d.]+) and over", row.slice)[1])
    assert limit == pytest.approx(rows["age"].quantile(0.9), abs=2)
    assert row.n == len(rows.query("label == 0 and age >= @limit"))


def test_one_authors_errors_make_no_slice(audited, counted):
    sites = {"x": (300, 15), "z": (50, 15)}
    rows = counted(a=sites, b=sites)
    rows["author"] = np.where((rows["site"] == "z") & (rows["label"] != rows["prediction"]), "bot", None)
    assert audited(rows, adjust_for="site", author="author").slices.empty


@pytest.mark.slow
@pytest.mark.parametrize("design", ["plain", "authors"])
def test_errors_that_depend_on_nothing_seldom_give_a_slice(design):
    assert outcomes(Setting(design, errors_follow="nothing"), 100)["any slice"] <= 0.05


def test_a_twentieth_of_the_rows_with_thrice_the_errors_is_found():
    assert outcomes(Setting("plain", 2, 2000, 500, errors_follow="slice"), 10)["planted slice"] >= 0.9
