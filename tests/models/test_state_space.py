import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import explorer as ex
from tests.filters import cases
from tests.filters.cases import Y, assert_unbiased, autoregression, autoregression_answer, compiled_autoregression
from tests.support import run

QUICK = ex.Filter(particles=20, repeats=3)
TIMES = np.array([0, 0.5, 2.0, 2.3, 3.5])
TRACK = pd.DataFrame({"t": TIMES, "place": [0.2, 0.9, np.nan, 2.0, 3.9], "speed": [1.1, np.nan, np.nan, 0.4, 1.5]})
COUNTS, RATES = np.array([0, 1, 5, 4, np.nan, 7, 0]), np.array([0.5, 4.0])


def assert_same_in_python(model, method):
    compiled, python = (run(model.replace(compile=flag), method) for flag in (True, False))
    assert not compiled.remarks
    assert np.allclose(compiled.points, python.points) and np.allclose(compiled.log_likelihood, python.log_likelihood)
    for name in {"estimates", "paths"} & set(compiled.traces):
        assert np.allclose(compiled.traces[name], python.traces[name])


@pytest.mark.parametrize("proposal", ["bootstrap", "guided"])
def test_a_scalar_state(proposal):
    result = run(compiled_autoregression().replace(phi=0.8), ex.Filter(particles=20, repeats=3000, proposal=proposal))
    assert_unbiased(result, -15.3180, 0.015)
    assert not any("is wrong" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    "method",
    [
        ex.Filter(particles=20, repeats=3, proposal="guided", smoothing="backward", paths=3),
        ex.ParticleGibbs(particles=4, chains=2, warmup=4, sweeps=10),
    ],
    ids=lambda method: method.key,
)
def test_python_gives_the_same_draws(method):
    assert_same_in_python(compiled_autoregression(), method)


def test_a_vector_state_with_uneven_times_and_partly_missing_observations():
    def transition(theta, state, t, rng, data):
        if theta["sd"] == 20:
            raise ValueError("too fast")
        state[0] += data["gaps"][t] * state[1]
        state[1] += theta["sd"] * math.sqrt(data["gaps"][t]) * rng.standard_normal()
        return state

    def log_observation(theta, state, y, t):
        total = math.nan if theta["sd"] == 10 else 0.0
        for column in range(2):
            total += 0.0 if np.isnan(y[column]) else cases.log_normal(y[column], state[column], 1.0)
        return total

    model = ex.StateSpaceModel(
        {"sd": stats.expon()},
        lambda theta, rng: np.array([rng.standard_normal(), rng.standard_normal()]),
        transition,
        log_observation,
        TRACK,
        observed=["place", "speed"],
        times="t",
        sd=0.5,
    )
    links = np.eye(10)
    for t, gap in enumerate(np.diff(TIMES), 1):
        links[2 * t : 2 * t + 2, 2 * t - 2 : 2 * t] = [[-1, -gap], [0, -1]]
    mixing, variances = np.linalg.inv(links), np.r_[1, 1, np.outer(np.diff(TIMES), [0, 0.25]).ravel()]
    y = TRACK[["place", "speed"]].to_numpy().ravel()
    truth = cases.gaussian_answer(y, np.zeros(10), mixing * variances @ mixing.T, 1.0)[0]
    assert_unbiased(run(model, ex.Filter(particles=40, repeats=2000)), truth, 0.02)
    assert_same_in_python(model, QUICK)
    assert (
        np.array_equal(model.observation_times(), TIMES) and "4 observations, with 1 missing" in model.provenance()[0]
    )


def hidden_markov(**changes):
    return ex.StateSpaceModel(
        {"stay": stats.uniform()},
        lambda theta, rng: rng.integers(0, 2),
        lambda theta, state, t, rng: state if rng.random() < theta["stay"] else 1 - state,
        lambda theta, state, y, t: y * math.log(RATES[state]) - RATES[state] - math.lgamma(y + 1),
        COUNTS,
        log_transition=lambda theta, previous, state, t: math.log(theta[0] if state == previous else 1 - theta[0]),
        simulate_observation=lambda theta, state, t, rng: rng.poisson(RATES[state]),
        **changes,
    )


def test_an_integer_state_can_index():
    def likelihood(stay):
        chances = np.full(2, 0.5)
        for y in COUNTS:
            chances = chances @ [[stay, 1 - stay], [1 - stay, stay]] * np.nan_to_num(stats.poisson.pmf(y, RATES), nan=1)
        return chances.sum()

    model = hidden_markov(stay=0.8)
    assert_unbiased(run(model, ex.Filter(particles=30, repeats=2000)), math.log(likelihood(0.8)), 0.02)
    assert_same_in_python(model, QUICK)
    stays = (np.arange(100) + 0.5) / 100
    shares = np.array(list(map(likelihood, stays)))
    mean, square = (np.average(stays**power, weights=shares) for power in (1, 2))
    cases.assert_moments(run(model, ex.ParticleGibbs(particles=3, sweeps=4000)), mean, (square - mean**2) ** 0.5)


