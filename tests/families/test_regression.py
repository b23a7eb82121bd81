"""Linear and logistic regression, against published values and on tables like a user's."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import explorer as ex
from explorer.likelihoods.terrain import Terrains
from tests.samplers.cases import ESTIMATORS, assert_expectation, each, solve
from tests.support import SIGMAS, assert_agrees, external, run

# Friel and Wyse (2012), Statistica Neerlandica 66.
PINE = {"density": -310.128286, "adjusted_density": -301.704602}
PIMA = ["npreg", "glu", "bmi", "ped"]


def pine(column):
    path = external("radiata_pine.csv")
    prior = {"prior_mean": [3000, 185], "prior_precision": [0.06, 6], "variance_shape": 3, "variance_scale": 180_000}
    return ex.LinearRegression(data=str(path), response="strength", columns=[column], **prior)


def table(rows=30, noise=1.0):
    rng = np.random.default_rng(1)
    a, b = rng.lognormal(size=rows), rng.normal(50, 10, rows)
    return pd.DataFrame({"a": a, "b": b, "y": 3 + 2 * a - 0.1 * b + noise * rng.normal(size=rows)})


def outcomes():
    frame = table(60)
    return frame.assign(y=np.where(frame.y + np.random.default_rng(2).logistic(0, 2, 60) > 1, "Yes", "No"))


@pytest.mark.parametrize("column", PINE)
def test_exact_evidence_of_radiata_pine(column):
    assert pine(column).exact().log_evidence == pytest.approx(PINE[column], abs=1e-6)


@each(ESTIMATORS)
def test_bayes_factor_of_radiata_pine(method):
    results = [solve(pine(column), method, seed) for seed, column in enumerate(PINE)]
    for result, published in zip(results, PINE.values(), strict=True):
        assert_agrees(result.log_evidence, published)
    assert_agrees(ex.bayes_factor(*results).log_bayes_factor, -math.log(4553.65))


@pytest.mark.parametrize(
    ("width", "extra", "published"),
    [(10, [], -257.231), (10, ["age"], -259.857), (1, [], -247.302), (1, ["age"], -247.563)],
)
def test_evidences_of_pima(width, extra, published):
    result = solve(ex.LogisticRegression(columns=PIMA + extra, prior_width=width), "importance")
    assert_agrees(result.log_evidence, published, 0.002)
    assert result.verdict.trusted


@each(["smc", "nested", "bridge"])
def test_posterior_of_pima(method):
    result = solve(ex.LogisticRegression(columns=PIMA), method)
    assert_agrees(result.log_evidence, -257.231, 0.002)
    for name, mean in zip(["intercept", *PIMA], [-0.980, 0.579, 1.150, 0.589, 0.475], strict=True):
        assert_expectation(result, result.posterior[name], mean)


@pytest.mark.parametrize("rows", [2, 3, 30])
def test_linear_closed_forms_against_the_textbook(rows):
    frame, mean, precision = table(rows), np.array([1, 0.5, 0]), np.array([0.1, 2, 30])
    prior = {"prior_mean": mean.tolist(), "prior_precision": precision.tolist()}
    problem = ex.LinearRegression(data=frame, variance_shape=2, variance_scale=3, **prior)
    x, y = np.column_stack([np.ones(rows), (frame - frame.mean())[["a", "b"]]]), frame.y.to_numpy()
    marginal = stats.multivariate_t(x @ mean, 3 / 2 * (np.eye(rows) + x / precision @ x.T), df=4)
    assert problem.exact().log_evidence == pytest.approx(marginal.logpdf(y))

    information = x.T @ x + np.diag(precision)
    centre = np.linalg.solve(information, x.T @ y + precision * mean)
    shape, scale = 2 + rows / 2, 3 + (y @ y + precision @ mean**2 - centre @ information @ centre) / 2
    sigmas = np.linspace(0.5, 2, 7)
    expected = 2 * sigmas * stats.invgamma.pdf(sigmas**2, shape, scale=scale)
    assert problem.exact_density(0, sigmas) == pytest.approx(expected)
    result = solve(problem, "importance")
    assert_agrees(result.log_evidence, marginal.logpdf(y))
    for index, name in enumerate(["intercept", "a", "b"]):
        law = stats.t(2 * shape, centre[index], math.sqrt(scale / shape * np.linalg.inv(information)[index, index]))
        values = law.ppf([0.01, 0.4, 0.9])
        assert problem.exact_density(1 + index, values) == pytest.approx(law.pdf(values))
        assert_expectation(result, result.posterior[name], centre[index])


@settings(max_examples=15)
@given(st.integers(-9, 9), st.integers(-9, 9), st.floats(-1e4, 1e4))
def test_units_change_a_linear_evidence_only_by_the_jacobian(x_power, y_power, shift):
    frame = table()
    changed = frame.assign(a=(frame.a + shift) * 10.0**x_power, y=(frame.y - shift) * 10.0**y_power)
    expected = ex.LinearRegression(data=frame).exact().log_evidence - len(frame) * y_power * math.log(10)
    result = solve(ex.LinearRegression(data=changed), "importance")
    assert result.exact.log_evidence == pytest.approx(expected, abs=1e-6)
    assert_agrees(result.log_evidence, expected)


@each(["smc", "importance"])
def test_a_close_fit(method):
    result = solve(ex.LinearRegression(data=table(noise=0.01)), method)
    assert_agrees(result.log_evidence, result.exact.log_evidence)
    slope = result.posterior["a"]
    assert abs(slope.mean() - 2) < SIGMAS * slope.std() < 0.01


@pytest.mark.parametrize("noise", [1e-2, 1e-5])
def test_the_default_prior_does_not_inflate_the_sigma_of_a_close_fit(noise):
    sigmas = np.geomspace(1e-8, 10, 2000)
    mode = sigmas[ex.LinearRegression(data=table(noise=noise)).exact_density(0, sigmas).argmax()]
    assert abs(math.log(mode / noise)) < SIGMAS / math.sqrt(2 * 27)  # the sampling error, with 27 degrees of freedom


def test_a_perfect_fit_has_a_finite_evidence():
    assert math.isfinite(ex.LinearRegression(data=table(noise=0)).exact().log_evidence)


def test_a_redundant_predictor():
    frame = table()
    result = solve(ex.LinearRegression(data=frame.assign(b=2 * frame.a)), "smc")
    assert_agrees(result.log_evidence, result.exact.log_evidence)


@pytest.mark.parametrize("names", [("sigma", "intercept"), ("Sepal.Length", "mass (kg)")])
def test_awkward_column_names(names):
    result = solve(ex.LinearRegression(data=table().set_axis([*names, "y"], axis=1)), "importance")
    assert_agrees(result.log_evidence, ex.LinearRegression(data=table()).exact().log_evidence)
    assert len(result.posterior) == 4


@pytest.mark.parametrize(("kind", "frame"), [(ex.LinearRegression, table()), (ex.LogisticRegression, outcomes())])
def test_a_predictor_named_twice_is_refused(kind, frame):
    with pytest.raises(ex.InputError, match="'a'"):
        solve(kind(data=frame, columns=["a", "b", "a"]), "importance")


def test_rows_with_gaps_are_left_out_and_named():
    frame = table()
    frame.loc[3, "a"] = frame.loc[7, "y"] = np.nan
    problem = ex.LinearRegression(data=frame)
    assert problem.exact().log_evidence == pytest.approx(ex.LinearRegression(data=frame.dropna()).exact().log_evidence)
    assert "Left out 2 of 30 rows" in problem.notes()[0]


@pytest.mark.parametrize("gaps", [{"a": 3}, {"a": 3, "b": 7}], ids=["fewer", "as many"])
def test_models_of_different_rows_are_not_compared(gaps):
    frame = table()
    for name, row in gaps.items():
        frame.loc[row, name] = np.nan
    results = [solve(ex.LinearRegression(data=frame, columns=[name]), "importance") for name in "ab"]
    with pytest.raises(ex.InputError, match="same rows"):
        ex.bayes_factor(*results)


def test_models_of_different_responses_are_not_compared():
    results = [solve(ex.LinearRegression(data=table(), response=name), "importance") for name in "by"]
    with pytest.raises(ex.InputError, match="response"):
        ex.bayes_factor(*results)


def test_a_yes_or_no_response_against_a_grid():
    frame = outcomes()
    frame.loc[0, "y"], frame.loc[1, "y"], frame.loc[2, "a"] = "", " " + frame.y[1].upper(), np.nan
    result = solve(ex.LogisticRegression(data=frame, columns=["a"], prior_width=2), "importance")
    kept = outcomes().drop([0, 2])
    x, signs = stats.zscore(kept.a.to_numpy(), ddof=1), np.where(kept.y == "Yes", 1, -1)
    grid, gap = np.linspace(-8, 8, 161, retstep=True)
    margins = signs * (grid[:, None, None] + grid[:, None] * x)
    masses = gap * stats.norm.pdf(grid, 0, 2)
    joint = special.expit(margins).prod(axis=2) * np.outer(masses, masses)
    assert_agrees(result.log_evidence, math.log(joint.sum()))
    assert_expectation(result, result.posterior["a"], np.average(grid, weights=joint.sum(axis=0)))
    assert any("'yes' rather than 'no'" in warning for warning in result.warnings)


@pytest.mark.parametrize("rows", [511, 512, 513, 3000])
def test_the_logistic_likelihood_across_blocks_and_at_extremes(rows):
    frame = table(rows).assign(y=np.arange(rows) % 3 == 0)
    z = np.array([[0, 0, 0], [0.001, -0.002, 0.0005], [3, -4, 2]])
    x = np.column_stack([np.ones(rows), stats.zscore(frame[["a", "b"]].to_numpy(), ddof=1)])
    expected = special.log_expit(np.where(frame.y, 1, -1) * (1000 * z @ x.T)).sum(axis=1)
    problem = ex.LogisticRegression(data=frame, prior_width=1000)
    assert problem.target(1, 1).log_likelihood(z) == pytest.approx(expected)


@pytest.mark.parametrize("length", [0.1, 3, 70, 300, 1e4, 1e6])
@pytest.mark.parametrize("trouble", ["collinear", "separating"])
def test_the_logistic_likelihood_keeps_its_digits_where_huge_coefficients_cancel(trouble, length):
    rng = np.random.default_rng(1)
    a, b = rng.standard_normal((2, 2000))
    y = rng.random(len(a)) < special.expit(b)
    other = a + 1e-6 * b if trouble == "collinear" else 1.0 * (y & (b > 1))
    x = np.column_stack([np.ones(len(a)), stats.zscore(np.c_[a, other], ddof=1)])
    ridge = np.array([0, -1, 1] if trouble == "collinear" else [-x[:, 2].min(), 0, 1])
    theta, signs = np.array([0.1, 0.3, 0]) + length * ridge, np.where(y, 1, -1)
    margins = signs * (x @ theta)
    problem = ex.LogisticRegression(data={"a": a, "c": other, "y": y}, prior_width=1e6)
    target, z = problem.target(1, 1), theta[None] / 1e6
    heights, slopes = Terrains(target, 1).heights_and_slopes(z)
    for found in (target.log_likelihood(z), heights + np.sum(z**2) / 2):
        assert found[0] == pytest.approx(special.log_expit(margins).sum(), abs=1e-3)
    assert (slopes[0] + z[0]) / 1e6 == pytest.approx((signs * special.expit(-margins)) @ x, abs=2e-3)


@pytest.mark.parametrize("seed", [1, 2])
def test_laplaces_differences_are_wide_enough_for_single_precision(seed):
    rng = np.random.default_rng(1)
    a = rng.standard_normal(20_000)
    problem = ex.LogisticRegression(data={"a": a, "y": rng.random(len(a)) < special.expit(a - 1)}, prior_width=1)
    signed, theta = problem.signed_columns(), np.zeros(2)
    for _ in range(10):  # Newton's method
        misses = special.expit(-theta @ signed)
        curvature = (signed * misses * (1 - misses)) @ signed.T + np.eye(2)
        theta += np.linalg.solve(curvature, signed @ misses - theta)
    exact = special.log_expit(theta @ signed).sum() - (theta @ theta + np.linalg.slogdet(curvature)[1]) / 2
    assert run(problem, ex.Laplace(), seed=seed).log_evidence.value == pytest.approx(exact, abs=3e-3)


def test_units_do_not_change_a_logistic_evidence():
    frame = outcomes()
    usual = solve(ex.LogisticRegression(data=frame), "importance").log_evidence
    changed = solve(ex.LogisticRegression(data=frame.assign(a=1e9 * frame.a, b=1e-9 * frame.b + 1)), "smc")
    assert_agrees(changed.log_evidence, usual.value, usual.se)


def test_tables_that_make_no_regression():
    with pytest.raises(ex.InputError, match="must have two values"):
        solve(ex.LogisticRegression(data=table(), response="y"), "smc")
    with pytest.raises(ex.InputError, match="Every value of 'b'"):
        solve(ex.LinearRegression(data=table().assign(b=1.5)), "smc")
