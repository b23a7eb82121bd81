"""Simulation-based calibration of every exact sampler and every family.

A pair that fails does so again with the same seed. To tell chance from a fault, give `judged` more repeats and another.
"""

import zlib

import numpy as np
import pytest

import explorer as ex
from explorer.core.method import method_named, methods_for, versions_of
from explorer.core.registry import LIKELIHOODS, METHODS, PROBLEMS
from explorer.families.dimension import labelling
from explorer.studies.calibration import FEWEST_DRAWS
from explorer.studies.calibration_findings import Findings
from tests.studies.exact_pairs import EXCUSED_LIKELIHOODS, EXCUSED_METHODS, EXCUSED_PROBLEMS, PAIRS

#: The most that the chance can be of any failure at all, over every pair and quantity, if every sampler is right.
FALSE_ALARM = 0.01
#: A method that needs no more than one of these knows nothing of a family, so one problem is enough for it.
GENERAL_NEEDS = {"a likelihood", "a simulator"}


def judged(pair, seed):
    """The findings of `ex.calibrate`, without its predictive checks, and each run's number of independent draws."""
    study = ex.Calibration(pair.problem(), pair.method, repeats=pair.repeats, seed=seed)
    records = [study.perform(1 + repeat) for repeat in range(pair.repeats)]
    ranks = {name: np.array([record["ranks"][name] for record in records]) for name in records[0]["ranks"]}
    return Findings.of(ranks, FALSE_ALARM / len(PAIRS)), [record["draws"] for record in records]


def seed_of(name):
    return zlib.crc32(name.encode())


def test_whatever_is_registered_is_calibrated_or_excused():
    made = {problem: problem() for problem in {pair.problem for pair in PAIRS.values()}}
    pairs = [(made[pair.problem], pair.method) for pair in PAIRS.values()]
    problems = {key for key in PROBLEMS if any(isinstance(problem, PROBLEMS[key]) for problem, _ in pairs)}
    assert {key for key in PROBLEMS if PROBLEMS[key].generative} - problems == set(EXCUSED_PROBLEMS)

    def is_run(kind, host=ex.Problem):
        return any(isinstance(problem, host) and isinstance(method, kind) for problem, method in pairs)

    sampling = {key for key in METHODS if METHODS[key].gives_posterior}
    assert {key for key in sampling if not all(map(is_run, versions_of(key)))} == set(EXCUSED_METHODS)
    assert {key for key in LIKELIHOODS if not is_run(LIKELIHOODS[key])} == set(EXCUSED_LIKELIHOODS)
    for family in map(PROBLEMS.__getitem__, problems):
        for key in sampling & set(methods_for(family)) - set(EXCUSED_METHODS):
            kind = method_named(key, family)
            assert kind.needs <= GENERAL_NEEDS or is_run(kind, family), f"{key} is not calibrated on {family.key}"


@pytest.mark.long
@pytest.mark.parametrize("name", PAIRS)
def test_an_exact_sampler_is_calibrated(name):
    findings, draws = judged(PAIRS[name], seed_of(name))
    assert [str(finding) for finding in findings.faulty] == []
    assert np.median(draws) >= FEWEST_DRAWS


@pytest.mark.long
@pytest.mark.parametrize(("key", "part"), [("multiplicative-walk", "jacobian"), ("mala", "auxiliary")])
def test_a_sampler_that_lacks_a_part_is_caught(key, part):
    pair = PAIRS[name := f"mean-and-spread: {key}"]
    assert judged(pair._replace(method=pair.method.replace(broken=part)), seed_of(name))[0].faulty


@pytest.mark.long
def test_hidalgo_without_its_neighbours_constant_is_caught(monkeypatch):
    monkeypatch.setattr(labelling, "comb", lambda sizes, _: np.ones(len(sizes)))
    name = "intrinsic-dimension: hidalgo"
    assert judged(PAIRS[name], seed_of(name))[0].faulty
