from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.feature_selection import RFE

from fairtrack.commands.run import importance
from fairtrack.commands.study.screening import Explain, Survey
from fairtrack.commands.study.survey import read_survey, survey_tables
from fairtrack.core.errors import InputError
from fairtrack.models.interface import Features
from fairtrack.stats import feature_effects, feature_selection

pytestmark = pytest.mark.slow


def answers_for(data, splits=5, shuffles=0, **settings):
    return [
        importance.answer(
            asked,
            data.examples,
            data.groups,
            data.splits["natural", asked.split],
            Explain(**settings),
            "group",
            seed=0,
        )
        for asked in importance.questions(splits, ["a", "b"])
        if asked.shuffle <= shuffles
    ]


def curves_of(answers, data):
    independent = pd.Series(data.units).groupby([data.groups, data.examples.labels]).nunique()
    return importance.curves_table(pd.concat(answer.errors for answer in answers), independent)


@pytest.fixture(scope="module")
def planted(people, prepared):
    data = prepared(people(1200, noise=8), folds=3)[1]
    return data, answers_for(data, 3, shuffles=2, top=2)


@pytest.mark.parametrize("method", ["rfe", "shap", "mi"])
def test_each_method_finds_the_features_of_one_group_for_that_group_alone(planted, method):
    ranks = importance.ranks_table(pd.concat(answer.ranks for answer in planted[1]), {}, "group")
    ranks = ranks[ranks["method"] == method].fillna({"group": "all"})
    top = ranks[ranks["rank"] <= np.where(ranks["group"] == "all", 3, 2)].groupby("group")["feature"].agg(set)
    assert top.to_dict() == {
        "a": {"both", "only_a"},
        "b": {"both", "only_b"},
        "all": {"both", "only_a", "only_b"},
    }


def test_planted_features_are_stable_and_shuffled_ones_less_so(planted):
    stability = importance.stability_table(pd.concat(answer.ranks for answer in planted[1])).dropna(
        subset="group"
    )
    assert stability["overlap"].tolist() == [1] * 6
    assert 0.1 < stability["chance_overlap"].mean() < 0.8


def test_a_groups_own_features_serve_it_best(planted):
    curves = curves_of(planted[1], planted[0]).query("features == 2 and method == 'rfe'").dropna()
    accuracy = curves.set_index(["ranked_for", "group"])["balanced_accuracy"]
    assert accuracy["a", "a"] > accuracy["a", "b"] + 0.08
    assert accuracy["b", "b"] > accuracy["b", "a"] + 0.08


def test_features_are_chosen_without_the_test_set(people, prepared):
    """Choosing five of 150 on all 200 people would score about .65 on pure noise."""
    rows = people(200, noise=150).assign(label=np.random.default_rng(2).integers(0, 2, 200))
    data = prepared(rows)[1]
    curves = curves_of(answers_for(data, methods="shap"), data)
    assert curves.query("features >= 5")["balanced_accuracy"].mean() == pytest.approx(0.5, abs=0.05)


def test_shap_equals_the_shapley_value_by_its_definition():
    random = np.random.default_rng(0)
    features = random.normal(size=(30, 4)) @ random.normal(size=(4, 4))
    labels = (features[:, 0] + random.normal(size=30) > 0).astype(int)
    model, values = feature_selection.logistic().fit(features, labels), np.zeros((30, 4))

    def worth(known):
        mixed = np.where(np.isin(range(4), known), features[:, None], features[None])
        return model.decision_function(mixed.reshape(-1, 4)).reshape(30, 30).mean(axis=1)

    for order in permutations(range(4)):
        for place, feature in enumerate(order):
            values[:, feature] += (worth(order[: place + 1]) - worth(order[:place])) / 24
    found = feature_selection.rank_features("shap", features, labels, 0).importance
    np.testing.assert_allclose(found, np.abs(values).mean(axis=0))


def test_elimination_in_two_speeds_keeps_the_order_of_the_best(people, monkeypatch):
    rows = people(noise=37, missing=0)
    features, labels = rows.iloc[:, :-3].assign(constant=0).to_numpy(), rows["label"].to_numpy()
    expected = (
        RFE(feature_selection.logistic(), n_features_to_select=1).fit(features[:, :-1], labels).ranking_
    )
    assert feature_selection.rank_features("rfe", features, labels, 0).ranks.tolist() == [*expected, 41]
    monkeypatch.setattr(feature_selection, "_ONE_AT_A_TIME", 10)
    ranks = feature_selection.rank_features("rfe", features, labels, 0).ranks
    assert ranks[:3].tolist() == expected[:3].tolist()
    assert sorted(ranks)[:12] == [*range(1, 11), 11.5, 11.5]


