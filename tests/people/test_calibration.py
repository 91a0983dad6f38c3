import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV, calibration_curve
from sklearn.impute import SimpleImputer
from sklearn.metrics import brier_score_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairtrack.commands.run.calibrating import calibrate_run, inner_splits
from fairtrack.commands.run.runs import list_runs, seed_of
from fairtrack.stats.reliability import calibration_tables
from fairtrack.stats.triage import triage_tables

SCORER = {"task": "t", "model": "m", "condition": "natural", "method": "sigmoid"}


def scored(scores, labels, **columns):
    ids = np.arange(len(scores))
    plain = {"id": ids.astype(str), "unit": ids, "group": "a", "split": 0, "cost": 1.0}
    return pd.DataFrame(SCORER | plain | {"score": scores, "label": labels} | columns)


@pytest.mark.parametrize(
    "model", [{"kind": "logistic"}, {"kind": "kernel-svm"}, {"kind": "forest", "trees": 5}]
)
def test_calibrated_scores_equal_scikit_learns(people, prepared, model):
    study, data = prepared(people(400), {"m": model})
    run, model = list_runs(study)[0], study.models["m"]
    found = calibrate_run(["isotonic", "sigmoid"], run, model, data, None, 0)
    split, seed = data.splits["natural", 0], seed_of(run, 0)
    folds = [(np.union1d(s.train, s.validation), s.test) for s in inner_splits(data, split, seed)]
    assert sorted(np.concatenate([held for _, held in folds])) == sorted(set(range(400)) - set(split.test))
    pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model.estimator(seed))
    values = data.examples.features.values
    for method, rows in found.groupby("method"):
        theirs = CalibratedClassifierCV(pipeline, method=method, cv=folds).fit(values, data.examples.labels)
        np.testing.assert_allclose(rows["score"], theirs.predict_proba(values[split.test])[:, 1], atol=2e-4)


def test_brier_and_the_curve_equal_scikit_learns():
    random = np.random.default_rng(0)
    scores = random.random(500)
    rows = scored(scores, (random.random(500) < scores**2).astype(int), group=["a", "b"] * 250)
    tables, own = calibration_tables(rows), rows.query("group == 'b'")
    summary, curve = (table.query("group == 'b'") for table in tables.values())
    rate, mean_score = calibration_curve(own["label"], own["score"], n_bins=10)
    np.testing.assert_allclose(curve[["rate", "mean_score"]].T, [rate, mean_score])
    assert summary["brier"].item() == pytest.approx(brier_score_loss(own["label"], own["score"]))
    assert summary["ece"].item() == pytest.approx(np.average(abs(rate - mean_score), weights=curve["n"]))
    assert summary["excess_low"].item() < 1 / 6 < summary["excess_high"].item() < 0.25


def test_an_example_counts_once_however_often_it_was_tested():
    scores = np.linspace(0.01, 0.99, 80)
    rows = scored(scores, np.arange(80) % 2)
    again = pd.concat([rows, rows[:30].assign(split=1), rows[:10].assign(split=2)])
    for once, often in zip(
        calibration_tables(rows).values(), calibration_tables(again).values(), strict=True
    ):
        pd.testing.assert_frame_equal(once, often)


@pytest.mark.parametrize(("size", "skew"), [(30, 1), (300, 1), (300, 12)])
def test_the_noise_floor_is_the_mean_error_of_true_probabilities(size, skew):
    random = np.random.default_rng(size)
    scores = random.beta(1, skew, size)
    labels = random.random((4000, size)) < scores
    in_bin = (scores * 10).astype(int)[:, None] == np.arange(10)
    errors = np.abs((labels - scores) @ in_bin).sum(axis=1) / size
    floor = calibration_tables(scored(scores, labels[0].astype(int)))["calibration"]["ece_floor"][0]
    assert floor == pytest.approx(errors.mean(), rel=0.04)


def test_the_papers_budget_is_spent_by_rank_and_not_above_a_threshold():
    scores = np.linspace(0, 0.5, 100)
    rows = scored(scores, (np.arange(100) % 4 == 3).astype(int), group=["a"] * 60 + ["b"] * 40, cost=33)
    table = triage_tables(rows, 1000)["triage"].fillna({"group": "all"}).set_index("group")
    assert table[["seen", "spent", "found_cases", "missed"]].T.to_dict("list") == {
        "all": [30, 990, 8, 17],
        "a": [0, 0, 0, 15],
        "b": [30, 990, 8, 2],
    }
    assert table.at["all", "expected_cases"] == pytest.approx(scores[70:].sum())
    assert table["share_of_missed"].tolist() == [1, 15 / 17, 2 / 17]


def test_ties_favour_no_group_and_a_sum_of_tenths_is_not_cut_short():
    rows = scored(
        np.full(400, 0.5), 1, group=["a"] * 200 + ["b"] * 200, cost=0.1, id=[f"{n:03}" for n in range(400)]
    )
    everyone, first, _ = triage_tables(rows, 20)["triage"]["seen"]
    assert everyone == 200
    assert 85 < first < 115


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(0, 200))
def test_the_queue_keeps_to_the_budget_in_any_order_of_rows(seed, budget):
    random = np.random.default_rng(seed)
    rows = scored(random.random(40).round(1), random.integers(0, 2, 40), cost=random.integers(0, 9, 40))
    queue, again = (
        triage_tables(each, budget)["triage_list"] for each in (rows, rows.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(queue, again)
    seen = queue["seen"].sum()
    assert queue["score"].is_monotonic_decreasing
    assert queue["cost"][:seen].sum() <= budget + 1e-6
    assert seen == 40 or queue["cost"][: seen + 1].sum() > budget
