"""The collapsed sampler, against sums over every partition that share none of its algebra."""

import math
from functools import cache

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import special, stats

import explorer as ex
from explorer.families.mixture.counting import coarse
from explorer.families.mixture.counting.collapsed import plan
from explorer.families.mixture.counting.collapsed.methods import MOVES
from explorer.families.mixture.counting.points import Slots
from explorer.numerics import ledger
from tests.support import SIGMAS, assert_mean, run

EIGHT_POINTS = {"data": "eight-points", "prior_centre": 0, "prior_unit": 1, "mean_spread": 10**0.5, "variance_scale": 1}
PRIOR = {"prior_centre": 0.5, "prior_unit": 1, "mean_spread": 2.5, "variance_scale": 0.4, "variance_shape": 1.5}
SKEWED = np.array([[0.1, 0.15, 0.3, 0.45, 0.9, 1.6, 2.4, 5.5, 6.5], [1.2, -0.4, 0.3, 0.2, 2.0, 1.1, 3.5, -2.0, 0.6]]).T
#: Many shares are checked at once, so each is given a little more room.
LIMIT = SIGMAS + 0.5


@cache
def partitions(rows):
    """Each as labels in order of first appearance."""
    found = [(0,)]
    for _ in range(rows - 1):
        found = [(*labels, label) for labels in found for label in range(max(labels) + 2)]
    return np.array(found)


def log_predictive(row, seen):
    columns, weight = len(row), PRIOR["mean_spread"] ** -2
    centre, dof = np.full(columns, PRIOR["prior_centre"]), 2 * PRIOR["variance_shape"]
    scale = 2 * PRIOR["variance_scale"] * np.eye(columns)
    for other in seen:
        scale = scale + weight / (weight + 1) * np.outer(other - centre, other - centre)
        centre, weight, dof = (weight * centre + other) / (weight + 1), weight + 1, dof + 1
    return stats.multivariate_t.logpdf(row, centre, scale * (weight + 1) / (weight * dof), dof)


def log_partition_prior(sizes, alpha, finite):
    rows, clusters = sum(sizes), len(sizes)
    if not finite:
        return clusters * math.log(alpha) + special.gammaln(sizes).sum() - math.log(special.poch(alpha, rows))
    counts = np.arange(clusters, 400)
    v = stats.geom.pmf(counts, 0.1) * special.perm(counts, clusters) / special.poch(counts * alpha, rows)
    return math.log(v.sum() * special.poch(alpha, sizes).prod())


@cache
def log_marginals(values):
    """Of each subset, numbered by its bits."""
    rows, found = np.array(values), [0.0]
    for subset in range(1, 2 ** len(rows)):
        last = subset.bit_length() - 1
        seen = [rows[row] for row in range(last) if subset >> row & 1]
        found.append(found[subset - 2**last] + log_predictive(rows[last], seen))
    return np.array(found)


def log_joints(values, alpha, finite):
    members = partitions(len(values))[:, None] == np.arange(len(values))[:, None]
    prior = cache(lambda sizes: log_partition_prior([size for size in sizes if size], alpha, finite))
    priors = [prior(tuple(sizes)) for sizes in np.sort(members.sum(axis=2)).tolist()]
    return priors + log_marginals(tuple(map(tuple, values)))[members @ 2 ** np.arange(len(values))].sum(axis=1)


def codes(labels):
    """One number for each partition, whatever its labels."""
    rows = labels.shape[1]
    return (labels[:, :, None] == labels[:, None]).argmax(axis=2) @ rows ** np.arange(rows)


def assert_counts(result, name, truth):
    for count in np.flatnonzero(np.asarray(truth) > 0.003).tolist():
        assert abs(result.extras[name][count] - truth[count]) < LIMIT * result.extras[f"{name}_se"][count]


def check_partitions(monkeypatch, kind, moves, rows, columns, sweeps, alpha=0.7):
    monkeypatch.setattr(ledger, "ALLOCATIONS", sweeps)
    problem = ex.Mixture(data=SKEWED[:rows, :columns], concentration=alpha, **PRIOR)
    result = run(problem, kind(moves=moves, sweeps=sweeps, chains=2, keep=4))
    joints = log_joints(problem.sample.values().T, alpha, kind is ex.MFM)
    assert result.exact.log_evidence == pytest.approx(special.logsumexp(joints))

    # The eight likeliest partitions are checked singly, and the others in eight classes by rank.
    order = np.argsort(-joints)
    chances, known = special.softmax(joints)[order], codes(partitions(rows))[order]
    classes = np.r_[0:8, 8 + np.minimum(8 * chances[8:].cumsum() / chances[8:].sum(), 7).astype(int)]
    drawn = np.vectorize(dict(zip(known, classes, strict=True)).get)(codes(result.traces["allocations"])).reshape(2, -1)
    for each in np.unique(classes):
        hits = 1.0 * (drawn == each)
        assert abs(hits.mean() - chances[classes == each].sum()) < LIMIT * array_stats.mcse(hits)
    assert_counts(result, "clusters", np.bincount(partitions(rows).max(axis=1) + 1, special.softmax(joints)))


