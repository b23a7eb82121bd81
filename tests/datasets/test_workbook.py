import datetime
import io
import runpy
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from explorer.core.stopping import holding
from explorer.datasets import apart, limits, parse_table, read_table
from explorer.errors import InputError


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Which is quicker. `test_oversized` reads them as users do."""
    monkeypatch.setattr(apart, "_is_reader", True)


def saved(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, text in members.items():
            packed.writestr(name, text)
    return buffer.getvalue()


def test_a_sheet_as_people_lay_it_out():
    day = datetime.date(2024, 1, 15)
    rows = [
        [],
        [None, "Survey of lakes"],
        [],
        [None, "day", "depth", "area"],
        [None, None, "m", "km²"],
        [None, day, 1.234, "2,5"],
        [],
        [None, day, None, 3],
        [None, day, 1 / 3, 4],
        [None, "Total", 1.567, 9.5],
    ]
    table = parse_table(saved(workbook(Lakes=rows)), "lakes.xlsx")
    selection = table.select()
    assert table.columns == ("day", "depth", "area")
    assert table["day"][0] == day
    assert selection.values.tolist() == [[1.234, 2.5], [1 / 3, 4]]
    assert list(selection.left_out) == [(8, "no value for 'depth'")]


def test_choosing_a_sheet():
    book = workbook(Notes=[["Read me"]], Empty=[], Old=[["x"], [0]], First=[["x"], [1]], Second=[["x"], [2]])
    book["Old"].sheet_state = "hidden"
    content = saved(book)
    default = parse_table(content, "book.xlsx")
    assert default["x"].tolist() == [1]
    assert default.notes == (
        "Read sheet 'First'. Other sheets with data: 'Notes' (words), 'Old' (numbers, hidden), 'Second' (numbers).",
    )
    assert parse_table(content, "book.xlsx", sheet="second")["x"].tolist() == [2]
    assert parse_table(content, "book.xlsx", sheet=3)["x"].tolist() == [0]
    with pytest.raises(InputError, match="Did you mean 'Second'"):
        parse_table(content, "book.xlsx", sheet="Secnod")
    with pytest.raises(InputError, match="nothing in sheet 'Empty'"):
        parse_table(content, "book.xlsx", sheet="Empty")


def test_sheets_by_position_and_a_sheet_of_notes():
    content = saved(workbook(README=[["version", "by"], [2, "lab"]], Data=[["x"], [1]], **{"1": [["x"], [2]]}))
    chosen = [parse_table(content, "book.xlsx", sheet=sheet).sheet for sheet in (None, 1, "1", "2", " DATA")]
    assert chosen == ["Data", "README", "1", "Data", "Data"]
    with pytest.raises(InputError, match="count from 1: 1 is 'README', 2 is 'Data'"):
        parse_table(content, "book.xlsx", sheet=0)


def test_a_sheet_of_words():
    rows = [["Who got what"], [], ["name", "arm"], ["p", "drug"], ["q", "placebo"], [], ["Source: the pharmacy"]]
    table = parse_table(saved(workbook(Arms=rows)), "book.xlsx")
    assert (table.columns, table["arm"].tolist()) == (("name", "arm"), ["drug", "placebo"])


def test_date_time_and_merged_cells():
    noon, hours = datetime.datetime(2024, 1, 15, 12), datetime.timedelta(hours=36)
    rows = [["at", "clock", "since", "arm", "mean"], [noon, noon.time(), hours, "drug", 1.5]]
    book = workbook(Data=[*rows, ["17 Jan 2024", "18:00", 2 * hours]])
    book["Data"].merge_cells("D2:D3")
    book["Data"].merge_cells("E2:E3")
    table = parse_table(saved(book), "book.xlsx")
    assert [table.days(name)[1] for name in ("at", "clock", "since")] == [1.5, 0.25, 1.5]
    assert table["arm"].tolist() == ["drug", "drug"] and np.isnan(table["mean"][1])


def test_the_sample_outbreak_is_what_its_script_writes():
    path = Path(__file__).parents[2] / "assets/uploads/outbreak.xlsx"
    dates, days, in_bed, _, wards, loads = zip(*runpy.run_path(path.with_suffix(".py"))["daily_rows"](), strict=True)
    table = read_table(path)
    assert table.units == {"Day": "days", "In bed": "people", "Temperature": "°C", "Viral load": "copies/ml"}
    assert [tuple(table[name].tolist()) for name in ("date", "day", "in bed", "ward")] == [dates, days, in_bed, wards]
    assert np.isnan(table["Temperature"]).sum() == 1
    assert table.censored("viral load").side.tolist() == [-(load == "<0.01") for load in loads]
    assert "sheet 'Daily counts', row 5, column 'Viral load': '<0.01' in cell F5" in table.problem("Viral load")
    assert "simulated" in " ".join(read_table(path, sheet="notes")["About this workbook"])


@pytest.mark.parametrize("cell", ["<0.01", "#DIV/0!", "True"])
def test_a_stray_cell_is_named(cell):
    content = saved(workbook(Data=[["x"], [1.5], [True if cell == "True" else cell], [2.5]]))
    with pytest.raises(InputError, match=f"row 3, column 'x': '{cell}'"):
        parse_table(content, "book.xlsx").select()


def test_excel_marks_a_missing_value_with_an_error():
    selection = parse_table(saved(workbook(Data=[["x"], [1.5], ["#N/A"], [2.5]])), "book.xlsx").select()
    assert list(selection.left_out) == [(3, "no value for 'x'")]


def open_document(*rows):
    """A sheet from pairs of how often a row repeats and the XML of its cells."""
    xml = "".join(f'<table:table-row table:number-rows-repeated="{n}">{cells}</table:table-row>' for n, cells in rows)
    return archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<office:spreadsheet><table:table table:name="A">{xml}</table:table></office:spreadsheet>',
        }
    )


def test_open_document():
    name = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="1.5"/>'
    padding = '<table:table-cell table:number-columns-repeated="1024"/>'
    content = open_document((1, name), (2, number + padding), (1_000_000, padding))
    assert parse_table(content, "book.ods")["x"].tolist() == [1.5, 1.5]
    with pytest.raises(InputError, match="26,000,000 cells"):
        parse_table(open_document((1_000_000, number * 26)), "book.ods")


def test_content_decides_the_format():
    assert parse_table(saved(workbook(Data=[["x"], [1.5]])), "misnamed.csv")["x"].tolist() == [1.5]
    assert parse_table(b"x\n1.5\n", "misnamed.xls")["x"].tolist() == [1.5]


def test_broken_workbooks():
    whole = saved(workbook(Data=[["x"], [1.5]]))
    for content in (whole[: len(whole) // 2], b"\xd0\xcf\x11\xe0" + bytes(600), archive({"xl/workbook.xml": "<"})):
        with pytest.raises(InputError, match="cannot be opened as a workbook"):
            parse_table(content, "book.xlsx")
    with pytest.raises(InputError, match="Unpack it"):
        parse_table(archive({"data.csv": "x\n1\n"}), "data.zip")


def test_a_workbook_that_unpacks_past_the_limit():
    refused = pytest.raises(InputError, match="200,000 bytes once unpacked")
    with holding(limits.FILE_LIMITS, limits.FileLimits(unpacked_bytes=100_000)), refused:
        parse_table(archive({"xl/workbook.xml": " " * 200_000}), "book.xlsx")


def test_a_far_cell_is_refused_before_room_is_made_for_it():
    book = workbook(Data=[["x"], [1.5]])
    book["Data"]["ALL30000"] = 1
    with pytest.raises(InputError, match="30,000,000 cells"):
        parse_table(saved(book), "book.xlsx")


def test_a_far_cell_with_only_a_format_does_not_count():
    book = workbook(Data=[["x"], [1.5]])
    book["Data"]["ALL30000"].number_format = "0.00"
    assert parse_table(saved(book), "book.xlsx")["x"].tolist() == [1.5]
