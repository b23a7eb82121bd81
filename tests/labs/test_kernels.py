"""Every claim in the kernels lab's lesson and experiments, and what its pictures say of a step."""

import math
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import explorer as ex
from explorer.labs.kernels import LAB
from explorer.labs.kernels.ledger import terms
from explorer.labs.kernels.recipes import RECIPES
from explorer.labs.kernels.sketch import clipped
from explorer.labs.kernels.steps import HEIGHT, WIDTH, Steps, charts_of
from explorer.models.files import names_defined_by
from explorer.samplers.pairing.method import ENTRANTS
from tests.support import SIGMAS, run

EXPERIMENTS = {each.title: each.settings for each in LAB.experiments}
#: Reversible jump is written as a user would write it, so it is compiled anew in each process.
KERNELS = [pytest.param(name, marks=[pytest.mark.long] * (name == "reversible-jump")) for name in ENTRANTS]


def tried(title=None, **changes):
    return run(*LAB.setup(EXPERIMENTS.get(title, {}) | changes))


@cache
def watched(name, steps=60, **settings):
    """The result after each step, with this kernel on the right."""
    problem = {"problem": "one-or-two"} if name == "reversible-jump" else {}
    going = ex.start(*LAB.setup(problem | {"right": name, "chains": 2} | settings), seed=1)
    return [going.advance(1) or going.result() for _ in range(steps)]


def steps_of(name, **settings):
    return [result.traces["sides"][1].latest for result in watched(name, **settings)]


def log_posterior(point):
    z = np.array([point]) / 5
    return ex.Banana().target(1, 1).log_likelihood(z)[0] - np.square(z).sum() / 2


def share_within(result, side, index, low, high):
    """Of a side's draws, and of the posterior, between the edges nearest to these values."""
    ground, counts = result.traces["ground"], result.traces["sides"][side].counts[index]
    first, last = (np.abs(ground.edges[index] - end).argmin() for end in (low, high))
    return counts[first + 1 : last + 1].sum() / counts.sum(), ground.below[index, last] - ground.below[index, first]


def test_the_opening_run_can_be_trusted_and_both_distances_fall():
    result = tried()
    assert result.verdict.trusted, result.verdict
    for side in result.traces["sides"]:
        assert side.distance < side.course[4].distance / 4


def test_the_table_has_all_thirteen():
    assert list(RECIPES) == list(ENTRANTS) and len(RECIPES) == 13
    written = {text.get_text() for text in watched("hmc")[0].plot(LAB.plots[-1]).figure().axes[0].texts}
    assert written >= {each.title for each in RECIPES.values()}


@pytest.mark.parametrize("name", KERNELS)
def test_every_kernel_decides_by_the_three_terms_that_are_shown(name):
    for step in steps_of(name):
        last = step.decisions[-1]
        assert last.probability == pytest.approx(math.exp(min(0, sum(terms(last)))))
        assert last.accepted == (last.uniform < last.probability) or name == "nuts"
        assert (last.jacobian == 0) or name in ("multiplicative-walk", "reversible-jump")
        if name not in ("zig-zag", "tempering-swap"):
            assert step.end == pytest.approx(last.proposal if last.accepted else step.start)


@pytest.mark.parametrize("name", KERNELS)
def test_every_phase_stays_in_the_frame_and_tells_nothing_early(name):
    plot = Steps()
    for result in watched(name)[::20]:
        for moment in (0, 0.2, 0.4, 0.5, 0.75, 0.9, 1):
            result.moment = moment
            marks = plot.frame(result).marks
            for layer in marks.values():
                x, y = (np.hstack([0, *layer.get(key, layer.get(key[0]))]) for key in ("xs", "ys"))
                assert (
                    np.nanmin(x) > -20 and np.nanmax(x) < WIDTH + 1 and np.nanmin(y) > -1 and np.nanmax(y) < HEIGHT + 1
                )
            totals = " ".join(marks.get("total", {"text": []})["text"])
            assert ("r = " in totals, "chance" in totals) == (moment >= 0.75, moment > 0.75)
        chart, step = charts_of(result)[1], result.traces["sides"][1].latest
        ball = complex(marks["balls"]["x"][-1], marks["balls"]["y"][-1])
        assert ball == pytest.approx(chart.confine(chart.place(step.end)))


