"""The overfitted mixture against enumeration, its prior, and importance sampling from the prior."""

import itertools
import json
import math
import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import explorer as ex
from explorer.cli.main import main
from explorer.core.running import resolve
from explorer.families.mixture.counting import coarse
from explorer.families.mixture.counting.overfitted import run as overfitted_run
from explorer.families.mixture.counting.overfitted.ladder import evened_ladder, first_ladder
from explorer.ui.running.chosen import changes_from
from explorer.ui.running.session import Session
from explorer.ui.running.stage import Stage
from tests.support import SIGMAS, assert_mean, run

PRIOR = {"prior_centre": 0, "prior_unit": 1, "mean_spread": 10**0.5, "variance_scale": 1}
SKEWED = np.array([0.1, 0.15, 0.3, 0.5, 0.9, 1.7, 3.2, 6.0, 11.0])
SHORT = {"sweeps": 20, "warmup": 20}


def assert_counts(result, chances, known_to=0.0):
    """`chances` begin with one cluster. A rare count's error is at least that of independent draws."""
    sweeps = result.method.chains * (result.steps - result.method.warmup)
    for count, (chance, error) in enumerate(np.broadcast(chances, known_to), 1):
        own = max(result.extras["clusters_se"].get(count, 0), math.sqrt(abs(chance * (1 - chance)) / sweeps))
        found = result.extras["clusters"].get(count, 0)
        assert abs(found - chance) <= SIGMAS * math.hypot(own, error) + 2 / sweeps, (count, found, chance)


@pytest.mark.parametrize(
    ("components", "concentration", "chances"),
    [
        (1, 1, [1, 0, 0]),
        (2, 1, [0.0344, 0.9656, 0]),
        (3, 1, [0.0059, 0.3336, 0.6604]),
        (4, 1, [0.0016, 0.1326, 0.5251]),
        (10, 0.01, [0.3740, 0.5257, 0.0945]),
        (10, 1e-30, [1, 0, 0]),
    ],
)
def test_eight_points(components, concentration, chances):
    problem = ex.Mixture(data="eight-points", components=components, concentration=concentration, **PRIOR)
    assert_counts(run(problem, ex.Overfitted(sweeps=500 if concentration < 0.01 else 3000, warmup=200)), chances, 2e-5)


def partitions(rows):
    """As labels in order of first appearance."""
    found = [(0,)]
    for _ in range(rows - 1):
        found = [(*each, label) for each in found for label in range(max(each) + 2)]
    return found


def partition_chances(problem):
    """Each cluster's marginal likelihood is a product of Student predictives."""
    model, data = problem.model, problem.sample.standardised.T
    alpha, columns = model.concentration, model.columns

    @cache
    def log_marginal(members):
        if not members:
            return 0.0
        seen = data[list(members[:-1])] - model.centre
        weight, dof = model.mean_precision + len(seen), model.dof + len(seen) - columns + 1
        mean = seen.sum(axis=0) / weight
        scale = model.scale * np.eye(columns) + seen.T @ seen - weight * np.outer(mean, mean)
        last = stats.multivariate_t.logpdf(data[members[-1]] - model.centre, mean, scale * (1 + 1 / weight) / dof, dof)
        return log_marginal(members[:-1]) + last + math.log(alpha + len(seen))

    every = [each for each in partitions(len(data)) if max(each) < model.components]
    logs = [
        math.log(math.perm(model.components, max(each) + 1))
        + sum(log_marginal(tuple(i for i, own in enumerate(each) if own == label)) for label in set(each))
        for each in every
    ]
    return np.array(every), special.softmax(logs)


PLANE = np.c_[SKEWED, [3, 0.2, 2.5, 0.1, 2.9, 0.4, 1, 7, 2]][2:]


@pytest.mark.parametrize(
    ("settings", "method"),
    [
        pytest.param({"data": SKEWED, "components": 10, "concentration": 0.01}, {}, marks=pytest.mark.long),
        ({"data": SKEWED[2:], "components": 5, "concentration": 0.2}, {"split_merge": False}),
        ({"data": SKEWED[2:], "components": 4, "concentration": 0.3}, {"lowest_concentration": 0.001}),
        ({"data": PLANE, "components": 4, "concentration": 0.05}, {"tempering": False}),
    ],
)
def test_partitions_match_enumeration(settings, method):
    problem = ex.Mixture(**settings)
    result = run(problem, ex.Overfitted(sweeps=6400, warmup=200, **method))
    every, chances = partition_chances(problem)
    assert_counts(result, np.bincount(every.max(axis=1), chances))
    drawn = result.traces["allocations"].reshape(4, -1, every.shape[1])
    for chosen in np.argsort(-chances)[:4]:
        together = every[chosen][:, None] == every[chosen]
        assert_mean(((drawn[..., None] == drawn[..., None, :]) == together).all(axis=(2, 3)), chances[chosen])