EVERY_CHOICE = [MOVES, *([move] for move in MOVES)]


@pytest.mark.parametrize("moves", EVERY_CHOICE, ids="+".join)
@pytest.mark.parametrize(("kind", "rows", "columns"), [(ex.MFM, 9, 1), (ex.DirichletProcess, 7, 2)])
def test_partitions_match_enumeration(monkeypatch, kind, rows, columns, moves):
    """Births alone make rare long stays at few clusters. A short run can miss those, and understate its error."""
    check_partitions(monkeypatch, kind, moves, rows, columns, 48_000 if moves == ["birth-death"] else 12_000)


@pytest.mark.parametrize("moves", MOVES)
def test_partitions_match_enumeration_where_the_concentration_outweighs_the_sizes(monkeypatch, moves):
    check_partitions(monkeypatch, ex.MFM, [moves], 6, 1, 12_000, alpha=4)


@pytest.mark.parametrize("rehearsed", [0.0, 1.0])
@pytest.mark.parametrize(("kind", "rows", "columns"), [(ex.DirichletProcess, 9, 1), (ex.MFM, 7, 2)])
def test_the_moves_for_large_samples_match_enumeration(monkeypatch, kind, rows, columns, rehearsed):
    """Two cells stand in badly for these rows, so the final test has much to correct."""
    for name, value in {"MANY_ROWS": 0, "RESHAPED": 0.8, "FEWEST_BIRTHS": 5 + 15 * (not rehearsed)}.items():
        monkeypatch.setattr(plan, name, value)
    monkeypatch.setattr(plan, "REHEARSED", rehearsed)
    monkeypatch.setattr(coarse, "CELLS", {columns: 2})
    monkeypatch.setattr(coarse, "LEAST_SAVING", 0)
    check_partitions(monkeypatch, kind, ["birth-death"], rows, columns, 12_000, alpha=2)


@pytest.mark.parametrize(("rows", "columns"), [(9, 1), (7, 2)])
def test_reshaping_divides_two_clusters_as_enumeration_does(monkeypatch, rows, columns):
    """With at most two, births seldom come between the steps, so an error in those would build up."""
    for name, value in {"MANY_ROWS": 0, "RESHAPED": 0.97, "FEWEST_BIRTHS": 60, "MOST_BIRTHS": 60}.items():
        monkeypatch.setattr(plan, name, value)
    problem = ex.Mixture(data=SKEWED[:rows, :columns], concentration=2, **PRIOR)
    method = ex.MFM(moves=["birth-death"], most_components=2, sweeps=6000, chains=2, keep=6000)
    largest, two = run(problem, method).posterior["largest_cluster"], partitions(rows).max(axis=1) == 1
    chances, sizes = special.softmax(log_joints(problem.sample.values().T, 2, True)[two]), partitions(rows)[two].sum(1)
    assert_mean(np.where(largest < rows, largest - chances @ np.maximum(sizes, rows - sizes), 0), 0)


@pytest.mark.parametrize("columns", [1, 2])
def test_coarse_points_keep_the_moments_even_of_ties_and_outliers(columns):
    data = np.random.default_rng(1).gamma(2, size=(columns, 20_000))
    data[:, :9000], data[:, -1] = 0.1, 500
    points, counts = coarse.coarsened(data)
    assert counts.sum() == pytest.approx(20_000)
    assert np.cov(points, aweights=counts, bias=True) == pytest.approx(np.cov(data, bias=True))
    assert counts @ np.cos(points.sum(axis=0)) == pytest.approx(np.cos(data.sum(axis=0)).sum(), abs=2)


@pytest.mark.long
def test_the_largest_cluster_mixes_on_a_large_sample():
    rng = np.random.default_rng(2)
    values = np.r_[rng.normal(0, 1, 28_000), rng.normal(4, 0.6, 12_000)]
    result = run(ex.Mixture(data=values), ex.DirichletProcess(chains=2, warmup=50, sweeps=600))
    assert result.summary().loc["largest_cluster", "ess"] > 100


@pytest.mark.long
@pytest.mark.parametrize("moves", EVERY_CHOICE, ids="+".join)
@pytest.mark.parametrize(("kind", "columns"), [(ex.MFM, 2), (ex.DirichletProcess, 1)])
def test_partitions_of_nine_points_closely(monkeypatch, kind, columns, moves):
    check_partitions(monkeypatch, kind, moves, 9, columns, 40_000)


@pytest.mark.parametrize(
    ("method", "log_evidence", "tables"),
    [
        ("mfm", -18.80398, {"clusters": [0.0056, 0.0517, 0.1138], "components": [0.0044, 0.0255, 0.0399]}),
        ("dirichlet-process", -19.44600, {"clusters": [0.0104, 0.1615, 0.3633]}),
    ],
)
def test_eight_points_by_default(method, log_evidence, tables):
    result = run(ex.Mixture(**EIGHT_POINTS), method)
    assert result.verdict.trusted
    assert result.exact.log_evidence == pytest.approx(log_evidence, abs=1e-5)
    assert set(result.extras) == {name + suffix for name in tables for suffix in ("", "_se")}
    for name, table in tables.items():
        exact = result.view.exact_counts.chances[name]
        assert exact[1:4] == pytest.approx(table, abs=6e-5)
        assert sum(result.extras[name].values()) == pytest.approx(1)
        assert max(result.extras[f"{name}_se"].values()) <= 0.005
        assert_counts(result, name, exact)


