"""What `raters` finds: its small tables, which are all that its report needs."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from fairtrack.core.errors import InputError
from fairtrack.storage.manifest import check_manifest_version, read_manifest
from fairtrack.storage.small_tables import read_small
from fairtrack.storage.tables import is_whole

TABLES = ("agreement", "raters", "rater_rates", "rater_gaps")


@dataclass(frozen=True, repr=False)
class RaterResults:
    """The manifest, and each table as a pandas frame. One that does not apply has no rows."""

    manifest: dict[str, Any]
    agreement: pd.DataFrame
    raters: pd.DataFrame
    rater_rates: pd.DataFrame
    rater_gaps: pd.DataFrame

    def __repr__(self) -> str:
        return f"RaterResults({', '.join(f'{name}: {len(getattr(self, name)):,} rows' for name in TABLES)})"


def refuse_raters(folder: str, command: str) -> None:
    """For what needs a classifier's results."""
    manifest = read_manifest(folder)
    if manifest and manifest["command"] == "raters":
        raise InputError(
            f"{folder} holds the results of `raters`, and `{command}` needs a classifier's. Give the --out "
            "folder of `run` or `audit`. The raters' verdicts are in the table rater_gaps."
        )


def load_rater_results(folder: str) -> RaterResults | None:
    """None unless the folder is that of `raters`."""
    manifest = read_manifest(folder)
    if manifest is None or manifest["command"] != "raters":
        return None
    check_manifest_version(manifest, folder)
    if "raters" not in manifest["stages"] or not all(is_whole(f"{folder}/{name}") for name in TABLES):
        raise InputError(f"The `raters` in {folder} has not finished. Run it again.")
    return RaterResults(manifest, *(read_small(name, f"{folder}/{name}") for name in TABLES))
