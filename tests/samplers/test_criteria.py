"""The information criteria, against closed forms, quadrature and published values."""

import json
import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

import explorer as ex
from explorer.families.mixture import exact
from explorer.families.mixture.family import MixtureFamily
from explorer.samplers.criteria.scorecard import COEFFICIENT, ESTIMATED
from explorer.samplers.criteria.singular_bic import singular_bic
from tests.families.test_reduced_rank import awkward_table, product_of_two
from tests.support import assert_agrees, run

ONLY_FITS = ex.Criteria(sampling=False)
#: The galaxy example in the vignette of the R package sBIC 0.2.0, with phi = 1.
PUBLISHED_MAXIMA = [-240.3379, -220.2445, -203.1792, -197.4621, -190.0724, -186.8674, -185.8390, -186.7764]
PUBLISHED_SBIC = [-244.7446, -231.2612, -220.8038, -219.0979, -216.4564, -216.2255, -217.5358, -220.6820]


def scores(problem, method="criteria", **options):
    return run(problem, method, **options).extras["criteria"]


def maxima(data, **settings):
    return np.array(list(scores(data, ONLY_FITS.replace(**settings))["max log-likelihood"].values()))


def galaxy_as_published():
    """With the misprint in R's copy."""
    velocities = ex.Mixture().data["velocity"]
    return ex.Mixture(data=np.where(np.isclose(velocities, 26.96), 26.69, velocities))


@cache
def eight_points():
    return run(ex.Mixture(data="eight-points"), ex.Criteria(effort=0.05))


@given(st.lists(st.floats(0, 2000), min_size=1, max_size=8), st.integers(3, 10**9))
def test_sbic_is_bic_when_every_coefficient_is_half_the_dimension(gains, rows):
    heights, halves = np.cumsum(gains) - 1e6, 1 + 1.5 * np.arange(len(gains))
    table = np.tile(halves[:, None], len(gains))
    found = singular_bic(heights, table, np.ones_like(table), rows)
    np.testing.assert_allclose(found, heights - halves * math.log(rows), rtol=1e-12)


@given(st.integers(0, 10**6))
def test_sbic_is_the_average_that_defines_it(seed):
    rng = np.random.default_rng(seed)
    heights, table, repeats = np.cumsum(rng.exponential(8, 5)), rng.uniform(0, 9, (5, 5)), rng.integers(1, 3, (5, 5))
    found = singular_bic(heights, table, repeats, 100)
    for i in range(5):
        terms = heights[i] - table[i] * math.log(100) + (repeats[i] - 1) * math.log(math.log(100))
        assert found[i] == pytest.approx(
            special.logsumexp((terms + found)[: i + 1]) - special.logsumexp(found[: i + 1])
        )


def test_the_published_maxima_give_the_published_sbic():
    family, sizes = galaxy_as_published().family(ex.Criteria(phi=1.0)), range(1, 9)
    table = np.array([[family.coefficient(i, min(i, j))[0] for j in sizes] for i in sizes])
    found = singular_bic(np.array(PUBLISHED_MAXIMA), table, np.ones_like(table), 82)
    np.testing.assert_allclose(found, PUBLISHED_SBIC, atol=2e-4)


def test_the_galaxies_have_three_groups_by_bic_and_five_to_eight_by_sbic():
    found = maxima(galaxy_as_published(), narrowest=0.01, largest=8)
    assert (found > np.array(PUBLISHED_MAXIMA) - 1e-3).all()
    np.testing.assert_allclose(found[[0, 2, 4]], PUBLISHED_MAXIMA[0:5:2], atol=0.01)
    extras = run(galaxy_as_published(), ONLY_FITS.replace(phi=1.0, narrowest=0.05, largest=10)).extras
    assert extras["chosen"] == {"BIC": 3, "sBIC": 6}
    assert sum(extras["components"][count] for count in range(5, 9)) > 0.8