@pytest.mark.parametrize("moves", EVERY_CHOICE, ids="+".join)
def test_with_the_likelihood_off_the_prior_returns(moves):
    problem, common = ex.Mixture(sample_size=40, concentration=1.5), {"prior_only": True, "moves": moves, "keep": 50}
    opened = [1.0]  # row i opens a cluster by a toss of its own
    for row in range(40):
        opened = np.convolve(opened, [row / (row + 1.5), 1.5 / (row + 1.5)])
    assert_counts(run(problem, ex.DirichletProcess(sweeps=3000, **common)), "clusters", opened)
    finite = run(problem, ex.MFM(count_prior="poisson", expected_components=3, sweeps=3000, **common))
    assert_counts(finite, "components", stats.poisson.pmf(np.arange(12) - 1, 2))
    assert finite.targeted == "the prior"


def test_births_alone_return_the_prior_of_a_sample_of_several_blocks():
    problem = ex.Mixture(data=np.random.default_rng(1).gamma(2, size=600))
    result = run(problem, ex.DirichletProcess(prior_only=True, moves=["birth-death"], sweeps=1500))
    assert_mean(result.posterior["clusters"], np.sum(1 / np.arange(1, 601)))


@pytest.mark.long
@pytest.mark.parametrize("kind", [ex.MFM, ex.DirichletProcess])
def test_births_agree_with_the_other_moves_on_a_larger_skewed_sample(kind):
    problem = ex.Mixture(data=np.random.default_rng(1).gamma(4, size=(400, 2)))
    ours, other = (run(problem, kind(moves=moves, sweeps=2500)) for moves in (MOVES[2:], MOVES[:2]))
    for name in ("clusters", "largest_cluster"):
        first, second = ours.posterior[name], other.posterior[name]
        assert abs(first.mean() - second.mean()) < SIGMAS * np.hypot(array_stats.mcse(first), array_stats.mcse(second))


def test_galaxy_agrees_with_bnpmix():
    """BNPmix 1.2.3's marginal sampler gave a mean of 6.80 and a spread of 1.40, from 2,036 effective draws."""
    result = run(ex.Mixture(prior_unit=1, variance_scale=2), "dirichlet-process")
    row = result.summary().loc["clusters"]
    error = 1.4 * math.sqrt(1 / 2036 + 1 / row["ess"])
    assert result.verdict.trusted
    assert abs(row["mean"] - 6.80) < SIGMAS * error
    assert abs(row["sd"] - 1.40) < SIGMAS * error


@pytest.mark.parametrize("kind", [ex.MFM, ex.DirichletProcess])
def test_the_draws_average_to_the_predictive_density(kind):
    """Which is the ratio of the evidences with and without one more row."""
    result, new = run(ex.Mixture(data=SKEWED[:6], **PRIOR), kind(sweeps=2500, keep=2500)), np.array([[2.0, 0.5]])
    more = ex.Mixture(data=np.r_[SKEWED[:6], new], **PRIOR)
    truth = math.exp(kind().view_of(more).exact().log_evidence - result.exact.log_evidence)
    terms = Slots.of(result.points, 2).log_terms((new - result.problem.sample.location).T)
    assert_mean(np.exp(terms).sum(axis=(2, 3)), truth)


@pytest.mark.parametrize("most", [1, 2])
def test_the_count_stays_within_its_prior(most):
    result = run("mixture", ex.MFM(most_components=most, sweeps=100))
    assert max(result.extras["clusters"]) == max(result.extras["components"]) == most


def test_too_many_clusters_are_doubted():
    problem = ex.Mixture(data=np.arange(400.0) ** 1.1, concentration=5000)
    result = run(problem, ex.DirichletProcess(prior_only=True, sweeps=8, warmup=4, chains=1))
    assert "limit of 200 clusters" in result.verdict.text
    assert any("largest clusters" in remark for remark in result.remarks)


@pytest.mark.parametrize(
    ("settings", "method", "words"),
    [
        ({"prior": "independent"}, ex.MFM(), "needs prior=conjugate"),
        ({"prior": "shared-variance"}, ex.DirichletProcess(), "needs prior=conjugate"),
        ({"temperature": 2}, ex.MFM(), "needs temperature=1"),
        ({}, ex.MFM(moves=[]), "at least one"),
    ],
)
def test_refusals(settings, method, words):
    with pytest.raises(ex.InputError, match=words):
        run(ex.Mixture(**settings), method)


@pytest.mark.long
@pytest.mark.parametrize("kind", [ex.MFM, ex.DirichletProcess])
def test_calibration(kind):
    study = ex.calibrate(
        ex.Mixture(data="faithful", sample_size=30), kind(sweeps=300, warmup=50, chains=2), repeats=100, seed=1
    )
    assert study.verdict.trusted
