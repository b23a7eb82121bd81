"""Gibbs sampling of a mixture, and undoing its label switching."""

import json
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, seconds, timed
from benchmarks.peers import run_python, run_r
from explorer.core.diagnostics import statistics
from explorer.families.mixture.likelihood import ALLOCATE, SHARE_OUT, allocate_draws, classify_draws, summarise
from explorer.numerics import relabel
from explorer.numerics.random import streams

#: By the number of points: the sweeps of a Gibbs sampler, and the draws of NUTS.
SWEEPS, NUTS_DRAWS = {300: 20_000, 10_000: 2500}, {300: 2000, 10_000: 500}
THINNING, DRAWS, COMPONENTS = 2, 400, 6


def three_groups(size):
    rng = np.random.default_rng(1)
    group = rng.choice(3, size, p=[0.3, 0.5, 0.2])
    return rng.normal(np.array([-3, 0, 4])[group], np.array([1, 0.7, 1.5])[group])


def galaxy():
    return ex.read_table("galaxy").select().values[:, 0]


def same_prior(values):
    return ex.Mixture(data=values, prior_unit=1, mean_spread=10, variance_shape=2, variance_scale=2, relabel="ordering")


def sampled(problem, method):
    """A result, and the CPU seconds of the sampling alone, once its kernels are loaded."""
    ex.start(problem, method, seed=0, threads=1).advance(1)
    timed(problem, method.replace(warmup=20, sweeps=20))
    return timed(problem, method)


def effective(draws):
    """Of one chain (draws, ...): the fewest effective draws of any quantity's mean."""
    return min(float(statistics().ess(each[None], method="mean")) for each in np.reshape(draws, (len(draws), -1)).T)


def microseconds_a_draw(run):
    """For each effective draw of a run, which is its draws and its seconds, or None if a peer is missing."""
    return run and 1e6 * run[1] / effective(run[0])


def gap(ours, theirs):
    """The largest between two chains' means, in standard errors."""
    errors = [draws.std(axis=0) / np.sqrt(effective(draws)) for draws in (ours, theirs)]
    return float(np.max(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) / np.hypot(*errors)))


def draw_contest(family, task, ours, peers, usual=None):
    """Each side is a function that gives a run, as `microseconds_a_draw` takes it."""

    def cost(side):
        return microseconds_a_draw(side())

    return Contest(
        family, task, "µs", partial(cost, ours), {name: partial(cost, side) for name, side in peers.items()}, usual
    )


def gaps(task, ours, peers):
    for name, side in peers.items():
        if run := side():
            yield Figure(f"{task}: the gap from {name}", gap(ours()[0], run[0]), "standard errors", most=4)


def after_warmup(draws, spent):
    """A peer's first fifth is thrown away, and it is not charged for that."""
    return draws[len(draws) // 5 :], 0.8 * float(spent[0])


def in_python(package, driver, samples, **settings):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "samples.npz", *samples)
        return run_python(package, "mixture_drivers", driver, path, json.dumps(settings))


@cache
def our_means(rows):
    """We pay for the search for modes, the warm-up and Chib's evidence."""
    method = ex.Gibbs(chains=1, sweeps=4 * SWEEPS[rows], keep=4 * SWEEPS[rows])
    timed(same_prior(three_groups(300)), method.replace(sweeps=20))  # only a whole warm-up loads the leaps' kernels
    result, spent = sampled(same_prior(three_groups(rows)), method)
    return result.posterior["mean"][0], spent


@cache
def means_in_r(package, rows):
    prior = {"components": 3, "concentration": 1, "variance_shape": 2, "variance_scale": 2}
    peer = run_r(package, y=three_groups(rows), sweeps=SWEEPS[rows], thinning=THINNING, **prior)
    return peer and after_warmup(peer["means"].reshape(-1, 3), peer["seconds"])


@cache
def nuts_runs():
    return in_python("pymc", "nutpie", map(three_groups, NUTS_DRAWS), warmup=200, draws=list(NUTS_DRAWS.values()))


def means_by_nuts(rows):
    peer = nuts_runs() and nuts_runs()[list(NUTS_DRAWS).index(rows)]
    return peer and (np.array(peer["means"]), peer["seconds"])


def gibbs_sides(rows):
    peers = {package: partial(means_in_r, package, rows) for package in ("bayesm", "Nmix")}
    return partial(our_means, rows), peers | {"PyMC with nutpie": partial(means_by_nuts, rows)}


@cache
def scrambled_draws():
    """Classification probabilities (draws, K, n), allocations (draws, n) and the best draw, under random labels."""
    problem = ex.Mixture(components=COMPONENTS)
    result = ex.run(problem, ex.Gibbs(chains=1, sweeps=16 * DRAWS, keep=DRAWS), seed=1, progress=False)
    model, data = problem.model, problem.sample.standardised
    order = np.random.default_rng(1).permuted(relabel.identity(DRAWS, COMPONENTS), axis=1)
    thetas = model.thetas(result.points[0])[np.arange(DRAWS)[:, None], order]
    probabilities, allocations = np.empty((DRAWS, COMPONENTS, data.shape[1])), np.empty((DRAWS, data.shape[1]), np.int8)
    classify_draws(thetas, model, data, probabilities)
    allocate_draws(thetas, model, data, streams(1, "benchmark", 1)[0], allocations)
    return probabilities, allocations, result.log_likelihood.argmax()


