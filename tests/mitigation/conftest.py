import numpy as np
import pandas as pd
import pytest

from fairtrack.commands.run.runs import split_task
from fairtrack.commands.study.file import load_study

SHIFTS = {"a": 0, "b": 1.2, "c": -0.8}
SMALL = {
    "svm": {"C": 0.1},
    "forest": {"trees": 10, "max_depth": 4},
    "mlp": {"units": 8, "epochs": 30},
    "adaboost": {"trees": 10},
    "transformer": {"embeddings": "planted/values", "units": 8, "epochs": 8, "learning_rate": 0.02},
    "cnn": {"filters": 4, "dimensions": 4, "epochs": 1},
}


@pytest.fixture(scope="session")
def biased():
    """Three groups whose `cue` is shifted, so that one threshold flags too many of b and too few of c.

    `accent` gives the group away. Both are there as features, as embeddings and as words.
    """

    def make(size=3000, seed=0, base_rates=(0.5, 0.5, 0.5)):
        random = np.random.default_rng(seed)
        place = random.choice(3, size, p=[0.6, 0.25, 0.15])
        labels = (random.random(size) < np.array(base_rates)[place]).astype(int)
        shifts = np.array(list(SHIFTS.values()))[place]
        values = np.c_[2 * labels + shifts, np.zeros(size), place == 1, place == 2]
        values = values + random.normal(size=(size, 4)) * [1, 1, 0.2, 0.2]
        return pd.DataFrame(
            {
                "id": [f"p{number:05}" for number in range(size)],
                "group": np.array(list(SHIFTS))[place],
                "label": labels,
                "author": None,
                "features": values.astype(str).tolist(),
                "embedding0": list(values),
                "tokens": [
                    (f"cue{2 * row[0]:.0f}", f"w{row[1]:.2f}", f"accent{row[2:].round()}") for row in values
                ],
            }
        )

    return make


@pytest.fixture(scope="session")
def prepared():
    """A study of one model and one mitigation, and its task. Only `told` features reach a model."""

    def make(rows, mitigation, kind="logistic", told=2, condition="natural", **settings):
        study = load_study(
            {
                "posts": {"features": "all"},
                "tasks": {"ill": {"label": "label", "positive": 1, "negative": 0}},
                "groups": {"column": "group"},
                "models": {kind: {"kind": kind, **SMALL.get(kind, {})}},
                "mitigations": {mitigation: settings},
                "design": {"seeds": 1, "folds": 2, "conditions": condition},
            }
        )
        rows = rows.assign(features=rows["features"].str[:told])
        return study, split_task(study, "ill", rows, "a", ["cue", "noise", "accent_b", "accent_c"][:told])

    return make
