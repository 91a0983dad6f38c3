"""Groups from a tagger that errs, against the planted gap between the true groups."""

import numpy as np
import pandas as pd
import pytest

from fairtrack import InputError


def posts(size, seed, related):
    """The minority's FNR is .3 and the others' .1. If `related`, false tags fall mostly on errors."""
    random = np.random.default_rng(seed)
    minority, label = random.random(size) < 0.2, random.integers(0, 2, size)
    wrong = random.random(size) < np.where(minority & (label == 1), 0.3, 0.1)
    false_find = np.where(wrong, 0.4, 0.01) if related else 0.075
    tagged = random.random(size) < np.where(minority, 0.7, false_find)
    reported = np.where(random.random(size) < 0.25, np.where(minority, "b", "a"), None)
    rows = {"group": np.where(tagged, "b", "a"), "label": label, "prediction": label ^ wrong}
    return pd.DataFrame(rows | {"reported": reported})


def test_the_true_accuracy_gives_back_the_true_gap(audited):
    rows = posts(200_000, 0, related=False)
    exact, wide = (
        audited(rows, tagger_precision=accuracy, tagger_recall=accuracy)
        .true_gap_ranges.set_index("metric")
        .loc["fnr"]
        for accuracy in (0.7, (0.5, 1))
    )
    assert exact.gap == pytest.approx(0.125, abs=0.01)
    assert [exact.low, exact.high] == pytest.approx([0.2, 0.2], abs=0.015)
    assert wide.ci_low < wide.low == wide.gap < 0.2 < wide.high < wide.ci_high


@pytest.mark.slow
def test_self_reports_correct_a_tagger_whose_errors_are_related(audited):
    studies = pd.concat(posts(2000, seed, related=True).assign(study=seed) for seed in range(100))
    results = audited(studies, model="study", self_reported="reported")
    corrected = results.corrected_gaps.assign(truth=lambda rows: 0.2 * (rows["metric"] == "fnr"))
    assert results.gaps.query("metric == 'fpr'")["gap"].mean() > 0.15
    assert (corrected["gap"] - corrected["truth"]).groupby(corrected["metric"]).mean().abs().max() < 0.015
    assert corrected["truth"].between(corrected["ci_low"], corrected["ci_high"]).mean() >= 0.92
    alone = audited(studies.dropna(), model="study", group="reported").gaps.query(
        "metric != 'balanced_accuracy'"
    )
    assert (corrected["ci_high"] - corrected["ci_low"]).mean() < (alone["ci_high"] - alone["ci_low"]).mean()


def test_self_reports_must_name_the_reference(audited):
    rows = posts(200, 0, related=False).replace({"reported": {"a": "x"}})
    with pytest.raises(InputError, match="must include the reference"):
        audited(rows, self_reported="reported")


def test_the_range_holds_no_gap_that_the_rates_rule_out(rows_of, audited):
    """If half of those tagged b are of b, and the rest never err, b's true rate is twice the tag's."""
    rows = rows_of(a=[9, 50, 1, 950], b=[9, 90, 1, 810])
    for reference, ends in (("a", ["low", "high"]), ("b", ["high", "low"])):
        fpr = audited(rows, tagger_precision=(0.5, 1), reference=reference).true_gap_ranges.iloc[0]
        assert fpr[ends].abs().tolist() == pytest.approx([0.05, 0.2], abs=0.01)


def test_a_stratum_with_no_self_report_leaves_no_figure(audited):
    rows = posts(2000, 0, related=False)
    rows["reported"] = rows["reported"].where(rows["label"] == 0)
    corrected = audited(rows, self_reported="reported").corrected_gaps.set_index("metric")
    assert corrected[["gap", "ci_low", "ci_high"]].count(axis=1).to_dict() == {"fpr": 3, "fnr": 0}
