import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from fairtrack.stats.comparisons import compare_models


def predictions(seed, minority_rates, seeds=(1, 3)):
    """As under `unseen`: every split tests the same minority. Each model has its own hard examples."""
    random = np.random.default_rng(seed)
    label, minority = np.arange(1200) % 2, np.arange(1200) < 200
    hard = [random.random(1200) < np.where(minority, rate, 0.1) for rate in minority_rates]
    runs = []
    for split in range(6):
        ids = np.flatnonzero(minority | (random.random(1200) < 0.3))
        for model, wrong, count in zip(("base", "new"), hard, seeds, strict=True):
            for number in range(count):
                answers = label ^ wrong ^ (random.random(1200) < 0.01)
                run = {
                    "model": model,
                    "split": split,
                    "seed": number,
                    "id": ids,
                    "unit": ids,
                    "label": label[ids],
                }
                runs.append(
                    pd.DataFrame(
                        run | {"prediction": answers[ids], "group": np.where(minority[ids], "b", "a")}
                    )
                )
    return pd.concat(runs).assign(task="t", condition="unseen", mitigation="none")


def compared(rows):
    return compare_models(rows, "base", ["a", "b"], test_to_train=0.25, resamples=200).set_index("metric")


@pytest.mark.parametrize("seeds", [(1, 3), (3, 1), (3, 3)])
def test_the_tests_of_f1_equal_scipys(seeds):
    rows = predictions(0, (0.12, 0.1), seeds)
    by_run = rows.groupby(["split", "seed", "model"])[["label", "prediction"]]
    f1 = (
        by_run.apply(lambda run: f1_score(run["label"], run["prediction"])).unstack().groupby("split").ffill()
    )
    differences = f1["new"] - f1["base"]
    plain = stats.ttest_1samp(differences.groupby("split").mean(), 0).statistic
    found = compared(rows).loc["f1"]
    assert found.difference == pytest.approx(differences.mean())
    assert found.p_wilcoxon == pytest.approx(stats.wilcoxon(differences, alternative="greater").pvalue)
    assert found.p_corrected == pytest.approx(2 * stats.t.sf(abs(plain) / np.sqrt(1 + 6 * 0.25), 5))


@pytest.mark.slow
def test_equal_models_fool_wilcoxon_and_not_the_resampling():
    found = pd.concat(compared(predictions(seed, (0.2, 0.2))).loc[["fped", "fned"]] for seed in range(40))
    assert (found["mark"] != "").mean() > 0.25
    assert (found["p_corrected"] < 0.05).mean() <= 0.075


def test_a_less_fair_model_is_found():
    found = compared(predictions(0, (0.1, 0.45))).loc[["fped", "fned"]]
    assert found["mark"].tolist() == ["c", "c"]
    assert (found["p_corrected"] < 0.05).all()


def test_a_copy_of_the_baseline_differs_in_nothing():
    base = predictions(0, (0.2, 0.2)).query("model == 'base'")
    found = compared(pd.concat([base, base.assign(model="new")]))
    assert found[["difference", "p_wilcoxon", "p_corrected"]].drop_duplicates().values.tolist() == [[0, 1, 1]]
