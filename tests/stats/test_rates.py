import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairtrack.stats.rates import noise_floor, run_figures

counts = st.lists(st.integers(1, 500), min_size=4, max_size=4)


def figures(*groups):
    return run_figures(np.array(groups).T)


@given(counts, counts)
def test_with_two_groups_fped_is_the_absolute_gap(a, b):
    assert figures(a, b)["fped"] == pytest.approx(abs(a[1] / (a[1] + a[3]) - b[1] / (b[1] + b[3])))
    assert figures(a, b)["fned"] == pytest.approx(abs(a[2] / (a[2] + a[0]) - b[2] / (b[2] + b[0])))


def test_a_group_with_no_positives_leaves_fned_undefined():
    result = figures([5, 0, 0, 5], [0, 0, 0, 5])
    assert np.isnan(result["fned"])
    assert result["fped"] == 0


@pytest.mark.parametrize(("sizes", "wrong"), [([1200, 130], 110), ([20, 20, 300], 5), ([7, 3], 10)])
def test_the_noise_floor_is_the_mean_of_shuffled_errors(sizes, wrong):
    sizes = np.array(sizes)
    draws = np.random.default_rng(0).multivariate_hypergeometric(sizes, wrong, 100_000)
    simulated = np.abs(draws / sizes - wrong / sizes.sum()).sum(axis=1).mean()
    assert noise_floor(draws[0], sizes) == pytest.approx(simulated, rel=0.01)
