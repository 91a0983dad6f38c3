"""Each gap is given again with the surest tags and with looser ones."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fairtrack
from fairtrack.classifiers.tagger.loading import load_tagger
from fairtrack.report.pages import page_of
from fairtrack.stats.sensitivity import cuts_of
from fairtrack.storage.results import Results


@pytest.fixture(scope="module")
def posts(published, mixed_posts):
    texts = mixed_posts(6000, 3)
    scores = load_tagger(str(published)).answers(pa.record_batch([texts], ["text"]))["score"].to_numpy()
    posts = pd.DataFrame({"text": texts, "tag_score": scores, "label": np.arange(6000) % 2})
    return posts.assign(aae=scores > 0.5, draw=np.random.default_rng(0).random(6000))


def audit(posts, published, false_alarms, **options):
    rows = posts.assign(answer=np.where(posts["label"], 1, posts["draw"] < false_alarms))
    return rows, fairtrack.audit(
        rows, tagger=published, label="label", positive=1, prediction="answer", **options
    )


def fpr_rows(results):
    return results.tag_sensitivity.query("metric == 'fpr'").set_index("tags")


def test_the_gaps_are_those_of_an_audit_with_the_groups_drawn_by_hand(posts, published):
    rows, results = audit(posts, published, posts["tag_score"] / 2, metric=["selection"])
    middle = rows.groupby("aae")["tag_score"].transform("median")
    surest = rows[np.where(rows["aae"], rows["tag_score"] >= middle, rows["tag_score"] <= middle)]
    taken = min(rows["aae"].sum(), (~rows["aae"]).sum() // 2)
    looser = rows.assign(aae=rows["tag_score"].rank(ascending=False) <= rows["aae"].sum() + taken)
    for tags, expected in {"surest": surest, "usual": rows, "looser": looser}.items():
        by_hand = fairtrack.audit(
            expected,
            group="aae",
            reference=False,
            label="label",
            positive=1,
            prediction="answer",
            metric=["selection"],
        ).gaps.set_index("metric")
        found = (
            results.tag_sensitivity[results.tag_sensitivity["tags"] == tags]
            .set_index("metric")
            .loc[by_hand.index]
        )
        # Equal margins stay together, so the cuts differ by a few posts.
        np.testing.assert_allclose(found[["n", "reference_n"]], by_hand[["n", "reference_n"]], rtol=0.02)
        np.testing.assert_allclose(
            found[["gap", "ci_low", "ci_high"]], by_hand[["gap", "ci_low", "ci_high"]], atol=0.005
        )
    assert fpr_rows(results)["gap"]["surest"] > fpr_rows(results)["gap"]["usual"] + 0.03
    (finding,) = page_of(results).findings
    assert "The verdict stays." in finding.claims[0].inferred
    assert not any("depends on the tag" in remark for remark in finding.remarks)


def test_a_gap_that_rests_on_the_unsure_tags_is_said_to(posts, published, tmp_path):
    unsure = posts["aae"] & (posts["tag_score"] < posts["tag_score"][posts["aae"]].quantile(0.45))
    _, results = audit(posts, published, np.where(unsure, 0.6, 0.1), out=tmp_path)
    assert fpr_rows(results)["verdict"].to_dict() == {
        "surest": "no-evidence",
        "usual": "gap",
        "looser": "gap",
    }
    (finding,) = page_of(results).findings
    assert "The verdict depends on the tag." in finding.claims[0].inferred
    assert "The verdict depends on the tag for 1 of the 2 comparisons" in finding.remarks[0]
    assert "half as many" not in finding.remarks[0]
    assert "AAE · surest tags" in (tmp_path / "report.html").read_text()
    assert len(pd.read_csv(tmp_path / "report-tables/tag-sensitivity.csv")) == 9


def test_spark_gives_the_same_table(spark, posts, published):
    rows, local = audit(posts[:1000], published, 0.2)
    on_spark = fairtrack.audit(
        spark.createDataFrame(rows), tagger=published, label="label", positive=1, prediction="answer"
    )
    pd.testing.assert_frame_equal(on_spark.tag_sensitivity, local.tag_sensitivity)


def test_only_the_largest_group_yields_and_to_a_group_that_is_there():
    margins = pd.DataFrame(
        [
            *(("big", "small", margin, 10) for margin in range(10)),
            *(("big", "absent", margin, 1) for margin in range(10)),
            *(("small", "big", margin, 5) for margin in range(4)),
        ],
        columns=["group", "runner_up", "margin", "weight"],
    )
    cuts = cuts_of(margins.assign(task="t")).set_index(["group", "runner_up"])
    assert cuts["sure_from"].tolist() == [5, 5, 2]
    assert cuts["yields_below"].to_dict() == {("big", "absent"): 0, ("big", "small"): 2, ("small", "big"): 0}


@pytest.mark.parametrize("given", [{}, {"tagger_precision": (0.8, 0.9)}, {"tagger_recall": (0.5, 1)}])
def test_a_true_gap_is_spoken_of_only_for_an_accuracy_that_was_given(posts, published, tmp_path, given):
    _, results = audit(posts, published, np.where(posts["aae"], 0.3, 0.15), out=tmp_path, **given)
    assert ("true gap would be" in (tmp_path / "report.html").read_text()) == bool(given)
    assert results.true_gap_ranges.empty != bool(given)


def test_ranges_that_an_earlier_release_assumed_are_not_shown(posts, published):
    rates = np.where(posts["aae"], 0.3, 0.15)
    plain, assumed = (
        audit(posts, published, rates, **given)[1] for given in ({}, {"tagger_recall": (0.5, 1)})
    )
    earlier = Results(plain.record, {**plain.tables, "true_gap_ranges": assumed.true_gap_ranges})
    assert "true gap" not in page_of(earlier).findings[0].claims[0].inferred
