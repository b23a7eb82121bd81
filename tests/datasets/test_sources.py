import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import explorer.datasets
from explorer.core.stopping import holding
from explorer.datasets import BUNDLED, as_table, limits, parse_table, read_table
from explorer.errors import InputError


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "my birds.csv"
    path.write_text("a,b\n1.5,2\n3.5,4\n")
    return path


def test_paths(file):
    for given in (file, str(file)):
        table = as_table(given)
        assert (table.name, table.path, table["b"].tolist()) == ("my birds.csv", given, [2, 4])
        assert as_table(table) is table
    assert read_table(file, columns=["B"]).columns == ("b",)


def test_an_upload_never_reads_the_file_that_it_names(file):
    table = parse_table("x\n7\n", str(file))
    assert (table.name, table.path, table.columns) == ("my birds.csv", None, ("x",))
    with pytest.raises(InputError, match="no rows"):
        parse_table(str(file), "pasted text")


def test_bad_paths(file):
    with pytest.raises(InputError, match=r"Did you mean 'my birds\.csv'"):
        as_table(file.with_name("my bird.csv"))
    with pytest.raises(InputError, match="is a folder"):
        as_table(file.parent)
    with pytest.raises(InputError, match="Did you mean 'galaxy'"):
        as_table("galaxies")
    with pytest.raises(InputError, match="no sheet 'A'"):
        read_table(file, sheet="A")
    with pytest.raises(InputError):
        as_table("1.5 " * 5000)


@pytest.mark.parametrize(
    ("limit", "unit"),
    [
        ("file_bytes", "bytes"),
        ("line_bytes", "bytes on one line"),
        ("rows", "rows"),
        ("columns", "columns"),
        ("cells", "cells"),
    ],
)
def test_limits(file, limit, unit):
    refused = pytest.raises(InputError, match=f"too large.* {unit}, and the limit is 1")
    with holding(limits.FILE_LIMITS, limits.FileLimits(**{limit: 1})), refused:
        read_table(file)


@pytest.mark.parametrize(
    ("source", "columns", "values"),
    [
        ([1.5, None, 2], ("x",), [[1.5], [2]]),
        (np.ma.array([1.5, -999, 2], mask=[0, 1, 0]), ("x",), [[1.5], [2]]),
        (np.array([[5, 2], [3, 4]]), ("x1", "x2"), [[5, 2], [3, 4]]),
        (np.array([(5, 2.5)], dtype=[("a", int), ("b", float)]), ("a", "b"), [[5, 2.5]]),
        ({"a": [5, 3], "site": ["A", "B"]}, ("a",), [[5], [3]]),
        (pd.Series([5, None, 3], dtype="Int64", name="a"), ("a",), [[5], [3]]),
        (pd.Series([5, 3]), ("x",), [[5], [3]]),
        (pd.DataFrame([[5, 2], [3, 4]]), ("x1", "x2"), [[5, 2], [3, 4]]),
        (pd.DataFrame({"day": pd.date_range("2024", periods=2), "a": ["1.5", "2"]}), ("a",), [[1.5], [2]]),
    ],
)
def test_data_in_memory(source, columns, values):
    selection = as_table(source).select()
    assert (selection.columns, selection.values.tolist()) == (columns, values)


def test_arrays_are_copied():
    array = np.array([1.5, 2.5])
    table = as_table(array)
    array[0] = 0
    assert (table.name, table["x"].tolist()) == ("data", [1.5, 2.5])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([1, np.inf], "row 2, column 'x': 'inf'"),
        ([[1, 2], [3]], "differ in length"),
        ({"a": [1, 2], "b": [3]}, "'b' has 1 value, but 'a' has 2"),
        ({"a": 1}, "one-dimensional"),
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.array([1 + 2j]), "no column of numbers"),
        (None, "NoneType"),
        ([], "no rows"),
        ({}, "no rows"),
    ],
)
def test_bad_data_in_memory(source, message):
    with pytest.raises(InputError, match=message):
        as_table(source).select()


@pytest.mark.parametrize(
    ("name", "rows", "means"),
    [
        ("galaxy", 82, [20.8315]),
        ("acidity", 155, [5.1051]),
        ("enzyme", 245, [0.6223]),
        ("faithful", 272, [3.4878, 70.8971]),
        ("eight-points", 8, [0.55]),
    ],
)
def test_bundled_values(name, rows, means):
    values = as_table(name).select().values
    assert len(values) == rows
    assert values.mean(axis=0) == pytest.approx(means, abs=1e-4)


def test_galaxy_is_corrected_and_scaled():
    galaxy = as_table("galaxy")
    assert (galaxy["velocity"][77], galaxy.label("velocity")) == (26.96, "velocity (1000 km/s)")


def test_every_bundled_file_has_a_credited_entry_and_reads_as_a_users_file_would():
    files = [file for file in (Path(explorer.datasets.__file__).parent / "data").iterdir() if file.suffix != ".txt"]
    assert {file.stem for file in files} == set(BUNDLED)
    for file in files:
        table = as_table(file.stem)
        assert table.credit and table.description
        assert set(BUNDLED[file.stem].labels) <= set(table.columns)
        np.testing.assert_allclose(table.select().values, read_table(file).select().values, rtol=1e-14)


def test_bundled_data_loads_without_pandas():
    code = "import sys, explorer.datasets as d; d.as_table('faithful').select(); print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
