"""Files as people and their programs save them, through the problems that they are meant for."""

import gzip
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from PIL import Image

import explorer as ex
from explorer.datasets import parse_table
from explorer.datasets.images import pixels_of
from explorer.studies.journal import Journal
from tests.support import external, run

ASSETS = Path(__file__).parents[2] / "assets"
VALUES = [round(0.37 * n * (-1) ** n, 2) for n in range(1, 41)]
TIES = [(1, 2), (2, 3), (3, 4), (1, 4), (1, 3), (1, 5)]


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        str(np.array(VALUES)),
        repr(np.array(VALUES)),
        json.dumps(VALUES, indent=1),
        "".join(f"{f'[{at + 1}]':>4} {' '.join(map(str, VALUES[at : at + 8]))}\r\n" for at in range(0, 40, 8)),
    ],
    ids=["printed by NumPy", "shown by NumPy", "JSON", "printed by R"],
)
def test_a_vector_on_several_lines_is_one_column(text):
    assert ex.Mixture(data=parse_table(text, "pasted text")).data.select().values.tolist() == [[x] for x in VALUES]


@pytest.mark.parametrize("line", ["n{} -> n{}", "n{} - n{}", "{} -- {}", "n{}\tpp\tn{}"])
def test_a_sign_between_the_ends_of_an_edge_is_no_node(line):
    network = ex.ERGM(data=parse_table("\n".join(line.format(*tie) for tie in TIES), "ties.txt")).network
    assert sorted((network.edges + 1).tolist()) == sorted(map(list, TIES))
    assert len(network.names) == 5


@pytest.mark.parametrize("kind", ["BMP", "GIF", "WEBP"])
def test_images_from_paint_and_from_the_web(kind):
    grey = np.arange(12, dtype=np.uint8).reshape(3, 4) * 20
    content = written(lambda file: Image.fromarray(grey).save(file, kind, lossless=True))
    assert pixels_of(parse_table(content, "picture")).tolist() == [grey.tolist()]
    assert parse_table(b"BMI,age\n21.5,30\n", "people.csv").columns == ("BMI", "age")


def test_one_strain_spelt_in_two_ways_is_one_strain():
    rows = [f"{hour},{strain},{1 + hour * size}" for strain, size in (("wild", 2), ("cdc28", 1)) for hour in range(6)]
    text = "\n".join(["hours,strain,size", *rows])
    plain, shouted = (ex.YeastGrowth(data=parse_table(each, "p")) for each in (text, text.replace("wild", "WILD", 1)))
    assert (shouted.provenance()[0], shouted.notes()) == (plain.provenance()[0], plain.notes())


def in_one_column(file):
    book = openpyxl.Workbook()
    for line in ("a,b", "3,1", "4,8", "5,2"):
        book.active.append([line])
    book.save(file)


@pytest.mark.parametrize(
    ("problem", "content", "cause"),
    [
        (ex.Mixture, lambda: written(in_one_column), "each whole row in one cell"),
        (ex.Mixture, lambda: '"a,b"\n"1.5,2.5"\n"3.5,4.5"\n', "each whole row in one cell"),
        (ex.Mixture, lambda: '\ufeff<table border="1">\n<tr><td>1.5</td></tr>', "a web page"),
        (ex.Mixture, lambda: json.dumps({"a": VALUES}, indent=1), "JSON"),
        (ex.Mixture, lambda: "{\\rtf1\\ansi\n1.5\\\n2.5}", "Save it as plain text"),
        (ex.Mixture, lambda: gzip.compress(b"x\n1\n"), "Unpack it"),
        (ex.Mixture, lambda: written(lambda file: np.save(file, VALUES)), "numpy.load"),
        (ex.ERGM, lambda: '*Vertices 4\n1 "a"\n2 "b"\n3 "c"\n4 "alone"\n*Edges\n1 2\n2 3\n', "Pajek"),
        (ex.ERGM, lambda: "digraph ties {\na -> b;\nb -> c;\n}", "DOT"),
        (ex.ERGM, lambda: "from,to\n1,2\n2,3\n#REF!,1\n", "error #REF! for a node"),
        (ex.Potts, lambda: "about 1,2,2,1\n1,2,1,1\n2,2,1,2\n", "'about 1' among its numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_read_is_refused_with_its_cause(problem, content, cause):
    with pytest.raises(ex.InputError, match=cause):
        problem(data=parse_table(content(), "file")).check()


def test_a_first_row_that_may_be_data_is_pointed_out():
    assert "was taken for the header" in parse_table("about 5,3.3\n4.1,2.2\n3.9,2.5\n", "t").notes[-1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_model_as_notepad_saves_it(encoding, tmp_path):
    source = (ASSETS / "models/counts.py").read_text(encoding="utf-8") + 'place = "Besançon"\n'
    (path := tmp_path / "my model.py").write_text(source, encoding=encoding, newline="\r\n")
    if encoding == "utf-8-sig":
        assert isinstance(ex.load_model(path), ex.Model)
    else:
        with pytest.raises(ex.InputError, match="Save it as UTF-8"):
            ex.load_model(path)


def test_a_journal_as_notepad_saves_it(tmp_path):
    path = tmp_path / "study.jsonl"
    with Journal(path, "sweep", {"repeats": 2}, None, 1) as journal:
        journal.add({0: {"value": 1.5}})
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    with Journal(path, "sweep", {"repeats": 2}, None, 1) as journal:
        assert journal.records == {0: {"value": 1.5}}


def test_radiata_pine_as_its_authors_saved_it():
    prior = {"prior_mean": [3000, 185], "prior_precision": [0.06, 6], "variance_shape": 3, "variance_scale": 180_000}
    pine = ex.LinearRegression(data=external("as_saved/radiata_pine.dat"), response="y", columns=["x"], **prior)
    assert pine.exact().log_evidence == pytest.approx(-310.128286, abs=1e-5)


def test_great_tits_as_their_authors_saved_them():
    series = ex.Ricker(data=external("as_saved/parus.csv")).series
    assert (series.column, series.clocks, len(series.values), series.values[0]) == ("pop", ("year",), 27, 148)


@pytest.mark.long
def test_51_pegasi_as_its_authors_saved_it():
    result = run(ex.Planets(data=external("as_saved/Birkby2017_table1.txt"), most_planets=1))
    assert result.summary().filter(like="period", axis=0)["q50"].iloc[0] == pytest.approx(4.2308, abs=1e-4)
