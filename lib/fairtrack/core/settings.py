"""The base of everything that a user configures."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from fairtrack.core.diagnosis import diagnose
from fairtrack.core.mistakes import Mistake, explained, refusal


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


# One value may stand for a list of one.
OneOrMore = BeforeValidator(_as_list)
Names = Annotated[list[str], OneOrMore]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @classmethod
    def examined(cls, values: Mapping[str, Any]) -> tuple[Self, list[Mistake]]:
        """The settings and all their mistakes. Reading a setting that has one raises `Unsound`."""
        try:
            return cls.model_validate(values), []
        except ValidationError as error:
            sound, mistakes = diagnose(cls, values)
            return sound, mistakes or list(explained(error.errors(), values, ()))

    @classmethod
    def checked(cls, values: Mapping[str, Any], place: str = "", as_options: bool = False) -> Self:
        """Validate, and name every mistake by its key, or as the command line's option."""
        settings, mistakes = cls.examined(values)
        if mistakes:
            raise refusal(
                map(_as_option, mistakes) if as_options else mistakes, lambda each: f"{place}{each}"
            )
        return settings

    @classmethod
    def given(cls, **options: Any) -> Self:
        """From a command's options, of which those left out are None."""
        return cls.checked(
            {name: value for name, value in options.items() if value is not None}, as_options=True
        )


def _as_option(mistake: Mistake) -> Mistake:
    return Mistake(tuple(f"--{name}".replace("_", "-") for name in mistake.key[:1]), mistake.what)
