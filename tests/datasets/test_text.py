"""Text as people save it gives the same numbers as a clean file, or an error that names the cause."""

import re

import numpy as np
import pytest

from explorer.datasets import parse_table
from explorer.errors import InputError

TWO = [[1.5, 1200], [-2.25, 30], [3, 45]]
ONE = [[1.5], [-2.25], [1200]]

TWO_COLUMNS = {
    "clean": "a,b\n1.5,1200\n-2.25,30\n3,45\n",
    "crlf": "a,b\r\n1.5,1200\r\n-2.25,30\r\n3,45",
    "cr": "a,b\r1.5,1200\r-2.25,30\r3,45\r",
    "tabs": "a\tb\n1.5\t1200\n-2.25\t30\n3\t45\n",
    "aligned": "    a      b\n  1.5   1200\n-2.25\t30  \n\n   \n    3     45\n",
    "comma and space": "a, b\n1.5, 1200\n-2.25, 30\n3, 45\n",
    "decimal commas": "a;b\n1,5;1200\n-2,25;30\n3;45\n",
    "decimal commas and tabs": "a\tb\n1,5\t1200\n-2,25\t30\n3\t45\n",
    "decimal commas and spaces": "a b\n1,5 1200\n-2,25 30\n3 45\n",
    "quoted decimal commas": 'a,b\n"1,5",1200\n"-2,25",30\n3,45\n',
    "semicolons and points": "a;b\n1.5;1200\n-2.25;30\n3;45\n",
    "thousands commas": 'a,b\n1.5,"1,200"\n-2.25,30\n3,45\n',
    "thousands points": "a;b\n1,5;1.200\n-2,25;30\n3;45\n",
    "thousands spaces": "a;b\n1,5;1\u202f200\n-2,25;30\n3;45\n",
    "thousands apostrophes": "a;b\n1.5;1'200\n-2.25;30\n3;45\n",
    "all quoted": '"a","b"\n"1.5","1200"\n"-2.25","30"\n"3","45"\n',
    "unicode minus": "a,b\n1.5,1200\n−2.25,30\n3,45\n",
    "full width": "a,b\n１．５,1200\n-2.25,30\n3,45\n",
    "exponents": "a,b\n15e-1,1.2D+03\n-2.25,+30\n3.,45\n",
    "title": "My survey\n\na,b\n1.5,1200\n-2.25,30\n3,45\n",
    "title with a comma": "My survey, 2024\na,b\n1.5,1200\n-2.25,30\n3,45\n",
    "title of two cells": "Survey of lakes, Wisconsin\na,b\n1.5,1200\n-2.25,30\n3,45\n",
    "grouped header": "size,size\na,b\n1.5,1200\n-2.25,30\n3,45\n",
    "labels, spaces and decimal commas": "site a b\nOslo 1,5 1200\nRome -2,25 30\nBern 3 45\n",
    "subtotals": "site,a,b\nA,1.5,1200\nA,-2.25,30\nTotal,-0.75,1230\nB,3,45\nTotal,3,45\n",
    "a colon in the last label": "site,a,b\nA,1.5,1200\nB,-2.25,30\nC: north,3,45\n",
    "padded title": "My survey,\n,\na,b\n1.5,1200\n-2.25,30\n3,45\n",
    "metadata": "Year:,2024\nSite:,Oslo\n\na,b\n1.5,1200\n-2.25,30\n3,45\n",
    "comments": "# it's 5\" long\na,b\n1.5,1200\n# 9,9\n-2.25,30\n3,45\n",
    "header in a comment": "# from the lab\n# a b\n1.5 1200\n-2.25 30\n3 45\n",
    "empty rows and columns": ",,,\n,a,,b\n,1.5,,1200\n,,,\n,-2.25,,30\n\n,3,,45\n,,,\n",
    "trailing separators": "a,b\n1.5,1200,\n-2.25,30,\n3,45,\n",
    "declared separator": "sep=;\na;b\n1,5;1200\n-2,25;30\n3;45\n",
    "units": "a,b\nkg,m/s\n1.5,1200\n-2.25,30\n3,45\n",
    "units in brackets": "a,b\n,[lakes]\n1.5,1200\n-2.25,30\n3,45\n",
    "dashes": "a\tb\n-\t----\n1.5\t1200\n-2.25\t30\n3\t45\n",
    "markdown": "```\n| a | b |\n|---|---|\n| 1.5 | 1200 |\n| -2.25 | 30 |\n| 3 | 45 |\n```\n",
    "footnote": "a,b\n1.5,1200\n-2.25,30\n3,45\nSource: Survey, 2020\n",
    "totals": "site,a,b\nA,1.5,1200\nB,-2.25,30\nC,3,45\nTotal,2.25,1275\nMax,3,1200\n",
    "a site called Max": "site,a,b\nA,1.5,1200\nB,-2.25,30\nMax,3,45\n",
    "R's write.table": '"a" "b"\n"1" 1.5 1200\n"2" -2.25 30\n"3" 3 45\n',
    "R's named rows": '"a" "b"\n"New York" 1.5 1200\n"Oslo" -2.25 30\n"Rome" 3 45\n',
    "R's write.csv": '"","a","b"\n"1",1.5,1200\n"2",-2.25,30\n"3",3,45\n',
    "pandas's index": ",a,b\n0,1.5,1200\n1,-2.25,30\n2,3,45\n",
    "line break in a cell": 'note,a,b\n"two\n\nlines",1.5,1200\n5" nail,-2.25,30\n"x, ""y""",3,45\n',
    "semicolons in text": "note,a,b\nx; y,1.5,1200\nx; z,-2.25,30\ny; z,3,45\n",
    "dates": "day;a;b\n01.02.2024;1,5;1200\n02.02.2024;-2,25;30\n03.02.2024;3;45\n",
}

