import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fairtrack.commands.run.fitting import fitter
from fairtrack.commands.run.runs import list_runs, split_task
from fairtrack.commands.study.file import load_study


@pytest.fixture(scope="session")
def people():
    """`both` tells the label in either group, `only_a` and `only_b` in one, and the rest in none."""

    def make(size=900, seed=0, noise=12, missing=0.03):
        random = np.random.default_rng(seed)
        names = ["both", "only_a", "only_b", *(f"noise{number}" for number in range(noise))]
        rows = pd.DataFrame(random.normal(size=(size, len(names))), columns=names)
        group = np.where(np.arange(size) % 5 < 3, "a", "b")
        risk = expit(1.5 * rows["both"] + 2 * np.where(group == "a", rows["only_a"], rows["only_b"]))
        rows = rows.round(4).mask(random.random(rows.shape) < missing)
        ids = [f"p{number:05}" for number in range(size)]
        return rows.assign(id=ids, group=group, label=(random.random(size) < risk).astype(int))

    return make


@pytest.fixture(scope="session")
def prepared():
    """A study of `rows` and its one task, as they reach the executors."""

    def make(rows, models=None, reference="a", **design):
        study = load_study(
            {
                "posts": {"features": "all"},
                "tasks": {"ill": {"label": "label", "positive": 1, "negative": 0}},
                "groups": {"column": "group"},
                "models": models or {"logistic": {"kind": "logistic"}},
                "design": {"seeds": 1} | ({} if "splits" in design else {"folds": 5}) | design,
            }
        )
        values = rows.drop(columns=["id", "group", "label", "author"], errors="ignore")
        examples = rows.assign(features=values.astype(str).to_numpy().tolist(), tokens=[()] * len(rows))
        examples["author"] = rows.get("author")
        return study, split_task(study, "ill", examples, reference, list(values))

    return make


@pytest.fixture(scope="session")
def predicted():
    def run(study, data):
        fits = pd.concat(fitter(each, study, data, None)(each) for each in list_runs(study))
        rows = fits.explode(["id", "group", "label", "score", "unit"]).infer_objects()
        return rows.assign(prediction=(rows["score"] >= 0.5).astype(int))

    return run
