"""Finds every mistake in settings that Pydantic has refused.

Pydantic runs a class's validators only if all its fields are right, and stops at the first that fails. Here
each field and each validator is tried by itself. What comes back holds the sound settings, and raises
`Unsound` for the others, so that later checks can go as far as they make sense.
"""

from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WrapValidator,
)

from fairtrack.core.errors import choices, nearest
from fairtrack.core.mistakes import Key, Mistake, Unsound, explained, if_sound, raised_at

_KIND = "kind"
_VALIDATORS: dict[str, Any] = {
    "before": BeforeValidator,
    "after": AfterValidator,
    "plain": PlainValidator,
    "wrap": WrapValidator,
}
# A section under a name this near to the right one is checked as that section.
_SURELY_MEANT = 0.75


class _Mistaken:
    def __getattr__(self, name: str) -> Any:
        raise Unsound


_MISTAKEN = _Mistaken()


def diagnose(cls: type[BaseModel], values: Mapping[str, Any]) -> tuple[Any, list[Mistake]]:
    """A `cls` of what is sound, and the mistakes."""
    found: list[Mistake] = []
    return _settings(cls, dict(values), (), found), found


def _settings(cls: type[BaseModel], values: dict[Any, Any], key: Key, found: list[Mistake]) -> Any:
    fields, spelling, mistaken = cls.model_fields, {}, set()
    values = dict(values)
    for name in [name for name in values if name not in fields]:
        value, absent = values.pop(name), [each for each in fields if each not in values]
        found.append(_no_such_setting(key, name, list(fields), absent))
        if isinstance(value, dict) and (meant := nearest(name, absent, _SURELY_MEANT)):
            values[meant], spelling[meant] = value, str(name)
        else:
            mistaken.add(nearest(name, absent))
    for validator in reversed(_model_validators(cls, "before")):
        try:
            values = validator(values)
        except ValueError as error:
            found += raised_at(key, error)

    sound = {}
    for name, field in fields.items():
        if name in mistaken:
            continue
        if name in values:
            sound[name] = _field(cls, name, values[name], (*key, spelling.get(name, name)), found)
        elif field.is_required():
            found.append(Mistake((*key, name), "this setting is required."))
        else:
            sound[name] = field.get_default(call_default_factory=True)
    settings = _with_gaps(cls).model_construct(set(values))
    settings.__dict__.clear()
    settings.__dict__.update({name: value for name, value in sound.items() if value is not _MISTAKEN})
    for validator in _model_validators(cls, "after"):
        try:
            with if_sound():
                validator(settings)
        except ValueError as error:
            found += raised_at(key, error)
    return settings


def _no_such_setting(key: Key, name: object, allowed: list[str], likely: list[str]) -> Mistake:
    meant = nearest(name, likely) or name
    return Mistake((*key, str(name)), f"there is no such setting. {choices(meant, allowed)}")


def _field(cls: type[BaseModel], name: str, value: Any, key: Key, found: list[Mistake]) -> Any:
    known = len(found)
    parts = _parts(cls.model_fields[name].annotation, value, key, found)
    if len(found) > known:
        return parts
    try:
        return _adapter(cls, name).validate_python([value])[0]
    except ValidationError as error:
        found += explained([each | {"loc": each["loc"][1:]} for each in error.errors()], value, key)
        return _MISTAKEN


def _parts(annotation: Any, value: Any, key: Key, found: list[Mistake]) -> Any:
    """Goes into the settings that a value holds, if it holds any."""
    if isinstance(value, dict) and (classes := _classes(annotation)):
        return (
            _settings(classes[0], value, key, found) if not classes[1:] else _kind(classes, value, key, found)
        )
    for option in _options(annotation):
        if get_origin(option) is dict and isinstance(value, dict) and _classes(get_args(option)[1]):
            entry = get_args(option)[1]
            return {str(name): _entry(entry, each, (*key, str(name)), found) for name, each in value.items()}
        if get_origin(option) is list and isinstance(value, list) and _classes(get_args(option)[0]):
            return [_entry(get_args(option)[0], each, (*key, at), found) for at, each in enumerate(value)]
    return _MISTAKEN


def _entry(annotation: Any, value: Any, key: Key, found: list[Mistake]) -> Any:
    if isinstance(value, dict):
        return _parts(annotation, value, key, found)
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        found += explained(error.errors(), value, key)
        return _MISTAKEN


def _kind(classes: list[type[BaseModel]], values: dict[Any, Any], key: Key, found: list[Mistake]) -> Any:
    kinds = {cls.model_fields[_KIND].default: cls for cls in classes}
    kind = values.get(_KIND)
    if isinstance(kind, str) and kind in kinds:
        return _settings(kinds[kind], values, key, found)
    # Whichever kind was meant, a key that none of them has is wrong.
    allowed = list(dict.fromkeys(name for cls in classes for name in cls.model_fields))
    unknown = [name for name in values if name not in allowed]
    if _KIND in values:
        what = f"{kind!r} is no kind" if isinstance(kind, str) else "it should be the name of a kind"
        found.append(Mistake((*key, _KIND), f"{what}. {choices(kind, kinds)}"))
    elif not any(nearest(name, allowed) == _KIND for name in unknown):
        found.append(Mistake((*key, _KIND), f"this setting is required. {choices(key[-1], kinds)}"))
    found += [_no_such_setting(key, name, allowed, allowed) for name in unknown]
    return _MISTAKEN


def _options(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for each in get_args(annotation) for option in _options(each)]
    return [] if annotation is NoneType else [annotation]


def _classes(annotation: Any) -> list[type[BaseModel]]:
    """One class of settings, or several that `kind` tells apart. Any other union is left to Pydantic."""
    classes = [each for each in _options(annotation) if isinstance(each, type(BaseModel))]
    return classes if len(classes) == 1 or all(_KIND in cls.model_fields for cls in classes) else []


def _model_validators(cls: type[BaseModel], mode: str) -> list[Any]:
    validators = cls.__pydantic_decorators__.model_validators.values()
    return [each.func for each in validators if each.info.mode == mode]


@cache
def _adapter(cls: type[BaseModel], name: str) -> TypeAdapter[Any]:
    """Of a list of one, since Pydantic lets no config be given for a bare class."""
    annotation = cls.model_fields[name].rebuild_annotation()
    for each in cls.__pydantic_decorators__.field_validators.values():
        if {name, "*"} & set(each.info.fields):
            annotation = Annotated[annotation, _VALIDATORS[each.info.mode](each.func)]
    return TypeAdapter(list[annotation], config=cls.model_config)  # type: ignore[valid-type]


@cache
def _with_gaps(cls: type[BaseModel]) -> type[BaseModel]:
    class WithGaps(cls):  # type: ignore[misc, valid-type]
        model_config = ConfigDict(defer_build=True)

        def __getattr__(self, name: str) -> Any:
            if name in cls.model_fields:
                raise Unsound
            return super().__getattr__(name)

    return WithGaps
