"""Small inputs that fairness tools get wrong. Counts are tp, fp, fn and tn."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(params=["made here", "shared"])
def case(request, rows_of):
    """Each case twice: from its counts, so that it runs anywhere, and from the shared file."""

    def get(name, rows):
        return (
            rows if request.param == "made here" else request.getfixturevalue("shared") / f"cases/{name}.csv"
        )

    return get


def test_a_group_with_no_positives_has_no_fnr_gap(case, rows_of, audit, table):
    assert audit(case("no-positives", rows_of(a=[5, 0, 0, 5], b=[0, 0, 0, 5]))).status == 0
    fnr, fairness = table("gaps").set_index("metric").loc["fnr"], table("fairness").iloc[0]
    assert (fnr.verdict, fnr.reason) == ("undefined", "The group b has no positive examples.")
    assert np.isnan([fnr.gap, fairness.fned]).all()
    assert fairness.fped == 0


def test_labels_may_be_words(case, rows_of, audit, table):
    words = rows_of(a=[10, 0, 0, 10], b=[0, 0, 10, 10]).astype(str).replace({"1": "sick", "0": "well"})
    wrong = audit(case("text-labels", words))
    assert wrong.status == 2
    assert "'sick', 'well'" in wrong.err
    assert audit(case("text-labels", words), "--positive", "sick").status == 0
    assert table("gaps").set_index("metric").loc["fnr", ["gap", "verdict"]].tolist() == [1, "gap"]


def test_no_errors_in_three_is_little_evidence(case, rows_of, audit, table, cli, tmp_path):
    audit(case("none-of-three", rows_of(a=[50, 2, 0, 98], b=[50, 0, 0, 3])))
    fpr = table("gaps").set_index("metric").loc["fpr"]
    assert [fpr.gap, fpr.ci_low, fpr.ci_high] == pytest.approx([-0.02, -0.070, 0.542], abs=5e-4)
    assert fpr.verdict == "no-evidence"
    gate = cli("gate", tmp_path / "out", "--max-gap", 0.1)
    assert gate.status == 4
    assert "more labelled negative examples of b" in gate.out


def test_newcombes_example(case, rows_of, audit, table, cli, tmp_path):
    audit(case("newcombe", rows_of(a=[50, 48, 0, 32], b=[50, 56, 0, 14])))
    fpr = table("gaps").set_index("metric").loc["fpr"]
    assert [fpr.gap, fpr.ci_low, fpr.ci_high] == pytest.approx([0.2, 0.0524, 0.3339], abs=5e-5)
    assert [cli("gate", tmp_path / "out", "--max-gap", gap).status for gap in (0.05, 0.2, 0.4)] == [3, 4, 0]


def test_fped_sums_over_three_groups(case, rows_of, audit, table):
    audit(case("three-groups", rows_of(a=[5, 10, 0, 90], b=[5, 10, 0, 40], c=[5, 20, 0, 30])))
    assert table("fairness")["fped"].tolist() == pytest.approx([0.3])


def test_rows_with_no_group_are_no_group(case, rows_of, audit, table):
    rows = rows_of(a=[2, 2, 2, 2], b=[2, 1, 1, 2], none=[1, 1, 0, 0]).replace("none", None)
    assert "2 of 16 rows are left out (no group: 2)" in audit(case("missing-group", rows)).err
    assert table("rejects")["reason"].tolist() == ["no group"] * 2
    assert table("confusion")["group"].tolist() == ["a", "b"]


def test_one_group_is_nothing_to_compare(case, rows_of, audit):
    outcome = audit(case("one-group", rows_of(a=[2, 2, 2, 2])))
    assert outcome.status == 2
    assert "nothing to compare" in outcome.err


def test_scores_need_a_threshold(case, audit, table):
    rows = pd.DataFrame({"group": list("aabb"), "label": [0, 1, 0, 1], "prediction": [0.2, 0.91, 0.49, 0.5]})
    wrong = audit(case("scores", rows))
    assert wrong.status == 2
    assert "--score prediction" in wrong.err
    options = ["--label", "label", "--positive", "1", "--group", "group", "--score", "prediction"]
    assert audit(case("scores", rows), "--threshold", 0.5, plain=options).status == 0
    assert table("fairness")["f1"].tolist() == [1]


def saved(tmp_path, text):
    (tmp_path / "made.csv").write_text(text)
    return tmp_path / "made.csv"


def test_a_column_may_stand_twice(case, rows_of, audit, table, tmp_path):
    rows = rows_of(a=[2, 2, 2, 2], b=[2, 4, 2, 0]).assign(visits=lambda rows: rows.index % 2)
    twice = pd.concat([rows, rows["prediction"], rows["visits"].sort_values(ignore_index=True)], axis=1)
    path = case("repeated-column", saved(tmp_path, twice.to_csv(index=False)))
    assert audit(path).status == 0
    assert table("gaps").set_index("metric").loc["fpr", "gap"] == 0.5
    refused = audit(path, "--group", "visits")
    assert refused.status == 2
    assert "'visits#1' or 'visits#2'" in refused.err
    assert audit(path, "--group", "visits#2").status == 0


def test_a_second_header_orders_the_rows_below_it(case, rows_of, audit, table, tmp_path):
    first, second = rows_of(a=[2, 0, 0, 2], b=[1, 0, 0, 1]), rows_of(b=[1, 0, 2, 1])
    joined = first.to_csv(index=False) + second[["prediction", "group", "label"]].to_csv(index=False)
    assert audit(case("second-header", saved(tmp_path, joined)), "--reference", "a").status == 0
    assert table("gaps").set_index("metric").loc[["fpr", "fnr"], "rate"].tolist() == [0, 0.5]


def test_a_german_export_gives_the_gaps_of_a_clean_file(rows_of, audit, table, tmp_path):
    rows = rows_of(a=[5, 3, 2, 6], b=[4, 4, 1, 3]).assign(weight=lambda rows: 850 + 100 * rows.index)
    assert audit(rows, "--weight", "weight").status == 0
    clean = table("gaps")
    rows["weight"] = [f"{weight:,}".replace(",", ".") for weight in rows["weight"]]
    assert audit(saved(tmp_path, rows.to_csv(sep=";", index=False)), "--weight", "weight").status == 0
    pd.testing.assert_frame_equal(table("gaps"), clean)