ONE_COLUMN = {
    "clean": ("x\n1.5\n-2.25\n1200\n", "x"),
    "no header": ("1.5\n-2.25\n1200\n", "x"),
    "name of two words": ("wing length\n1.5\n-2.25\n1200\n", "wing length"),
    "name with a comma": ("mass, kg\n1.5\n-2.25\n1200\n", "mass, kg"),
    "decimal commas": ("mass\n1,5\n-2,25\n1200,0\n", "mass"),
    "decimal commas and no header": ("1,5\n-2,25\n1200\n", "x"),
    "decimal commas and a comma in the name": ("mass, kg\n1,5\n-2,25\n1200\n", "mass, kg"),
    "thousands commas": ("mass\n1.5\n-2.25\n1,200.0\n", "mass"),
    "thousands spaces": ("body mass\n1,5\n-2,25\n1 200\n", "body mass"),
    "title": ("My survey\n\nmass\n1.5\n-2.25\n1200\n", "mass"),
    "units": ("mass\nkg\n1.5\n-2.25\n1200\n", "mass"),
    "footnote": ("mass\n1.5\n-2.25\n1200\n\nUnpublished\n", "mass"),
    "one line": ("1.5 -2.25 1200", "x"),
    "one line with commas": ("1.5,-2.25,1200\n", "x"),
    "one line with decimal commas": ("1,5; -2,25; 1200", "x"),
    "one line with decimal commas and spaces": ("1,5 -2,25 1200", "x"),
    "a list": ("[1.5, -2.25, 1200]", "x"),
    "an R vector": ("c(1.5, -2.25, 1200)", "x"),
}


def read(content):
    return parse_table(content, "data.csv")


@pytest.mark.parametrize("text", TWO_COLUMNS.values(), ids=TWO_COLUMNS)
def test_two_columns(text):
    selection = read(text.encode()).select()
    assert (selection.columns, selection.values.tolist(), len(selection.left_out)) == (("a", "b"), TWO, 0)


@pytest.mark.parametrize(("text", "name"), ONE_COLUMN.values(), ids=ONE_COLUMN)
def test_one_column(text, name):
    selection = read(text).select()
    assert (selection.columns, selection.values.tolist()) == ((name,), ONE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["Größe", "t (°C)", "µm", "€", "x – y"])
