"""The base of everything that a user configures."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from fairtrack.core.mistakes import Mistake, SeveralMistakes, explained, refusal, unknown_settings
from fairtrack.core.options import flag_of, options_of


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
    def checked(cls, values: Mapping[str, Any], spell: Callable[[Mistake], str] = str) -> Self:
        """Validate, and name every mistake."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise refusal(map(spell, explained(error.errors(), dict(values)))) from None

    @classmethod
    def given(cls, **options: Any) -> Self:
        """From a command's options, of which those left out are None."""
        marks = options_of(cls)

        def spell(mistake: Mistake) -> str:
            names = (
                flag_of(name, marks[name]) if name in marks else name for name in map(str, mistake.key[:1])
            )
            return str(Mistake(tuple(names), mistake.what))

        return cls.checked({name: value for name, value in options.items() if value is not None}, spell)
