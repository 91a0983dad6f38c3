"""What `run` and `audit` find: their small tables, which are all that `report` and `gate` need."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import pandas as pd

from fairtrack.errors import InputError
from fairtrack.storage.files import file_system
from fairtrack.storage.manifest import check_manifest_version, read_manifest
from fairtrack.storage.small_tables import conformed, read_small
from fairtrack.storage.tables import is_whole

# What `report` writes beside the tables.
REPORT_FILES = ("report.html", "report-tables")
# The stage after which a command's tables are all there.
_LAST_STAGE = {"run": "fairness", "audit": "audit"}


@dataclass(frozen=True, repr=False)
class Results:
    """The manifest, and each table as a pandas frame. One that does not apply has no rows."""

    manifest: dict[str, Any]
    confusion: pd.DataFrame
    evidence: pd.DataFrame
    fairness: pd.DataFrame
    rates: pd.DataFrame
    gaps: pd.DataFrame
    comparisons: pd.DataFrame
    true_gap_ranges: pd.DataFrame
    corrected_gaps: pd.DataFrame
    error_words: pd.DataFrame
    hard_examples: pd.DataFrame
    pooling: pd.DataFrame
    calibration: pd.DataFrame
    reliability: pd.DataFrame
    triage: pd.DataFrame
    feature_ranks: pd.DataFrame
    feature_stability: pd.DataFrame
    feature_curves: pd.DataFrame
    feature_distributions: pd.DataFrame
    feature_effects: pd.DataFrame
    family_importance: pd.DataFrame
    survey: pd.DataFrame
    survey_agreement: pd.DataFrame
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    recommendations: pd.DataFrame = field(default_factory=pd.DataFrame)
    deployed: pd.DataFrame = field(default_factory=pd.DataFrame)
    failures: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        tables = (f"{name}: {len(getattr(self, name)):,} rows" for name in _ALL if len(getattr(self, name)))
        return f"Results({', '.join(tables)})"


_ALL = [each.name for each in fields(Results) if each.name != "manifest"]
# The first are always written, and the others only by a study that has them.
TABLES = _ALL[: _ALL.index("pooling")]
EXPLANATION_TABLES = _ALL[_ALL.index("feature_ranks") : _ALL.index("effects")]


def results_of(manifest: dict[str, Any], tables: Mapping[str, pd.DataFrame]) -> Results:
    return Results(manifest, **{name: conformed(tables.get(name, pd.DataFrame()), name) for name in _ALL})


def load_results(folder: str) -> Results:
    manifest = read_manifest(folder)
    if manifest is None or manifest["command"] not in _LAST_STAGE:
        found = "holds no results" if file_system(folder).exists(folder) else "does not exist"
        raise InputError(f"{folder} {found}. Give the --out folder of `fairtrack run` or `fairtrack audit`.")
    check_manifest_version(manifest, folder)
    if _LAST_STAGE[manifest["command"]] not in manifest["stages"] or not is_whole(f"{folder}/gaps"):
        raise InputError(f"The `{manifest['command']}` in {folder} has not finished. Run it again.")
    paths = {name: f"{folder}/{name}" for name in _ALL}
    return results_of(
        manifest, {name: read_small(name, path) for name, path in paths.items() if is_whole(path)}
    )
