"""Tables, citations and the report."""

import csv
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer as ex
from explorer.core import tables
from explorer.core.citations import cite, declared, papers
from explorer.core.latex import escaped
from explorer.core.registry import LIKELIHOODS, METHODS, PROBLEMS
from explorer.studies import report
from tests.plots.support import LABELS, gaussian_run, users_result
from tests.support import run

DOUBT = "It is 50% <b>rough</b> & unsure."


def doubted():
    return replace(gaussian_run(), doubts=[DOUBT])


def read(source):
    return pd.read_csv(source, engine="python", converters={"x[0]": float, "x[1]": float, "mean": float})


def test_csv_keeps_every_digit(tmp_path):
    result = gaussian_run()
    result.to_csv(tmp_path / "draws.csv")
    result.save_table(tmp_path / "table.csv")
    assert read(tmp_path / "draws.csv").set_index(["chain", "draw"]).equals(result.to_pandas())
    assert read(tmp_path / "table.csv").set_index("name")["mean"].to_dict() == result.summary()["mean"].to_dict()


def test_warnings_follow_the_numbers_into_every_table(tmp_path):
    result = doubted()
    for name in ("table.csv", "table.tex"):
        result.save_table(tmp_path / name)
    assert read(tmp_path / "table.csv")["warnings"][0] == read(StringIO(result.to_csv()))["warnings"][0] == DOUBT
    assert escaped(f"Warning: {DOUBT}") in (tmp_path / "table.tex").read_text()
    assert DOUBT in tables.to_csv(result.to_pandas().iloc[:0], result.warnings)
    with pytest.raises(ex.InputError, match=r"\.tex or \.csv"):
        result.save_table(tmp_path / "table.xlsx")


@given(st.sampled_from(["=", "+", "-", "@", " =", "\t", "\r"]), st.text('aA1(),;"\n\r=', max_size=6))
def test_no_name_becomes_a_formula_and_numbers_stay_numbers(start, rest):
    name = f"{start}x{rest}"
    table = pd.DataFrame({name: [-1.5], "kind": pd.Categorical([name])}, index=pd.Index([name], name=name + "2"))
    rows = list(csv.reader(StringIO(tables.to_csv(table), newline="")))
    as_first_marked = [[cell[0] + cell[1:].replace("'", "") for cell in row] for row in rows]
    assert as_first_marked == [[f"'{name}2", f"'{name}", "kind"], [f"'{name}", "-1.5", f"'{name}"]]


def test_no_formula_begins_after_a_semicolon_either():
    assert tables.to_csv(pd.DataFrame({"a;=b()": [1]})) == "a;'=b()\r\n1\r\n"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_latex_has_the_labels_and_the_digits_of_the_table():
    result = users_result()
    row = next(line for line in result.to_latex().splitlines() if "beta" in line)
    assert row.startswith(escaped(LABELS["x[0]"]))
    assert re.findall(r"\$(.*?)\$", row) == result.table().loc["x[0]"].tolist()[:-1]  # a population has no R-hat
    assert result.to_latex().isascii()


@given(st.text(st.characters(max_codepoint=127), max_size=12))
def test_escaped_text_leaves_latex_nothing_to_obey(text):
    commands = r"\\(text(backslash|asciitilde|asciicircum|bar|quotesingle|asciigrave)|ensuremath|[#$%&_{}])"
    bare = re.sub(commands, "", escaped(text))
    assert not set(bare) & set("\\#$%&_^~\n") and bare.count("{") == bare.count("}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_tables_and_references_compile_under_plain_pdflatex(tmp_path):
    greek = "".join(map(chr, [*range(0x3B1, 0x3CA), *range(0x391, 0x3A2), *range(0x3A3, 0x3AA)]))
    odd = pd.DataFrame({"a_b %": [1e-7, np.nan], "ν": ["1.2 ± 0.1", "µ° s⁻¹ R₀ β̂ ≤ é \\x ^~#&$"]}, ["[0]", f"*{greek}"])
    (tmp_path / "papers.bib").write_text((cite(*papers()) + run("mixture", steps=1).citations).to_bibtex())
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        f"\n{doubted().to_latex()}{tables.to_latex(odd)}"
        r"\nocite{*}\bibliographystyle{plain}\bibliography{papers}\end{document}"
    )
    latex = ["pdflatex", "-halt-on-error", "-draftmode", "paper"]
    for command in (latex, ["bibtex", "paper"], latex):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout[-600:]
    assert (tmp_path / "paper.bbl").read_text().count(r"\bibitem") == len(papers()) + 1