def test_encodings(encoding, name):
    table = read(f"{name};b\n1,5;2\n".encode(encoding))
    assert (table.columns, table.select().values.tolist()) == ((name, "b"), [[1.5, 2]])


@pytest.mark.parametrize(("name", "encoding"), [("масса", "cp1251"), ("Łódź Ť", "cp1250"), ("体重", "cp932")])
def test_numbers_survive_other_code_pages(name, encoding):
    assert read(f"{name};b\n1,5;2\n".encode(encoding)).select().values.tolist() == [[1.5, 2]]


@pytest.mark.parametrize(
    ("text", "columns", "values"),
    [
        ("1.5,2\n3.5,4\n", ("x1", "x2"), [[1.5, 2], [3.5, 4]]),
        ("My survey\n1.5,2\n3.5,4\n", ("x1", "x2"), [[1.5, 2], [3.5, 4]]),
        ("A,1.5\nB,2.5\n", ("x2",), [[1.5], [2.5]]),
        ("a,b\n1,234\n5,678\n", ("a", "b"), [[1, 234], [5, 678]]),
        ("a b\n1 234\n5 678\n", ("a", "b"), [[1, 234], [5, 678]]),
        ("a,b\n1.234,5.678\n", ("a", "b"), [[1.234, 5.678]]),
        ("a;b\n1,234;5,678\n", ("a", "b"), [[1.234, 5.678]]),
        ("a;b\n1,5;0.125\n2,5;1.250\n", ("a", "b"), [[1.5, 0.125], [2.5, 1.25]]),
        ("a\n1,2340\n5,678\n", ("a",), [[1.234], [5.678]]),
        ("a,a\n1.5,2\n", ("a", "a_2"), [[1.5, 2]]),
        ("site,2019,2020\nA,1.5,2\nB,3.5,4\n", ("2019", "2020"), [[1.5, 2], [3.5, 4]]),
        (",0,1\n0,1.5,2\n1,3.5,4\n2,5,6\n", ("0", "1"), [[1.5, 2], [3.5, 4], [5, 6]]),
        ('"wing\nlength",b\n1.5,2\n', ("wing length", "b"), [[1.5, 2]]),
        ("wing length  body mass\n1.5  2\n3.5  4\n", ("wing length", "body mass"), [[1.5, 2], [3.5, 4]]),
        ("t (s) v (m/s)\n1.5 2\n3.5 4\n", ("t (s)", "v (m/s)"), [[1.5, 2], [3.5, 4]]),
        ("Results\nRun 1,Run 2\n1.5,2\n", ("Run 1", "Run 2"), [[1.5, 2]]),
        ("x\n1\n2\n3\n", ("x",), [[1], [2], [3]]),
        ("x\n1.5\n2\n4\n8\n3\n18.5\n", ("x",), [[1.5], [2], [4], [8], [3]]),
        ("7.5", ("x",), [[7.5]]),
    ],
)
def test_forms_that_resemble_others(text, columns, values):
    selection = read(text).select()
    assert (selection.columns, selection.values.tolist()) == (columns, values)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x\n1,234\n5,678\n", "line 2, column 'x': '1,234' could mean 1.234 or 1234"),
        ('a,b\n1,"5,678"\n', "line 2, column 'b': '5,678' could mean 5.678 or 5678"),
        ("a;b\n1.234;5\n", "line 2, column 'a': '1.234' could mean 1.234 or 1234"),
        ("1,5\n2,25\n", "line 1: '1,5' could be one number or two"),
        ("mass, kg\n1,5\n2,25\n", "line 2: '1,5' could be one number or two"),
        ("x\n1.5\n2.5\n3,5\n", "line 4, column 'x': '3,5'"),
        ("a,b\n1.5,2\n1,5,2\n3.5,4\n", "line 3: '1,5,2' has more cells"),
        ("a,b\n1,2,5\n2,3,5\n3,4,5\n", "line 2: '1,2,5' has more cells"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "line 3: '4 6' has fewer cells"),
        ('a,b\nx,1\n"y,2\nz,3\n', "line 3: a quote mark is never closed"),
        ("site,x\nOslo,lost\nRome,1.5\nBern,2\n", "line 2, column 'x': 'lost'"),
        ("a,b\n1,ND\n2,ND\n3,0.5\n", "line 2, column 'b': 'ND'"),
        ("a,b\nx,y\n", "no column of numbers"),
        ("a,b\n1,\n,2\n", "Every row of data.csv lacks a value"),
        ("a,b\n", "no rows of data"),
        ("# nothing\n\n", "no rows of data"),
        (b"", "no rows of data"),
        (b"\x7fELF\x02\x01\x01\0\0\0", "not text, a workbook"),
    ],
)
def test_refusals_name_the_cause(content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content).select()


