"""Find out whether a text classifier fails one group of people more than another.

The names in `__all__` are the public API. Every module below this one is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairtrack.core.errors import InputError, advice_on_spark

if TYPE_CHECKING:
    from fairtrack.api import (
        Gate,
        Results,
        audit,
        gate,
        load_results,
        plan,
        run,
        sample,
        tag,
        train_tagger,
        validate_tagger,
        write_report,
    )
    from fairtrack.commands.features.api import features
    from fairtrack.commands.raters.api import raters
    from fairtrack.commands.run.failures import FitsFailed
    from fairtrack.commands.run.plan import Plan
    from fairtrack.commands.track.api import track

__version__ = "0.1.0"
__all__ = [
    "FitsFailed",
    "Gate",
    "InputError",
    "Plan",
    "Results",
    "audit",
    "features",
    "gate",
    "load_results",
    "plan",
    "raters",
    "run",
    "sample",
    "tag",
    "track",
    "train_tagger",
    "validate_tagger",
    "write_report",
]
_HOMES = {
    "FitsFailed": "experiment.failures",
    "Plan": "experiment.pipeline",
    "features": "people.features.api",
    "raters": "people.raters.api",
    "track": "tracking.api",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `--help` and the executors don't import all of fairtrack.
    if name not in __all__:
        raise AttributeError(f"module 'fairtrack' has no attribute {name!r}")
    with advice_on_spark():
        return getattr(import_module(f"fairtrack.{_HOMES.get(name, 'api')}"), name)
