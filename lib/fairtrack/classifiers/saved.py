"""The folder of a study's saved models: one for each task, and the tagger that they share."""

import hashlib
import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from fairtrack.classifiers.tagger.model import Tagger, load_tagger
from fairtrack.core.errors import InputError, choices
from fairtrack.models.interface import Features, Model
from fairtrack.models.kinds import AnyModel
from fairtrack.storage.files import file_system, read_bytes, sizes_under
from fairtrack.storage.folders import own_files, replace_files, written_in
from fairtrack.text.tokenizers import TOKENIZERS

FORMAT_VERSION = 1
MODELS, INDEX, TAGGER = "models", "models.json", "dialect.tagger"
CARD, CARD_FOR_PEOPLE, WEIGHTS = "card.json", "card.md", "weights.npz"


@dataclass(frozen=True)
class Saved:
    card: dict[str, Any]
    # For `unpack`. A driver only passes them on.
    weights: bytes

    @property
    def model(self) -> Model:
        return TypeAdapter[Any](AnyModel).validate_python(self.card["model"]["settings"])

    def features_of(self, values: np.ndarray, groups: np.ndarray) -> Features:
        inputs = self.card["inputs"]
        return Features.of(inputs["features"], values, inputs["other_groups"], groups)


def folder_name(task: str, place: int) -> str:
    """A name that some file system would refuse, or take for another, gives way to a number."""
    return task if re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", task) else f"task.{place}"


def write_models(models: str, folders: dict[str, dict[str, bytes]], tasks: dict[str, str]) -> None:
    """`folders` holds each one's files by name. The index goes last, and so marks the whole as finished."""
    contents = {f"{folder}/{name}": each for folder, files in folders.items() for name, each in files.items()}
    index = {"format_version": FORMAT_VERSION, "tasks": tasks}
    replace_files(models, contents | {INDEX: json.dumps(index, indent=2).encode()})


def has_models(models: str) -> bool:
    return file_system(models).exists(f"{models}/{INDEX}")


def has_whole_models(models: str) -> bool:
    present = sizes_under(models)
    return INDEX in present and (written_in(models, present) or {}).items() <= present.items()


def check_is_ours(models: str) -> None:
    files, present = file_system(models), sizes_under(models)
    if (present and not own_files(models, present)) or (files.exists(models) and not files.is_folder(models)):
        raise InputError(f"{models} is there, which fairtrack did not write and would replace. Move it away.")


def files_of(card: dict[str, Any], weights: bytes, for_people: str) -> dict[str, bytes]:
    card = {"format_version": FORMAT_VERSION, **card, "checksum": hashlib.sha256(weights).hexdigest()}
    as_json = json.dumps(card, indent=1, allow_nan=False)
    return {WEIGHTS: weights, CARD_FOR_PEOPLE: for_people.encode(), CARD: as_json.encode()}


def load_cascade(folder: str, task: str) -> tuple[list[Saved], Tagger | None]:
    """The task's model, then those of the tasks that it is within. `folder` is a run's, or its `models`."""
    files = file_system(folder)
    models = next((each for each in (f"{folder}/{MODELS}", folder) if has_models(each)), None)
    if models is None:
        found = "holds no saved models" if files.exists(folder) else "does not exist"
        raise InputError(f"{folder} {found}. Give the --out folder of a `fairtrack run` that has finished.")
    try:
        folders = _read(f"{models}/{INDEX}")["tasks"]
        if task not in folders:
            raise InputError(
                f"{models} has no model for the task {task!r}. {choices(task, folders, 'It has')}"
            )
        cascade = [_load(f"{models}/{folders[task]}")]
        cascade += [_load(f"{models}/{folders[name]}") for name in cascade[0].card["within"]]
        checksum = cascade[0].card["groups"]["tagger"]
        tagger = load_tagger(f"{models}/{TAGGER}") if checksum else None
        parents = [each.card["checksum"] for each in cascade[1:]]
        if parents != cascade[0].card["within_checksums"] or (tagger and tagger.checksum != checksum):
            raise ValueError("its error rates were measured with other models")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The model of {task!r} in {models} is damaged ({error}). Copy it again.") from None
    return cascade, tagger


def _read(path: str) -> dict[str, Any]:
    content = json.loads(read_bytes(path))
    if content["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {content['format_version']}, of a later fairtrack. Upgrade."
        )
    return content


def _load(folder: str) -> Saved:
    saved = Saved(_read(f"{folder}/{CARD}"), read_bytes(f"{folder}/{WEIGHTS}"))
    if hashlib.sha256(saved.weights).hexdigest() != saved.card["checksum"]:
        raise ValueError(f"{WEIGHTS} is not the file that its card describes")
    name, version = saved.card["inputs"]["tokenizer"]
    if name not in TOKENIZERS or TOKENIZERS[name].version != version:
        raise InputError(f"{folder} needs version {version} of the tokenizer {name!r}. Upgrade fairtrack.")
    saved.model.check_installed()
    return saved
