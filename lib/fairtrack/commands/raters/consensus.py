"""Each rater against the majority, audited as a classifier would be against its labels."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from fairtrack.commands.measuring import sums
from fairtrack.core.words import ALL, ALPHA, GAP, GROUP, OTHERS, UNDEFINED
from fairtrack.runtime.engines import LocalEngine
from fairtrack.stats.evidence import evidence_of
from fairtrack.stats.exact import holm_within
from fairtrack.stats.fair_raters import fair_rates
from fairtrack.stats.gaps import gaps_of, verdicts
from fairtrack.stats.rates import rates_of

# Stands for all raters, or all items, where the audit's arithmetic needs a name. No real one is empty.
_EVERY = ""


def score_raters(engine: LocalEngine, votes: pd.DataFrame, reference: str | None) -> dict[str, pd.DataFrame]:
    """`rater_rates`, and with a reference group `rater_gaps`. `votes` has `item, rater, group, positive`."""
    examples = _examples(engine, votes)
    # An example with no majority has the label -1, which `evidence_of` passes over.
    moments = sums.moments_of(engine, examples)
    seen = moments[GROUP].drop_duplicates()
    undecided = moments[moments["label"] == -1][[*GROUP, "n"]].rename(columns={"n": "undecided"})
    rates = rates_of(evidence_of(moments, seen)).merge(undecided, "left", GROUP).fillna({"undecided": 0})
    tables = {"rater_rates": _renamed(rates)}
    if reference is not None:
        grouped = seen[seen["attribute"] == "group"]
        evidence = evidence_of(moments, pd.concat([grouped, grouped.assign(group=reference)]))
        gaps = _renamed(gaps_of(evidence, {"group": reference}))
        tables["rater_gaps"] = _judged(gaps, _fair_gaps(gaps, votes))
    return tables


def _examples(engine: LocalEngine, votes: pd.DataFrame) -> str:
    """As `sums` takes them: the consensus is the task, and the rater is the model."""
    vote = 2 * votes["positive"].astype(int) - 1
    by_item = vote.groupby(votes["item"])
    lead, size = by_item.transform("sum"), by_item.transform("size")
    # Two raters make no majority: counting both, neither is ever wrong, and one's slips would be the other's.
    of_all, of_others = (np.where(size > 2, np.sign(each), 0) for each in (lead, lead - vote))
    rows = engine.add(votes.assign(of_all=of_all, of_others=of_others)[size > 1])
    return engine.view(
        f"""SELECT task, 'audit' AS condition, 'none' AS mitigation, attribute, 1e0 AS weight,
            CASE WHEN together THEN '{_EVERY}' ELSE rater::string END AS model,
            CASE WHEN together THEN item END AS unit,
            CASE WHEN attribute = 'group' THEN `group`::string ELSE '{_EVERY}' END AS `group`,
            CASE (CASE WHEN task = '{ALL}' THEN of_all ELSE of_others END)
                WHEN 1 THEN 1 WHEN -1 THEN 0 ELSE -1 END AS label,
            (label <> positive::int)::double AS error
        FROM {rows} AS votes, (VALUES ('{ALL}'), ('{OTHERS}')) AS t(task),
            (VALUES (true), (false)) AS r(together), (VALUES ('group'), ('none')) AS a(attribute)
        WHERE attribute = 'none' OR votes.`group` IS NOT NULL"""
    )


def _renamed(table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns={"task": "consensus", "model": "rater"})
    return table.assign(**{name: table[name].mask(table[name] == _EVERY) for name in ("rater", "group")})


def _fair_gaps(gaps: pd.DataFrame, votes: pd.DataFrame) -> np.ndarray:
    """The gaps that the groups' base rates alone would give."""
    votes = votes[votes["group"].notna() & (votes.groupby("item")["item"].transform("size") > 2)]
    if votes.empty or gaps.empty:
        return np.zeros(len(gaps))
    rates = fair_rates(votes)
    own, theirs = (
        rates.reindex(pd.MultiIndex.from_frame(gaps[["consensus", side, "metric"]])).to_numpy()
        for side in ("group", "reference")
    )
    return np.nan_to_num(own - theirs)


def _corrected(p_values: pd.Series, gaps: pd.DataFrame) -> pd.Series:
    return (2 * holm_within(p_values, gaps["rater"].isna())).clip(upper=1)


def _judged(gaps: pd.DataFrame, fair_gaps: np.ndarray) -> pd.DataFrame:
    """Corrects over the whole table, or among hundreds of fair raters some would always be blamed.

    The raters together get half of the 5%, so that the many weak tests of single raters don't drown theirs.
    """
    adjusted = _corrected(gaps["p_value"], gaps)
    # The same test again, from the fair gap in the place of zero: its z shrinks as the distance does.
    left = (1 - fair_gaps / gaps["gap"].where(gaps["gap"] != 0)).clip(0, 1).fillna(1)
    beyond = _corrected(2 * ndtr(ndtri(gaps["p_value"].clip(lower=1e-300) / 2) * left), gaps)
    verdict = verdicts(gaps["gap"], beyond)
    test = "the exact test, corrected for the number of comparisons,"
    reason = np.select(
        [verdict == UNDEFINED, verdict == GAP, adjusted < ALPHA, gaps["ci_low"] * gaps["ci_high"] > 0],
        [
            gaps["reason"],
            f"By {test} this is more than chance would give.",
            "The majority errs too, so the groups' base rates could give fair raters this gap.",
            f"The interval excludes zero, but by {test} this could be chance.",
        ],
        "This could be chance, yet no gap within the interval is ruled out.",
    )
    return gaps.assign(p_adjusted=adjusted, verdict=verdict, reason=reason)
