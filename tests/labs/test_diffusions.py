"""Every claim in the diffusions lab's lesson and experiments."""

import math
from functools import cache, partial

import numpy as np
import pytest

import explorer as ex
from explorer.core.registry import PLOTS
from explorer.labs.diffusions import LAB
from tests.labs import contests
from tests.support import run

typical = partial(contests.typical, "diffusions")
long = pytest.mark.long
VOLATILITY, NOISE = 1, 2


@cache
def volatility(euler_steps):
    return ex.Diffusion(euler_steps=euler_steps).exact_moments()[0][VOLATILITY]


def test_eulers_bias_is_as_stated_and_as_drawn():
    assert [round(1 - volatility(steps) / volatility(0), 1) for steps in (1, 4)] == [0.3, 0.1]
    assert volatility(32) == pytest.approx(volatility(0), rel=0.02)
    marks = PLOTS["euler-bias"]().frame(run(*LAB.setup({"euler_steps": 1}), steps=1)).marks
    for layer, steps in (("outline", 1), ("exact", 0)):
        drawn = np.average(marks[layer]["xs"][0], weights=marks[layer]["ys"][0])
        assert drawn == pytest.approx(volatility(steps), rel=0.02)


def test_a_path_all_but_reveals_the_volatility():
    result = run(ex.Diffusion(euler_steps=32), ex.ParticleGibbs(chains=8, warmup=0, sweeps=4))
    steps = np.diff(result.traces["paths"][:, 1:].reshape(8, -1))
    count = steps.shape[1]
    ratios = np.sqrt(32 * np.mean(steps**2, axis=1)) / result.posterior["volatility"][:, -1]
    assert np.sqrt(np.mean((ratios - 1) ** 2)) < 3 / math.sqrt(2 * count)


@long
@pytest.mark.parametrize("kind", ["pmmh", "gibbs"])
def test_on_one_step_both_samplers_find_the_wrong_grids_answer(kind):
    contests.assert_centred(typical(kind, "One step for each gap").each.mean, volatility(1))


@long
def test_a_fine_grid_stalls_gibbs_but_not_pmmh():
    (gibbs, fine_gibbs), (pmmh, fine_pmmh) = (
        [typical(kind, title) for title in ("One step for each gap", "Refine the grid")] for kind in ("gibbs", "pmmh")
    )
    assert fine_gibbs.effective < gibbs.effective / 3
    assert fine_gibbs.sd > gibbs.sd
    assert fine_pmmh.effective > pmmh.effective / 2
    assert fine_pmmh.noise == pytest.approx(pmmh.noise, rel=0.3)


@long
def test_gibbs_wants_few_particles_and_pmmh_dozens():
    few = typical("gibbs", "Only eight particles")
    assert few.effective > typical("gibbs").effective
    assert typical("pmmh", "Only eight particles").acceptance < 0.03
    blind = [typical("pmmh", **settings).effective for settings in ({"particles": 8}, {}, {"particles": 160})]
    assert blind[0] < max(blind) < few.effective


@long
def test_a_guide_lets_pmmh_overtake():
    guided, blind = typical("pmmh", "Guide PMMH's particles"), typical("pmmh")
    assert guided.noise < blind.noise
    assert guided.effective > 2 * blind.effective
    assert guided.effective > typical("gibbs", "Only eight particles").effective


@long
def test_without_ancestor_sampling_the_path_freezes():
    assert typical("gibbs", "Forbid new ancestors").effective < typical("gibbs", "Only eight particles").effective / 2
    settings = contests.settings_of("diffusions", "Forbid new ancestors")
    rates = run(*LAB.setup(settings | {"method": "particle-gibbs", "sweeps": 500, "warmup": 100})).extras[
        "update_rates"
    ]
    assert np.median(rates) < 0.02


@long
def test_gibbs_is_exact_with_two_particles():
    contests.assert_centred(typical("gibbs", particles=2, euler_steps=1, budget=5_000_000).each.mean, volatility(1))


@long
def test_five_particles_find_the_niles_maximum_only_if_the_path_is_kept():
    settings, best = contests.settings_of("diffusions", "EM on an ordinary filter"), ex.LocalLevel().exact_maximum()[1]
    ordinary, kept = (
        contests.entrant("diffusions", "em", 1, settings | {"conditional": flag}).standing for flag in (False, True)
    )
    assert ordinary.mean < 0.7 * best
    assert kept.mean == pytest.approx(best, rel=0.1)


@long
def test_em_only_crawls_towards_a_maximum_at_the_edge():
    best, (means, _) = LAB.problem.exact_maximum()[NOISE], LAB.problem.exact_moments()
    assert best < means[NOISE] / 20
    assert LAB.problem.exact_density(NOISE, np.array([best, means[NOISE]])) @ [100, -1] < 0
    _, course = contests.entrant("diffusions", "em", 1, {}).course()
    assert (course[:, -1, NOISE] > 5 * best).all()
