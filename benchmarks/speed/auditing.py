"""`audit`, with its intervals and report, beside Fairlearn's MetricFrame. Both are whole processes."""

from typing import Any

import pandas as pd

from .inputs import Inputs
from .measuring import Measured, call, command, show, show_ratio

SIZE, BOOTSTRAP_SIZE, RESAMPLES = 10_000_000, 100_000, 100


def audit(inputs: Inputs, size: int, times: int) -> Measured:
    options = ["--label", "label", "--positive", 1, "--prediction", "prediction", "--group", "group"]
    return command("audit", inputs.predictions(size), *options, "--out", inputs.fresh("audit"), times=times)


def audit_scores(inputs: Inputs, size: int, times: int) -> Measured:
    """With ids to check for repeats, and scores for AUC. No two rows are then equal."""
    options = ["--label", "label", "--positive", 1, "--score", "score", "--threshold", 0.5]
    options += ["--group", "group", "--out", inputs.fresh("audit")]
    return command("audit", inputs.scores(size), *options, times=times)


def by_fairlearn(path: str, resamples: int | None) -> dict[str, Any]:
    from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate

    rows = pd.read_parquet(path)
    frame = MetricFrame(
        metrics={"fpr": false_positive_rate, "fnr": false_negative_rate},
        y_true=rows["label"],
        y_pred=rows["prediction"],
        sensitive_features=rows["group"],
        **({"n_boot": resamples, "ci_quantiles": [0.025, 0.975]} if resamples else {}),
    )
    return frame.by_group.to_dict()


def compare(inputs: Inputs, times: int) -> None:
    ours = audit(inputs, SIZE, times)
    rates = pd.read_parquet(inputs.work / "audit/rates").set_index("group")
    show("audit", ours)
    theirs = call(by_fairlearn, inputs.predictions(SIZE), None, times=times)
    show("MetricFrame", theirs)
    show_ratio(theirs, ours, "5, and the aim 10")
    show(
        "the rates differ by at most",
        f"{(rates[['fpr', 'fnr']] - pd.DataFrame(theirs.found)).abs().max().max():.0e}",
    )
    show("audit, with ids and scores", scored := audit_scores(inputs, SIZE, times))
    show_ratio(theirs, scored, "none, since MetricFrame does neither")
    ours = audit(inputs, BOOTSTRAP_SIZE, times)
    show(f"audit of {BOOTSTRAP_SIZE:,} rows", ours)
    theirs = call(by_fairlearn, inputs.predictions(BOOTSTRAP_SIZE), RESAMPLES)
    show(f"MetricFrame with {RESAMPLES} resamples of those", theirs)
    show_ratio(theirs, ours, "none")


def small(inputs: Inputs, times: int) -> None:
    show("audit of 10,000 rows; the target is 3 s", audit(inputs, 10_000, times))
