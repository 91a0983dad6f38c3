"""What the values of a label column and a prediction column mean."""

import re
from collections.abc import Mapping

import pandas as pd

from fairtrack.commands.audit.options import AuditOptions
from fairtrack.core.errors import EmptyInput, InputError, listing
from fairtrack.core.privacy import cells
from fairtrack.inputs.groups import MOST_LISTED, values_in
from fairtrack.inputs.labels import as_list, canonical_label, canonical_labels
from fairtrack.inputs.numbers import MARKS, check_marks
from fairtrack.runtime import progress
from fairtrack.runtime.engines import Engine

_FRACTION = re.compile(r"[-+]?[0-9]*[.,][0-9]+(e[-+]?[0-9]+)?|[0-9]+e-[0-9]+")
_USE_SCORE = "If these are scores, give --score {} --threshold T in the place of --prediction."


def check_not_scores(column: str, values: list[str]) -> None:
    fractions = [value for value in values if _FRACTION.fullmatch(canonical_label(value))]
    if fractions or len(values) > MOST_LISTED:
        shown = cells((fractions or values)[:5])
        raise InputError(f"--prediction {column} holds {shown}. {_USE_SCORE.format(column)}")


def check_numbers(engine: Engine, rows: str, flags: Mapping[str, str]) -> None:
    """Of the fields, by their options. After this, a comma in a number is a decimal one."""

    odd = " OR ".join(f"({field} IS NOT NULL AND try_cast({field} AS double) IS NULL)" for field in flags)
    if not flags or engine.collect(f"SELECT source FROM {rows} WHERE {odd} LIMIT 1").empty:
        return
    examples = []
    for field, option in flags.items():
        kinds = " ".join(
            f"WHEN regexp_extract({field}, '^{mark}$', 0) <> '' THEN '{kind}'" for kind, mark in MARKS.items()
        )
        found = engine.collect(
            f"""SELECT min({field}) AS value FROM {rows} WHERE broken IS NULL AND {field} IS NOT NULL
            GROUP BY CASE {kinds} END"""
        )
        examples += [(option, value) for value in found["value"]]
    check_marks(examples)


def binary_values(engine: Engine, rows: str, options: AuditOptions) -> pd.DataFrame:
    """Each `value` that is positive or negative, with its `code`, 1 or 0."""
    labels = values_in(engine, rows, "label", copies="copies")
    if options.run and not labels:
        raise EmptyInput(f"No row has a label in the column {options.label!r}.")
    predictions = values_in(engine, rows, "prediction", copies="copies") if options.prediction else []
    in_labels, in_predictions = (set(map(canonical_label, values)) for values in (labels, predictions))
    positive, negative = (
        _named(each, in_labels | in_predictions) for each in (options.positive, options.negative)
    )
    holds = f"--label {options.label} holds {cells(labels, 10)}"
    positives, negatives = listing(as_list(options.positive)), listing(as_list(options.negative))
    if len(labels) > MOST_LISTED:
        raise InputError(f"{holds}. Is it the right column? Labels are positive or negative.")
    if both := positive & negative:
        raise InputError(f"--positive and --negative are both {min(both)!r}.")
    if options.run and negative:
        # Both values are known, so a small batch may lack one of them.
        if not (positive | negative) & in_labels:
            raise InputError(f"{holds}, and neither {positives} nor {negatives}. Give --positive.")
        return _coded(labels, positive, negative)
    if not positive & in_labels:
        raise InputError(f"--positive is {positives}, but {holds}.")
    if options.prediction:
        check_not_scores(options.prediction, [each for each in predictions if each not in labels])
        holds += f", and --prediction {options.prediction} holds {cells(predictions, 10)}"
    columns = (in_labels - positive, in_predictions - positive)
    others = columns[0] | columns[1]
    if negative and not negative & others:
        raise InputError(f"--negative is {negatives}, but {holds}.")
    # Were only one column to spell the negative that way, the other's negatives would all be left out.
    shared = negative or columns[0] & columns[1] or columns[0] or columns[1]
    if any(spellings and not spellings & shared for spellings in columns):
        raise InputError(
            f"{holds}. The two must use the same values, or --positive and --negative must name those of "
            f"both. {_USE_SCORE.format(options.prediction)}"
        )
    if not negative and len(others) > 1:
        raise InputError(
            f"{holds}: more than one value beside {positives}. Name the negative one with --negative, and "
            "rows with any other are left out. --positive, --negative and --missing may each repeat."
        )
    if unseen := (positive | negative) - in_labels - in_predictions:
        progress.warn(f"No row has {listing(sorted(unseen))}, which --positive or --negative names.")
    return _coded(labels + predictions, positive, negative or others)


def _named(labels: str | list[str] | None, present: set[str]) -> set[str]:
    """`4,5` is two values, if the input has those and not it."""
    named = set()
    for entry in as_list(labels):
        parts = canonical_labels(entry.split(","))
        named |= (
            parts if canonical_label(entry) not in present and parts <= present else {canonical_label(entry)}
        )
    return named


def _coded(values: list[str], positive: set[str], negative: set[str]) -> pd.DataFrame:
    codes = dict.fromkeys(positive, 1) | dict.fromkeys(negative, 0)
    known = [value for value in dict.fromkeys(values) if canonical_label(value) in codes]
    return pd.DataFrame({"value": known, "code": [codes[canonical_label(value)] for value in known]})
