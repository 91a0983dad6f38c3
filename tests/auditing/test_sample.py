import shlex

import numpy as np
import pandas as pd
import pytest

import fairtrack


@pytest.fixture(scope="module")
def stream(rows_of):
    rows = rows_of(a=[2700, 700, 300, 6300], b=[210, 70, 90, 630])
    return rows.assign(id=(10**18 + rows.index).astype(str), text="=vela " + rows.index.astype(str))


def follow(cli, drawn, out):
    """Runs the command that `sample` printed."""
    words = shlex.split(drawn.out.splitlines()[-1])[1:]
    return cli(*({"VALUE": 1, "DIR": out}.get(word, word) for word in words))


def test_a_labelled_sheet_gives_the_whole_streams_gap(cli, stream, tmp_path):
    stream.drop(columns="label").to_csv(tmp_path / "stream.csv", index=False)
    path = tmp_path / "sheet.csv"
    command = [
        "sample",
        tmp_path / "stream.csv",
        "--group",
        "group",
        "--prediction",
        "prediction",
        "--size",
        1400,
    ]
    drawn = cli(*command, "--out", path)
    sheet = pd.read_csv(path, dtype={"id": str})
    assert sheet["text"].str.startswith("'=vela").all()
    strata = sheet.groupby(["group", "prediction"])
    assert strata.size().tolist() == [374, 373, 373, 280]
    assert strata["weight"].sum().tolist() == pytest.approx([6600, 3400, 720, 280])

    # A spreadsheet rounds the ids when it saves the labels.
    labelled = sheet.assign(label=sheet["id"].map(stream.set_index("id")["label"]), id="1E+18")
    labelled.to_csv(path, index=False)
    assert follow(cli, drawn, tmp_path / "out").status == 0
    gaps = pd.read_parquet(tmp_path / "out/gaps").set_index("metric")
    assert 0.1 < gaps["ci_low"]["fnr"] < 0.2 < gaps["ci_high"]["fnr"]
    assert gaps["ci_low"]["fpr"] < 0 < gaps["ci_high"]["fpr"]

    assert cli(*command, "--out", path).status == 2
    assert pd.read_csv(path)["label"].notna().all()


def test_the_sheet_depends_on_the_seed_and_not_on_order_or_engine(spark, stream):
    options = {"group": "group", "prediction": "prediction", "size": 50}
    sheet = fairtrack.sample(stream, **options)
    pd.testing.assert_frame_equal(fairtrack.sample(spark.createDataFrame(stream[::-1]), **options), sheet)
    assert len(set(fairtrack.sample(stream, **options, seed=1)["id"]) & set(sheet["id"])) < 10


def test_a_tagger_gives_the_strata(word_tagger):
    posts = pd.DataFrame({"id": range(100), "text": ["zoka"] * 10 + ["vela"] * 89 + ["@someone"]})
    sheet = fairtrack.sample(posts, tagger=word_tagger(["Oshka", "Velm"], ["zoka"]), size=10)
    assert sheet.groupby(["dialect", "text"])["weight"].agg(list).to_dict() == {
        ("Oshka", "zoka"): [2] * 5,
        ("Velm", "vela"): [89 / 5] * 5,
    }


def test_a_size_past_the_input_takes_all_and_one_too_small_is_refused(stream):
    few = stream[::500]
    assert np.array_equal(fairtrack.sample(few, group="group", size=1000)["weight"], np.ones(len(few)))
    with pytest.raises(fairtrack.InputError, match="at least 8"):
        fairtrack.sample(stream, group="group", prediction="prediction", size=7)


def test_the_audit_of_a_tagged_sheet_knows_that_its_groups_are_inferred(cli, stream, word_tagger, tmp_path):
    posts = stream.assign(text=stream["group"].map({"a": "vela", "b": "zoka"}), truth=stream["label"])
    posts.to_csv(tmp_path / "stream.csv")
    tagger, path = word_tagger(["Oshka", "Velm"], ["zoka"]), tmp_path / "sheet.csv"
    drawn = cli(
        "sample",
        tmp_path / "stream.csv",
        "--tagger",
        tagger,
        "--prediction",
        "prediction",
        "--size",
        200,
        "--out",
        path,
    )
    sheet = pd.read_csv(path, dtype={"id": str})
    sheet.assign(label=sheet["id"].map(posts.set_index("id")["truth"])).to_csv(path, index=False)
    assert "Dialect is not race" in follow(cli, drawn, tmp_path / "out").out
    results = fairtrack.load_results(tmp_path / "out")
    assert results.manifest["stages"]["audit"]["inferred"] == "dialect"
    assert results.true_gap_ranges.empty
