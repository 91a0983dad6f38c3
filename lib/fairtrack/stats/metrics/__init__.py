"""The metrics of `gaps`. To add one, write a module here that has a list `METRICS`, and name it below."""

from collections.abc import Iterable
from importlib import import_module

from fairtrack.core.errors import InputError, choices
from fairtrack.stats.metrics.interface import Metric

_MODULES = [
    "error_rates",
    "selection",
]
METRICS: dict[str, Metric] = {
    metric.name: metric for module in _MODULES for metric in import_module(f"{__name__}.{module}").METRICS
}
# Always measured, from the `evidence` table.
DEFAULT_METRICS = ("fpr", "fnr", "balanced_accuracy")


def check_metrics(names: Iterable[str]) -> None:
    for name in names:
        if name not in METRICS:
            raise InputError(f"{name!r} is no metric. {choices(name, METRICS)}")
