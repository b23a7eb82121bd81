"""The course's notebooks, as a student who works every exercise would run them."""

import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from tests.browsing import NO_REHEARSAL

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "notebooks"
LESSONS = sorted(path.stem for path in FOLDER.glob("*.ipynb"))
SOLUTION = re.compile(r"<details>\n<summary>Solution</summary>\n\n```python\n(.*?)```", re.DOTALL)


def read(lesson):
    return nbformat.read(FOLDER / f"{lesson}.ipynb", as_version=4)


def worked(lesson, seed):
    """With each solution's code in a cell of its own, and this seed throughout."""
    notebook, cells = read(lesson), [new_code_cell(NO_REHEARSAL)]
    for cell in notebook.cells:
        cells += [cell, *map(new_code_cell, SOLUTION.findall(cell.source))]
    for cell in cells:
        cell.source = re.sub(r"\bseed=1\b", f"seed={seed}", cell.source)
    notebook.cells = cells
    return notebook


def run_and_check(notebook, lesson):
    """Run it in a kernel of its own. A last cell holds the lesson's prose to what the others computed."""
    checking = f"import sys; sys.path.append({str(ROOT)!r}); from tests.notebooks.claims import check"
    notebook.cells.append(new_code_cell(f"{checking}\nassert check({lesson!r}, globals())"))
    NotebookClient(notebook, timeout=900).execute(cwd=FOLDER)  # a first run compiles