@pytest.mark.parametrize("width", [10.0, 0.3])
def test_a_normal_mean_has_every_criterion_in_closed_form(width):
    problem = ex.NormalMean(sample_size=20, sample_sd=math.sqrt(20 / 19), prior_width=width)
    found, y, top = scores(problem), problem.observed_data(), -10 * math.log(2 * math.pi) - 10

    def law(beta):
        variance = 1 / (20 * beta + width**-2)
        return 20 * beta * variance, variance

    beta = 1 / math.log(20)
    (warm, spread), (mean, variance) = law(beta), law(1)
    pointwise = stats.norm.logpdf(y, mean, math.sqrt(1 + variance)) - variance**2 / 2 - variance * (y - mean) ** 2
    expected = {
        "BIC": top - math.log(20) / 2,
        "sBIC": top - math.log(20) / 2,
        ESTIMATED: top - math.log(20) / 2,
        "WBIC": top - 10 * ((warm - 1) ** 2 + spread),
        COEFFICIENT: beta**2 * 400 * spread * (spread / 2 + (warm - 1) ** 2),
        "DIC": -2 * (top - 10 * (mean - 1) ** 2) + 40 * variance,
        "WAIC": -2 * pointwise.sum(),
        "evidence": problem.exact().log_evidence,
    }
    for name, value in expected.items():
        assert_agrees(found[name][1], value)


@pytest.mark.parametrize(("rows", "wbic", "imai"), [(100, -1.3505, 0.257), (10_000, -3.5227, 0.369)])
def test_a_product_of_two_parameters_has_the_values_that_its_bessel_function_gives(rows, wbic, imai):
    def log_z(beta):
        return math.log(special.k0e(1 / (4 * rows * beta))) - math.log(beta) / 2

    beta, step = 1 / math.log(rows), 1e-4
    below, at, above = (log_z(beta + each) for each in (-step, 0, step))
    slope, curvature = (above - below) / (2 * step), (above - 2 * at + below) / step**2
    assert (slope, beta**2 * curvature) == pytest.approx((wbic, imai), abs=1e-3)
    problem, constant = product_of_two(rows)
    found = scores(problem, ex.Criteria(effort=0.05))
    assert_agrees(found["WBIC"][1], constant + slope)
    assert_agrees(found[COEFFICIENT][1], beta**2 * curvature)


@pytest.mark.parametrize("width", [1.0, 100.0])
def test_the_ladder_reaches_the_prior_however_wide(width):
    problem = ex.ReducedRankRegression(sample_size=10**5, prior_width=width)
    started = ex.start(problem, ex.Criteria(largest=1, effort=0.01), seed=1)
    started.advance(10**6)
    assert_agrees(started.card.towers[1].scores["evidence"], started.card.exact[1].log_evidence)


def test_a_mixtures_draws_agree_with_enumeration():
    """The density of a row, averaged over the posterior, is a ratio of evidences with and without a copy of it."""
    started = ex.start(ex.Mixture(data="eight-points"), ex.Criteria(effort=0.05), seed=1)
    started.advance(10**6)
    family = started.card.family
    for size, tower in started.card.towers.items():
        model = family.model._replace(components=size)
        whole = exact.log_evidence(model, family.data)
        assert_agrees(tower.scores["evidence"], whole)
        again = model._replace(log_jacobian=model.log_jacobian * 9 / 8)
        densities = sum(exact.log_evidence(again, np.c_[family.data, row]) - whole for row in family.data.T)
        mean = tower.curve[1][-1]
        assert_agrees(tower.scores["DIC"], -4 * mean + 2 * densities)


def test_waic_of_one_gaussian_matches_its_conjugate_posterior():
    """On more rows than are looked at one by one, and from a skewed law."""
    y = np.random.default_rng(2).gamma(6, 3, size=9000)
    found = scores(ex.Mixture(data=y), ex.Criteria(largest=1, effort=0.02))
    z = (y - y.mean()) / y.std()
    penalty = 1 + np.mean((z**2 - 1) ** 2) / 2  # the trace of the sandwich, to first order in 1 / n
    assert_agrees(found["WAIC"][1], -2 * (stats.norm.logpdf(y, y.mean(), y.std()).sum() - penalty))


@pytest.mark.parametrize(("prior", "dimension"), [("conjugate", 11), ("shared-variance", 8)])
def test_em_reaches_the_maximum_that_an_optimiser_does(prior, dimension):
    rng = np.random.default_rng(3)
    y = np.r_[rng.standard_normal((70, 2)) @ [[1, 0.8], [0, 0.6]], rng.standard_normal((30, 2)) * 0.8 + [3, -1]]

    def depth(v):
        roots = [np.array([[math.exp(a), 0], [b, math.exp(c)]]) for a, b, c in v[5:].reshape(-1, 3)]
        laws = [stats.multivariate_normal(v[1 + 2 * k : 3 + 2 * k], roots[-k] @ roots[-k].T) for k in (0, 1)]
        return -np.logaddexp(
            special.log_expit(v[0]) + laws[0].logpdf(y), special.log_expit(-v[0]) + laws[1].logpdf(y)
        ).sum()

    best = -optimize.minimize(depth, np.r_[1, 0, 0, 3, -1, np.zeros(dimension - 5)]).fun
    found = scores(ex.Mixture(data=y * [1000, 1], prior=prior), ONLY_FITS.replace(largest=2))
    assert found["BIC"][2].value == pytest.approx(best - 100 * math.log(1000) - dimension / 2 * math.log(100), abs=1e-3)