def test_a_random_walk_has_only_the_targets_term_and_is_refused_off_the_ridge():
    steps = steps_of("random-walk")
    for step in steps:
        last = step.decisions[0]
        assert terms(last) == pytest.approx((log_posterior(last.proposal) - log_posterior(step.start), 0, 0))
    off = [
        step.decisions[0] for step in steps if abs(np.dot(step.decisions[0].proposal ** [2, 1], [-0.6, 1]) + 0.6) > 0.8
    ]
    assert len(off) > 10 and np.mean([each.accepted for each in off]) < 0.5


def test_hmc_trades_height_for_speed_until_its_steps_are_too_long():
    logs = np.array([terms(step.decisions[0]) for step in steps_of("hmc")])
    assert np.median(abs(logs.sum(axis=1))) < 0.1 < 0.4 < np.median(abs(logs[:, 0]))
    assert any(step.divergent for step in steps_of("hmc", right_step=6.0))
    assert all(sum(terms(step.decisions[0])) == 0 for step in steps_of("nuts"))


def test_hmcs_map_ends_by_turning_its_momentum_round():
    result = watched("hmc")[5]
    before, after = (Steps(moment).frame(result).marks["solid"] for moment in (0.43, 0.5))
    assert [sum(x[0] > WIDTH / 2 for x in heads["xs"]) for heads in (before, after)] == [1, 2]
    chart, step = charts_of(result)[1], result.traces["sides"][1].latest
    last, end = chart.place(step.points[-2:])
    assert ((complex(after["xs"][-1][0], after["ys"][-1][0]) - end) / (last - end)).real > 1


def test_the_verdict_names_the_worse_side_and_each_figure_follows_its_bar():
    result = tried(left_step=0.1, right_step=10.0, sweeps=256)
    assert result.verdict.text.startswith("No chain of hmc on the right has moved")
    marks = result.plot("kernel-efficiency").frame.marks
    assert list(marks["values"]["x"]) == pytest.approx([max(bar) for bar in marks["bars"]["xs"]])


def test_the_squares_change_of_area_is_the_jacobian():
    for result in watched("multiplicative-walk")[:10]:
        step = result.traces["sides"][1].latest
        stretch = abs(np.prod(step.decisions[0].proposal / step.start))
        assert math.exp(step.decisions[0].jacobian) == pytest.approx(stretch)
        haze = result.plot("kernel-steps").frame.marks["haze"]
        areas = [np.ptp(x) * np.ptp(y) for x, y in zip(haze["xs"], haze["ys"], strict=True)]
        if charts_of(result)[1].holds(charts_of(result)[1].place(2 * step.decisions[0].proposal)):
            assert areas[1] / areas[0] == pytest.approx(stretch, rel=0.03)


def test_an_accepted_step_goes_on_and_a_refused_one_turns_back():
    turns = {True: [], False: []}
    for step in steps_of("lifted"):
        turns[step.decisions[0].accepted].append(step.velocities[0] @ step.velocities[-1])
    assert (np.median(turns[True]), np.median(turns[False])) == pytest.approx((1, -1))


def test_noise_makes_a_chain_stick_but_leaves_its_target():
    plain, noisy = tried(right="pseudo-marginal").extras.values()
    assert noisy["moved"] < 0.7 * plain["moved"]
    assert noisy["distance"] < SIGMAS * 0.5 / math.sqrt(noisy["effective"])


def test_a_random_walk_has_no_jacobian_to_lose():
    left, right = tried(right="random-walk", drop_jacobian=True, sweeps=256).traces["sides"]
    assert np.array_equal(left.counts, right.counts)


def test_forget_the_jacobian():
    result = tried("Forget the Jacobian")
    sound, broken = result.traces["sides"]
    assert (
        np.mean(np.abs(broken.visited).min(axis=1) < 0.01)
        > 0.8
        > 0.1
        > np.mean(np.abs(sound.visited).min(axis=1) < 0.01)
    )
    assert broken.moved > sound.moved and broken.distance > 0.2 > 0.05 > sound.distance
    assert "more than chance" in result.verdict.text