def test_rehearsed_buds_match_enumeration(monkeypatch):
    """One cell stands in badly for these rows, so the final test has much to correct."""
    monkeypatch.setattr(coarse, "CELLS", {1: 1})
    monkeypatch.setattr(coarse, "LEAST_SAVING", 0)
    monkeypatch.setattr(overfitted_run, "TRY_POINTS", 2)
    problem = ex.Mixture(data=SKEWED[2:], components=4, concentration=0.1)
    every, chances = partition_chances(problem)
    assert_counts(run(problem, ex.Overfitted(sweeps=12_800, tempering=False)), np.bincount(every.max(axis=1), chances))


def test_at_the_tiniest_concentration_a_close_contest_is_still_judged_exactly():
    """Two groups that are worth just about the 69 nats that a second cluster costs."""
    values = np.r_[np.arange(5) * 0.1, 19 + np.arange(4) * 0.1]
    prior = {"prior_unit": 1, "mean_spread": 100, "variance_shape": 5.7, "variance_scale": 0.1}
    problem = ex.Mixture(data=values, components=10, concentration=1e-30, **prior)
    every, chances = partition_chances(problem)
    counts = np.bincount(every.max(axis=1), chances)
    assert 0.1 < counts[1] < 0.9
    assert_counts(run(problem, ex.Overfitted(sweeps=1500, warmup=200)), counts)


def test_the_ladder_connects_down_to_the_tiniest_concentration_and_every_rung_is_right():
    problem = ex.Mixture(data="eight-points", concentration=1e-30, **PRIOR)
    result = run(problem, ex.Overfitted(highest_concentration=30, sweeps=1000, warmup=250))
    assert result.extras["concentrations"][[0, -1]].tolist() == [30, 1e-30]
    assert result.extras["swap_rates"].min() > 0.3
    assert result.extras["round_trips"] > 40
    for concentration, found in zip(result.extras["concentrations"], result.traces["rung clusters"], strict=True):
        view = result.method.view_of(result.problem.replace(concentration=concentration))
        # A quarter of the 4,000 sweeps, at least, count as independent.
        assert np.abs(found[:9] - view.exact_counts.chances["clusters"]).max() < SIGMAS * math.sqrt(0.25 / 1000)


def prior_counts(rows, components, alpha):
    """By Pólya's urn, row by row."""
    chances, used = np.eye(components + 1)[0], np.arange(components + 1)
    for row in range(rows):
        opened = chances * (components - used) * alpha / (row + components * alpha)
        chances = chances - opened + np.roll(opened, 1)
    return chances[1:]


@pytest.mark.parametrize(
    ("settings", "method"),
    [
        ({"sample_size": 40, "components": 6, "concentration": 0.1}, {}),
        ({"sample_size": 40, "components": 4, "concentration": 0.4}, {"tempering": False, "repulsive": True}),
        ({"data": "faithful", "components": 4, "concentration": 0.05, "prior": "independent"}, {"tempering": False}),
        ({"sample_size": 20, "components": 4, "concentration": 0.2, "prior": "shared-variance"}, {}),
    ],
)
def test_with_the_likelihood_off_it_returns_its_prior(settings, method):
    problem = ex.Mixture(**settings)
    result = run(problem, ex.Overfitted(prior_only=True, sweeps=6000, warmup=200, **method))
    assert_counts(result, prior_counts(problem.sample.rows, problem.components, problem.concentration))


@pytest.mark.parametrize(("columns", "prior"), [(1, "conjugate"), (2, "independent")])
def test_budding_keeps_the_prior_where_nothing_else_moves_the_weights_far(monkeypatch, columns, prior):
    monkeypatch.setattr("explorer.families.mixture.counting.overfitted.run.REGROUP_OFTEN", 10**9)  # so never a split
    values = np.random.default_rng(0).normal(size=(400, columns))
    problem = ex.Mixture(data=values, components=3, concentration=0.1, mean_spread=0.5, variance_shape=4, prior=prior)
    result = run(problem, ex.Overfitted(prior_only=True, tempering=False, sweeps=40_000, keep=4))
    assert_counts(result, prior_counts(400, 3, 0.1))