@pytest.mark.parametrize("cell", ["<0.01", "12..5", "inf", "-inf", "#DIV/0!", "about 9.1", "(2.5)", "10²", "1_0", "5%"])
@pytest.mark.parametrize("row", [0, 1, 3])
@pytest.mark.parametrize(("header", "rest"), [("a", ""), ("a,b", ",7")])
def test_a_stray_cell_is_named_wherever_it_is(cell, row, header, rest):
    cells = ["1.5", "2.5", "3.5"]
    cells.insert(row, cell)
    table = read("\n".join([header, *(value + rest for value in cells)]))
    assert "a" in table.numeric_columns
    with pytest.raises(InputError, match=re.escape(f"line {row + 2}, column 'a': {cell!r}")):
        table.select()


@pytest.mark.parametrize("cell", ["", " ", "NA", "n/a", "NaN", "#N/A", "null", "-", ".", '""', " NA "])
@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_missing_cell_leaves_its_row_out(cell, row):
    rows = ["1.5,2", "3.5,4"]
    rows.insert(row, f"{cell},9")
    selection = read("\n".join(["a,b", *rows])).select()
    assert selection.values.tolist() == [[1.5, 2], [3.5, 4]]
    assert list(selection.left_out) == [(row + 2, "no value for 'a'")]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("x\nNA\n1.5\n\n2.5\nNA\n", [2, 6]),
        ("x\n1,5\nNA\n2,5\n", [3]),
        ("site,x\nOslo,\nRome,1.5\nBern,2.5\nRio de Janeiro,\n", [2, 5]),
        ('Title\r\n\r\nsite,x\r\n"a\r\nb",1.5\r\n# gap\r\n\r\nc,NA\r\nd,2.5\r\n', [8]),
    ],
)
def test_lines_are_numbered_as_in_the_file(text, lines):
    selection = read(text).select()
    assert ([row.line for row in selection.left_out], selection.values.tolist()) == (lines, [[1.5], [2.5]])


def test_notes_say_how_the_file_was_read():
    assert read("Survey\na;b\nkg;m\n1,5;1.200\n2,5;4\nTotal;1.204\n").notes == (
        "Cells are separated by semicolons.",
        "Commas in numbers were read as decimal marks.",
        "Skipped 1 line above the table: line 1 ('Survey').",
        "Skipped 1 line below the table: line 6 ('Total 1.204').",
        "Read the units from line 3 ('kg m').",
        "In column 'b', '1.200' was read as 1200.",
    )


@pytest.mark.parametrize(("fault", "message"), [("oops,1", "column 'a': 'oops'"), ("1,2,3", "'1,2,3' has more cells")])
def test_a_fault_outside_the_sampled_lines_is_found(fault, message):
    rows = ["a,b", *["1.5,2"] * 20_000]
    rows[10_007] = fault
    with pytest.raises(InputError, match=f"line 10008.*{message}"):
        read("\n".join(rows)).select()


def test_a_long_file_with_many_gaps():
    selection = read("a;b\n" + "1,5;2\n;3\n" * 100_000).select()
    assert np.array_equal(selection.values, np.tile([1.5, 2], (100_000, 1)))
    assert selection.left_out[-1] == (200_001, "no value for 'a'")
    assert selection.notes[0].endswith("line 11 (no value for 'a') and 99,995 more.")
