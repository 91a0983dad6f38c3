from dataclasses import replace

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def long():
    """From a row an item and a column a rater, to a row a rating."""

    def make(matrix):
        wide = pd.DataFrame(matrix).rename_axis("item").reset_index()
        return wide.melt("item", var_name="rater", value_name="rating")

    return make


@pytest.fixture(scope="session")
def planted():
    """Five raters with 5% errors. Dora also misses 70% of the positive items about women."""
    random = np.random.default_rng(1)
    items = pd.DataFrame({"item": [f"post-{n}" for n in range(300)], "truth": random.random(300) < 0.5})
    items["sex"] = np.where(items.index < 130, "women", "men")
    rows = items.merge(pd.DataFrame({"rater": ["Anke", "Bram", "Cleo", "Dora", "Emil"]}), "cross")
    missed = (rows["rater"] == "Dora") & (rows["sex"] == "women") & (random.random(len(rows)) < 0.7)
    positive = (rows["truth"] ^ (random.random(len(rows)) < 0.05)) & ~missed
    rows["rating"] = np.where(positive, "case", "control")
    return rows[random.random(len(rows)) < 0.9].drop(columns="truth")


@pytest.fixture
def command(cli):
    """As `cli`, with the wrapping of lines undone."""

    def run(*arguments):
        done = cli(*arguments)
        return replace(done, out=" ".join(done.out.split()), err=" ".join(done.err.split()))

    return run


@pytest.fixture
def raters(command, tmp_path):
    """Runs on a frame or a file's text, into `tmp_path / "out"`. A later option replaces an earlier one."""

    def run(rows, *options):
        path = tmp_path / "ratings.csv"
        path.write_text(rows if isinstance(rows, str) else rows.to_csv(index=False))
        plain = ["--item", "item", "--rater", "rater", "--rating", "rating", "--out", tmp_path / "out"]
        return command("raters", path, *plain, *options)

    return run


@pytest.fixture
def table(tmp_path):
    return lambda name: pd.read_parquet(tmp_path / "out" / name)
