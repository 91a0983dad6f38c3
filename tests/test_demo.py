import re

import pytest

import fairtrack
from fairtrack.commands.demo.corpus import synthetic_posts


@pytest.fixture(scope="module")
def demo(process, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    outcome = process("demo", "--out", out)
    assert outcome.status == 0, outcome.err
    return outcome, out


@pytest.mark.jvm
def test_it_ends_with_intervals_that_cover_the_planted_gaps(demo):
    rows = re.findall(
        r"(F[PN]R (?:gap|like for like)) +(\w+)" + r" +([+-][.\d]+)" * 4 + r" +(\S+)", demo[0].out
    )
    expected = {"FNR gap": (0.2, "gap"), "FNR like for like": (0.2, "gap")}
    expected |= {"FPR gap": (0.1, "gap"), "FPR like for like": (0, "no-evidence")}
    assert {(rate, model) for rate, model, *_ in rows} == {
        (rate, model) for rate in expected for model in ("svm", "cnn", "bilstm")
    }
    for rate, _, planted, _, low, high, verdict in rows:
        assert (float(planted), verdict) == expected[rate]
        assert float(low) < float(planted) < float(high) < float(low) + 0.1


@pytest.mark.jvm
def test_its_report_tells_the_two_causes_apart(demo, opened):
    missed, flagged = opened(demo[1]).locator(".findings > li").all_inner_texts()
    assert "are missed more often" in missed
    assert "That is not explained by the kind of post" in missed
    assert "are wrongly flagged more often" in flagged
    assert "Most of that goes with the kind of post" in flagged
    assert "The model is weak on posts with no link," in flagged


def test_with_no_gap_planted_it_finds_none(spark, demo, tmp_path):
    synthetic_posts(8000, seed=2, gap=0, links=True).to_json(
        tmp_path / "posts.jsonl", orient="records", lines=True
    )
    overrides = {"posts.path": tmp_path / "posts.jsonl", "models": {"svm": {"kind": "svm"}}}
    results = fairtrack.run(demo[1] / "synthetic/study.yaml", tmp_path / "out", overrides=overrides)
    assert results.gaps["verdict"].tolist() == ["no-evidence"] * 3
    assert fairtrack.gate(results, 0.05).outcome == "pass"


@pytest.mark.jvm
def test_it_shows_progress_and_no_library_noise(demo):
    assert "Fitting models: done" in demo[0].err
    assert not re.search(
        "WARN|INFO|tensorflow|oneDNN|cuda|log4j|Setting default log", demo[0].err + demo[0].out
    )


def test_help_loads_nothing_heavy(process):
    outcome = process("audit", "--help", PYTHONPROFILEIMPORTTIME="1")
    assert "--prediction" in outcome.out
    assert "typer" in outcome.err
    assert not re.search(r"\| +(pyspark|pandas|numpy|pyarrow|scipy|keras)$", outcome.err, re.MULTILINE)
