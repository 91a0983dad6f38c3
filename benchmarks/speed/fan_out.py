"""How busy the cores are over 200 fits of five kinds, and how near `plan` comes to their time."""

import os

import pandas as pd

from .inputs import Inputs
from .measuring import command, show

MODELS = {
    "svm": {"kind": "svm"},
    "svm-characters": {"kind": "svm", "characters": True},
    "cnn": {"kind": "cnn", "epochs": 5},
    "char-cnn": {"kind": "char-cnn", "epochs": 5},
    "bilstm": {"kind": "bilstm", "epochs": 2, "units": 128},
}


def measure(inputs: Inputs, _: int) -> None:
    study, out = inputs.study("mixed", ["received"], MODELS, splits=5, seeds=1), inputs.fresh("mixed")
    show("plan", " ".join(command("plan", study, times=1).printed.split("\n\n")[-1].split()))
    show("run", command("run", study, "--out", out, times=1))
    runs = pd.read_parquet(out / "runs")
    span = (runs["started"] + runs["seconds"]).max() - runs["started"].min()
    busy = runs["seconds"].sum() / os.cpu_count() / span
    show(f"{len(runs)} fits", f"{runs['seconds'].sum():.0f} s in all, within {span:.0f} s")
    show("busy", f"{busy:.1%}; the target is 90%")
    show("seconds a fit", runs.groupby("model")["seconds"].median().round(2).to_dict())
