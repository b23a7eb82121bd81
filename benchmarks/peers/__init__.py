"""Drivers for other packages. None is a dependency: a peer that is missing is reported as such."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def run_r(package, **inputs):
    """Run the driver named after an R package on some arrays. Give the arrays that it wrote, or None without it."""
    rscript = os.environ.get("RSCRIPT") or shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", f"library({package})"], capture_output=True).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, values in inputs.items():
            np.asarray(values, float).ravel(order="F").tofile(Path(folder) / f"{name}.in")
        scripts = [f"source('{(HERE / name).as_posix()}')" for name in ("exchange.R", f"{package}.R")]
        subprocess.run([rscript, "-e", ";".join(scripts)], cwd=folder, env=ONE_THREAD, check=True, capture_output=True)
        return {path.stem: np.fromfile(path) for path in Path(folder).glob("*.out")}


@cache
def python_with(package):
    """Peers' requirements clash, so PEER_PYTHON may list several interpreters, as PATH lists folders."""
    look = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({package!r}))"
    listed = os.environ.get("PEER_PYTHON", sys.executable).split(os.pathsep)
    return next((python for python in listed if not subprocess.run([python, "-c", look]).returncode), None)


def run_python(package, driver, *arguments):
    """Run a driver in a Python named by PEER_PYTHON. Give the JSON that it prints, or None without the package."""
    if not (python := python_with(package)):
        return None
    command, environment = [python, HERE / f"{driver}.py", *map(str, arguments)], ONE_THREAD | {"JAX_ENABLE_X64": "1"}
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)
