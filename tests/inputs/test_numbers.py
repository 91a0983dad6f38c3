import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairtrack.core.errors import InputError
from fairtrack.inputs.numbers import as_numbers, parse_numbers


def test_a_number_has_the_value_that_python_gives_it():
    values = ["7", "+5", "-.5", "5.", "1.5E9", "1e-7", *map(str, np.random.default_rng(0).random(100) / 100)]
    assert list(parse_numbers(pa.array(values))) == list(map(float, values))
    assert np.isnan(parse_numbers(pa.array([None, "", ".", "1 000", "0x10", "inf", "1e"]))).all()


def test_a_column_may_hold_words_and_decimal_commas():
    column = pd.DataFrame({"a": ["0,5", " TRUE", "1,234", "NA", None]})
    np.testing.assert_equal(as_numbers(column, None)[:, 0], [0.5, 1, 1.234, np.nan, np.nan])


@pytest.mark.parametrize("values", [["1,234"], ["0,5", "1.234"], ["1.234,5"], ["inf"], ["1e999"], ["many"]])
def test_what_is_ambiguous_or_no_number_is_refused(values):
    with pytest.raises(InputError, match="column 'a' holds"):
        as_numbers(pd.DataFrame({"a": values}), None)
