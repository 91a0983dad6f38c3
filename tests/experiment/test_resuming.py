"""Reruns, changed inputs and failed fits. The kills are in tests/cluster."""

import json
import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fairtrack
from fairtrack.commands.run import fitting, stages
from fairtrack.commands.run.finished import Keys, digest
from fairtrack.commands.run.runs import split_task
from fairtrack.commands.study.file import load_study
from fairtrack.core.words import RUN, Run
from fairtrack.text.tokens import WordVectors

QUICK = ["models={svm: {kind: svm}}", "deploy.save=false"]


def sets(*assignments):
    return [word for each in (*QUICK, *assignments) for word in ("--set", each)]


def fit_entry(out):
    return json.loads((out / "manifest.json").read_text())["stages"]["fit"]


def started(out):
    return pd.read_parquet(out / "runs").set_index(RUN)["started"]


def test_the_manifest_has_each_runs_device(small_run):
    runs = pd.read_parquet(small_run / "runs")
    assert fit_entry(small_run)["devices"] == runs[[*RUN, "device", "gpu"]].to_dict("records")
    assert (len(runs), set(runs["device"])) == (6, {"cpu"})


def test_failed_fits_lose_no_others_and_only_they_are_tried_again(
    cli, small_study, small_run, tmp_path, monkeypatch
):
    def fitter(first, *arguments):
        def fit(run):
            if run.split == 2 and run.mitigation == "none":
                raise MemoryError("planted")
            if run.split == 3 and run.mitigation == "thresholds":
                os._exit(1)
            return real(run)

        real = fitting.fitter(first, *arguments)
        return fit

    out = shutil.copytree(small_run, tmp_path / "out")
    (out / "models" / "notes.txt").write_text("mine")
    longer = sets("design={splits: 4, mitigations: [none, thresholds]}", "deploy.save=true")
    with monkeypatch.context() as patch:
        patch.setattr(stages, "fitter", fitter)
        outcome = cli("run", small_study, "--out", out, *longer)
    assert outcome.status == 1
    assert "2 of 8 runs failed" in outcome.out
    assert "1 × MemoryError: planted" in outcome.err
    assert "1 × Python worker exited unexpectedly" in outcome.err
    assert cli("run", small_study, "--out", out, *longer, "--stage", "read").status == 0
    assert "not the whole study" in (out / "report.html").read_text()
    results = fairtrack.load_results(out)
    assert results.failures[["split", "mitigation"]].to_numpy().tolist() == [
        [2, "none"],
        [3, "thresholds"],
    ]
    assert results.fairness[["runs", "failed_runs"]].to_numpy().tolist() == [[3, 1], [3, 1]]
    assert results.gaps.groupby("mitigation")["runs"].max().tolist() == [3, 3]
    assert set(results.effects["runs"]) == {2}
    assert not results.recommendations["recommended"].any()
    assert [path.name for path in (out / "models").glob("[!.]*")] == ["notes.txt"]
    assert cli("gate", out, "--max-gap", 0.99).status == 4
    partial = started(out)
    assert partial.isin(started(small_run)).sum() == 2

    assert cli("run", small_study, "--out", out, *longer).status == 0
    assert (len(started(out)), started(out).isin(partial).sum()) == (8, 6)
    assert not (out / "failures").exists()
    assert (out / "models" / "notes.txt").read_text() == "mine"
    assert cli("gate", out, "--max-gap", 0.99).status == 0

    (weights,) = out.glob("models/*/weights.npz")
    weights.unlink()
    assert cli("run", small_study, "--out", out, *longer).status == 0
    assert weights.exists()