def test_ties_and_outliers_leave_the_maxima_finite_and_rising():
    rounded = np.random.default_rng(1).normal(0, 2, 400).round()
    result = run(ex.Mixture(data=rounded), ONLY_FITS)
    assert result.extras["chosen"] == {"BIC": 1, "sBIC": 1}
    for data in ([-1.2, -0.3, 0.4, 1.1, 5, 5, 5, 5], np.r_[rounded, 1e4]):
        found = maxima(ex.Mixture(data=data))
        assert np.isfinite(found).all() and (np.diff(found) > -1e-6).all()
    assert "narrowest" in run(ex.Mixture(data=np.r_[rounded, 1e4]), ONLY_FITS).remarks[0]


@pytest.mark.parametrize(("rows", "columns"), [(50, 2), (100, 3), (150, 4)])
def test_sbic_seldom_finds_groups_in_several_columns_of_noise(rows, columns):
    samples = (np.random.default_rng(seed).standard_normal((rows, columns)) for seed in range(20))
    chosen = [run(ex.Mixture(data=y), ONLY_FITS.replace(largest=2)).extras["chosen"]["sBIC"] for y in samples]
    assert chosen.count(1) >= 15


def test_the_floor_leaves_tight_groups_in_several_columns_alone():
    groups = np.random.default_rng(1).standard_normal((3, 50, 4)) + 30 * np.eye(4)[:3, None]
    best = sum(stats.multivariate_normal(y.mean(axis=0), np.cov(y.T, ddof=0)).logpdf(y).sum() for y in groups)
    extras = run(ex.Mixture(data=np.vstack(groups)), ONLY_FITS).extras
    assert extras["chosen"] == {"BIC": 3, "sBIC": 3}
    assert extras["criteria"]["max log-likelihood"][3] == pytest.approx(best - 150 * math.log(3), abs=1e-3)


def test_the_best_fit_is_found_where_it_does_not_contain_the_smaller_one():
    """The best four components have a spike near 27, and the best five one near 16 instead. mclust gives -190.4."""
    assert maxima(ex.Mixture(), narrowest=0.01, largest=5, restarts=1000)[-1] > -190.5


def test_ranks_of_a_table_have_the_likelihoods_of_canonical_correlations():
    table = awkward_table(200).to_numpy()
    x, y = (each - each.mean(axis=0) for each in np.hsplit(table, [3]))
    squared = np.linalg.svd(np.linalg.qr(x)[0].T @ np.linalg.qr(y)[0], compute_uv=False) ** 2
    gains = np.diff(maxima(ex.ReducedRankRegression(data=awkward_table(200))))
    np.testing.assert_allclose(gains, (200 - 4) / 2 * squared / (1 - squared))


def test_estimated_coefficients_are_near_the_known_ones():
    """Where the multiplicity is 2, the estimate is low by about 1 / log(n β), which is 0.09 here."""
    problem = ex.ReducedRankRegression(inputs=3, outputs=2, true_rank=2, sample_size=5000)
    found = scores(problem, ex.Criteria(effort=0.05))
    known, errors = found["coefficients"], found["estimated coefficients se"]
    for place in zip(*np.tril_indices(3), strict=True):
        assert_agrees(
            ex.Estimate(found["estimated coefficients"][place], errors[place]), known[place] - 0.045, 0.045 / 4
        )


def test_a_missed_maximum_raises_an_alarm(monkeypatch):
    fit = MixtureFamily.fit

    def poor(self, size, smaller, rng, threads):
        found = fit(self, size, smaller, rng)
        return found._replace(log_likelihood=found.log_likelihood - 5 * (size == 2))

    problem, method = ex.Mixture(data="acidity"), ex.Criteria(largest=2, ladder="short", effort=0.02)
    assert run(problem, method).verdict.trusted
    monkeypatch.setattr(MixtureFamily, "fit", poor)
    assert "Raise restarts" in run(problem, method).verdict.text