def test_forget_the_flip():
    result = tried("Forget the flip")
    (sound, exact), (broken, _) = (share_within(result, side, 0, -2, 2) for side in (0, 1))
    assert 1 - broken > 4 * (1 - exact) > 2 * (1 - sound)


def test_fool_the_diagnostics():
    result = tried("Fool the diagnostics")
    sound, broken = result.extras.values()
    assert broken["rhat"] < 1.01 and broken["effective"] > sound["effective"]
    for index, ends in enumerate([(-1, 1), (-1, 0.5)]):
        found, exact = share_within(result, 1, index, *ends)
        assert found > exact + 0.1
    course = result.traces["sides"][1].course
    assert course[-1].distance > 0.9 * course[-5].distance


def test_keep_going_round_the_ring():
    walk, bouncy = tried("Keep going round the ring").extras.values()
    assert bouncy["efficiency"] > 2 * walk["efficiency"]


def test_hide_a_second_mode():
    result = tried("Hide a second mode")
    nuts, swap = result.extras.values()
    assert nuts["effective"] > 3 * swap["effective"] and "missed part of the posterior" in result.verdict.text
    (missed, exact), (found, _) = (share_within(result, side, 0, 0.3, 9) for side in (0, 1))
    assert missed < 0.01 and exact == pytest.approx(0.4, abs=0.01)
    assert found == pytest.approx(exact, abs=SIGMAS * 0.5 / math.sqrt(swap["effective"]))


@pytest.mark.long
def test_jump_without_the_jacobian():
    result = tried("Jump without the Jacobian")
    for side, (score, truth) in enumerate(zip(result.extras.values(), (1 / 2, 1 / 3), strict=True)):
        error = SIGMAS * 0.5 / math.sqrt(score["effective"])
        assert share_within(result, side, 2, 1.5, 2.5) == pytest.approx((truth, 0.5), abs=error)
        found, exact = share_within(result, side, 0, -1, 1)
        assert found == pytest.approx(exact, abs=error)
    jacobians = {round(math.exp(step.decisions[0].jacobian), 9) for step in steps_of("reversible-jump")}
    assert jacobians == {0.5, 1, 2}


def test_a_click_on_either_map_starts_the_chains_there_and_one_elsewhere_does_not():
    result = watched("hmc")[0]
    for chart in charts_of(result):
        place = chart.place([1.5, 2.0])
        assert Steps().clicked(result, place.real, place.imag) == {"start": [1.5, 2.0]}
    assert Steps().clicked(result, WIDTH - 20, 100) is None
    narrow = Steps()
    narrow.aspect = 2.4  # as on a tablet
    place = charts_of(result, narrow.aspect)[1].place([1.5, 2.0])
    assert narrow.clicked(result, place.real, place.imag) == {"start": [1.5, 2.0]}
    assert narrow.frame(result).x.high == pytest.approx(narrow.aspect * HEIGHT, abs=2)


@pytest.mark.parametrize("seed", range(5))
def test_a_clipped_line_keeps_just_the_length_that_lies_in_the_box(seed):
    line = np.random.default_rng(seed).normal(0.5, 1, (12, 2)) @ [1, 1j]
    fine = np.linspace(line[:-1], line[1:], 20_001)
    inside = (abs(fine.real - 0.5) <= 0.5) & (abs(fine.imag - 0.5) <= 0.5)
    length = inside.mean(axis=0) @ abs(np.diff(line))
    assert np.nansum(abs(np.diff(clipped(line, 0, 1 + 1j)))) == pytest.approx(length, abs=2e-3)


@pytest.mark.long
def test_a_file_serves_its_own_model_and_kernel():
    lab = names_defined_by(Path(__file__).parents[2] / "assets" / "models" / "own_kernel.py")["lab"]
    assert run(*lab.setup({"sweeps": 4096})).verdict.trusted
    assert "more than chance" in run(*lab.setup({"sweeps": 4096, "drop_jacobian": True})).verdict.text
