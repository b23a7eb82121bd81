"""Run benchmark suites and print their figures as Markdown tables."""

import argparse
import os
import platform
from importlib import import_module

from benchmarks.suites import SUITES
from explorer.numerics.threads import CORES

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, which would count as CPU time
parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; default: all")
suites = parser.parse_args().suites or SUITES
if strange := set(suites) - set(SUITES):
    parser.error(f"there is no suite {strange.pop()!r}")

print(f"{CORES} cores, {platform.machine()}, Python {platform.python_version()}")
for suite in suites:
    if measure := getattr(import_module(f"benchmarks.{suite}"), "measure", None):
        print(f"\n### {suite}\n\n| Task | Ours | Peer | Target |\n|---|---|---|---|")
        for figure in measure():
            print(figure.row(), flush=True)
