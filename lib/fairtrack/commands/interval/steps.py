"""One step of one interval. A scheduler cannot see the storage, so the job looks for the input."""

from collections.abc import Callable

from fairtrack.classifiers.saved import load_cascade
from fairtrack.commands.audit.job import WRITES
from fairtrack.commands.audit.saved_model import tagger_folder, task_of
from fairtrack.commands.audit.values import NoLabels
from fairtrack.core.errors import InputError, listing
from fairtrack.core.words import NOTHING
from fairtrack.inputs.source import Source, find_files
from fairtrack.report.signal_page import SIGNAL_FILES
from fairtrack.runtime import progress
from fairtrack.storage.files import file_system
from fairtrack.storage.folders import remove_output
from fairtrack.storage.manifest import read_manifest, writing_to

TOO_LITTLE_EVIDENCE, NOTHING_TO_READ = 4, 5
_WRITES = {
    "tag": ["tags", "rejects"],
    "track": ["signal", "scores", "rejects", *SIGNAL_FILES],
    "audit": WRITES,
}

# Runs a command of fairtrack's in this process, and returns its exit status.
Runner = Callable[[list[str]], int]


def fill(
    step: str, folder: str, inputs: list[str], run: str, task: str | None, options: list[str], runner: Runner
) -> int:
    """`tag`, `track` or `audit` into the interval's `folder`."""
    out, task = f"{folder}/{step}", task_of(run, task)
    model = ["--tagger", tagger_folder(run)] if step == "tag" else ["--from", run, "--task", task]
    present = [path for path in inputs if file_system(path).matches(path)]
    filled = [path for path in present if _has_content(path)]
    # Loaded even with nothing to read: a wrong --from must not pass for a quiet week.
    _, tagger = load_cascade(run, task)
    if step == "tag" and not tagger:
        return _record_nothing(step, out, "The study has its groups in a column, and no tagger.")
    lacking, earlier = [path for path in inputs if path not in filled], _files_of_results(step, out)
    now = {file.path for file in find_files(Source(path=filled))} if filled else set()
    # Files that others have replaced are no loss.
    if (gone := earlier - now) and (lacking or now <= earlier):
        raise _would_lose(f"{listing(sorted(gone), 3)} is empty or not there", out)
    if not filled:
        return _record_nothing(step, out, f"{listing(inputs, 3)} is {'empty' if present else 'not there'}.")
    if lacking:
        progress.warn(f"Nothing is in {listing(lacking)}.")
    try:
        return runner([step, *filled, *options, *model, "--out", out])
    except InputError as error:
        if isinstance(error, NoLabels) or _says_empty(error, filled):
            if earlier:
                raise _would_lose(str(error).removesuffix("."), out) from None
            return _record_nothing(step, out, str(error))
        raise


def _files_of_results(step: str, out: str) -> set[str]:
    manifest = read_manifest(out) or {}
    if step not in manifest.get("stages", {}):
        return set()
    return {file["path"] for file in manifest["inputs"]["rows" if step == "audit" else "posts"] or ()}


def _would_lose(cause: str, out: str) -> InputError:
    return InputError(
        f"{cause}, but {out} holds results, which could not be made again. Restore the input, or delete "
        "that folder."
    )


def gate(folder: str, options: list[str], runner: Runner) -> int:
    if nothing := (read_manifest(f"{folder}/audit") or {}).get("stages", {}).get(NOTHING):
        print(f"Too little evidence: this interval has no labelled posts. {nothing['reason']}")
        return TOO_LITTLE_EVIDENCE
    return runner(["gate", f"{folder}/audit", *options])


def _says_empty(error: InputError, paths: list[str]) -> bool:
    return str(error) in (f"{', '.join(paths)} {what}." for what in ("is empty", "has no rows"))


def _has_content(path: str) -> bool:
    try:
        return bool(find_files(Source(path=[path])))
    except InputError as error:
        if _says_empty(error, [path]):
            return False
        raise


def _record_nothing(step: str, out: str, reason: str) -> int:
    """So that the report can tell a quiet interval from one that was never run."""
    with writing_to(out, step, _WRITES[step]) as manifest:
        assert manifest
        manifest.save(stages={})
        for name in _WRITES[step]:
            remove_output(out, name)
        manifest.save(settings={}, inputs={}, model=None, stages={NOTHING: {"reason": reason}})
    print(f"Nothing to {step}. {reason}")
    return NOTHING_TO_READ
