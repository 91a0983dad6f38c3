"""The statistics against published examples, other libraries and their definitions."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import f_oneway
from statsmodels.formula.api import ols
from statsmodels.stats import inter_rater
from statsmodels.stats.anova import anova_lm

from fairtrack import InputError
from fairtrack.stats.agreement import agreement_estimates, agreement_statistics

_ = np.nan
SHROUT_AND_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
# Fleiss (1971), Table 1: how many of six psychiatrists gave each of five diagnoses, for 30 patients.
FLEISS = """00060 03003 01401 00006 03030 20400 00402 20310 20040 00006 10050 11040 03300 10050 02031
00501 30012 51000 02040 10203 00006 01050 02013 20040 10041 05010 40002 02040 10500 00006"""
# Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011): a row for each of four observers.
KRIPPENDORFF = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
    [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
]
PANELS = st.lists(
    st.lists(st.sampled_from([1.0, 2.0, 5.0, _]), min_size=3, max_size=3), min_size=1, max_size=7
)


@pytest.mark.parametrize(
    ("form", "value", "interval"),
    [
        ("1_1", 0.17, (-0.13, 0.72)),
        ("2_1", 0.29, (0.02, 0.76)),
        ("3_1", 0.71, (0.34, 0.95)),
        ("1_k", 0.44, (-0.88, 0.91)),
        ("2_k", 0.62, (0.07, 0.93)),
        ("3_k", 0.91, (0.68, 0.99)),
    ],
)
def test_shrout_and_fleiss_1979(long, form, value, interval):
    """The values are the paper's, and the intervals are pingouin's."""
    found = agreement_estimates(long(SHROUT_AND_FLEISS))[f"icc_{form}"]
    assert tuple(found) == pytest.approx((value, *interval), abs=0.005)


def test_fleiss_1971(long):
    counts = np.array([list(patient) for patient in FLEISS.split()], int)
    assert counts.sum(axis=0).tolist() == [26, 26, 30, 55, 43]
    found = agreement_statistics(long([np.repeat(list("abcde"), patient) for patient in counts]))
    assert found["fleiss_kappa"] == pytest.approx(0.430, abs=0.0005)
    assert found["percent_agreement"] == pytest.approx(0.5556, abs=0.00005)
    assert np.isnan([found["icc_1_1"], found["krippendorff_alpha_ordinal"]]).all()


def test_krippendorff_2011_with_missing_ratings(long):
    found = agreement_statistics(long(np.transpose(KRIPPENDORFF)))
    alphas = [found[f"krippendorff_alpha{level}"] for level in ("", "_nominal", "_ordinal", "_interval")]
    assert alphas == pytest.approx([0.743, 0.743, 0.815, 0.849], abs=0.0005)


def test_fleiss_kappa_is_that_of_statsmodels(long):
    random = np.random.default_rng(0)
    matrix = random.integers(3, size=(40, 1)) + random.integers(2, size=(40, 5))
    expected = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(matrix)[0])
    assert agreement_statistics(long(matrix))["fleiss_kappa"] == pytest.approx(expected)


def test_with_missing_ratings_the_icc_follows_scipys_analysis_of_variance(long):
    ratings = long(np.transpose(KRIPPENDORFF)[:11]).dropna()
    f_ratio = f_oneway(*(rows for _, rows in ratings.groupby("item")["rating"])).statistic
    assert agreement_statistics(ratings)["icc_1_k"] == pytest.approx(1 - 1 / f_ratio)


def test_with_missing_ratings_the_two_way_icc_follows_statsmodels_analysis_of_variance(long):
    ratings = long(np.transpose(KRIPPENDORFF)[:11]).dropna()
    f_ratio = anova_lm(ols("rating ~ C(item) + C(rater)", ratings).fit(), typ=2)["F"]["C(item)"]
    k = (len(ratings) - 4) / 10
    assert agreement_statistics(ratings)["icc_3_1"] == pytest.approx((f_ratio - 1) / (f_ratio + k - 1))


def test_the_two_way_iccs_find_planted_variances_in_two_sparse_crowds():
    random = np.random.default_rng(0)
    item = np.arange(4000).repeat(4)
    rater = random.integers(400, size=len(item)) + 400 * (item % 2)
    rating = random.normal(size=4000)[item] + random.normal(size=800)[rater] + random.normal(size=len(item))
    ratings = pd.DataFrame({"item": item, "rater": rater, "rating": rating})
    found = agreement_statistics(ratings.drop_duplicates(["item", "rater"]))
    assert [found[f"icc_{form}"] for form in ("2_1", "3_1", "2_k")] == pytest.approx(
        [1 / 3, 1 / 2, 2 / 3], abs=0.025
    )


def test_raters_who_share_no_two_items_get_no_two_way_icc(long):
    found = agreement_statistics(long([[1, 2, _, _], [_, 4, 5, _], [_, _, 2, 2]]))
    assert np.isfinite([found[f"icc_{model}_1"] for model in "123"]).tolist() == [True, False, False]


@settings(max_examples=40)
@given(matrix=PANELS)
def test_alpha_is_its_definition(long, matrix):
    items = [values for row in matrix if len(values := [x for x in row if not np.isnan(x)]) > 1]
    pooled = [value for values in items for value in values]
    found = agreement_statistics(long(matrix))
    for level, power in (("nominal", lambda d: d != 0), ("interval", lambda d: d * d)):
        within = sum(power(a - b) / (len(values) - 1) for values in items for a, b in permutations(values, 2))
        overall = sum(power(a - b) for a, b in permutations(pooled, 2))
        expected = 1 - (len(pooled) - 1) * within / overall if overall and len(items) > 1 else np.nan
        assert found[f"krippendorff_alpha_{level}"] == pytest.approx(expected, nan_ok=True, abs=1e-9)


@settings(max_examples=40)
@given(matrix=PANELS)
def test_order_and_units_do_not_matter_and_nothing_exceeds_one(long, matrix):
    ratings = long(matrix)
    found = agreement_statistics(ratings)
    turned = ratings.iloc[::-1].assign(rating=1000 - 0.1 * ratings["rating"], item=-ratings["item"])
    assert agreement_statistics(turned) == pytest.approx(found, nan_ok=True, abs=1e-6)
    assert not any(value > 1 + 1e-9 for value in found.values())


@pytest.mark.parametrize(("matrix", "share"), [([[2, 2], [2, 2]], 1), ([[1, 1, 2]], 1 / 3)])
def test_one_value_or_one_item_defines_only_percent_agreement(long, matrix, share):
    defined = pd.Series(agreement_statistics(long(matrix))).dropna()
    assert defined.to_dict() == {"percent_agreement": pytest.approx(share)}


def test_full_agreement_gets_no_interval_of_no_width(long):
    found = agreement_estimates(long([[n % 3] * 3 for n in range(40)]))
    assert found.pop("percent_agreement").low < 0.95
    for value, low, high in found.values():
        assert (value, low, high) == pytest.approx((1, _, _), nan_ok=True)


@pytest.mark.parametrize("items", [25, 60])
def test_a_few_rare_ratings_give_no_interval(long, items):
    found = agreement_estimates(long([[1, 1, 0], [0, 1, 0], [2, 1, 1], *[[0, 0, 0]] * (items - 3)]))
    for name in ("fleiss_kappa", "icc_1_1", "icc_2_k"):
        assert np.isfinite(found[name]).tolist() == [True, False, False]


def test_the_interval_of_kappa_is_near_the_analytic_one(long):
    random = np.random.default_rng(0)
    matrix = (random.normal(size=(400, 1)) + random.normal(size=(400, 2)) > 0).astype(int)
    expected = inter_rater.cohens_kappa(pd.crosstab(*matrix.T).to_numpy())
    found = agreement_estimates(long(matrix))["fleiss_kappa"]
    assert (found.low, found.high) == pytest.approx((expected.kappa_low, expected.kappa_upp), abs=0.02)


def test_a_pair_may_not_repeat(long):
    with pytest.raises(InputError, match="twice"):
        agreement_statistics(pd.concat([long(SHROUT_AND_FLEISS)] * 2))
