"""`manifest.json`: what was run, on which inputs, and what became of every row."""

import json
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.metadata import PackageNotFoundError, version
from typing import Any, overload

import fairtrack
from fairtrack.core.errors import InputError, listing
from fairtrack.core.schemas import is_table
from fairtrack.storage.claims import check_still_claimed, claimed
from fairtrack.storage.files import file_system, read_bytes
from fairtrack.storage.folders import check_only_ours

FORMAT_VERSION = 1
_LIBRARIES = (
    "numpy",
    "pandas",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "duckdb",
    "numba",
    "keras",
    "tensorflow",
    "spark-nlp",
)


def library_versions() -> dict[str, str]:
    versions = {"fairtrack": fairtrack.__version__, "python": platform.python_version()}
    # PySpark is asked directly: under spark-submit it is a zip on the path, and no installed package.
    if pyspark := sys.modules.get("pyspark"):
        versions["pyspark"] = pyspark.__version__
    for library in _LIBRARIES:
        try:
            versions[library] = version(library)
        except PackageNotFoundError:
            continue
    return versions


def read_manifest(folder: str) -> dict[str, Any] | None:
    """None unless fairtrack wrote one there."""
    path = f"{folder}/manifest.json"
    if not file_system(path).exists(path):
        return None
    try:
        content = json.loads(read_bytes(path))
    except ValueError:
        return None
    is_ours = isinstance(content, dict) and content.keys() >= {"format_version", "command", "stages"}
    return content if is_ours else None


def check_manifest_version(content: dict[str, Any], folder: str) -> None:
    if content["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder}/manifest.json was written by a later fairtrack. Upgrade, or give another folder."
        )


class Manifest:
    """Stands in every folder that fairtrack writes, and marks what it holds as fairtrack's to replace."""

    def __init__(self, folder: str, command: str, names: Iterable[str]) -> None:
        """Check that `command` may write `names` in `folder`, and load the stages that it finished there."""
        self.folder, self.path = folder, f"{folder}/manifest.json"
        self.content: dict[str, Any] = {"format_version": FORMAT_VERSION, "command": command, "stages": {}}
        files = file_system(folder)
        if files.exists(folder) and not files.is_folder(folder):
            raise InputError(f"--out {folder} is a file. Give a folder.")
        earlier = read_manifest(folder)
        if earlier is None:
            if taken := [name for name in ("manifest.json", *names) if files.exists(f"{folder}/{name}")]:
                raise InputError(
                    f"--out {folder} holds {listing(taken)}, which fairtrack did not write and would "
                    "replace. Give another folder."
                )
        elif earlier["command"] != command:
            raise InputError(
                f"--out {folder} holds the results of `{earlier['command']}`. Give another folder."
            )
        else:
            check_manifest_version(earlier, folder)
            self.content = earlier

    @property
    def stages(self) -> dict[str, dict[str, Any]]:
        return self.content["stages"]

    def save(self, **entries: Any) -> None:
        check_still_claimed(self.path)
        self.content |= entries | {"versions": library_versions()}
        try:
            file_system(self.path).write(self.path, json.dumps(self.content, indent=2).encode())
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror or error}.") from None


@overload
def writing_to(out: str, command: str, names: Iterable[str]) -> AbstractContextManager[Manifest]: ...
@overload
def writing_to(
    out: str | None, command: str, names: Iterable[str]
) -> AbstractContextManager[Manifest | None]: ...
def writing_to(
    out: str | None, command: str, names: Iterable[str]
) -> AbstractContextManager[Manifest | None]:
    """Claim `out` for one job, and give its manifest. None without a folder."""
    return _writing_to(out, command, list(names)) if out else nullcontext()


@contextmanager
def _writing_to(out: str, command: str, names: list[str]) -> Iterator[Manifest]:
    # Once before the claim, so that a folder that is refused is not even touched.
    Manifest(out, command, names)
    with claimed(out):
        for name in filter(is_table, names):
            check_only_ours(f"{out}/{name}")
        yield Manifest(out, command, names)
