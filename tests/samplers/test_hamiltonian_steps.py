"""Single steps of MALA, HMC and NUTS, from exact starts on a skewed and correlated target, and against formulas."""

import itertools

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.samplers.kernels.program import Walker, sweep_each
from explorer.samplers.kernels.step import DISCARDED, PATH
from explorer.samplers.kernels.stepper import Stepper
from tests.support import assert_mean

SHAPES, STARTS, THRESHOLD = np.array([0.8, 3.0]), 30_000, 1e-4


def _log_gammas(theta):
    return theta[0], theta[1] - 0.6 * theta[0]


def _log_likelihood(theta):
    """It cancels the standard normal prior."""
    a, b = _log_gammas(theta)
    return 0.8 * a - np.exp(a) + 3 * b - np.exp(b) + (theta[0] ** 2 + theta[1] ** 2) / 2


SKEWED = ex.Model({"t": ex.Vector(stats.norm(), 2)}, _log_likelihood)
#: Its posterior is its prior, N(0, 1), to a millionth.
NORMAL = ex.Gaussian(dimension=1, prior_width=1e-3)


def least_p_value(kernel, steps):
    """Of the two log-gammas, after some steps from independent exact draws."""
    stepper, rng = Stepper.of(kernel, SKEWED, 1), np.random.default_rng(1)
    stepper.terrains.reshape(np.zeros(2), np.ones(2), reach=100.0)
    a, b = np.log(rng.gamma(SHAPES, size=(STARTS, 2))).T
    one, x = stepper.walkers[0], np.column_stack([a, b + 0.6 * a])
    many = Walker(stepper.states_at(x), one.step_sizes, np.zeros((STARTS, *one.kept.shape)), one.tallies)
    stepper.call(sweep_each, 0, stepper.program, many, steps, np.empty(STARTS))
    assert np.mean(many.state[:, 1] != a) > 0.5
    ends = _log_gammas(many.state[:, 1:3].T)
    return min(stats.kstest(end, stats.loggamma(shape).cdf).pvalue for end, shape in zip(ends, SHAPES, strict=True))


VALID = [
    ex.MALA(step_size=0.9),
    ex.MALA(step_size=0.7, acceptance="barker"),
    ex.HMC(step_size=0.7),
    ex.HMC(step_size=0.9, leapfrogs=1, persistence=0.95),
    ex.NUTS(step_size=0.8),
    ex.NUTS(step_size=0.3, acceptance="barker"),
    ex.NUTS(step_size=0.4, max_depth=2),
    ex.HMC(step_size=0.9, integrator="harmonic"),
    ex.NUTS(step_size=1.0, integrator="harmonic"),
]
BROKEN = [
    ex.MALA(step_size=0.9, broken="auxiliary"),
    ex.MALA(step_size=0.9, broken="correction"),
    ex.HMC(step_size=0.9, leapfrogs=1, persistence=0.95, broken="flip"),
    ex.NUTS(step_size=0.8, broken="auxiliary"),
    ex.NUTS(step_size=0.8, broken="correction"),
]


@pytest.mark.parametrize("kernel", VALID, ids=repr)
def test_steps_leave_the_target_invariant(kernel):
    assert least_p_value(kernel, 5) > THRESHOLD


@pytest.mark.parametrize("kernel", BROKEN, ids=repr)
def test_a_broken_step_does_not(kernel):
    assert least_p_value(kernel, 5) < THRESHOLD


def traces(kernel, problem, count):
    stepper = Stepper.of(kernel, problem, 2)
    stepper.place(np.zeros((1, problem.prior.dimension)))
    return stepper, [stepper.traced(0) for _ in range(count)]


def test_the_auxiliary_term_of_mala_is_the_ratio_of_its_proposal_densities():
    stepper, steps = traces(ex.MALA(step_size=0.6), SKEWED, 10)

    def log_proposal(to, origin):
        slope = stepper.terrains.heights_and_slopes(origin[None])[1][0]
        return stats.norm.logpdf(to, origin + 0.6**2 * slope / 2, 0.6).sum()

    for step in steps:
        (decision,) = step.decisions
        hastings = log_proposal(step.start, decision.proposal) - log_proposal(decision.proposal, step.start)
        assert decision.auxiliary == pytest.approx(hastings, abs=1e-8)


def test_langevin_without_its_correction_has_the_known_variance():
    stepper, _ = traces(ex.MALA(step_size=1.2, broken="correction"), NORMAL, 0)
    assert_mean(stepper.advance(0, 40_000)[None, :, 1] ** 2, 1 / (1 - 1.2**2 / 4))


@pytest.mark.parametrize(("step_size", "diverges"), [(1.95, False), (2.05, True)])
def test_leapfrogs_on_a_standard_normal_are_unstable_from_two(step_size, diverges):
    _, steps = traces(ex.HMC(step_size=step_size, leapfrogs=50, jitter=0), NORMAL, 10)
    assert {step.divergent for step in steps} == {diverges}


def test_harmonic_leapfrogs_on_a_standard_normal_follow_the_true_orbit():
    """Every sinusoid of unit frequency has x(t - ε) + x(t + ε) = 2 cos(ε) x(t), and keeps its energy."""
    _, steps = traces(ex.HMC(step_size=1.4, leapfrogs=8, jitter=0, integrator="harmonic"), NORMAL, 5)
    for step in steps:
        x, (decision,) = step.points[step.roles == PATH, 0], step.decisions
        assert x[:-2] + x[2:] == pytest.approx(2 * np.cos(1.4) * x[1:-1], abs=1e-4)
        assert decision.target + decision.auxiliary == pytest.approx(0, abs=1e-4)


def test_a_path_of_nuts_is_a_whole_window_and_at_most_one_discarded_half():
    _, steps = traces(ex.NUTS(step_size=0.25), SKEWED, 200)
    for step in steps:
        window, discarded = np.sort(np.r_[0, step.places[step.roles == PATH]]), step.roles == DISCARDED
        assert (np.diff(window) == 1).all() and len(window).bit_count() == 1
        assert set(step.groups[discarded]) <= {step.groups[-1]} and discarded.sum() <= len(window)
        assert any((step.end == point).all() for point in itertools.chain([step.start], step.points[~discarded]))
    assert sum((step.roles == DISCARDED).any() for step in steps) > 10
