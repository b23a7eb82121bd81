"""The methods that the particle labs run side by side."""

import json

import pytest

import explorer as ex
from tests.support import run

SERIES = [1, 0.8, 0.1, -1, -1.2, -0.9, 0.2, 1.1]
PAIRS = [
    (ex.DoubleWell(data=SERIES), ex.ParticleCounts(budget=60_000)),
    (ex.Diffusion(data=SERIES), ex.ParticleContest(particles=10, budget=20_000)),
]


def figures(result):
    return json.dumps(result.to_dict()["extras"], allow_nan=False), result.points.tobytes(), result.work


@pytest.mark.parametrize(("problem", "method"), PAIRS)
def test_work_is_equal_and_a_run_depends_on_its_seed_and_steps_alone(problem, method):
    current = ex.start(problem, method, seed=3, threads=1)
    while not current.finished:
        current.advance(97)
        current.result(8)
    for entry, entrant in current.entrants.items():
        assert 0 <= entrant.work - method.budget < 4 * len(SERIES) * (entry.particles + 12)  # within one sweep
    current.extend()
    current.advance(30)
    assert current.entrants[current.featured[0]].work > method.budget
    assert figures(current.result()) == figures(run(problem, method, seed=3, steps=current.steps, threads=2))


def test_the_watched_parameter_is_chosen_by_name():
    assert run("local-level", ex.ParticleCounts(watched="noise_sd"), steps=1).traces["rivals"]["pmmh"].mean() > 80
    with pytest.raises(ex.InputError, match="Did you mean 'noise_sd'"):
        run("local-level", ex.ParticleCounts(watched="noise-sd"))
