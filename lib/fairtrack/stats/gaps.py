"""The `rates` and `gaps` tables: arithmetic on `evidence`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtr

from fairtrack.core.words import ALPHA, CELL, GAP, GROUP, LABEL_NAMES, LABEL_OF, NO_EVIDENCE, UNDEFINED
from fairtrack.stats import intervals
from fairtrack.stats.exact import Chance, chance, holm, summed_gaps
from fairtrack.stats.intervals import Estimate


class _Groups:
    """`evidence` as arrays with a row a group, and a column a label."""

    def __init__(self, evidence: pd.DataFrame) -> None:
        evidence = evidence.sort_values([*GROUP, "label"])
        self.keys = evidence[GROUP].iloc[::2].reset_index(drop=True)
        self.n, errors, self.effective_n, self.weight = (
            evidence[name].to_numpy().reshape(-1, 2) for name in ("n", "errors", "effective_n", "weight")
        )
        self.rate = np.minimum(errors / np.where(self.n > 0, self.n, np.nan), 1)
        self.metrics = {
            metric: intervals.wilson(self.rate[:, label], self.effective_n[:, label])
            for metric, label in LABEL_OF.items()
        }
        self.metrics["balanced_accuracy"] = intervals.balanced_accuracy(*self.metrics.values())

    def counts(self, row: int, label: int) -> tuple[int, int]:
        size = self.effective_n[row, label]
        return round(self.rate[row, label] * size), round(size)


@np.errstate(invalid="ignore")
def rates_of(evidence: pd.DataFrame) -> pd.DataFrame:
    groups = _Groups(evidence)
    wrong = np.nan_to_num(groups.rate) * groups.weight
    true_positives = groups.weight[:, 1] - wrong[:, 1]
    selected = true_positives + wrong[:, 0]
    return groups.keys.assign(
        negatives=groups.n[:, 0],
        positives=groups.n[:, 1],
        **{
            metric + end: part
            for metric in LABEL_OF
            for end, part in zip(("", "_low", "_high"), groups.metrics[metric], strict=True)
        },
        balanced_accuracy=groups.metrics["balanced_accuracy"].value,
        precision=true_positives / selected,
        selection_rate=selected / groups.weight.sum(axis=1),
    )


def gaps_of(evidence: pd.DataFrame, references: Mapping[str, str]) -> pd.DataFrame:
    """`references` names the reference group of each attribute."""
    groups = _Groups(evidence)
    keys = groups.keys.assign(reference=groups.keys["attribute"].map(references))
    family = keys.groupby([*CELL, "attribute"]).ngroup().to_numpy()
    is_reference = (keys["group"] == keys["reference"]).to_numpy()
    rows = np.flatnonzero(~is_reference)
    against = np.flatnonzero(is_reference)[family[rows]]
    tests = np.array([_tests(groups, *pair) for pair in zip(rows.tolist(), against, strict=True)]).reshape(
        -1, 3, 2
    )

    sizes = np.column_stack([groups.n, groups.n.sum(axis=1)])
    parts = []
    for place, (metric, estimate) in enumerate(groups.metrics.items()):
        own, theirs = (Estimate(*(part[chosen] for part in estimate)) for chosen in (rows, against))
        figures = {
            "metric": metric,
            "rate": own.value,
            "reference_rate": theirs.value,
            "n": sizes[rows, place],
            "reference_n": sizes[against, place],
            **dict(zip(("gap", "ci_low", "ci_high"), intervals.difference(own, theirs), strict=True)),
            **dict(zip(("ratio", "ratio_low", "ratio_high"), intervals.ratio(own, theirs), strict=True)),
            "p_value": tests[:, place, 0],
            "noise_floor": tests[:, place, 1],
        }
        parts.append(pd.concat([keys.iloc[rows], pd.DataFrame(figures, index=rows)], axis=1))
    gaps = pd.concat(parts).sort_index(kind="stable")
    by_family = gaps["p_value"].groupby(family[gaps.index])
    gaps["p_adjusted"] = by_family.transform(lambda p_values: holm(p_values.to_numpy())).to_numpy()
    gaps["p_overall"] = holm(gaps["p_value"].to_numpy())
    gaps["verdict"] = np.select(
        [gaps["gap"].isna(), gaps["p_adjusted"] < ALPHA], [UNDEFINED, GAP], NO_EVIDENCE
    )
    lacking = dict(zip(rows, (groups.n[rows] == 0), strict=True))
    lacking_in_reference = dict(zip(rows, (groups.n[against] == 0), strict=True))
    gaps["reason"] = [
        _why_undefined(row, lacking[row.Index], lacking_in_reference[row.Index])
        if row.verdict == UNDEFINED
        else _why(row, count)
        for row, count in zip(gaps.itertuples(), by_family.transform("count"), strict=True)
    ]
    return gaps.reset_index(drop=True)


def _tests(groups: _Groups, row: int, reference: int) -> list[tuple[float, float]]:
    """The p-value and the noise floor for FPR, FNR and balanced accuracy."""
    chances: list[Chance | None] = [
        chance(*groups.counts(row, label), *groups.counts(reference, label))
        if groups.n[row, label] and groups.n[reference, label]
        else None
        for label in (0, 1)
    ]
    results = [(each.p_value, each.noise_floor) if each else (np.nan, np.nan) for each in chances]
    if not (chances[0] and chances[1]):
        return [*results, (np.nan, np.nan)]
    p_value, floor = summed_gaps(chances[0], chances[1])
    # Opposite gaps in FPR and FNR can cancel, and pooled rates then misjudge the spread of their sum.
    rate, size = groups.rate[[row, reference]], groups.effective_n[[row, reference]]
    if spread := np.sqrt((rate * (1 - rate) / size).sum()):
        p_value = max(p_value, 2 * ndtr(-abs((rate[0] - rate[1]).sum()) / spread))
    return [*results, (p_value, floor / 2)]


def _why_undefined(row: pd.Series, lacking: np.ndarray, lacking_in_reference: np.ndarray) -> str:
    among = "" if row.condition == "audit" else " that were tested"
    labels = [LABEL_OF[row.metric]] if row.metric in LABEL_OF else [0, 1]
    return " ".join(
        f"The group {name} has no {LABEL_NAMES[label]} examples{among}."
        for name, absent in ((row.group, lacking), (row.reference, lacking_in_reference))
        for label in labels
        if absent[label]
    )


def _why(row: pd.Series, tests: int) -> str:
    corrected = f", corrected for {tests:,} comparisons," if tests > 1 else ""
    if row.verdict == GAP:
        return f"The exact test{corrected} finds more than chance would give."
    if row.ci_low > 0 or row.ci_high < 0:
        return f"The interval excludes zero, but by the exact test{corrected} this could be chance."
    return f"This could be chance, yet a gap from {row.ci_low:+.3f} to {row.ci_high:+.3f} is not ruled out."
