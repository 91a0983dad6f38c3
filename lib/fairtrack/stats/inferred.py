"""What it does to a gap that the groups were inferred by a tagger."""

from itertools import product

import numpy as np
import pandas as pd

from fairtrack.core.words import CELL, GROUP, LABEL_OF

_DRAWS = 4000
_STEPS = 51
_JEFFREYS = 0.5


@np.errstate(divide="ignore", invalid="ignore")
def true_gap_ranges(
    gaps: pd.DataFrame, evidence: pd.DataFrame, precision: tuple[float, float], recall: tuple[float, float]
) -> pd.DataFrame:
    """If the two make their errors independently, observed gap = true gap × (PPV + NPV - 1).

    That holds for two groups only. `precision` and `recall` are the tagger's for its rarer tag.
    """
    family = evidence.groupby([*CELL, "attribute"])
    pairs = evidence[family["group"].transform("nunique") == 2]
    rows = gaps.assign(label=gaps["metric"].map(LABEL_OF)).dropna(subset=["label", "gap"])
    # By the whole group's weight, so that it is the same tag for FPR and for FNR.
    pairs = pairs.assign(whole=pairs.groupby(GROUP)["weight"].transform("sum")).sort_values(
        ["whole", "group"]
    )
    by_label = pairs.groupby([*CELL, "attribute", "label"])
    rarer = {
        "tagged": by_label["weight"].first() / by_label["weight"].sum(),
        "rarer": by_label["group"].first(),
    }
    rows = rows.astype({"label": int}).merge(
        pd.DataFrame(rarer).reset_index(), on=[*CELL, "attribute", "label"]
    )

    # A row for each accuracy, and a column for each gap.
    ppv, found = np.array(list(product(*(np.linspace(*ends, _STEPS) for ends in (precision, recall))))).T[
        ..., None
    ]
    tagged, rates = rows["tagged"].to_numpy(), rows[["rate", "reference_rate"]].to_numpy().T
    missed = ppv * tagged * (1 / found - 1) / (1 - tagged)
    of_rarer, of_other = np.where(rows["rarer"] == rows["group"], rates, rates[::-1])
    true_gap = (of_rarer - of_other) / (ppv - missed)
    true_rates = np.array([of_rarer + (1 - ppv) * true_gap, of_other - missed * true_gap])
    # The data rule out an accuracy under which a true rate would be no rate.
    possible = (ppv > missed) & (np.abs(true_rates - 0.5) <= 0.5 + 1e-9).all(axis=0)
    factors = np.where(possible, ppv - missed, np.nan)

    def undiluted(column: str) -> np.ndarray:
        return np.clip(rows[column].to_numpy() / factors, -1, 1)

    return rows.assign(
        low=np.fmin.reduce(undiluted("gap")),
        high=np.fmax.reduce(undiluted("gap")),
        ci_low=np.fmin.reduce(undiluted("ci_low")),
        ci_high=np.fmax.reduce(undiluted("ci_high")),
        precision_low=precision[0],
        precision_high=precision[1],
        recall_low=recall[0],
        recall_high=recall[1],
    )


def corrected_gaps(evidence: pd.DataFrame, sample: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Prediction-powered inference, stratified. `sample` has moments by tag and `reported` group.

    All the examples tell how many of each tag are errors and how many are right. The sample tells who
    really wrote each of those kinds. So the tagger's errors need not be independent of the classifier's.
    """
    reported = sorted({*sample["reported"], reference})
    keys = [*CELL, "attribute", "label"]
    samples = dict(list(sample.groupby(keys)))
    rows = []
    for cell, tags in evidence[evidence["n"] > 0].groupby(keys):
        known = samples.get(cell, sample.iloc[:0])
        rates, draws = _rates_by_report(tags, known, reported)
        base = reported.index(reference)
        for at, group in enumerate(reported):
            if at != base:
                gap = rates[at] - rates[base]
                low, high = np.nanquantile(draws[:, at] - draws[:, base], [0.025, 0.975])
                rows.append(
                    dict(zip(keys, cell, strict=True))
                    | {"group": group, "reference": reference, "metric": list(LABEL_OF)[cell[-1]]}
                    | {"reported": int(known["n"].sum()), "rate": rates[at], "reference_rate": rates[base]}
                    | {"gap": gap, "ci_low": np.minimum(low, gap), "ci_high": np.maximum(high, gap)}
                )
    return pd.DataFrame(rows)


@np.errstate(divide="ignore", invalid="ignore")
def _rates_by_report(
    tags: pd.DataFrame, known: pd.DataFrame, reported: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Each reported group's error rate, and draws of it from the posterior under Jeffreys' prior."""
    grid = pd.MultiIndex.from_product([tags["group"], reported])
    sums = {
        name: column.astype(float).fillna(0).to_numpy().reshape(len(tags), -1)
        for name, column in known.set_index(["group", "reported"])
        .select_dtypes("number")
        .reindex(grid)
        .items()
    }
    # Axes: wrong or right, tag, reported group.
    seen = np.maximum([sums["we"], sums["w"] - sums["we"]], 0)
    of_rows = np.array([sums["wwe"], sums["ww"] - sums["wwe"]])
    of_units = np.array([sums["uee"], sums["uww"] - 2 * sums["uwe"] + sums["uee"]])
    total = seen.sum(axis=2, keepdims=True)
    worth = total / np.maximum(of_rows, of_units).sum(axis=2, keepdims=True)

    rate = (tags["errors"] / tags["n"]).to_numpy()
    shares, weight = np.array([rate, 1 - rate])[..., None], tags["weight"].to_numpy()[:, None]
    wrong, right = np.where(shares > 0, shares * weight * seen / total, 0).sum(axis=1)

    random = np.random.default_rng(0)
    outcomes = random.gamma(
        shares * tags["effective_n"].to_numpy()[:, None] + _JEFFREYS, size=(_DRAWS, *shares.shape)
    )
    writers = random.gamma(np.nan_to_num(seen * worth) + _JEFFREYS, size=(_DRAWS, *seen.shape))
    sizes = weight * outcomes / outcomes.sum(axis=1, keepdims=True)
    drawn = (sizes * writers / writers.sum(axis=3, keepdims=True)).sum(axis=2)
    return wrong / (wrong + right), drawn[:, 0] / drawn.sum(axis=1)