def cited(method=None, problem=None, **changes):
    """What would be cited for a run of these, which spares making one."""
    result = gaussian_run()
    result = replace(result, problem=problem or result.problem, method=method or result.method, **changes)
    return {each.key for each in result.citations}


@pytest.mark.parametrize("name", list(METHODS))
def test_every_method_cites_something(name):
    assert cited(METHODS[name]())


def test_every_citation_names_a_paper_and_a_fact_that_can_hold():
    abilities = {ability for name in PROBLEMS for ability in PROBLEMS[name].abilities}
    for owner in (registry[name] for registry in (METHODS, PROBLEMS, LIKELIHOODS) for name in registry):
        for key, *facts in (entry.groups() for entry in declared(owner)):
            assert key in papers()
            names = {fact.partition("=")[0] for fact in facts if fact}
            usual = METHODS[owner.default_method].declared() if hasattr(owner, "default_method") else ()
            assert names <= {*owner.declared(), *usual, *abilities, "method", "adjusted", "unbiased", "interwoven"}


def test_only_what_was_used_is_cited():
    assert cited() == {"delmoral2006", "dau2022"}
    assert cited(effective=None) - cited() == {"vehtari2021", "kumar2019"}
    assert cited(ex.ABCRejection(), extras={"adjusted": True}) - cited(ex.ABCRejection()) == {"beaumont2002"}
    assert cited(ex.ParticleGibbs(), extras={"interwoven": True}) - cited(ex.ParticleGibbs()) == {"yu2011"}
    assert cited(ex.Nested(likelihood=ex.SyntheticLikelihood())) >= {"skilling2006", "wood2010", "dau2022"}
    assert cited(ex.Race(entrants=["bridge"])) == cited(ex.Bridge())
    assert "dau2022" in cited(ex.Tempering())
    expected = {"syed2022", "xie2011", "diebolt1994", "papastamoulis2010", "galaxy-data"}
    assert cited(ex.Tempering(), ex.Mixture(relabel="ecr")) == expected
    assert "galaxy-data" not in cited(ex.Gibbs(), ex.Mixture(data=[1.0, 2.0, 4.0]))


def test_citations_print_as_text_and_as_bibtex():
    citations = cite("kass1995") + cite("kass1995")
    assert str(citations).startswith(
        "Kass, R. E. and Raftery, A. E. (1995). Bayes factors. "
        "Journal of the American Statistical Association 90, 773–795."
    )
    assert citations.to_bibtex().count("@article{kass1995,") == 1 and "{773--795}" in citations.to_bibtex()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_report_is_self_contained_and_its_script_repeats_the_run(tmp_path, capsys):
    result = doubted()
    html = result.report(tmp_path / "report.html")
    page = Page(html)
    assert html == (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not page.tags & {"script", "link", "b"} and "url(" not in html
    assert [address[:19] for address in page.addresses] == ["data:image/svg+xml;"] * 5
    for expected in (DOUBT, "Do not rely", result.script(), "Waste-free", "target_ess", str(result.log_evidence)):
        assert expected in page.text
    exec(result.script(), names := {})
    assert np.array_equal(names["result"].points, result.points)


def test_every_part_of_a_report_keeps_users_words_as_text():
    words = "<script>&amp;"
    parts = report.table(pd.DataFrame({words: [words]})), report.facts({words: words}), report.code(words), words
    section = report.section(words, *parts, report.verdict(True, words, [words + "."]))
    page = Page(report.Report(words, words, section, report.section("Empty")).to_html())
    assert "script" not in page.tags and page.text.count(words) == 12 and "Empty" not in page.text


def test_no_table_replaces_the_data(tmp_path):
    (file := tmp_path / "flips.csv").write_text(flips := "flip\n1\n0\n1\n")
    result = run(ex.Coin(data=file), steps=10)
    for write in result.save_table, result.to_csv:
        with pytest.raises(ex.InputError, match="is the data"):
            write(file)
    assert file.read_text() == flips
