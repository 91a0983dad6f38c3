"""Fits that failed, in words."""

from collections import Counter
from typing import Any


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


def _cells(failed: list[dict[str, Any]]) -> str:
    counts = Counter((each["model"], each["task"]) for each in failed)
    shown = [f"{count:,} of {model} in “{task}”" for (model, task), count in counts.most_common(5)]
    return ", ".join(shown) + " and others" * (len(counts) > len(shown))
