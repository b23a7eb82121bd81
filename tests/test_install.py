"""Installs as a user would make them, run from outside the checkout."""

import json
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from explorer.core.registry import LABS
from tests.browsing import gallery_server

pytestmark = [pytest.mark.long, pytest.mark.browser]

ROOT = Path(__file__).parents[1]


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_runs_every_lab_with_its_data_and_lesson(route, tab, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    programs = tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        output(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        source = next(tmp_path.glob("*.whl"))
    output(programs / "pip", "install", source)

    with gallery_server(programs / "python", cwd=tmp_path) as server:
        tab.page.goto(server.url)
        tab.until(lambda: tab.page.locator("li img").count() == len(list(LABS)))
        for name in LABS:
            tab.open_lab(server.url + name).button("Lesson").click()
            tab.expect_text("Sources")
        tab.page.goto("about:blank")
    printed = output(programs / "bayes-explorer", "run", "mixture", "--data", "enzyme", "--json", cwd=tmp_path)
    assert json.loads(printed)["finished"]
