"""ABC-Gibbs against exact answers, on models with blocks of their own and with none."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import explorer as ex
from explorer.samplers.abc.tuning import windows_around
from explorer.storage.opening import Saved
from explorer.storage.saving import to_bytes
from tests.storage.cases import assert_same
from tests.support import assert_mean, run

COUNTS = np.array([0.0, 2, 3, 5, 9, 14, 1, 4])
PRIOR = {"scale": stats.invgamma(4, scale=6), "rate": ex.Vector(ex.Given(stats.gamma, 2, scale="scale"), 8)}
RATE = ex.Block(lambda theta, j, rng: rng.poisson(theta["rate"][j]), lambda theta, j, data: data[j], each=True)
SCALE = ex.Block(lambda theta, rng: np.log(rng.gamma(16, theta["scale"])), lambda theta: np.log(theta["rate"].sum()))
BRIEF = ex.ABCGibbs(candidates=20, narrow=True, warmup=50, sweeps=6, chains=2)


def count_model(blocks=None, prior=PRIOR, **options):
    blocks = {"rate": RATE, "scale": SCALE} if blocks is None else blocks
    return ex.Model(
        prior, simulate=lambda theta, rng: rng.poisson(theta["rate"]), blocks=blocks, data=COUNTS, **options
    )


@pytest.fixture(scope="module")
def compiled():
    return count_model()


def solve(problem, method="abc-gibbs", **options):
    return run(problem, method, **{"threads": 1} | options)


def assert_moments(draws, mean, variance):
    assert_mean(draws, mean)
    assert_mean((draws - mean) ** 2, variance)


def test_a_users_skewed_hierarchy_matches_quadrature(compiled):
    scale = np.linspace(0.01, 40, 8000)
    weights = PRIOR["scale"].pdf(scale) * stats.nbinom.pmf(COUNTS[:, None], 2, 1 / (1 + scale)).prod(axis=0)
    weights, shrunk, result = weights / weights.sum(), scale / (1 + scale), solve(compiled, None)
    assert result.method.key == "abc-gibbs" and result.warnings == []
    assert_moments(result.draws["scale"], weights @ scale, weights @ scale**2 - (weights @ scale) ** 2)
    for j, shape in enumerate(COUNTS + 2):
        mean = shape * weights @ shrunk
        assert_moments(result.draws[f"rate[{j}]"], mean, shape * (shape + 1) * weights @ shrunk**2 - mean**2)


def test_blocks_give_the_same_draws_in_python_on_any_threads_and_from_a_file(compiled):
    whole = solve(compiled, BRIEF)
    np.testing.assert_allclose(solve(compiled.replace(compile=False), BRIEF).points, whole.points, rtol=1e-9)
    broken = ex.start(compiled, BRIEF, seed=1, threads=2)
    broken.advance(41)
    saved = Saved(to_bytes(broken))
    broken = saved.restore(compiled)
    broken.advance(10**6)
    assert_same(broken.result(), whole)
    with pytest.raises(ex.InputError, match="function blocks has changed"):
        saved.restore(count_model({"rate": RATE, "scale": ex.Block(SCALE.simulate, lambda theta: theta["rate"][0])}))


def test_work_counts_an_entry_of_a_vector_as_its_share(compiled):
    brief = BRIEF.replace(warmup=10)  # so short that every update also makes a pair
    assert solve(compiled, brief).work == ex.Work("simulations", 16 * 2 * 22 * 2)


def test_warm_up_ends_early_only_if_the_chains_mix_quickly():
    quick, slow = (solve(ex.HierarchicalNormal(between_sd=sd), ex.ABCGibbs(sweeps=10)).steps - 10 for sd in (1, 0.05))
    assert quick < 250 < slow == 500


@pytest.mark.long
def test_calibration_passes_right_blocks_and_catches_a_wrong_one(compiled):
    wrong = count_model(
        {"rate": RATE, "scale": ex.Block(SCALE.simulate, lambda theta: np.log(theta["rate"].sum() / 2))}
    )
    method = ex.ABCGibbs(chains=1, warmup=50, sweeps=200)
    passed = [
        ex.calibrate(model, method, repeats=40, seed=1, progress=False).verdict.trusted for model in (compiled, wrong)
    ]
    assert passed == [True, False]


@pytest.mark.long
def test_a_block_of_a_parent_and_its_child_with_two_summaries_in_different_units():
    """y₁ ~ N(a, 1) and y₂ / 1000 ~ N(b, 1), where b ~ N(a, 1)."""

    def simulate(theta, rng):
        return np.array([rng.normal(theta["a"], 1), 1000 * rng.normal(theta["b"], 1)])

    prior = {"a": stats.norm(), "b": ex.Given(stats.norm, loc="a")}
    blocks = {("b", "a"): ex.Block(simulate, lambda theta, data: data)}
    result = solve(ex.Model(prior, simulate=simulate, blocks=blocks, data=[1.0, 3000.0]))
    assert result.warnings == []
    assert_moments(result.draws["a"], 1, 0.4)
    assert_moments(result.draws["b"], 2, 0.6)


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        ([RATE], "blocks is a dict"),
        ({"rate": RATE}, "'scale' is in none"),
        ({"rate": RATE, "scale": SCALE, ("scale",): SCALE}, "'scale' is in 2"),
        ({"rates": RATE, "scale": SCALE}, "Did you mean 'rate'"),
        ({"rate": RATE, "scale": RATE}, "each=True is for a vector"),
        ({"rate": ex.Block(SCALE.simulate, RATE.observed, each=True), "scale": SCALE}, r"take \(theta, j, rng\)"),
        ({"rate": RATE, "scale": ex.Block(SCALE.simulate, lambda theta: theta["scale"])}, "reads scale"),
        ({"rate": RATE, "scale": ex.Block(SCALE.simulate, lambda theta, data: data[99])}, "raised IndexError"),
    ],
)
def test_a_mistake_in_the_blocks_is_refused_at_once(blocks, message):
    with pytest.raises(ex.InputError, match=message):
        count_model(blocks)


def test_a_prior_that_it_cannot_draw_from_is_refused():
    prior = PRIOR | {"rate": ex.Vector(lambda theta: stats.gamma(theta["scale"]), 8)}
    with pytest.raises(ex.InputError, match="'rate' needs a prior"):
        count_model(prior=prior)
    with pytest.raises(ex.InputError, match="prior that is a Python function"):
        solve(ex.Model(prior, simulate=lambda theta, rng: rng.poisson(theta["rate"]), data=COUNTS, compile=False))


def fussy(theta, rng):
    if theta["scale"] > 8:
        raise ValueError("too large")
    return np.log(rng.gamma(16, theta["scale"]))


@pytest.mark.parametrize("compile", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_fault_names_its_line(compile):
    for simulate, message in (
        (fussy, r"(?s)At scale=.*line .* too large"),
        (lambda t, rng: (1, 2), "gave 2 numbers"),
    ):
        with pytest.raises(ex.ModelError, match=message):
            solve(count_model({"rate": RATE, "scale": ex.Block(simulate, SCALE.observed)}, compile=compile), BRIEF)


def test_a_block_that_always_fails_is_reported():
    broken = ex.Block(lambda theta, rng: np.nan, SCALE.observed)
    result = solve(count_model({"rate": RATE, "scale": broken}, compile=False), BRIEF.replace(warmup=0))
    assert "Every candidate for scale failed in 100%" in result.verdict.text


@pytest.mark.parametrize("changes", [{"prior_width": 1e4}, {"sample_mean": 3.5}], ids=["vague prior", "in its tail"])
def test_with_no_blocks_it_finds_a_posterior_that_the_prior_seldom_reaches(changes):
    problem = ex.NormalMean(**changes)
    result, variance = solve(problem), 1 / (10 + problem.prior_width**-2)
    assert result.warnings == []
    assert_moments(result.draws["theta"], 10 * problem.sample_mean * variance, variance)


def test_a_summary_that_the_model_cannot_match_raises_the_alarm():
    result = solve(ex.MisspecifiedNormal(), ex.ABCGibbs(candidates=100))
    assert not result.verdict.trusted and "misses by" in result.verdict.text


@pytest.mark.long
def test_with_no_blocks_it_keeps_a_minor_mode_a_discrete_prior_and_the_odds_of_failure():
    def simulate(theta, rng):
        lost = np.nan if rng.random() < theta["risk"] else 0.0
        return np.array([rng.normal(abs(theta["x"]), 0.1) + lost, rng.binomial(int(theta["n"]), 0.5)])

    prior = {"x": stats.norm(0.6, 1), "n": stats.randint(1, 5), "risk": stats.uniform()}
    result = solve(ex.Model(prior, simulate=simulate, data=[2.0, 2.0]))
    minor, major = stats.norm.pdf([-2, 2], 0.6, np.hypot(1, 0.1))
    assert result.verdict.trusted
    assert_mean(result.draws["x"] < 0, minor / (minor + major))
    assert_mean(result.draws["n"], 0.25 * 2 + 0.375 * 7)
    assert_mean(result.draws["risk"], 1 / 3)


def test_a_window_grows_until_it_holds_the_tails():
    problem = ex.NormalMean()
    variance = 1 / (10 + problem.prior_width**-2)
    mean, started = 10 * problem.sample_mean * variance, ex.start(problem, ex.ABCGibbs(sweeps=1000), seed=1, threads=1)
    started.advance(501)
    for chain in started.chains:
        chain.windows[0] = (mean + np.array([-0.5, 0.5]) * np.sqrt(variance)) / problem.prior_width
    started.advance(999)
    assert_moments(started.result().draws["theta"][:, 100:], mean, variance)


def test_noise_that_the_summaries_share_does_not_hide_what_their_difference_says():
    """Scaled by their own noise, near misses would nearly double the variance, and nothing would be said."""

    def simulate(theta, rng):
        shared = rng.normal(0, 8)
        return rng.normal(), shared, 1000 * (shared + rng.normal(theta["x"], 1))

    model = ex.Model({"x": stats.norm(0, 3)}, simulate=simulate, summary_names=list("abc"), data=[0, 1, 3000.0])
    model = model.replace(summaries=["b", "c"])
    result = solve(model, ex.ABCGibbs(warmup=200, sweeps=500))
    assert result.warnings == []
    assert_moments(result.draws["x"], 1.8, 0.9)
    assert any("misses by" in each for each in solve(model, ex.ABCGibbs(candidates=20, sweeps=100)).warnings)


@pytest.mark.long
def test_blocks_give_the_same_draws_on_workers(monkeypatch):
    monkeypatch.setattr("explorer.core.workers.WORTH_SENDING_SECONDS", 0)
    model, method = count_model(compile=False), BRIEF.replace(warmup=2, sweeps=2)
    assert_same(run(model, method, workers=2), solve(model, method))


@settings(derandomize=True, max_examples=30)
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5), st.sampled_from([-1, 0, 1]), st.floats(1, np.inf))
def test_a_window_holds_every_draw(draws, heading, slack):
    before = np.array([[min(draws) - slack, max(draws) + slack]])
    with np.errstate(over="ignore"):
        ((low, high),) = windows_around(np.array(draws)[:, None], before, np.array([heading]))
    assert low <= min(draws) <= max(draws) <= high and low < high
