"""The effects of a mitigation, and the recommendation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from fairtrack.mitigation.recommending import recommendations_of
from fairtrack.mitigation.settings import Recommend
from fairtrack.report.charts import front_chart
from fairtrack.stats.effects import effects_of

CELL = {"task": "t", "model": "m", "condition": "natural"}


def predictions(before, after, size=400, splits=1):
    """Each has the false positives of a and of b, among `size` negatives. No positive is missed."""
    rows = [
        {"mitigation": name, "split": split, "id": f"{group}{label}-{number}", "group": group, "label": label}
        | {"prediction": int(label or number < wrong)}
        for name, errors in (("none", before), ("tried", after))
        for group, wrong in zip("ab", errors, strict=True)
        for split in range(splits)
        for label in (0, 1)
        for number in range(size)
    ]
    return pd.DataFrame(rows).assign(seed=0, unit=lambda rows: rows["id"], **CELL)


def fpr(table):
    return effects_of(table, "a").query("metric == 'fpr'").set_index("group")


def test_a_change_has_the_interval_of_paired_proportions():
    table = predictions((40, 120), (40, 60))
    row = fpr(table).loc["b"]
    assert row[["before", "after", "gap_before", "gap_after"]].tolist() == pytest.approx(
        [0.3, 0.15, 0.2, 0.05]
    )
    # Wald's, from 60 and 0 discordant pairs.
    reach = 1.96 * np.sqrt(60 - 60**2 / 400) / 400
    assert [row.ci_low, row.ci_high] == pytest.approx([-0.15 - reach, -0.15 + reach], abs=0.001)
    f1 = effects_of(table, "a").query("metric == 'f1'")["after"].item()
    assert f1 == pytest.approx(
        f1_score(*table.query("mitigation == 'tried'")[["label", "prediction"]].T.values)
    )


def test_testing_the_same_examples_again_is_no_more_evidence():
    once, often = (fpr(predictions((40, 120), (40, 60), splits=splits)) for splits in (1, 6))
    assert often["ci_low"].tolist() == pytest.approx(once["ci_low"].tolist())
    assert once.loc["a", "ci_low"] < 0 < once.loc["a", "ci_high"]


@pytest.mark.parametrize(
    ("after", "flag"),
    [((40, 50), "no"), ((110, 120), "yes"), ((300, 120), "yes"), ((42, 120), "possibly"), ((42, 50), "no")],
)
def test_levelling_down_is_flagged(after, flag):
    assert fpr(predictions((40, 120), after))["levelled_down"].tolist() == [flag, "no"]


def test_a_handful_of_examples_sets_no_standard():
    table = predictions((40, 120), (110, 120))
    few = table.query("id in ['a0-0', 'a0-1']").assign(group="few", id=lambda rows: rows["id"] + "x")
    few["prediction"] = (few["mitigation"] == "tried") * 1
    assert fpr(pd.concat([table, few]))["levelled_down"].tolist() == ["yes", "no", None]


def test_a_chart_of_many_candidates_keeps_the_front_and_the_choice():
    rows = pd.DataFrame({"model": [f"m{n}" for n in range(40)], "f1": np.linspace(0.9, 0.5, 40)})
    rows = rows.assign(task="t", condition="natural", mitigation="x", fped=0.3, fned=0.3, recommended=0)
    rows.loc[39, "fned"], rows.loc[35, "recommended"] = 0.1, 1
    names = front_chart(rows, "f1").names
    assert (len(names), names[-2:]) == (30, ["m35, x (recommended)", "m39, x"])


def recommended(settings=None, **candidates):
    """Each has its false positives in a and in b, whether it needs the group, and its unsolved runs."""
    candidates = {"none": (10, 40, False, 0)} | candidates
    validations = pd.DataFrame(
        CELL | {"mitigation": name, "seed": 0, "group": group, "tp": 500, "fn": 0, "fp": fp, "tn": 200 - fp}
        for name, row in candidates.items()
        for group, fp in zip("ab", row, strict=False)
    )
    cells = pd.DataFrame(
        CELL | {"mitigation": name, "needs_group": row[2], "unsolved": row[3]}
        for name, row in candidates.items()
    )
    table = recommendations_of(validations, cells, Recommend(**settings or {}), "f1")
    return table.query("recommended")["mitigation"].item()


def test_the_fairest_within_the_limit_is_recommended():
    candidates = {"cheap": (20, 35, False, 0), "dear": (45, 45, False, 0)}
    assert recommended(**candidates) == "cheap"
    assert recommended({"max_loss": 0.05}, **candidates) == "dear"
    assert recommended({"max_loss": 0}, **candidates) == "none"


def test_what_needs_the_group_can_be_barred_and_loses_a_tie():
    told = (20, 20, True, 0)
    assert recommended(told=told, blind=(20, 30, False, 0)) == "told"
    assert recommended({"use_group": False}, told=told, blind=(20, 30, False, 0)) == "blind"
    assert recommended(told=told, blind=(20, 21, False, 0)) == "blind"


def test_neither_a_trifle_nor_an_unsolved_method_is_recommended():
    assert recommended(trifle=(10, 39, False, 0), unsolved=(20, 20, False, 1)) == "none"
