"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from docs.reference import write
from explorer.cli import serve
from explorer.cli.main import main
from explorer.ui.serving import server

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("notebooks/*.md")])


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """Those of other programs, such as make and pip, are what CI and test_install.py run."""
    lines = (shlex.split(line, comments=True) for block in examples(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == ["bayes-explorer"]]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The project's assets, beside such files as the examples suppose that a reader has."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "assets").symlink_to(ROOT / "assets")
    rng = np.random.default_rng(0)
    tables = {
        "mine": {"length": rng.normal([0, 5], size=(30, 2)).ravel()},
        "plots": {name: rng.normal(size=40) for name in ("height", "mass", "seeds", "light", "water", "soil")},
        "people": {"name": list("abcdefghij"), "team": ["red", "blue"] * 5},
        "ties": {"from": list("aabbcdefghc"), "to": list("bccdeefghij")},
        "sightings": {"time": np.arange(30), "x": rng.normal([0, 9], size=(15, 2)).ravel(), "y": rng.normal(size=30)},
        "scores": {"school": list("abcde") * 8, "score": rng.normal(size=40)},
        "cases": {"cases": rng.poisson(2, 60)},
        "returns": {"return": rng.standard_t(5, 100)},
        "cell": {"time": np.arange(1, 21), "protein": rng.poisson(10, 20)},
        "masses": {"mass": rng.normal([0, 5], size=(30, 2)).ravel()},
        "votes": dict(zip("abcde", rng.normal(np.arange(5), size=(30, 5)).argsort().argsort().T + 1, strict=True)),
        "points": {name: rng.normal(size=200) for name in "xyz"},
        "growth": {name: rng.normal(size=20) for name in ("age", "dose", "mass")},
    }
    people = {"age": rng.normal(50, 9, 200), "sex": rng.choice(["f", "m"], 200), "site": rng.choice(list("abc"), 200)}
    tables["trial"] = people | {name: rng.integers(0, 2, 200) for name in ("statin", "died")}
    tables["survey"] = people | {name: rng.integers(0, 2, 200) for name in ("status", "smokes")}
    days = np.sort(rng.uniform(0, 300, 40))
    star = {"rjd": 58000 + days, "vrad": rng.normal(50 * np.sin(days), 3), "svrad": np.full(40, 3)}
    pd.DataFrame(star).to_csv("my-star.rdb", sep="\t", index=False)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)
    squares = np.kron([[40, 90], [140, 190]], np.ones((16, 16)))
    Image.fromarray(rng.normal(squares, 8).astype(np.uint8)).save("scan.png")
    Image.fromarray(np.pad(np.full((28, 28), 255, np.uint8), 2)).save("outline.png")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    links = set(re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")))
    targets = {path: page.parent / path if path else page for path, _ in links}
    assert [path for path, target in targets.items() if not target.exists()] == []
    known = {path: anchors(targets[path]) for path in {path for path, anchor in links if anchor}}
    assert [(path, anchor) for path, anchor in links if anchor and anchor not in known[path]] == []


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "python")], ids=name_of)
def test_python_examples(page, readers_folder):
    names = {}
    for example in examples(page, "python"):
        exec(example, names)


@pytest.mark.lab_page
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=name_of)
def test_commands(page, readers_folder, monkeypatch):
    """Runs are cut short, and a server builds its first page and ends."""
    monkeypatch.setattr(serve, "compile_in_background", lambda: None)
    monkeypatch.setattr(server, "serve", lambda routes, *_, **__: routes["/"]())
    for words in commands(page):
        hurry = ["--seconds", "1"] if words[:1] in (["run"], ["resume"]) else []  # the last one given counts
        assert main([*words, *hurry]) == 0, words


def test_the_reference_is_current():
    stale = [name for name, text in write.pages().items() if (write.HERE / name).read_text(encoding="utf-8") != text]
    assert stale == [], "make reference"
