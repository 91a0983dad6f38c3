"""Fits that failed: how they are recorded, and told of."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairtrack.experiment.runs import Run
    from fairtrack.results import Results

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


def describe(manifest: dict[str, Any]) -> list[str]:
    """A sentence for each stage in which fits failed."""
    stages, sentences = manifest["stages"], []
    if failed := stages.get("fit", {}).get("failed"):
        done = stages["fit"]["runs"]
        rest = f"The figures rest on the other {done:,}, and no model is saved." if done else ""
        sentences.append(f"{len(failed):,} of {len(failed) + done:,} runs failed: {_cells(failed)}. {rest}")
    if failed := stages.get("calibrate", {}).get("failed"):
        sentences.append(f"{len(failed):,} runs could not be calibrated, and are left out: {_cells(failed)}.")
    if failed := stages.get("deploy", {}).get("failed"):
        sentences.append(f"No model is saved, since a fit for that failed: {_cells(failed)}.")
    return [sentence.strip() for sentence in sentences]


def raise_any(manifest: dict[str, Any], stages: list[str], out: str, results: "Results | None") -> None:
    if causes := Counter(each["error"] for each in failures_in(manifest) if each["stage"] in stages):
        commonest = [f"- {count:,} × {why}" for why, count in causes.most_common(_MOST_CAUSES)]
        advice = f"They are listed in {out}/failures. The same command tries only those again."
        raise FitsFailed("\n".join([*describe(manifest), *commonest, advice]), results)


def _cells(failed: list[dict[str, Any]]) -> str:
    counts = Counter((each["model"], each["task"]) for each in failed)
    shown = [f"{count:,} of {model} in “{task}”" for (model, task), count in counts.most_common(5)]
    return ", ".join(shown) + " and others" * (len(counts) > len(shown))
