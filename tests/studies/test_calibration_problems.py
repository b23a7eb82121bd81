"""Every problem draws data, and takes them back under the prior that it had."""

import numpy as np
import pytest
from scipy import stats

import explorer as ex
from explorer.core.generative import Generative
from explorer.core.method import methods_for
from explorer.core.registry import METHODS, PROBLEMS
from explorer.families.yeast.generative import _grown
from explorer.families.yeast.likelihood import forecast_errors
from explorer.studies.calibration_ranks import CLOSENESS, LOG_LIKELIHOOD, draw
from tests.studies.test_calibration import calibrate, faults
from tests.support import SIGMAS, run


def prior_draws(problem):
    generative = Generative.of(problem)
    return generative.quantities(np.array([generative.from_prior(np.random.default_rng(seed)) for seed in range(3)]))


@pytest.mark.parametrize("key", list(PROBLEMS))
def test_every_problem_keeps_its_prior_on_other_data_or_says_why_it_has_none(key):
    problem = PROBLEMS[key]()
    assert bool(problem.generative) != bool(problem.no_data)
    if problem.no_data:
        return
    generative, rng = Generative.of(problem), np.random.default_rng(1)
    data = next(filter(None, (generative.simulate(generative.from_prior(rng), rng) for _ in range(50))))
    other = generative.given(data).replace()
    other.check()
    assert data.values.shape == generative.observed.values.shape
    assert not np.array_equal(data.values, generative.observed.values)
    np.testing.assert_allclose(Generative.of(other).observed.values, data.values, atol=1e-9)
    np.testing.assert_equal(prior_draws(other), prior_draws(problem))
    # Nor may anything else in the model have followed the data.
    point = generative.from_prior(rng)
    again = [Generative.of(each).simulate(point, np.random.default_rng(2)) for each in (problem, other)]
    np.testing.assert_equal(*(each and each.values for each in again))


@pytest.mark.parametrize(
    "problem",
    [
        ex.Gaussian(dimension=3, sample_size=4),
        ex.LinearRegression(data={"x": [0, 1, 3, 9], "y": [5, 2, 7, 40]}),
        ex.LogisticRegression(data={"x": [0, 1, 3, 9], "y": [0, 1, 0, 1]}, prior_width=1),
        ex.MA2(data=np.sin(np.arange(16) ** 2) + 3),
        ex.LocalLevel(data=[3, 4, np.nan, 9, 5]),
        ex.Diffusion(data={"time": [0, 1, 1.5, 4, 5], "y": [3, 4, 2, 9, 5]}, euler_steps=2),
    ],
    ids=lambda problem: problem.key,
)
def test_simulated_data_follow_the_likelihood(problem):
    """At the truth, the log-likelihood's slope has mean 0 in each direction."""
    generative, rng = Generative.of(problem), np.random.default_rng(1)
    z, nudges = np.linspace(-0.5, 0.8, problem.prior.dimension), 1e-4 * np.eye(problem.prior.dimension)
    truth, nearby = (problem.points(problem.prior.from_normal(at)) for at in (z, np.vstack([z + nudges, z - nudges])))
    others = (Generative.of(generative.given(generative.simulate(truth, rng))) for _ in range(200))
    slopes = np.array([np.subtract(*np.split(other.log_likelihood(nearby), 2)) for other in others])
    assert np.all(np.abs(slopes.mean(axis=0)) < SIGMAS * slopes.std(axis=0) / np.sqrt(200))


def test_a_mixtures_prior_and_likelihood_agree_with_the_samplers():
    problem = ex.Mixture(data="faithful", components=2, sample_size=20, concentration=0.5)
    generative, target, rng = Generative.of(problem), problem.target(0, 1), np.random.default_rng(1)
    theirs = target.points(z := rng.standard_normal((1000, target.dimension)))
    assert np.ptp(generative.log_likelihood(theirs[:5]) - target.log_likelihood(z[:5])) < 1e-6
    ours = np.array([generative.from_prior(rng) for _ in theirs])
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-5


def test_the_exact_answer_on_other_data_is_under_the_old_prior():
    problem = ex.LinearRegression(data={"x": [0, 1, 3, 9], "y": [5, 2, 7, 40]})
    other, law, x = draw(Generative.of(problem), np.random.default_rng(1)).problem, problem._prior(), problem.design
    columns = np.c_[np.ones(4), x.centred[0]] / law.root.diagonal()
    shape = law.scale / law.shape * (np.eye(4) + columns @ columns.T)
    expected = stats.multivariate_t.logpdf(other.design.y, np.full(4, x.y.mean()), shape, 2 * law.shape)
    assert other.exact().log_evidence == pytest.approx(expected)


