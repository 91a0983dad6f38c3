"""Fits that failed: how they are recorded, and told of."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from fairtrack.core.failures import describe

if TYPE_CHECKING:
    from fairtrack.core.words import Run
    from fairtrack.storage.results import Results

_MOST_CAUSES = 3


class FitsFailed(RuntimeError):
    """Raised once all that could be done is done. `results` are those of the other runs, if there are any."""

    def __init__(self, message: str, results: "Results | None" = None) -> None:
        super().__init__(message)
        self.results = results


def recorded(failures: dict["Run", str]) -> dict[str, Any]:
    """For a stage's entry in the manifest."""
    return {"failed": [asdict(run) | {"error": why} for run, why in failures.items()]} if failures else {}


def failures_in(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of `failures`."""
    return [
        {"stage": stage} | each
        for stage, entry in manifest["stages"].items()
        for each in entry.get("failed", ())
    ]


def raise_any(manifest: dict[str, Any], stages: list[str], out: str, results: "Results | None") -> None:
    if causes := Counter(each["error"] for each in failures_in(manifest) if each["stage"] in stages):
        commonest = [f"- {count:,} × {why}" for why, count in causes.most_common(_MOST_CAUSES)]
        advice = f"They are listed in {out}/failures. The same command tries only those again."
        raise FitsFailed("\n".join([*describe(manifest), *commonest, advice]), results)
