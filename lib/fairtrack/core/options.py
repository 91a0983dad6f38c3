"""Marks a field of some settings as an option of the command line."""

from dataclasses import dataclass

from pydantic import BaseModel


@dataclass(frozen=True)
class Option:
    # What stands for its value in the help. Empty for a switch.
    metavar: str
    help: str
    repeats: bool = False
    # Where that is not the field's name.
    flag: str = ""
    # Given by its place, with no flag.
    positional: bool = False
    # On the command line, although Python does without it.
    required: bool = False


def options_of(model: type[BaseModel]) -> dict[str, Option]:
    """By field: the model's own first, and then those that it inherits."""
    names = (name for base in model.__mro__ for name in vars(base).get("__annotations__", ()))
    return {
        name: mark
        for name in names
        if name in model.model_fields
        for mark in model.model_fields[name].metadata
        if isinstance(mark, Option)
    }


def flag_of(name: str, option: Option) -> str:
    return option.flag or f"--{name.replace('_', '-')}"
