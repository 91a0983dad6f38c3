"""Against AIF360, Fairlearn and figures worked by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.base import BaseEstimator

from fairtrack.mitigation.calibrated_odds import CalibratedOdds, mixing_rates
from fairtrack.mitigation.optimized import best_map, distortions
from fairtrack.mitigation.thresholds import centred, equalising
from fairtrack.mitigation.training import NoSolution
from fairtrack.mitigation.weighting import reweighing
from fairtrack.models.interface import Examples
from fairtrack.text.tokens import as_token_lists

pytestmark = pytest.mark.slow

SIDES = {"privileged_groups": [{"group": 0}], "unprivileged_groups": [{"group": 1}]}


def scored(seed, size=4000, groups=2):
    """Calibrated scores, which tell more in some groups than in others."""
    random = np.random.default_rng(seed)
    group = random.choice(groups, size, p=np.arange(groups, 0, -1) / sum(range(groups + 1)))
    scores = expit(random.normal(0.2 * group, 2.5 - 0.6 * group))
    return group, (random.random(size) < scores).astype(int), scores


def dataset(groups, labels, scores):
    from aif360.datasets import BinaryLabelDataset

    frame = pd.DataFrame({"group": groups, "label": labels})
    found = BinaryLabelDataset(df=frame, label_names=["label"], protected_attribute_names=["group"])
    found.scores = scores[:, None].copy()
    return found


@pytest.mark.parametrize("seed", range(3))
def test_reweigh_agrees_with_aif360(seed):
    from aif360.algorithms.preprocessing import Reweighing

    groups, labels, scores = scored(seed)
    theirs = Reweighing(**SIDES).fit_transform(dataset(groups, labels, scores)).instance_weights
    np.testing.assert_allclose(reweighing(groups, labels), theirs, rtol=1e-12)


def test_reweigh_gives_three_groups_one_base_rate():
    groups = np.repeat(["a", "b", "c"], [100, 50, 20])
    labels = np.repeat([1, 0] * 3, [50, 50, 10, 40, 16, 4])
    weights = reweighing(groups, labels)
    found = [np.average(labels[groups == name], weights=weights[groups == name]) for name in "abc"]
    assert found == pytest.approx([76 / 170] * 3)


@pytest.mark.parametrize("cost", ["fnr", "fpr", "weighted"])
@pytest.mark.parametrize("seed", range(3))
def test_calibrated_odds_agrees_with_aif360(cost, seed):
    from aif360.algorithms.postprocessing import CalibratedEqOddsPostprocessing

    groups, labels, scores = scored(seed)
    data = dataset(groups, labels, scores)
    theirs = CalibratedEqOddsPostprocessing(**SIDES, cost_constraint=cost).fit(data, data)
    ours = mixing_rates(cost, scores, labels, groups, [0, 1])
    assert ours.max() > 0.02
    np.testing.assert_allclose(ours, [theirs.priv_mix_rate, theirs.unpriv_mix_rate], rtol=1e-9)


def test_calibrated_odds_makes_three_groups_cost_the_same():
    groups, labels, scores = scored(0, 30_000, 3)
    rates = mixing_rates("fnr", scores, labels, groups, [0, 1, 2])
    base_rates = [labels[groups == name].mean() for name in range(3)]
    rule = {"groups": [0, 1, 2], "seed": 1, "rates": rates, "base_rates": base_rates}
    examples = Examples(as_token_lists([]), labels, ids=np.arange(len(labels)), groups=groups)
    before, after = (
        pd.Series(1 - each[labels == 1]).groupby(groups[labels == 1]).mean()
        for each in (scores, CalibratedOdds().after(rule, None, examples, scores))
    )
    assert np.ptp(before) > 0.04
    assert np.ptp(after) < 0.01


def test_a_mixing_rate_above_one_is_no_solution():
    labels, scores = np.array([1, 1, 1, 0, 1, 0, 0, 0]), np.array([0.9, 0.9, 0.9, 0.1, 0.4, 0.2, 0.2, 0.2])
    with pytest.raises(NoSolution, match=r"a would need a mixing rate of 3\.33"):
        mixing_rates("fnr", scores, labels, np.repeat(["a", "b"], 4), ["a", "b"])


class Given(BaseEstimator):
    def fit(self, scores, labels):
        return self

    def predict(self, scores):
        return scores[:, 0]

    def __sklearn_is_fitted__(self):
        return True


@pytest.mark.parametrize("groups", [2, 3])
@pytest.mark.parametrize(("label", "rate"), [(0, "fpr"), (1, "fnr")])
def test_thresholds_agree_with_fairlearn(label, rate, groups):
    from fairlearn.postprocessing import ThresholdOptimizer

    group, labels, scores = scored(1, 20_000, groups)
    optimizer = ThresholdOptimizer(
        estimator=Given(),
        constraints=f"false_{['positive', 'negative'][label]}_rate_parity",
        objective="balanced_accuracy_score",
        prefit=True,
        predict_method="predict",
    ).fit(scores[:, None], labels, sensitive_features=group)
    theirs = optimizer.predict(scores[:, None], sensitive_features=group, random_state=0)
    ours = scores >= equalising(scores, labels, group, [*range(groups)], rate, "balanced_accuracy")[group]
    our_rates = pd.Series(ours != labels).groupby([labels, group]).mean()
    assert np.ptp(our_rates[label]) < 0.003
    # Fairlearn tosses a coin between two thresholds, which gains it a little.
    our_error, their_error = (
        pd.Series(each != labels).groupby(labels).mean().mean() for each in (ours, theirs)
    )
    assert our_error == pytest.approx(their_error, abs=0.002)
    assert (ours == theirs).mean() > 0.97


@given(st.floats(0, 1), st.floats(0, 1))
def test_a_centred_score_is_positive_exactly_from_its_threshold_up(score, threshold):
    found = centred(np.array([score]), np.array([threshold]))[0]
    assert 0 <= found <= 1
    assert (found >= 0.5) == (score >= threshold)


@pytest.mark.parametrize("seed", range(5))
def test_the_optimized_map_keeps_its_limits(seed):
    random, costs = np.random.default_rng(seed), distortions(2)
    shares = random.dirichlet(np.ones(3 * 18)).reshape(3, 18) * np.tile([[1, 2], [1, 1], [2, 1]], 9)
    shares /= shares.sum()
    chances = best_map(shares, costs, 0.05, 1)
    moved, base_rate = np.einsum("go,gon->gn", shares, chances), shares[:, 1::2].sum()
    assert np.abs(moved[:, 1::2].sum(axis=1) / moved.sum(axis=1) / base_rate - 1).max() < 0.05 + 1e-6
    assert (chances * np.minimum(costs, 1e6)).sum(axis=2).max() < 1 + 1e-6
    # What one group gives up another takes, so that everyone together looks as before.
    assert np.abs(moved.sum(axis=0) - shares.sum(axis=0)).sum() < 0.05
