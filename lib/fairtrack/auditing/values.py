"""What the values of a label column and a prediction column mean."""

import re

import pandas as pd

from fairtrack.auditing.settings import AuditSettings
from fairtrack.errors import InputError, listing
from fairtrack.reading.labels import canonical_label
from fairtrack.storage.engines import Engine

LARGEST = "1e150"
_MOST_VALUES = 1000
_FRACTION = re.compile(r"[-+]?[0-9]*[.,][0-9]+(e[-+]?[0-9]+)?|[0-9]+e-[0-9]+")
_USE_SCORE = "If these are scores, give --score {} --threshold T in the place of --prediction."


class NoLabels(InputError):
    """The rows are there, and nobody has labelled them yet."""


def values_in(engine: Engine, rows: str, field: str, most: int = _MOST_VALUES) -> list[str]:
    """The commonest first, and one more than `most` if there are more."""
    return engine.collect(
        f"""SELECT {field} AS value FROM {rows} WHERE broken IS NULL AND {field} IS NOT NULL
        GROUP BY {field} ORDER BY count(*) DESC, {field} LIMIT {most + 1}"""
    )["value"].tolist()


def check_not_scores(column: str, values: list[str]) -> None:
    fractions = [value for value in values if _FRACTION.fullmatch(canonical_label(value))]
    if fractions or len(values) > _MOST_VALUES:
        shown = listing((fractions or values)[:5])
        raise InputError(f"--prediction {column} holds {shown}. {_USE_SCORE.format(column)}")


def check_numbers(engine: Engine, rows: str, field: str, option: str) -> None:
    """With decimal commas, only the whole numbers would be read, and the rest left out."""
    commas = engine.collect(
        f"""SELECT min({field}) AS value FROM {rows}
        WHERE broken IS NULL AND regexp_extract({field}, '^-?[0-9]*,[0-9]+', 0) <> ''"""
    )["value"].dropna()
    if len(commas):
        raise InputError(f"{option} holds {commas[0]!r}. Write numbers with a decimal point and no commas.")


def number(field: str) -> str:
    """SQL for the field as a number, or null. An infinite one, such as the logit of 1, stays the largest."""
    value = f"try_cast({field} AS double)"
    clamped = f"greatest(least({value}, {LARGEST}), -{LARGEST})"
    return f"CASE WHEN NOT isnan(coalesce({value}, CAST('NaN' AS double))) THEN {clamped} END"


def binary_values(engine: Engine, rows: str, settings: AuditSettings) -> pd.DataFrame:
    """Each `value` that is positive or negative, with its `code`, 1 or 0."""
    labels = values_in(engine, rows, "label")
    if settings.run and not labels:
        raise NoLabels(f"No row has a label in the column {settings.label!r}.")
    predictions = values_in(engine, rows, "prediction") if settings.prediction else []
    positive = canonical_label(settings.positive)
    in_labels = list(dict.fromkeys(map(canonical_label, labels)))
    holds = f"--label {settings.label} holds {listing(labels, 10)}"
    if len(labels) > _MOST_VALUES:
        raise InputError(f"{holds}. Is it the right column? Labels are positive or negative.")
    if settings.run and settings.negative is not None:
        # Both values are known, so a small batch may lack one of them.
        if not {positive, canonical_label(settings.negative)} & set(in_labels):
            raise InputError(
                f"{holds}, and neither {settings.positive!r} nor {settings.negative!r}. Give --positive."
            )
        return _coded(labels, positive, canonical_label(settings.negative))
    if positive not in in_labels:
        raise InputError(f"--positive is {settings.positive!r}, but {holds}.")
    if settings.prediction:
        check_not_scores(settings.prediction, [each for each in predictions if each not in labels])
    in_predictions = list(dict.fromkeys(map(canonical_label, predictions)))
    others = [value for value in dict.fromkeys(in_labels + in_predictions) if value != positive]
    if settings.prediction:
        holds += f", and --prediction {settings.prediction} holds {listing(predictions, 10)}"
    negative = (
        canonical_label(settings.negative) if settings.negative is not None else next(iter(others), None)
    )
    if settings.negative is not None and negative not in others:
        raise InputError(f"--negative is {settings.negative!r}, but {holds}.")
    # Were only one column to spell the negative that way, the other's negatives would all be left out.
    columns = (set(in_labels) - {positive}, set(in_predictions) - {positive})
    if any(spellings and negative not in spellings for spellings in columns) and (
        settings.negative is not None or not columns[0] & columns[1]
    ):
        raise InputError(
            f"{holds}. The two must use the same values. {_USE_SCORE.format(settings.prediction)}"
        )
    if settings.negative is None and len(others) > 1:
        raise InputError(
            f"{holds}: more than one value beside {settings.positive!r}. Name the negative one with "
            "--negative, and rows with any other are left out."
        )
    return _coded(labels + predictions, positive, negative)


def _coded(values: list[str], positive: str, negative: str | None) -> pd.DataFrame:
    codes = {positive: 1, negative: 0}
    known = [value for value in dict.fromkeys(values) if canonical_label(value) in codes]
    return pd.DataFrame({"value": known, "code": [codes[canonical_label(value)] for value in known]})