def our_ecr(_, allocations, best):
    return relabel.by_ecr(allocations, allocations[best].astype(np.int64), COMPONENTS)


def our_stephens(probabilities, _, best):
    return relabel.by_stephens(probabilities.__getitem__, DRAWS, probabilities[best])


def assignments(gains):
    return np.array([linear_sum_assignment(loss)[1] for loss in -gains])


def numpy_ecr(_, allocations, best):
    cells = (np.arange(DRAWS)[:, None] * COMPONENTS + allocations[best]) * COMPONENTS + allocations
    return assignments(np.bincount(cells.ravel(), minlength=DRAWS * COMPONENTS**2).reshape(DRAWS, COMPONENTS, -1))


def numpy_stephens(probabilities, _, best):
    average, before, rows = probabilities[best], None, probabilities.reshape(DRAWS * COMPONENTS, -1)
    while True:
        gains = (rows @ np.log(np.maximum(average, 1e-6)).T).reshape(DRAWS, COMPONENTS, -1)
        permutations = assignments(gains.swapaxes(1, 2))
        if np.array_equal(permutations, before):
            return permutations
        average, before = probabilities[np.arange(DRAWS)[:, None], permutations].mean(axis=0), permutations


def disagreement(permutations, _, allocations, best):
    return np.mean(np.argsort(permutations, axis=1)[np.arange(DRAWS)[:, None], allocations] != allocations[best])


def divergence(permutations, probabilities, *_):
    ordered = np.maximum(probabilities[np.arange(DRAWS)[:, None], permutations], 1e-300)
    return np.sum(ordered * np.log(ordered / ordered.mean(axis=0))) / DRAWS


#: Ours, the same in NumPy and SciPy, and the loss that they minimise.
RELABELLINGS = {"ECR": (our_ecr, numpy_ecr, disagreement), "Stephens": (our_stephens, numpy_stephens, divergence)}


@cache
def label_switching():
    probabilities, allocations, best = scrambled_draws()
    return run_r(
        "label.switching",
        shape=[DRAWS, allocations.shape[1], COMPONENTS],
        probabilities=probabilities.swapaxes(1, 2),
        allocations=allocations + 1,
        pivot=allocations[best] + 1,
    )


def relabelling_contest(name):
    def cost(function):
        return 1e3 * least_cpu(partial(function, *scrambled_draws()), 20)

    def in_r():
        return label_switching() and 1e3 * label_switching()[f"{name.lower()}_seconds"][0]

    ours, in_numpy, _ = RELABELLINGS[name]
    peers = {"label.switching": in_r, "NumPy and SciPy": partial(cost, in_numpy)}
    return Contest("Relabelling", f"{name}, {DRAWS} draws of {COMPONENTS} components", "ms", partial(cost, ours), peers)


def pass_nanoseconds(allocate, rows=10_000):
    problem = same_prior(three_groups(rows))
    model, stream = problem.model, streams(1, "benchmark", 1)[0]
    theta = model.thetas(timed(problem, ex.Gibbs(chains=1, warmup=0, sweeps=10))[0].points[0, -1])
    arguments = theta, model, problem.sample.standardised, stream, allocate, model.blank_stats()
    return 1e9 * least_cpu(lambda: [summarise(*arguments) for _ in range(100)]) / (100 * rows)


CONTESTS = [
    *(
        draw_contest("Mixtures", f"`gibbs`, an effective draw, {rows:,} points", *gibbs_sides(rows), "PyMC with nutpie")
        for rows in SWEEPS
    ),
    *map(relabelling_contest, RELABELLINGS),
]
#: For each component: three operations for its log density, one for the sum, and three for its statistics.
HOT_KERNELS = [
    HotKernel(name, "point, with 3 components", partial(pass_nanoseconds, allocate), {"exp": 3} | needs)
    for name, allocate, needs in (
        ("Mixture's allocation", ALLOCATE, {"uniform": 1, "multiply-add": 24}),
        ("Mixture's likelihood, for EM and tempering", SHARE_OUT, {"division": 1, "multiply-add": 24}),
    )
]


def whole_answers():
    """Default settings on all cores, from the call to the printed summary."""
    for name, problem in (
        ("galaxy", ex.Mixture()),
        ("faithful", ex.Mixture(data="faithful", components=2)),
        ("10,000 points", ex.Mixture(data=three_groups(10_000))),
    ):
        for method in ("gibbs", "tempering"):
            repr(ex.run(problem, method, steps=1010, progress=False))
            elapsed = seconds(lambda pair=(problem, method): repr(ex.run(*pair, seed=1, progress=False)))
            yield Figure(f"Default `{method}` run with its summary, {name}", elapsed, "s")


def losses():
    draws, peer = scrambled_draws(), label_switching()
    for name, (ours, in_numpy, loss) in RELABELLINGS.items():
        rivals = {"NumPy": in_numpy(*draws)}
        if peer:
            rivals["label.switching"] = peer[name.lower()].reshape(COMPONENTS, DRAWS).T.astype(int) - 1
        for rival, theirs in rivals.items():
            yield Figure(
                f"{name}: our loss, against {rival}'s", 100 * loss(ours(*draws), *draws) / loss(theirs, *draws), "%"
            )


def measure():
    for rows in SWEEPS:
        yield from gaps(f"Means of {rows:,} points", *gibbs_sides(rows))
    yield from losses()
    yield from whole_answers()