@pytest.mark.parametrize("start", [0, np.array([0])], ids=["number", "array"])
def test_a_real_state_may_start_at_a_whole_number(start):
    def in_place(theta, state, t, rng):
        if not np.ndim(state):
            return state + rng.normal()
        state[0] += rng.normal()
        return state

    first, second = (
        run(autoregression(initial=lambda theta, rng, x=x: x.copy(), transition=in_place), QUICK).traces["estimates"]
        for x in (np.array(start), np.array(start, float))
    )
    assert np.array_equal(first, second)


def test_a_whole_state_is_never_rounded():
    model = autoregression(
        np.zeros(40), initial=lambda theta, rng: 0, transition=lambda theta, x, t, rng: x + (0.5 if t == 30 else 1)
    )
    with pytest.raises(ex.ModelError, match=r"t=30.*Let initial return floats"):
        run(model, QUICK)


def test_simulating_follows_the_model():
    model = hidden_markov(compile=False)
    states, counts = map(np.array, zip(*(model.simulate({"stay": 0.9}, seed) for seed in range(150)), strict=True))
    assert np.mean(np.diff(states) == 0) == pytest.approx(0.9, abs=0.04)
    assert counts[states == 1].mean() == pytest.approx(4, abs=0.4)
    assert np.array_equal(model.simulate([0.9], 3)[1], counts[3])
    for theta, message in ([0.1, 0.2], "one number for each"), ({"sty": 1}, "stay"):
        with pytest.raises(ex.InputError, match=message):
            model.simulate(theta)
    with pytest.raises(ex.InputError, match="needs simulate_observation"):
        autoregression().simulate()


def test_settings_reach_the_compiled_functions():
    result = run(compiled_autoregression().replace(phi=0.6, lean=3), ex.Filter(particles=50, repeats=1000))
    assert_unbiased(result, autoregression_answer(0.6, lean=3)[0], 0.02)


def test_a_parameter_may_share_its_name_with_a_methods_setting():
    model = autoregression(Y[:2], prior={"phi": stats.uniform(), "threshold": stats.norm()}, **{"theta.threshold": 2})
    assert run(model, QUICK).extras["theta"]["threshold"] == 2


def test_a_table_keeps_its_gaps():
    model = autoregression(pd.DataFrame({"day": [1, 2, 4, 5], "y": [np.nan, 1, np.nan, 2]}), times="Day", phi=0.8)
    truth = autoregression_answer(0.8, np.array([np.nan, 1, np.nan, 2]))[0]
    assert_unbiased(run(model, ex.Filter(particles=30, repeats=60)), truth)


def test_a_prior_in_python():
    prior = {"phi": stats.uniform(-1, 2), "other": lambda theta: stats.norm(theta["phi"], 1)}
    model = autoregression(Y[:2], prior=prior)
    for method in ex.PMMH(particles=3, pilot=50, warmup=0, sweeps=5), ex.ParticleGibbs(warmup=0, sweeps=5):
        assert np.isfinite(run(model, method).points).all()


@pytest.mark.long
def test_a_setting_may_change_the_length_of_the_state():
    model = ex.StateSpaceModel(
        {"sd": stats.expon()},
        lambda theta, rng, data, settings: np.zeros(settings["lags"]),
        lambda theta, state, t, rng: np.roll(state, 1) + theta[0] * rng.standard_normal(),
        lambda theta, state, y, t: -0.5 * (y - state.sum()) ** 2,
        Y,
        settings={"lags": 2},
    )
    for lags in 2, 3:
        assert_same_in_python(model.replace(lags=lags), QUICK)


@pytest.mark.long
def test_a_vector_of_counts_stays_whole():
    def transition(theta, state, t, rng):
        ill = rng.binomial(state[0], 1 - math.exp(-theta[0] * state[1] / 50))
        return np.array([state[0] - ill, state[1] + ill - rng.binomial(state[1], 0.3)])

    def log_observation(theta, state, y, t):
        return -0.5 * (y - state[1]) ** 2 / 9

    model = ex.StateSpaceModel(
        {"beta": stats.expon()}, lambda theta, rng: np.array([48, 2]), transition, log_observation, [2, 3, 6, 9, 8]
    )
    assert_same_in_python(model, ex.Filter(particles=50, repeats=10))


@pytest.mark.long
def test_what_cannot_be_compiled_runs_in_python_and_says_so():
    model = autoregression(Y[:3], initial=lambda theta, rng: stats.norm.rvs(random_state=rng), compile=True)
    assert any("Python" in remark for remark in run(model, QUICK).remarks)


