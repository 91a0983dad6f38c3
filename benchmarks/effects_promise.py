"""How often the intervals of `effects` hold the truth, which is the mean effect over many studies.

python benchmarks/effects_promise.py
"""

from itertools import product

import numpy as np
import pandas as pd

from fairtrack.experiment.fitting import fit_runs
from fairtrack.experiment.runs import list_runs, sharing_fits, split_task
from fairtrack.experiment.study_file import load_study
from fairtrack.fairness.effects import effects_of

STUDIES, MAJORITY = 200, 1000
DESIGNS = {"5 folds": {"folds": 5}, "10 splits": {"splits": 10, "conditions": "share-100"}}


def people(random, minority):
    """The minority has more positives, a shifted cue, and a feature that half gives it away."""
    other = np.arange(MAJORITY + minority) >= MAJORITY
    labels = (random.random(len(other)) < np.where(other, 0.6, 0.35)).astype(int)
    values = np.c_[2 * labels + 0.5 * other, 2 * other] + random.normal(size=(len(other), 2))
    rows = {"label": labels, "group": np.where(other, "b", "a"), "features": values.astype(str).tolist()}
    return pd.DataFrame(rows).assign(
        id=lambda rows: rows.index.astype(str), author=None, tokens=[()] * len(other)
    )


def one_study(random, minority, design):
    study = load_study(
        {
            "posts": {"features": "all"},
            "tasks": {"ill": {"label": "label", "positive": 1, "negative": 0}},
            "groups": {"column": "group"},
            "models": {"logistic": {"kind": "logistic"}},
            "design": design | {"mitigations": ["none", "reweigh", "thresholds"]},
        }
    )
    data = split_task(study, "ill", people(random, minority), "a", ["cue", "accent"])
    fits = pd.concat(fit_runs(runs, study, data, None) for runs in sharing_fits(study, list_runs(study)))
    rows = fits.explode(["id", "group", "label", "score", "unit"]).infer_objects()
    return effects_of(rows.assign(prediction=(rows["score"] >= 0.5) * 1), "a")


def coverage(effects):
    keys = [effects["mitigation"], effects["metric"], effects["group"].fillna("everyone")]
    found = {}
    for prefix in ("", "gap_"):
        truth = effects[f"{prefix}change"].groupby(keys).transform("mean")
        held = truth.between(effects[f"{prefix}ci_low"], effects[f"{prefix}ci_high"])
        found[f"{prefix}change"] = held[truth.notna()].groupby(keys).mean()
    return pd.DataFrame(found)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    for (name, design), minority in product(DESIGNS.items(), (120, 600)):
        studies = [one_study(random, minority, design) for _ in range(STUDIES)]
        table = coverage(pd.concat(studies, ignore_index=True))
        print(f"{name}, minority {minority}: mean {table.stack().mean():.3f}, least {table.min().min():.3f}")
        print(table.round(3), flush=True)
