"""From predictions to every small table that `run` and `audit` have in common."""

from collections.abc import Mapping

import pandas as pd

from fairtrack.errors import InputError, listing
from fairtrack.fairness import inferred, sums
from fairtrack.fairness.evidence import GROUP, evidence_of
from fairtrack.fairness.gaps import gaps_of, rates_of
from fairtrack.fairness.inferred import PLAUSIBLE, Plausible
from fairtrack.fairness.rates import CELL, fairness_of
from fairtrack.reading.labels import MISSING_WORDS
from fairtrack.settings import Settings
from fairtrack.storage.engines import Engine

Tables = dict[str, pd.DataFrame]
MAX_REPORTED_GROUPS = 20


class TaggerDoubt(Settings):
    """How good the tagger plausibly is at finding its rarer tag, on these very posts."""

    tagger_precision: Plausible = PLAUSIBLE
    tagger_recall: Plausible = PLAUSIBLE

    @property
    def doubted(self) -> bool:
        """Giving either says that a column's groups are estimates too."""
        return bool(self.model_fields_set & TaggerDoubt.model_fields.keys())


def measure(
    engine: Engine,
    predictions: str,
    examples: str,
    references: Mapping[str, str],
    scored: bool,
    groups: pd.DataFrame | None = None,
    copies: str = "1",
) -> Tables:
    """`predictions`, `examples`, `groups` and `copies` are as in `sums`. A scored row has no copies."""
    confusion = sums.confusion_of(engine, predictions, groups, copies)
    evidence = evidence_of(sums.moments_of(engine, examples, copies=copies), confusion)
    rates = rates_of(evidence)
    pooled = {
        "evidence": evidence,
        "rates": rates.merge(sums.auc_of(engine, predictions, confusion), "left", GROUP) if scored else rates,
        "gaps": gaps_of(evidence, references),
    }
    fairness = fairness_of(confusion)
    runs = fairness[[*CELL, "attribute", "runs"]]
    pooled = {name: table.merge(runs, "left", [*CELL, "attribute"]) for name, table in pooled.items()}
    return {"confusion": confusion, "fairness": fairness, **pooled}


def missing_words(values: list[str]) -> list[str]:
    """Those that other programs write for a missing value."""
    return sorted({value for value in values if value.lower() in MISSING_WORDS})


def check_reported(values: list[str], reference: str, place: str) -> None:
    if unknown := missing_words([value for value in values if value != reference]):
        raise InputError(
            f"{place} holds {listing(unknown)}, which would count as a group. Leave it empty, or name it as "
            "missing."
        )
    if reference not in values or not 2 <= len(values) <= MAX_REPORTED_GROUPS:
        raise InputError(
            f"{place} holds {listing(sorted(values))}. Self-reported groups must include the reference, "
            f"{reference!r}, and from 1 to {MAX_REPORTED_GROUPS - 1} more. Leave the unknown ones empty."
        )


def allow_for_inference(
    engine: Engine, examples: str | None, tables: Tables, attribute: str, doubt: TaggerDoubt
) -> Tables:
    """For an attribute whose groups are estimates. `examples` has a `reported` group where one is known."""
    gaps, evidence = (tables[name][tables[name]["attribute"] == attribute] for name in ("gaps", "evidence"))
    found = {
        "true_gap_ranges": inferred.true_gap_ranges(
            gaps, evidence, doubt.tagger_precision, doubt.tagger_recall
        )
    }
    if examples:
        known = engine.view(f"SELECT * FROM {examples} WHERE reported IS NOT NULL")
        sample = sums.moments_of(engine, known, ("reported",))
        found["corrected_gaps"] = inferred.corrected_gaps(evidence, sample, gaps["reference"].iloc[0])
    return found