@pytest.mark.parametrize(("rate", "process"), [(3.0, 0.3), (0.2, 1.0)])
def test_simulated_colonies_have_standard_forecast_errors(rate, process):
    traits, gaps = np.tile(np.log([[rate], [0.15], [0.01]]), 4000), np.array([0, 0.3, 1, 0.1, 2])
    rng = np.random.default_rng(1)
    sizes = _grown(traits, gaps, process, rng) + 0.05 * rng.standard_normal((5, 4000))
    errors = forecast_errors(gaps, sizes, traits, np.array([process, 0.05]))
    assert np.abs(errors @ errors.T / 4000 - np.eye(5)).max() < SIGMAS * np.sqrt(2 / 4000)


def test_mixture_quantities_ignore_labels():
    generative = Generative.of(ex.Mixture(data="faithful"))
    point = generative.from_prior(np.random.default_rng(1))
    for values in generative.quantities(np.array([point, point.reshape(3, -1)[[2, 0, 1]].ravel()])).values():
        np.testing.assert_array_equal(*values)


QUICK = ex.SMC(particles=256)
COUNTS = {"hours": [1.0, 2.0, 0.5, 4.0], "count": [2, 3, 0, 9]}


def poisson(theta, data):
    means = theta["rate"] * data["hours"]
    return np.sum(data["count"] * np.log(means) - means)


def counts(theta, rng, data):
    return np.array([rng.poisson(theta["rate"] * hours) for hours in data["hours"]])


def count_model(simulate=counts, log_likelihood=poisson, **options):
    return ex.Model({"rate": stats.gamma(2)}, log_likelihood, simulate=simulate, data=COUNTS, **options)


def test_a_model_is_compiled_once_and_its_derived_quantities_are_ranked():
    model = count_model(derived={"wait": lambda theta: 1 / theta["rate"]}, exact=0.0)
    study = calibrate(model, QUICK, repeats=30)
    assert faults(study) == {} and list(study.summary()["quantity"]) == ["rate", "wait", LOG_LIKELIHOOD]
    other = study.problem_of(1)
    assert other.likelihood().compiled is model.likelihood().compiled is not None
    assert other.exact() is None and list(model.definition.data["count"]) == COUNTS["count"]
    assert list(other.definition.data["hours"]) == COUNTS["hours"]


def test_a_likelihood_that_disagrees_with_simulate_is_caught():
    model = count_model(lambda theta, rng, data: rng.poisson(theta["rate"], 4), observed="count", compile=False)
    assert faults(calibrate(model, ex.SMC(particles=64), repeats=30))["rate"] == "biased low"


def test_failed_simulations_bias_no_rank():
    def simulate(theta, rng):  # survival itself says much about theta
        return rng.normal(theta[0], 3.0) if rng.random() < np.exp(-2 * theta[0]) else np.nan

    generative, rng = (
        Generative.of(ex.Model({"x": stats.expon()}, simulate=simulate, data=0.5)),
        np.random.default_rng(1),
    )
    drawn = [draw(generative, rng) for _ in range(200)]
    assert stats.kstest([each.truth[0] for each in drawn], stats.expon(scale=1 / 3).cdf).pvalue > 1e-4
    assert abs(np.mean([each.discarded for each in drawn]) - 2) < SIGMAS * np.sqrt(6 / 200)


def raising(theta, rng):
    if theta[0] > 0.1:
        raise ValueError("too fast")
    return np.zeros(4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"simulate": None}, "only a likelihood.*simulate"),
        ({"log_likelihood": lambda theta: -theta[0]}, "does not take the data"),
        ({"simulate": lambda theta, rng, data: rng.poisson(data["count"] + 1)}, "reads the observed values"),
        ({"simulate": lambda theta, rng: np.full(4, np.nan)}, "Every simulation failed"),
        ({"simulate": lambda theta, rng: np.ones(3)}, "must be as many"),
        ({"simulate": raising}, "At rate=.*too fast"),
    ],
)
def test_models_that_cannot_be_calibrated_say_why(options, message):
    with pytest.raises(ex.InputError, match=message):
        ex.Calibration(count_model(observed="count", compile=False, **options), "smc")