def weighed_from_the_prior(values, prior, reach, alpha, draws=100_000):
    """Each count's probability and its error, for three components: every allocation is summed for each prior draw."""
    rng = np.random.default_rng(0)
    sds = np.broadcast_to(rng.gamma(3, 1 / 0.6, (draws, 1 if prior == "shared-variance" else 3)) ** -0.5, (draws, 3))
    means = 2 * rng.standard_normal((draws, 3)) * (sds if prior == "conjugate" else 1)
    repelled = np.prod(-np.expm1(-(((means - np.roll(means, 1, axis=1)) / reach) ** 2)), axis=1) if reach else 1
    densities, sums = stats.norm.pdf(values[:, None, None], means.T, sds.T), np.zeros((3, draws))
    for labels in itertools.product(range(3), repeat=len(values)):
        allocation = special.poch(alpha, np.bincount(labels, minlength=3)).prod()
        sums[len(set(labels)) - 1] += allocation * repelled * densities[np.arange(len(values)), labels].prod(axis=0)
    chances = sums.sum(axis=1) / sums.sum()
    return chances, np.linalg.norm(sums - chances[:, None] * sums.sum(axis=0), axis=1) / sums.sum()


@pytest.mark.parametrize("prior", ["conjugate", "independent", "shared-variance"])
@pytest.mark.parametrize("reach", [0, 2])
def test_every_prior_with_and_without_repulsion(prior, reach):
    values = np.array([-0.6, -0.3, 0.3, 1.6])
    spreads = {"prior_centre": 0, "prior_unit": 1, "mean_spread": 2, "variance_shape": 3, "variance_scale": 0.6}
    problem = ex.Mixture(data=values, components=3, concentration=0.3, prior=prior, **spreads)
    result = run(problem, ex.Overfitted(repulsive=bool(reach), repulsion_range=2, sweeps=6000, warmup=200))
    assert_counts(result, *weighed_from_the_prior(values, prior, reach, 0.3))
    assert (result.exact is None) == bool(reach or prior != "conjugate")


def test_each_likely_count_has_its_components_in_the_users_units():
    rng = np.random.default_rng(0)
    sizes, means, sds = np.array([150, 50, 100]), np.array([-40, 0, 20]), np.array([4, 1, 2])
    groups = [rng.normal(*each) for each in zip(means, sds, sizes, strict=True)]
    result = run(ex.Mixture(data=np.concatenate(groups)), ex.Overfitted(sweeps=1000, warmup=200))
    extras = json.loads(json.dumps(result.to_dict(), allow_nan=False))["extras"]
    assert set(extras["by_count"]) == {count for count, chance in extras["clusters"].items() if chance >= 0.02}
    three = extras["by_count"]["3"]
    assert three["ambiguous"] == three["labellings"] == 0
    for name, own in ("weight", sizes / 300), ("mean", list(map(np.mean, groups))), ("sd", list(map(np.std, groups))):
        assert (np.less(three[name]["q05"], own) & np.less(own, three[name]["q95"])).all()
    assert result.traces["by_count"][3]["mean"].shape == (three["draws"], 3)
    assert "given 3 clusters" in str(result)


def test_too_few_components_are_noticed():
    values = np.random.default_rng(0).normal(np.arange(200) % 5 * 20)
    assert any(
        "Raise components" in each
        for each in run(ex.Mixture(data=values, components=3), ex.Overfitted(sweeps=50, warmup=100)).warnings
    )


