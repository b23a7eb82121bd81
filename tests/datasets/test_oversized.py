"""Files past the limits are refused by a process that has little memory and time, and it lives on."""

import json
import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from explorer.core.stopping import holding
from explorer.datasets import parse_table, read_table
from explorer.datasets.apart import apart
from explorer.datasets.limits import FILE_LIMITS, MB, OWN_FILES, SHARED_FILES, FileLimits, TooLarge
from tests.datasets.oversized import CASES

ROOT = Path(__file__).parents[2]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on memory")


@on_linux
def test_every_oversized_file_is_refused_under_a_cap():
    command, few_threads = [sys.executable, "-m", "tests.datasets.oversized"], {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=ROOT, env=os.environ | few_threads, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert {name: said for name, said in found["said"].items() if CASES[name][2] not in said} == {}
    assert found["largest reader"] < 1.2 * SHARED_FILES.reader_bytes  # its libraries come on top


@on_linux
@pytest.mark.parametrize(
    ("limit", "read"),
    [({"reader_seconds": 1}, partial(sum, range(10**12))), ({"result_bytes": 1000}, partial(bytes, 2000))],
    ids=["time", "result"],
)
def test_a_reader_keeps_to_its_limits(limit, read):
    with holding(FILE_LIMITS, FileLimits(**limit)), pytest.raises(TooLarge, match="within the limits"):
        apart(read, "file")


def test_long_names_and_cells_are_cut_short_for_a_class():
    with holding(FILE_LIMITS, SHARED_FILES):
        table = parse_table(f"{'a' * 5000},x\n{'b' * 5000},1\nc,2\n", "long.csv")
    assert (table.columns[0], table.words(table.columns[0]).tolist()) == ("a" * 200 + "…", ["b" * 200 + "…", "c"])


def test_a_table_that_was_read_apart_is_still_read_only():
    table = read_table(ROOT / "assets/uploads/outbreak.xlsx")
    assert table.sheets == ("Notes", "Daily counts")
    assert not any(table.raw(name).flags.writeable for name in table)


@pytest.mark.parametrize(("column", "limits"), [(2, OWN_FILES), (3, SHARED_FILES)])
def test_the_manual_states_the_limits(column, limits):
    section = (ROOT / "docs/your-data.md").read_text(encoding="utf-8").partition("## Limits")[2]
    cells = [row.split("|")[column].partition(", as in")[0] for row in section.split("\n\n")[1].splitlines()[2:]]
    amounts = re.findall(r"(\d[\d,]*)( MB)?", " ".join(cells))
    stated = [int(number.replace(",", "")) * (MB if unit else 1) for number, unit in amounts]
    assert stated == list(vars(limits).values())
