"""The `rates` and `fairness` tables: arithmetic on sums. An undefined figure is NaN."""

import numpy as np
import pandas as pd

from fairtrack.core.words import CELL, COUNTS, GROUP, RUN, WEIGHTED
from fairtrack.stats.evidence import Rates
from fairtrack.stats.exact import chance
from fairtrack.stats.intervals import balanced_accuracy


@np.errstate(invalid="ignore")
def rates_of(evidence: pd.DataFrame) -> pd.DataFrame:
    rates = Rates(evidence)
    fpr, fnr = rates.estimate(0), rates.estimate(1)
    wrong = np.nan_to_num(rates.rate) * rates.weight
    true_positives = rates.weight[:, 1] - wrong[:, 1]
    selected = true_positives + wrong[:, 0]
    groups = evidence[GROUP].drop_duplicates(ignore_index=True)
    return groups.assign(
        negatives=rates.n[:, 0],
        positives=rates.n[:, 1],
        **fpr.columns("fpr"),
        **fnr.columns("fnr"),
        balanced_accuracy=balanced_accuracy(fpr, fnr).value,
        precision=true_positives / selected,
        selection_rate=selected / rates.weight.sum(axis=1),
    )


@np.errstate(divide="ignore", invalid="ignore")
def equality_difference(errors: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """FPED or FNED: the sum over groups, the last axis, of |overall rate - the group's rate|."""
    overall = errors.sum(axis=-1, keepdims=True) / sizes.sum(axis=-1, keepdims=True)
    return np.abs(errors / sizes - overall).sum(axis=-1)


def noise_floor(errors: np.ndarray, sizes: np.ndarray) -> float:
    """The mean equality difference if as many errors fell on the same examples regardless of group."""
    if not sizes.all():
        return np.nan
    wrong, total = int(errors.sum()), int(sizes.sum())
    # A group's distance from the overall rate is its gap to all the others, times their share.
    return sum(
        chance(own, size, wrong - own, total - size).noise_floor * (1 - size / total)
        for own, size in zip(errors.tolist(), sizes.tolist(), strict=True)
    )


@np.errstate(divide="ignore", invalid="ignore")
def run_figures(counts: np.ndarray) -> dict[str, np.ndarray]:
    """From tp, fp, fn and tn on the first axis and groups on the last, to figures over the axes between."""
    tp, fp, fn, tn = counts.sum(axis=-1)
    return {
        "precision": tp / (tp + fp),
        "recall": tp / (tp + fn),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
        "fped": equality_difference(counts[1], counts[1] + counts[3]),
        "fned": equality_difference(counts[2], counts[2] + counts[0]),
    }


def fairness_of(confusion: pd.DataFrame) -> pd.DataFrame:
    """Every run of a cell must have a row for each of its groups."""
    rows = []
    for keys, cell in confusion.sort_values([*RUN, "group"]).groupby([*CELL, "attribute"]):
        shape = (len(COUNTS), -1, cell["group"].nunique())
        tp, fp, fn, tn = cell[COUNTS].to_numpy(np.int64).T.reshape(shape)
        runs = pd.DataFrame(run_figures(cell[WEIGHTED].to_numpy(float).T.reshape(shape)))
        runs["fped_floor"] = list(map(noise_floor, fp, fp + tn))
        runs["fned_floor"] = list(map(noise_floor, fn, fn + tp))
        defined = {"runs": len(runs), "fped_runs": runs["fped"].count(), "fned_runs": runs["fned"].count()}
        rows.append(dict(zip([*CELL, "attribute"], keys, strict=True)) | runs.mean().to_dict() | defined)
    return pd.DataFrame(rows)


def with_effective_floors(fairness: pd.DataFrame, evidence: pd.DataFrame) -> pd.DataFrame:
    """For cells of one run, whose rows may have weights or share authors: floors from effective counts."""
    fairness = fairness.set_index([*CELL, "attribute"])
    for (*keys, label), groups in evidence.groupby([*CELL, "attribute", "label"]):
        errors = (groups["errors"] / groups["n"]).fillna(0) * groups["effective_n"]
        counts = (each.round().to_numpy(np.int64) for each in (errors, groups["effective_n"]))
        fairness.loc[tuple(keys), "fned_floor" if label else "fped_floor"] = noise_floor(*counts)
    return fairness.reset_index()