@pytest.mark.parametrize(
    ("typed", "model"),
    [
        ({}, (10, 0.01)),
        ({"components": 3}, (3, 0.01)),
        ({"concentration": 1.0}, (10, 1)),
        ({"components": 3, "concentration": 1.0}, (3, 1)),
        ({"concentration": 1e-30}, (10, 1e-30)),
    ],
)
def test_a_given_setting_always_wins_over_what_the_method_prefers(typed, model, capsys, tmp_path):
    def fitted(problem):
        return problem.components, problem.concentration

    assigned = ex.Mixture()
    assigned.param.update(**typed)
    for problem in (
        ex.Mixture(**typed),
        assigned,
        pickle.loads(pickle.dumps(ex.Mixture(**typed).replace(data="enzyme"))),
    ):
        assert fitted(resolve(problem, "overfitted")[0]) == model
    result = run(ex.Mixture(**typed), ex.Overfitted(**SHORT), out=tmp_path / "run.nc")
    exec(ex.load(tmp_path / "run.nc").script(), repeated := {})
    assert np.array_equal(repeated["result"].points, result.points)

    capsys.readouterr()
    main(
        [
            "run",
            "mixture",
            "overfitted",
            "--json",
            *(f"--set={name}={value}" for name, value in (typed | SHORT).items()),
        ]
    )
    settings = json.loads(capsys.readouterr().out)["settings"]
    assert (settings["components"], settings["concentration"]) == model


def test_on_a_page_what_it_prefers_stays_with_it_and_links_keep_what_was_typed():
    lab = ex.Lab(question="?", problem=ex.Mixture(), methods=[ex.Gibbs(), ex.Overfitted()])
    session = Session(Stage(lab))
    for changes, concentration in ({"method": "overfitted"}, 0.01), ({"method": "gibbs"}, 1):
        session.open_with(changes)
        assert session.problem.concentration == concentration
    session.open_with({"method": "overfitted", "concentration": 1.0})
    assert changes_from(lab, session.problem, session.method) == {"method": "overfitted", "concentration": 1}


@pytest.mark.parametrize("method", ["gibbs", "tempering", "smc"])
def test_methods_that_cannot_empty_a_component_refuse_a_tiny_concentration(method):
    with pytest.raises(ex.InputError, match="Use overfitted"):
        run(ex.Mixture(concentration=1e-30), method)


@given(
    logs=st.tuples(*[st.floats(-30, 4)] * 3).map(sorted),
    components=st.integers(1, 30),
    rungs=st.none() | st.integers(2, 30),
    seed=st.integers(0, 99),
)
def test_a_ladder_falls_between_its_ends_and_through_its_target(logs, components, rungs, seed):
    low, target, high = 10 ** np.round(logs, 3)
    ladder = first_ladder((high, low), target, components, rungs)
    for each in ladder, evened_ladder(ladder, target, np.random.default_rng(seed).random(len(ladder) - 1)):
        assert (each[0], each[-1], len(each)) == (high, low, len(ladder))
        assert target in each
        assert (np.diff(each) < 0).all()


@given(
    extremes=st.fixed_dictionaries(
        {},
        optional={
            name: st.sampled_from(ex.Mixture.param[name].bounds)
            for name in ("components", "concentration", "mean_spread", "variance_scale", "variance_shape")
        }
        | {"prior": st.sampled_from(ex.Mixture.param.prior.objects), "data": st.just("faithful")},
    ),
    repulsive=st.booleans(),
)
def test_the_ends_of_every_range_give_finite_draws(extremes, repulsive):
    result = run(ex.Mixture(sample_size=20, **extremes), ex.Overfitted(repulsive=repulsive, chains=2, **SHORT))
    assert np.isfinite(result.log_likelihood).all()
    assert sum(result.extras["clusters"].values()) == pytest.approx(1)
    assert all(np.isfinite(each["mean"]).all() for each in result.traces["by_count"].values())


@pytest.mark.long
@pytest.mark.parametrize("data", ["galaxy", "acidity", "enzyme", "faithful"])
def test_default_runs_on_bundled_data_raise_no_alarm(data):
    assert run(ex.Mixture(data=data), "overfitted").warnings == []


@pytest.mark.long
def test_the_moves_that_split_and_merge_leave_a_larger_samples_posterior_as_plain_gibbs_finds_it():
    problem = ex.Mixture(data="skewed-groups", sample_size=250, components=6, concentration=0.1)
    plain = run(problem, ex.Overfitted(tempering=False, split_merge=False, sweeps=200_000)).extras
    known = [[plain[name].get(count, 0) for count in range(1, 7)] for name in ("clusters", "clusters_se")]
    assert_counts(run(problem, ex.Overfitted(tempering=False, sweeps=100_000)), *known)


@pytest.mark.long
def test_a_large_sample_sheds_its_duplicates():
    result = run(ex.Mixture(data="three-groups"), ex.Overfitted(sweeps=2500, start="all"))
    assert result.extras["clusters"][3] > 0.5
