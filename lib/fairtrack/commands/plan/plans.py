"""What `plan` finds. Importing this needs no PySpark."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Plan:
    # A row for each task and group: `task, group, examples, positive, negative`.
    examples: pd.DataFrame
    # A row for each fit: `task, model, condition, mitigation, split, seed`.
    runs: pd.DataFrame
    reference: str
    # A sentence for each pairing of a mitigation with a model or a condition that cannot work.
    not_run: list[str] = field(default_factory=list)
    # Estimates for the fits: on one core, and on the `cores` that Spark has now.
    core_seconds: float = 0
    seconds: float = 0
    cores: int = 1