def test_a_study_that_stops_keeps_the_earlier_results_and_goes_on_where_it_was(
    cli, small_study, small_run, tmp_path, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    def fail(run):
        raise MemoryError("planted")

    def visible():
        paths = (path for path in out.rglob("*") if not {".unfinished", "finished"} & set(path.parts))
        return {path: path.read_bytes() for path in paths if path.is_file()}

    out = shutil.copytree(small_run, tmp_path / "out")
    before, command = visible(), ("run", small_study, "--out", out, *sets("seed=9"))
    with monkeypatch.context() as patch:
        patch.setattr(stages, "fitter", lambda *_: fail)
        outcome = cli(*command)
    assert outcome.status == 1
    assert "earlier results" in outcome.err
    assert visible() == before
    with monkeypatch.context() as patch:
        patch.setattr(stages, "judge_study", interrupt)
        assert cli(*command).status == 130
    assert visible() == before
    assert cli("report", out).status == 0

    outcome = cli(*command)
    assert outcome.status == 0
    assert "Fitting models: already done" in outcome.err
    assert set(fairtrack.load_results(out).fairness["model"]) == {"svm"}
    assert not {".unfinished", "models", "failures"} & set(os.listdir(out))


@pytest.mark.slow
def test_a_change_to_the_code_of_a_fit_misses_the_cache(process, tmp_path):
    code = shutil.copytree(os.path.dirname(fairtrack.__file__), tmp_path / "fairtrack")
    script = "from fairtrack.commands.run.finished import digest; print(digest('the same data'))"

    def key():
        return process(script, program=(sys.executable, "-c"), PYTHONPATH=str(tmp_path)).out.strip()

    assert key() == digest("the same data")
    (code / "models/svm.py").write_text((code / "models/svm.py").read_text() + "\nCHANGED = True\n")
    assert key() not in ("", digest("the same data"))


@pytest.mark.jvm
def test_a_file_that_changes_but_keeps_its_size_and_time_is_noticed(cli, small_study, tmp_path):
    folder = shutil.copytree(small_study.parent, tmp_path / "study")
    posts, command = folder / "posts.jsonl", ("run", folder / "study.yaml", "--out", tmp_path / "out")
    assert cli(*command, "--stage", "read").status == 0
    assert "already done" in cli(*command, "--stage", "read").err
    before = posts.stat()
    posts.write_text(posts.read_text().replace("Velm", "Vilm"))
    os.utime(posts, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cli(*command, "--stage", "read").status == 0
    assert set(pd.read_parquet(tmp_path / "out/work/posts")["group"]) == {"Oshka", "Vilm"}


def key_of(small_study, *overrides, change=lambda rows: rows, vectors=(("w1", 1.0),), run=None):
    cnn = ("models.cnn.embeddings", "/vectors.txt")
    study = load_study(small_study, [cnn, ("design.mitigations", ["none", "thresholds"]), *overrides])
    numbers = np.arange(100)
    rows = pd.DataFrame({"id": numbers.astype(str), "label": numbers % 2, "author": None})
    rows = change(rows.assign(group=["a"] * 50 + ["b"] * 50, tokens=[[f"w{each}"] for each in numbers]))
    data = split_task(study, "sick", rows, "a")
    words = WordVectors([word for word, _ in vectors], np.float32([[value] for _, value in vectors]))
    run = replace(Run("sick", "cnn", "natural", "thresholds", 0, 0), **(run or {}))
    keys = Keys(study, {"sick": data}, {study.models["cnn"].vectors_path: words})
    return keys.of(run, data.splits["natural", run.split])


def one_row(column, value):
    return lambda rows: rows.assign(**{column: [value, *rows[column][1:]]})


def test_all_that_a_fit_depends_on_changes_its_key(small_study):
    settings = [("seed", 5), ("models.cnn.epochs", 3), ("design", {"folds": 5})]
    settings += [("mitigations", {"thresholds": {"scores": "out-of-fold"}})]
    settings += [("recommend.quality", "balanced_accuracy")]
    values = [("label", 1), ("group", "b"), ("tokens", ["other"]), ("id", "00")]
    keys = [
        key_of(small_study),
        *(key_of(small_study, each) for each in settings),
        *(key_of(small_study, change=one_row(*each)) for each in values),
        *(key_of(small_study, run=each) for each in ({"seed": 1}, {"split": 1}, {"mitigation": "none"})),
        key_of(small_study, change=lambda rows: rows.assign(author=rows.index // 2)),
        key_of(small_study, vectors=[("w1", 2.0)]),
    ]
    assert len(set(keys)) == len(keys)


def test_a_longer_study_changes_no_key(small_study):
    more = [("design.seeds", 9), ("design.splits", 9), ("design.conditions", ["unseen", "natural"])]
    more += [("models.lstm", {"kind": "bilstm"}), ("models.cnn.embeddings", "/moved.txt")]
    vectors = [("of-another-task", 3.0), ("w1", 1.0)]
    assert key_of(small_study, *more, change=lambda rows: rows[::-1], vectors=vectors) == key_of(small_study)


@pytest.mark.parametrize("name", ["gaps", "report.html", "models"])
def test_a_folder_of_the_users_own_is_left_as_it_was(cli, small_study, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert cli("run", small_study, "--out", tmp_path).status == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
