"""The `comparisons` table: is a model better, or less fair, than the baseline?"""

import numpy as np
import pandas as pd
import scipy
from scipy import sparse

from fairtrack.core.words import CELL, QUALITY
from fairtrack.stats.rates import equality_difference, run_figures

EQUALITY = {"fped": 0, "fned": 1}
METRICS = (*QUALITY, *EQUALITY)
_MARKS = {"c": 0.001, "b": 0.01, "a": 0.05}
_RESAMPLES, _RESAMPLES_AT_ONCE = 2000, 100


def wilcoxon(differences: np.ndarray) -> float:
    """The paper's test, that the differences lie above zero."""
    if not differences.any():
        return 1.0
    # Rounded, so that differences that are equal but for their last bits tie.
    return float(scipy.stats.wilcoxon(differences.round(12), alternative="greater").pvalue)


def nadeau_bengio(by_split: np.ndarray, test_to_train: float) -> float:
    """Two-sided. One split says nothing of how splits vary, and gives NaN."""
    if len(by_split) < 2:
        return np.nan
    if not by_split.any():
        return 1.0
    spread = np.sqrt((1 / len(by_split) + test_to_train) * by_split.var(ddof=1))
    return float(2 * scipy.stats.t.sf(abs(by_split.mean()) / spread, len(by_split) - 1)) if spread else np.nan


def compare_models(
    predictions: pd.DataFrame,
    baseline: str,
    groups: list[str],
    test_to_train: float,
    resamples: int = _RESAMPLES,
    metrics: tuple[str, ...] = METRICS,
) -> pd.DataFrame:
    """`predictions` are those of one task, condition and mitigation."""
    by_model = dict(list(predictions.groupby("model")))
    rows = []
    for model in sorted(by_model.keys() - {baseline}) if baseline in by_model else ():
        pairs = _paired(by_model[model], by_model[baseline], groups)
        if pairs.empty:
            # Failed runs have left the two with none in common.
            continue
        ours, theirs = (run_figures(_counts(pairs, name, len(groups))) for name in ("prediction", "baseline"))
        splits = pairs.groupby("run")["split"].first().to_numpy()
        for metric in metrics:
            differences = ours[metric] - theirs[metric]
            defined = ~np.isnan(differences)
            row = pairs.iloc[0][CELL].to_dict() | {"baseline": baseline, "metric": metric, "mark": ""}
            row["runs"] = len(splits)
            if defined.any():
                p_value = wilcoxon(differences[defined])
                row |= {"difference": differences[defined].mean(), "p_wilcoxon": p_value}
                row["mark"] = next((mark for mark, level in _MARKS.items() if p_value <= level), "")
                if metric not in EQUALITY:
                    by_split = pd.Series(differences).groupby(splits).mean().dropna().to_numpy()
                    row["p_corrected"] = nadeau_bengio(by_split, test_to_train)
                else:
                    tested = pairs[defined[pairs["run"]] & (pairs["label"] == EQUALITY[metric])]
                    row["p_corrected"] = _resampled(tested, len(groups), resamples)
            rows.append(row)
    return pd.DataFrame(rows)


def _paired(model: pd.DataFrame, baseline: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    """Both predictions for each example of each run. A model with one seed stands beside every seed."""
    keys = ["split", "id"]
    if model["seed"].any() and baseline["seed"].any():
        keys.append("seed")
    elif baseline["seed"].any():
        model = model.drop(columns="seed")
    columns = [*keys, "prediction"] if "seed" in model else [*keys, "seed", "prediction"]
    pairs = model.merge(baseline[columns].rename(columns={"prediction": "baseline"}), on=keys)
    pairs = pairs.sort_values(["split", "seed", "id"], ignore_index=True)
    return pairs.assign(
        run=pairs.groupby(["split", "seed"]).ngroup(), group=pd.Categorical(pairs["group"], groups).codes
    )


def _counts(pairs: pd.DataFrame, prediction: str, groups: int) -> np.ndarray:
    counts = np.zeros((4, pairs["run"].max() + 1, groups))
    np.add.at(counts, (3 - 2 * pairs[prediction] - pairs["label"], pairs["run"], pairs["group"]), 1)
    return counts


def _resampled(pairs: pd.DataFrame, groups: int, resamples: int) -> float:
    """The larger of two p-values, since each fails where the other holds.

    A bootstrap of units and runs is too sure when the models differ on only a few examples. Swapping the
    models' answers unit by unit is exact then, but too sure when their gaps have opposite signs.
    """
    runs, units = (pd.factorize(pairs[name], sort=True)[0] for name in ("run", "unit"))
    place = (runs * groups + pairs["group"].to_numpy(), units)
    shape = ((runs.max() + 1) * groups, units.max() + 1)
    sizes, ours, theirs = (
        sparse.csr_array((np.asarray(values, float), place), shape)
        for values in (
            np.ones(len(pairs)),
            *(pairs[name] != pairs["label"] for name in ("prediction", "baseline")),
        )
    )

    def by_run(errors: np.ndarray, size: np.ndarray) -> np.ndarray:
        return equality_difference(*(each.T.reshape(each.shape[1], -1, groups) for each in (errors, size)))

    size, our_errors, their_errors = (each.sum(axis=1)[:, None] for each in (sizes, ours, theirs))
    seen = (by_run(our_errors, size) - by_run(their_errors, size)).mean()
    random = np.random.default_rng(0)
    reversed_sign = as_large = 0
    for _ in range(resamples // _RESAMPLES_AT_ONCE):
        weights = random.exponential(size=(shape[1], _RESAMPLES_AT_ONCE))
        weighted = sizes @ weights
        drawn = by_run(ours @ weights, weighted) - by_run(theirs @ weights, weighted)
        reversed_sign += np.sum((drawn * random.exponential(size=drawn.shape)).sum(axis=1) * seen <= 0)
        # Half of the weights lie above their median, which makes a fair coin of each.
        moved = (theirs - ours) @ (weights > np.log(2)).astype(float)
        swapped = (by_run(our_errors + moved, size) - by_run(their_errors - moved, size)).mean(axis=1)
        as_large += np.sum(np.abs(swapped) >= abs(seen) - 1e-12)
    return min(float(max(2 * reversed_sign, as_large) + 1) / (resamples + 1), 1)