@pytest.mark.parametrize(
    ("data", "simulate"),
    [
        (3, lambda theta, rng: rng.poisson(theta[0])),
        ([1, 2], lambda theta, rng: rng.random(2)),
        ({"a": [1.0, 2.0], "b": [3.0]}, lambda theta, rng: {"a": rng.random(2), "b": rng.random(1)}),
        ({"a": [1.0, 2.0], "b": [3.0, 5.0]}, lambda theta, rng: rng.random((2, 2))),
    ],
)
def test_data_of_any_form_are_replaced(data, simulate):
    model = ex.Model({"x": stats.gamma(30)}, simulate=simulate, data=data, compile=False)
    generative = Generative.of(model)
    made = generative.simulate(np.array([30.0]), np.random.default_rng(1))
    np.testing.assert_array_equal(generative.given(made).simulator().observed, made.summaries)
    assert not ex.predictive_check(model, replicates=100).plot().frame.blank


def wandering(**options):
    return ex.StateSpaceModel(
        {"step": stats.gamma(2, scale=0.5)},
        lambda theta, rng: rng.normal(),
        lambda theta, state, t, rng: state + theta[0] * rng.normal(),
        lambda theta, state, y, t: -0.5 * (y - state) ** 2,
        [0.3, 1.0, np.nan, 2.5, 1.0, 4.0],
        **options,
    )


def observe(theta, state, t, rng):
    return state + rng.normal()


def test_a_state_space_model_needs_its_observations_simulated_and_keeps_its_gaps():
    with pytest.raises(ex.InputError, match="simulate_observation"):
        ex.Calibration(wandering())
    other = ex.Calibration(wandering(simulate_observation=observe)).problem_of(1)
    assert np.isnan(other.series).tolist() == [False, False, True, False, False, False] and other.series[0] != 0.3


def choice():
    rivals = {"even": lambda theta, rng: rng.poisson(theta[0], 3), "wild": lambda theta, rng: rng.geometric(0.3, 3) - 1}
    models = {
        name: ex.Model({"x": stats.expon()}, simulate=simulate, summary=np.sum, data=[0, 2, 1])
        for name, simulate in rivals.items()
    }
    return ex.ModelChoice(models)


def test_every_model_of_a_choice_gets_the_same_data():
    first, second = (model.definition.data for model in ex.Calibration(choice(), seed=1).problem_of(2).models)
    assert list(first) == list(second) != [0, 2, 1]


def start_of(name, rows):
    table = ex.read_table(name)
    return {column: table[column][:rows] for column in table.numeric_columns}


#: Small versions, with as many repeats as a minute or so allows.
SMALL = {
    "ergm": ({"data": "six-friends", "terms": ["edges", "triangle"], "prior_variance": 2}, 60),
    "mixture": ({"sample_size": 20, "components": 2}, 100),
    "gaussian": ({"dimension": 3}, 100),
    "linear-regression": ({"data": start_of("faithful", 20)}, 100),
    "logistic-regression": ({"data": {"x": np.arange(30.0) ** 2, "y": np.arange(30) % 2}}, 100),
    "arch": ({"data": start_of("arch-series", 30)}, 100),
    "ma2": ({"data": start_of("ma2-series", 30)}, 100),
    "hierarchical-normal": ({"groups": 3}, 100),
    "g-and-k": ({}, 40),
    "asset-pricing": ({"data": start_of("sp500", 100)}, 20),
    "ricker": ({"data": start_of("ricker-counts", 20)}, 20),
    "predator-prey": ({}, 30),
    "inar": ({"data": start_of("polio", 20)}, 100),
    "local-level": ({"data": start_of("nile", 20)}, 100),
    "stochastic-volatility": ({"data": start_of("gbp-usd", 15)}, 30),
    "stable-volatility": ({"data": start_of("gbp-usd", 15)}, 20),
    "diffusion": ({"data": start_of("ou-series", 15)}, 100),
    "double-well": ({"data": start_of("double-well-series", 8), "euler_steps": 2}, 20),
    "gene-expression": (
        {"data": start_of("mrna-counts", 6), "network": "birth-death; noise = 2; birth ~ loguniform(0.1, 2)"},
        30,
    ),
    "profile-regression": ({"sample_size": 20, "noise_covariates": 0}, 100),
    "tracking": ({"sightings": 20}, 100),
    "planets": ({"visits": 16, "baseline": 40, "most_planets": 2, "most_amplitude": 15}, 60),
    "mallows": ({"assessors": 12, "items": 5, "top": 3, "clusters": 2}, 100),
    "household-epidemic": ({"households": 6, "visits": 4, "by_age": ["transmission"], "crowding": None}, 100),
    "yeast-growth": ({"strains": 3, "replicates": 2, "days": 2}, 300),
}
#: Shorter runs for the slowest. Robust BSL is too wide by design when the model is right, so plain BSL stands in.
INSTEAD = {
    "ricker": ex.BSL(sweeps=300),
    "stable-volatility": ex.GPO(evaluations=200, batch=40),
    "curved-normal": ex.ScientificModel(replicates=40, sweeps=400),
    "asset-pricing": ex.ABCSMC(particles=200, simulations=5000),
    "predator-prey": ex.ABCSMC(particles=200, simulations=10_000),
    "yeast-growth": ex.SpikeAndSlab(sweeps=1000, keep=250),
    "household-epidemic": ex.MissingDataImportance(draws=4000),
    "planets": ex.BirthDeathNested(particles=4, moves=250_000),
    "tracking": ex.TrackingGibbs(chains=1, sweeps=800, warmup=200),
    "profile-regression": ex.Gibbs(chains=1, sweeps=1500, warmup=300),
    "misspecified-normal": ex.BSL(sweeps=400),
}