def test_a_family_scores_the_mean_of_its_ranks_from_the_bottom():
    ranks = pd.DataFrame({"feature": [*"vwxyz"], "family": [*"pqprq"], "mean_rank": [1, 2, 3, 4, 5]})
    table = importance.families_table(ranks.assign(method="rfe", group=None))
    assert table[["family", "score", "scaled"]].values.tolist() == [
        ["p", 4, 1],
        ["q", 2.5, 0.25],
        ["r", 2, 0],
    ]


def test_auc_equals_mann_whitneys_and_its_variance_the_bootstraps():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 300)
    values = random.poisson(1 + labels).astype(float)
    auc, variance, *_ = feature_effects.auc_of(values, labels, np.arange(300))

    def by_scipy(positives, negatives):
        return mannwhitneyu(positives, negatives, axis=-1).statistic / (labels.sum() * (1 - labels).sum())

    sides = [values[labels == label] for label in (1, 0)]
    assert auc == pytest.approx(by_scipy(*sides))
    drawn = by_scipy(*(random.choice(side, (3000, len(side))) for side in sides))
    assert variance == pytest.approx(drawn.var(), rel=0.1)
    thrice = feature_effects.auc_of(*(np.tile(each, 3) for each in (values, labels, np.arange(300))))
    assert thrice[1] == pytest.approx(variance, rel=0.02)


def test_only_the_planted_features_differ_between_groups(planted):
    data = planted[0]
    table = feature_effects.effects_table(
        data.examples.features, data.examples.labels, data.groups, data.units, "a"
    )
    assert set(table.query("p_adjusted < 0.05")["feature"]) == {"only_a", "only_b"}


def test_features_that_tell_alike_seldom_seem_to_differ():
    random = np.random.default_rng(0)
    labels, groups = np.arange(260) % 2, np.where(np.arange(260) < 44, "b", "a")
    shifted = random.normal(size=(260, 300)) + labels[:, None] * np.linspace(0, 3, 300)
    values = np.hstack([shifted, shifted > 2.2])
    features = Features([f"f{n}" for n in range(600)], values, [], np.empty((260, 0)))
    p_values = feature_effects.effects_table(features, labels, groups, np.arange(260), "a")[
        "p_value"
    ].dropna()
    assert 0.005 < (p_values < 0.05).mean() < 0.06
    assert p_values.min() > 0.05 / 600


def test_distributions_leave_out_cells_of_a_few_people():
    values = np.array([[0, 1, 2, 3, 4, np.nan, 7, 8]]).T
    features = Features(["x"], values, [], np.empty((8, 0)))
    table = feature_effects.distributions_table(features, np.array([0] * 6 + [1] * 2), np.array(["a"] * 8))
    assert table[["n", "missing", "p25", "median"]].fillna(-1).values.tolist() == [
        [5, 1, 1, 2],
        [2, 0, -1, -1],
    ]


def survey_of(tmp_path, *lines):
    (tmp_path / "survey.csv").write_text("\n".join(["rater,family,score", *lines]))
    return read_survey(Survey(path=str(tmp_path / "survey.csv")))


def test_a_surveys_figures(tmp_path):
    lines = ["r1,Affect,5", "r2,affect,5", "r3,affect,2", "r1,risk,1", "r2,risk,1.0", "r3,risk,", "r1,risk,1"]
    tables = survey_tables(survey_of(tmp_path, *lines), ["affect"])
    assert tables["survey"].round(3).values.tolist() == [
        ["affect", 3, 4, 5, 1.732, 0.333, 1],
        ["risk", 2, 1, 1, 0, 1, 0],
    ]
    assert dict(tables["survey_agreement"].values)["percent_agreement"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("line", "message"),
    [("r1,risk,2", "two different scores"), ("r2,risk,high", "holds 'high'"), (",risk,1", "its rater")],
)
def test_a_faulty_survey_is_refused(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        survey_of(tmp_path, "r1,risk,1", line)


def test_the_auc_intervals_of_rare_words_hold_the_truth():
    random = np.random.default_rng(0)
    values, labels = (random.random((300, 400)) < 0.03).astype(float), (np.arange(300) < 30).astype(int)
    features = Features([f"f{n}" for n in range(400)], values, [], np.empty((300, 0)))
    table = feature_effects.effects_table(features, labels, np.full(300, "a"), np.arange(300), "a")
    assert ((table["auc_low"] < 0.5) & (table["auc_high"] > 0.5)).mean() > 0.94
