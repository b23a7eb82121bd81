"""Helpers that tests in several folders share."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import explorer as ex

#: Tolerances are this many standard errors, so that a right answer fails about once in ten thousand checks.
SIGMAS = 4


def run(problem, method=None, seed=1, **options):
    return ex.run(problem, method, seed=seed, progress=False, **options)


def external(name):
    """The path of data that may not be redistributed with the project. Without them the test is skipped."""
    if not (path := Path(os.environ.get("BAYES_EXPLORER_EXTERNAL_DATA", "")) / name).is_file():
        pytest.skip(f"BAYES_EXPLORER_EXTERNAL_DATA holds no {name}")
    return path


def assert_agrees(estimate, truth, truth_se=0.0):
    assert abs(estimate.value - truth) <= SIGMAS * np.hypot(estimate.se, truth_se) + 1e-9, f"{estimate} vs {truth}"


def assert_mean(draws, truth):
    """The mean of correlated draws (chains, draws) is within Monte Carlo error of the truth."""
    from arviz_stats.base import array_stats

    se = float(array_stats.mcse(np.asarray(draws, float)))
    assert abs(np.mean(draws) - truth) <= SIGMAS * se, f"{np.mean(draws)} ± {se} vs {truth}"


def awaited(coroutine, seconds=120.0):
    with ThreadPoolExecutor(1) as thread:  # Playwright may have a loop running on this one
        return thread.submit(asyncio.run, asyncio.wait_for(coroutine, seconds)).result()


def wait_for(condition, seconds=120.0):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value