@pytest.mark.long
@pytest.mark.parametrize("key", [key for key in PROBLEMS if PROBLEMS[key].generative])
def test_each_default_method_is_calibrated(key):
    settings, repeats = SMALL.get(key, ({}, 100))
    assert faults(calibrate(PROBLEMS[key](**settings), INSTEAD.get(key), repeats, false_alarm=0.001)) == {}


@pytest.mark.long
@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: wandering(simulate_observation=observe), ex.PMMH(sweeps=500)),
        (lambda: count_model(summary=np.sum), ex.ABCRejection(simulations=50_000)),
        (choice, ex.ABCRejection(simulations=50_000)),
    ],
)
def test_users_models_are_calibrated_alike_on_workers(make, method):
    study = calibrate(make(), method, workers=2)
    assert faults(study) == {} and CLOSENESS in set(study.table["quantity"])
    assert study.perform(60) == study.records[60]


@pytest.mark.long
@pytest.mark.parametrize(
    ("problem", "method", "witness"),
    [
        (ex.Mixture(sample_size=30, temperature=2), ex.Gibbs(sweeps=500, warmup=200), LOG_LIKELIHOOD),
        (ex.NormalMean(), ex.ABCRejection(tolerance=1.5, simulations=5000), CLOSENESS),
        (ex.LocalLevel(data=start_of("nile", 40)), ex.NoisyMCMC(particles=3, sweeps=500), LOG_LIKELIHOOD),
    ],
)
def test_our_own_approximations_are_caught(problem, method, witness):
    assert faults(calibrate(problem, method, repeats=100))[witness] == "fits too loosely"


@pytest.mark.long
def test_robust_bsl_pays_for_its_robustness_in_width():
    assert faults(calibrate("misspecified-normal", ex.RobustBSL(sweeps=400), 300))["theta"] == "too wide"


#: One problem for each thing that a method can need.
HOSTS = (
    "normal-mean",
    "local-level",
    "stochastic-volatility",
    "mixture",
    "coin",
    "yeast-growth",
    "planets",
    "inar",
    "ergm",
    "household-epidemic",
    "gene-expression",
    "hierarchical-normal",
    "curved-normal",
    "exponential-rate",
)


#: With no prior that data could be drawn from, they have no ranks.
PRIORLESS = [*methods_for(PROBLEMS["treatment-effect"]), *methods_for(PROBLEMS["intrinsic-dimension"])]


@pytest.mark.long
@pytest.mark.parametrize("key", [key for key in METHODS if METHODS[key].gives_posterior and key not in PRIORLESS])
def test_every_method_can_be_ranked(key):
    host = next(name for name in HOSTS if key in methods_for(PROBLEMS[name]))
    study = ex.Calibration(PROBLEMS[host](**SMALL.get(host, [{}])[0]), key, seed=1, seconds=2)
    found = study.perform(1)["ranks"]
    assert len(found) > 1 and all(0 < rank < 1 for rank in found.values())


def test_a_method_without_draws_is_refused_a_predictive_check():
    with pytest.raises(ex.InputError, match="no draws"):
        ex.predictive_check(run("coin", steps=0))
