import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fairtrack.core.errors import InputError
from fairtrack.inputs.numbers import as_numbers, decimal_mark_in, number, parse_numbers
from fairtrack.runtime.engines import LocalEngine, SparkEngine


def test_a_number_has_the_value_that_python_gives_it():
    values = ["7", "+5", "-.5", "5.", "1.5E9", "1e-7", *map(str, np.random.default_rng(0).random(100) / 100)]
    assert list(parse_numbers(pa.array(values))) == list(map(float, values))
    assert np.isnan(parse_numbers(pa.array([None, "", ".", "1 000", "0x10", "inf", "1e"]))).all()


def test_a_column_may_hold_words_and_decimal_commas():
    column = pd.DataFrame({"a": ["0,5", " TRUE", "1,234", "NA", None]})
    np.testing.assert_equal(as_numbers(column, None)[:, 0], [0.5, 1, 1.234, np.nan, np.nan])


@pytest.mark.parametrize(
    "values",
    [["1,234"], ["0,5", "1.234"], ["1,234", "0.5"], ["87%", "45"], ["12,34,5"], ["inf"], ["1e999"], ["many"]],
)
def test_what_is_ambiguous_or_no_number_is_refused(values):
    with pytest.raises(InputError, match="column 'a' holds"):
        as_numbers(pd.DataFrame({"a": values}), None)


# Columns as written, each with its numbers.
WRITTEN = [
    (["87%", "57 %", "0,5\u00a0%", "-1.5%", "0.25", "1"], [0.87, 0.57, 0.005, -0.015, 0.25, 1]),
    (["1,234,567", "1,250", "850", "2.5", "12,34,567.5"], [1234567, 1250, 850, 2.5, 1234567.5]),
    (["1.234,5", "1.250", "850", "0,125", "2,125"], [1234.5, 1250, 850, 0.125, 2.125]),
    (["1 234", "1\u202f234,5", "1'234.5", "\u22122", "1e-3", "5."], [1234, 1234.5, 1234.5, -2, 0.001, 5]),
    (["1.250", "2"], [1.25, 2]),
]


@pytest.mark.parametrize("engine", [LocalEngine, pytest.param(SparkEngine, marks=pytest.mark.jvm)])
def test_python_and_each_engine_read_the_same_numbers(engine):
    def read(values):
        rows = sql.add(pd.DataFrame({"place": range(len(values)), "a": values}))
        value = number("a", decimal_mark_in(sql, rows, {"a": "column 'a'"}))
        return sql.collect(f"SELECT {value} AS n FROM {rows} ORDER BY place")["n"].astype(float).tolist()

    with engine() as sql:
        for values, numbers in WRITTEN:
            assert read(values) == as_numbers(pd.DataFrame({"a": values}), None)[:, 0].tolist() == numbers
        assert np.isnan(read(["1_0", "1d", "0.9f", "nan", "%", "1,2,3", "0x10"])).all()
        assert read(["inf", "-Infinity"]) == [1e150, -1e150]
        with pytest.raises(InputError, match="both '87%' and '45'"):
            read(["87%", "0.5", "45"])


@pytest.mark.parametrize(("thousands", "decimal"), [",.", ".,", " ,", "'."])
def test_what_format_writes_is_read_back(thousands, decimal):
    numbers = np.round(10 ** np.random.default_rng(0).uniform(-1, 9, 300), 2) * np.resize([1, -1, 1], 300)
    marks = str.maketrans({",": thousands, ".": decimal})
    values = [f"{each:,.2f}".translate(marks) for each in numbers] + [f"1{thousands}250"]
    assert as_numbers(pd.DataFrame({"a": values}), None)[:, 0].tolist() == [*numbers, 1250]


def test_a_part_of_a_table_takes_no_point_for_thousands():
    with pytest.raises(InputError, match="thousands or decimals"):
        as_numbers(pd.DataFrame({"a": ["1.250", "1.234,5"]}), None, is_part=True)


@pytest.mark.parametrize(
    ("name", "content", "weights"),
    [
        ("a.csv", "id;w\n1;1.250\n2;850\n", [1250, 850]),
        ("a.csv", "id;w;p\n1;1.234;0,5\n2;2.345;0,7\n", [1234, 2345]),
        ("a.csv", "id;w\n" + "1;2\n" * 200 + "2;1.234\n3;0,5\n", [*[2] * 200, 1234, 0.5]),
        ("a.csv", "id;w\n1;1.250\n2;0.850\n", [1.25, 0.85]),
        ("a.csv", "id;w;p\n1;1.125;0.5\n2;2;0.7\n", [1.125, 2]),
        ("a.csv", "id,w\n1,1.250\n2,2\n", [1.25, 2]),
        ("a.csv", 'id,w\n1,"1,250"\n2,850\n', [1250, 850]),
        ("a.tsv", "id\tw\tp\n1\t1.250\t0,5\n2\t850\t0,7\n", [1250, 850]),
        ("a.csv", "id;w\n1;1.234\n2;850\n", None),
        ("a.csv", "id;w;p\n1;1.250;0.5\n2;850;0.7\n", None),
        ("a.tsv", "id\tw\n1\t1.250\n2\t850\n", None),
        ("a.csv", 'id,w\n1,"1,234"\n2,850\n', None),
    ],
)
def test_the_rest_of_a_file_tells_thousands_or_it_is_refused(
    tmp_path, write, open_path, name, content, weights
):
    def read():
        rows = open_path(write(tmp_path, {name: content}), {"weight": "w"}).load()
        return as_numbers(rows.select(["weight"]).to_pandas(), None)[:, 0].tolist()

    if weights:
        assert read() == weights
    else:
        with pytest.raises(InputError, match="thousands or decimals"):
            read()
