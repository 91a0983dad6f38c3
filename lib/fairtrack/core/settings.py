"""The base of everything that a user configures."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from fairtrack.core.mistakes import Mistake, SeveralMistakes, explained, refusal, unknown_settings


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


# One value may stand for a list of one.
OneOrMore = BeforeValidator(_as_list)
EachOnce = AfterValidator(lambda values: list(dict.fromkeys(values)))
Names = Annotated[list[str], OneOrMore]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="wrap")
    @classmethod
    def _has_no_unknown_settings(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        """Pydantic's own error for one would not say which are allowed."""
        if not isinstance(values, dict) or not (unknown := list(unknown_settings(values, cls.model_fields))):
            return validate(values)
        others = cls.mistakes_in({name: value for name, value in values.items() if name in cls.model_fields})
        if misspelt := {(mistake.meant,) for mistake in unknown if mistake.meant}:
            # That these are absent, and whatever the whole then lacks, would be the same mistake again.
            others = [mistake for mistake in others if mistake.key and mistake.key not in misspelt]
        raise SeveralMistakes(unknown + others)

    @classmethod
    def mistakes_in(cls, values: Mapping[str, Any]) -> list[Mistake]:
        try:
            cls.model_validate(values)
        except ValidationError as error:
            return list(explained(error.errors(), values))
        return []

    @classmethod
    def checked(cls, values: Mapping[str, Any], place: str = "", as_options: bool = False) -> Self:
        """Validate, and name every mistake by its key, or as the command line's option."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            mistakes: Iterable[Mistake] = explained(error.errors(), dict(values))
        if as_options:
            mistakes = map(_as_option, mistakes)
        raise refusal(f"{place}{mistake}" for mistake in mistakes)

    @classmethod
    def given(cls, **options: Any) -> Self:
        """From a command's options, of which those left out are None."""
        return cls.checked(
            {name: value for name, value in options.items() if value is not None}, as_options=True
        )


def _as_option(mistake: Mistake) -> Mistake:
    return Mistake(tuple(f"--{name}".replace("_", "-") for name in mistake.key[:1]), mistake.what)