def with_scale(log_transition):
    return autoregression(
        Y[:3],
        prior={"sd": stats.lognorm(0.7, scale=0.5)},
        initial=lambda theta, rng: rng.normal(),
        transition=lambda theta, x, t, rng: rng.normal(x, theta[0]),
        log_transition=log_transition,
    )


@pytest.mark.parametrize(
    ("log_transition", "wrong"),
    [
        (lambda theta, before, x, t: -0.5 * ((x - before) / theta[0]) ** 2 - math.log(theta[0]), False),
        (lambda theta, before, x, t: -0.5 * ((x - before) / theta[0]) ** 2, True),
        (lambda theta, before, x, t: cases.log_normal(x, before, theta[0] ** 0.5), True),
        (lambda theta, before, x, t: cases.log_normal(before, x, theta[0]) if x > before - 1 else -math.inf, True),
    ],
    ids=["right", "no constant", "variance for sd", "cut off"],
)
def test_a_density_that_is_not_the_transitions_is_noticed(log_transition, wrong):
    for method in ex.ParticleGibbs(), ex.ParticleEM():
        assert ("log_transition" in run(with_scale(log_transition), method, steps=1).verdict.text) == wrong


def test_a_density_whose_support_moves_is_not_blamed():
    model = autoregression(
        prior={"half": stats.lognorm(0.02)},
        initial=lambda theta, rng: rng.normal(),
        transition=lambda theta, x, t, rng: x + rng.uniform(-theta[0], theta[0]),
        log_transition=lambda theta, before, x, t: -math.log(theta[0]) if abs(x - before) <= theta[0] else -math.inf,
    )
    assert "log_transition" not in run(model, "particle-gibbs", steps=1).verdict.text


@pytest.mark.parametrize("method", ["Filter", "PMMH", "SMC2"])
def test_a_guide_with_a_missing_constant_is_noticed(method):
    model = autoregression(log_proposal=lambda theta, a, b, y, t: cases.log_proposal(theta, a, b, y, t) + 0.919)
    result = run(model, getattr(ex, method)(proposal="guided"), steps=0)
    assert "Check that log_proposal" in result.verdict.text


def failing(theta, state, y, t):
    return math.sqrt(2 - t)


@pytest.mark.parametrize(
    "method", [QUICK, ex.PMMH(particles=2), ex.ParticleGibbs(), ex.ParticleEM(), ex.SMC2(particles=1)], ids=str
)
def test_an_error_names_the_line_and_the_time(method):
    with pytest.raises(ex.ModelError, match=r"(?s)At phi=.* and t=3.*ValueError.*math\.sqrt\(2 - t\)"):
        run(autoregression(log_observation=failing), method)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"log_observation": lambda theta, x, y, t: math.nan}, "log_observation must return one number"),
        ({"log_observation": lambda theta, x, y, t: None}, "log_observation must return one number"),
        ({"transition": lambda theta, x, t, rng: np.zeros(2)}, "transition must return one number"),
        ({"transition": lambda theta, x, t, rng: None}, "transition must return one number"),
        ({"initial": lambda theta, rng: theta["fi"]}, "initial raised"),
    ],
)
def test_bad_returns_are_named(changes, message):
    with pytest.raises(ex.ModelError, match=message):
        run(autoregression(**changes), QUICK)


NO_GUIDE = {"propose": None, "log_proposal": None}


@pytest.mark.parametrize(
    ("changes", "method", "message"),
    [
        ({"transition": lambda theta, x: x}, QUICK, r"must take \(theta, state, t, rng\)"),
        ({"initial": lambda theta, rng: np.zeros((2, 2))}, QUICK, "1-d array"),
        ({"log_proposal": None}, QUICK, "needs all three"),
        (NO_GUIDE, ex.Filter(proposal="guided"), "needs the model to give propose"),
        (NO_GUIDE | {"log_transition": None}, "particle-gibbs", "needs a transition density"),
        (NO_GUIDE | {"log_transition": None}, ex.Filter(smoothing="backward"), "log_transition"),
        ({}, "smc", "needs a likelihood"),
        ({"phi": 3}, QUICK, "prior rules out"),
        ({"data": [1, math.inf]}, QUICK, "finite numbers"),
        ({"data": []}, QUICK, "finite numbers"),
        ({"data": TRACK}, QUICK, "with observed="),
        ({"times": [1, 2]}, QUICK, "times must be 10 numbers"),
        ({"times": -np.arange(10)}, QUICK, "never fall"),
        ({"times": np.arange(10), "initial": lambda theta, rng: 0.0}, QUICK, "times would be ignored"),
        ({"observed": "y"}, QUICK, "observed"),
        ({"times": "t"}, QUICK, "times must be"),
    ],
)
def test_refusals(changes, method, message):
    with pytest.raises(ex.InputError, match=message):
        ex.start(autoregression(**changes), method)
