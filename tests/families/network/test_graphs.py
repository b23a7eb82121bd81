"""Statistics, their changes and the simulator, against plain NumPy and enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from scipy.sparse.csgraph import shortest_path

import explorer as ex
from explorer.families.network import fit, graph
from explorer.numerics.random import streams
from explorer.samplers.constants.replica import Replica
from explorer.samplers.constants.tables import log_constants
from tests.support import assert_mean

TERMS = ["edges", "kstar(2:3)", "triangle", "isolates", "degree(2)", "gwdegree(0.7)", "gwesp(0.3)", "gwdsp(1)"]
TERMS += [
    "gwnsp(0.2)",
    "nodematch(kind)",
    "nodefactor(kind)",
    "nodecov(age)",
    "absdiff(age)",
    "nodematch(kind, diff=T)",
]


def nodes(size):
    return {"node": np.arange(size) + 1, "kind": np.resize(["a", "b"], size), "age": np.arange(size) ** 0.5}


def by_hand(tied):
    a, upper, size = 1.0 * tied, np.triu(np.ones_like(tied), 1), len(tied)
    degrees, shared, (i, j) = a.sum(axis=0), a @ a, np.nonzero(tied & upper)
    age = nodes(size)["age"]

    def weighted(counts, decay):
        return np.exp(decay) * np.sum(1 - (1 - np.exp(-decay)) ** counts)

    return np.array(
        [
            *(len(i), special.comb(degrees, 2).sum(), special.comb(degrees, 3).sum(), np.trace(shared @ a) / 6),
            *(sum(degrees == 0), sum(degrees == 2), weighted(degrees, 0.7), weighted(shared[i, j], 0.3)),
            *(weighted(shared[upper], 1), weighted(shared[upper & ~tied], 0.2), sum(i % 2 == j % 2)),
            *(sum(i % 2 + j % 2), sum(age[i] + age[j]), sum(abs(age[i] - age[j]))),
            *(sum((i % 2 == 0) & (j % 2 == 0)), sum(i % 2 & j % 2)),
        ]
    )


def scattered(size, density, seed):
    upper = np.triu(np.random.default_rng(seed).random((size, size)) < density, 1)
    return upper | upper.T


def replica_of(problem):
    return Replica(problem.field(), 0, streams(1, "test", 1)[0])


@settings(deadline=None, derandomize=True, max_examples=10)
@given(st.sampled_from([5, 9, 64, 70]), st.sampled_from([0, 0.05, 0.3, 1]), st.integers(0, 99))
def test_statistics_and_features_are_those_counted_by_hand(size, density, seed):
    tied = scattered(size, density, seed)
    problem = ex.ERGM(data=1.0 * tied, nodes=nodes(size), terms=TERMS)
    assert problem.field().statistic == pytest.approx(by_hand(tied), abs=1e-5)
    apart = shortest_path(1.0 * tied, unweighted=True)[np.triu_indices(size, 1)]
    expected = np.bincount(np.where(np.isinf(apart), 0, apart).astype(int), minlength=size)
    found = fit.features(problem.field(), replica_of(problem).observed)
    assert found[0] == pytest.approx(np.bincount(tied.sum(axis=0), minlength=size))
    assert (
        found[2] == pytest.approx(expected) if size <= fit.MOST_SOURCES else found[2].sum() == pytest.approx(len(apart))
    )


def test_the_pseudo_likelihood_is_the_product_of_each_ties_chance_given_the_rest():
    tied, theta = scattered(7, 0.45, 1), np.random.default_rng(2).normal(0, 0.3, 16)
    expected = 0.0
    for i, j in itertools.combinations(range(7), 2):
        other = tied.copy()
        other[i, j] = other[j, i] = not tied[i, j]
        expected += special.log_expit(theta @ (by_hand(tied) - by_hand(other)))
    problem = ex.ERGM(data=1.0 * tied, nodes=nodes(7), terms=TERMS)
    assert replica_of(problem).log_pseudo(problem.field(), theta) == pytest.approx(expected)


def test_the_five_node_oracle():
    problem = ex.ERGM(data={"from": [1, 2, 3, 4, 2], "to": [2, 3, 4, 5, 4]}, prior_variance=4)
    assert problem.field().statistic.tolist() == [5, 7]
    assert log_constants(problem.census(), np.array([[-1, 0.2]])) == pytest.approx(3.747685)
    problem = problem.replace(data={"from": [1, 2, 3, 4, 5], "to": [2, 3, 4, 1, 4]})
    assert problem.field().statistic.tolist() == [5, 6]
    assert np.ravel(problem.exact_moments()) == pytest.approx([1.511, -0.655, 1.514, 0.572], abs=2e-3)


@pytest.mark.parametrize("density", [0.3, 0.8])
@pytest.mark.parametrize(
    ("terms", "theta"),
    [
        (["edges", "kstar2"], [-3.0, 0.8]),
        (["edges", "triangle"], [-1.5, 1.4]),
        (["edges", "kstar2", "nodecov(age)"], [-1.0, 0.5, -0.4]),
        (["edges", "gwesp", "gwdsp", "nodematch(kind)"], [-0.5, 0.7, -0.4, 1.0]),
    ],
)
def test_simulations_follow_the_enumerated_law_whatever_their_moves(terms, theta, density):
    for jumps, proposals in ((False, 15), (True, 15), (True, 1)):  # with one, the jumps do most of the work
        problem = ex.ERGM(data=1.0 * scattered(6, density, 3), nodes=nodes(6), terms=terms, jumps=jumps)
        problem.field().data[graph.PROPOSALS], values = proposals, problem.every_statistic()
        chances = special.softmax(values @ theta)
        drawn = replica_of(problem).series(problem.field(), theta, 20, 3000, 1)[200:]
        assert_mean(drawn[None, :, 1], chances @ values[:, 1])
        assert_mean(drawn[None, :, 0] ** 2, chances @ values[:, 0] ** 2)


def test_only_jumps_reach_the_complete_graph_where_it_outweighs_all_others():
    for jumps in (True, False):
        problem = ex.ERGM(data="karate", terms=["edges", "triangle"], jumps=jumps)
        edges = replica_of(problem).series(problem.field(), [-3, 0.4], 4, 20, 20)[:, 0]
        assert (edges > 550).all() if jumps else (edges < 100).all()


@pytest.mark.parametrize(
    ("usual", "others"),
    [
        ("kstar2", ["kstar(2)", "two-stars", "2star", "stars", "kstar(k=2)", "KSTAR2"]),
        ("triangle", ["triangles"]),
        ("gwesp", ["gwesp(0.5)", "gwesp(0.5, fixed=TRUE)", "gwesp(decay=.5,fixed=T)", "gwesp.fixed.0.5"]),
        ("nodecov(wealth)", ['nodecov("wealth")', "nodecov.wealth", "nodecov:Wealth"]),
    ],
)
def test_a_term_has_several_spellings_and_keeps_the_one_given(usual, others):
    for other in others:
        problem = ex.ERGM(terms=f"edges + {other}".split(","))
        assert problem.prior.names == ["edges", other]
        assert problem.field().statistic == pytest.approx(ex.ERGM(terms=["edges", usual]).field().statistic)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ([], "at least one"),
        (["triangel"], "triangle"),
        (["kstar2", "two-stars"], "same thing"),
        (["kstar(99)"], "from 1 to 9"),
        (["gwesp(-1)"], "decay"),
        (["gwesp(0.5, fixed=FALSE)"], "never estimated"),
        (["edges(3)"], "does not take"),
        (["nodecov(welth)"], "wealth"),
        (["nodecov(node)"], "not a number"),
        (["nodecov"], "which attribute"),
        (["nodefactor(node)", "nodematch(node, diff=TRUE)"], "at most 24"),
    ],
)
def test_bad_terms_are_refused(terms, words):
    with pytest.raises(ex.InputError, match=words):
        ex.ERGM(terms=terms).check()
