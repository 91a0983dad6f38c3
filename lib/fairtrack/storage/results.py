"""A folder's manifest and small tables, which are all that `report` and `gate` need."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairtrack.core.errors import InputError
from fairtrack.core.manifest import Manifest
from fairtrack.core.schemas import conformed
from fairtrack.storage.files import file_system
from fairtrack.storage.manifest import check_manifest_version, read_manifest
from fairtrack.storage.small_tables import read_small
from fairtrack.storage.tables import is_whole

REPORT_FILES = ("report.html", "report-tables")
# What `run` and `audit` always write.
TABLES = (
    *("confusion", "evidence", "fairness", "rates", "gaps", "comparisons"),
    *("true_gap_ranges", "corrected_gaps", "error_words", "hard_examples"),
)
EXPLANATION_TABLES = (
    *("feature_ranks", "feature_stability", "feature_curves", "feature_distributions", "feature_effects"),
    *("family_importance", "survey", "survey_agreement"),
)
_OF_A_STUDY = (
    *TABLES,
    *EXPLANATION_TABLES,
    *(
        "pooling",
        "calibration",
        "reliability",
        "triage",
        "effects",
        "recommendations",
        "deployed",
        "failures",
    ),
)
# By the command that wrote them.
SMALL_TABLES = {
    "run": _OF_A_STUDY,
    "audit": _OF_A_STUDY,
    "raters": ("agreement", "raters", "rater_rates", "rater_gaps"),
    "track": ("signal",),
    "report": ("intervals", "gap_history", "signal_history", "changes"),
}


@dataclass(frozen=True, repr=False)
class Results:
    """The manifest, and each table as a pandas frame. One that does not apply has no rows."""

    record: Manifest
    tables: Mapping[str, pd.DataFrame]

    @property
    def manifest(self) -> dict[str, Any]:
        """As `manifest.json` has it."""
        return self.record.as_json()

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name == "tables" or name not in self.tables:
            raise AttributeError(f"These results have no table {name!r}.")
        return self.tables[name]

    def __dir__(self) -> list[str]:
        return ["manifest", *self.tables]

    def __repr__(self) -> str:
        sizes = (f"{name}: {len(table):,} rows" for name, table in self.tables.items() if len(table))
        return f"Results({', '.join(sizes)})"


def results_of(manifest: dict[str, Any], tables: Mapping[str, pd.DataFrame]) -> Results:
    record = Manifest.model_validate({"format_version": 1, **manifest})
    names = SMALL_TABLES[record.command]
    return Results(record, {name: conformed(tables.get(name, pd.DataFrame()), name) for name in names})


def load_results(folder: str) -> Results:
    manifest = read_manifest(folder)
    if manifest is None or manifest["command"] not in SMALL_TABLES:
        found = "holds no results" if file_system(folder).exists(folder) else "does not exist"
        raise InputError(f"{folder} {found}. Give the --out folder of `fairtrack run` or `fairtrack audit`.")
    check_manifest_version(manifest, folder)
    if {"run": "fairness"}.get(manifest["command"], manifest["command"]) not in manifest["stages"]:
        raise InputError(f"The `{manifest['command']}` in {folder} has not finished. Run it again.")
    paths = {name: f"{folder}/{name}" for name in SMALL_TABLES[manifest["command"]]}
    return results_of(
        manifest, {name: read_small(name, path) for name, path in paths.items() if is_whole(path)}
    )