def test_what_a_user_sees():
    result = eight_points()
    extras = json.loads(json.dumps(result.to_dict(), allow_nan=False))["extras"]
    assert (
        extras["criteria"]["scales"]["WAIC"] == "deviance" and extras["criteria"]["evidence by"]["2"] == "enumeration"
    )
    assert sum(extras["components"].values()) == pytest.approx(1) == sum(extras["clusters"].values())
    assert extras["clusters"]["1"] > extras["components"]["1"]
    waic = {int(size): each["value"] for size, each in extras["criteria"]["WAIC"].items()}
    assert extras["chosen"]["WAIC"] == min(waic, key=waic.get)
    assert result.table()["BIC"][1].startswith("*") and "higher is better" in repr(result)
    assert "WBIC se" in result.table_csv() and "WBIC" in result.to_latex()
    assert {"drton2017", "watanabe2013"} <= {each.key for each in result.citations}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ex.start(ex.Mixture(temperature=2), "criteria"), "temperature must be 1"),
        (lambda: ex.start(ex.Mixture(data=[1.0, 2.0]), "criteria"), "at least 3"),
        (lambda: ex.start(ex.Mixture(data=np.outer(np.arange(9.0) ** 2, [1, 2])), "criteria"), "no maximum"),
        (lambda: ex.start(ex.Mixture(data="eight-points", components=5), "criteria-growth"), "too few"),
        (lambda: ex.start("eggbox", "criteria"), "nested sizes"),
        (lambda: ex.predictive_check(eight_points()), "no posterior"),
        (lambda: ex.calibrate("mixture", "criteria"), "no posterior"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(ex.InputError, match=words):
        make()


@pytest.mark.long
def test_wbic_of_one_gaussian_matches_quadrature():
    problem = ex.Mixture(data="enzyme")
    z, beta = problem.sample.standardised[0], 1 / math.log(245)

    def moment(power):
        def inner(mean, variance):
            height = -245 * (math.log(variance) + (1 + mean**2) / variance - 1) / 2
            prior = -3.5 * math.log(variance) - (0.1 + mean**2 / 200) / variance
            return height**power * math.exp(beta * height + prior)

        return integrate.dblquad(inner, 0.2, 5, -2, 2)[0]

    assert z.std() == pytest.approx(1)
    found = scores(problem, ex.Criteria(largest=1))
    assert_agrees(found["WBIC"][1], found["max log-likelihood"][1] + moment(1) / moment(0))


@pytest.mark.long
def test_errors_cover_the_scatter_between_seeds():
    method = ex.Criteria(largest=3, effort=0.03)
    runs = [scores(ex.Mixture(data="acidity"), method, seed=seed) for seed in range(16)]
    for name in ("WBIC", "DIC", "WAIC", "evidence", ESTIMATED, COEFFICIENT):
        values, errors = np.array([[(each[name][k].value, each[name][k].se) for k in (2, 3)] for each in runs]).T
        ratio = math.sqrt(np.mean(values.var(axis=1, ddof=1) / np.mean(errors**2, axis=1)))
        assert 0.4 < ratio < 1.6, name  # the scatter is known to 13%


@pytest.mark.long
def test_the_evidence_in_two_columns_agrees_with_tempering():
    """The best fits here have narrow components, at which a chain could stick."""
    found = scores(ex.Mixture(data="faithful"), ex.Criteria(largest=5, effort=0.5))
    for count in (2, 5):
        other = run(ex.Mixture(data="faithful", components=count), ex.Tempering(sweeps=4000)).log_evidence
        assert_agrees(found["evidence"][count], other.value, other.se)


@pytest.mark.long
def test_reports_studies_and_scripts(tmp_path):
    awkward_table().to_csv(tmp_path / "table.csv", index=False)
    problem, method = ex.ReducedRankRegression(data=tmp_path / "table.csv"), ex.Criteria(effort=0.02)
    result = run(problem, method)
    assert "WBIC" in result.report()
    exec(result.script(), names := {})
    assert names["result"].extras["chosen"] == result.extras["chosen"]
    run(problem, method, steps=20, out=tmp_path / "run.nc")
    assert ex.resume(tmp_path / "run.nc", steps=result.steps, progress=False).table().equals(result.table())
    assert ex.load(tmp_path / "run.nc").table().equals(result.table())
    assert len(ex.sweep(problem, method, {"prior_width": [1.0, 2.0]}, seed=1, workers=1, progress=False).table)
