import holoviews as hv
import numpy as np
import pytest
from scipy import integrate, stats

import explorer as ex
from explorer.core.registry import PLOTS
from explorer.plots.live import LiveFigure
from tests.plots.support import assert_legible
from tests.support import run

CASES = {
    "usual": ({}, 1500),
    "no draws": ({}, 0),
    "one draw": ({}, 1),
    "one component": ({"components": 1}, 1100),
    "thirty components": ({"components": 30}, 20),
    "two columns": ({"data": "faithful", "components": 2}, 1100),
    "point mass": ({"data": [5.0] * 8, "prior_unit": 1}, 1100),
}


def sources(live):
    return [renderer.data_source.data for renderer in live.figure.renderers]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["gibbs", "tempering"])
def test_every_plot_draws_every_kind_of_run_both_live_and_still(method):
    figures = {}
    for settings, steps in CASES.values():
        result = run(ex.Mixture(**settings), method, steps=steps)
        for name in result.problem.plots + result.method.plots:
            live = figures[name] = figures.get(name) or LiveFigure(PLOTS[name]())
            frame = live.plot.frame(result)
            live.show(frame)
            assert all(len({len(column) for column in data.values()}) == 1 for data in sources(live))
            assert live.figure.x_range.start < live.figure.x_range.end
            assert live.figure.y_range.start < live.figure.y_range.end
            assert hv.render(result.plot(name).overlay()).yaxis.axis_label.text == frame.y.label
            if not settings and steps > 1 and (method == "gibbs" or name in ("ladder", "heat")):
                assert_legible(result.plot(name).figure("85mm"))


def test_the_fitted_density_integrates_to_one():
    fit = PLOTS["fit"]().frame(run("mixture", steps=3000)).marks["fit"]
    assert integrate.trapezoid(fit["ys"][0], fit["xs"][0]) == pytest.approx(1, abs=0.01)


def test_ellipses_hold_nine_tenths_of_a_gaussian():
    data = np.random.default_rng(1).multivariate_normal([0, 10], [[1, -1.6], [-1.6, 4]], 5000)
    fit = PLOTS["fit"]().frame(run(ex.Mixture(data=data, components=1), steps=1100)).marks["fit"]
    outline = np.column_stack([fit["xs"][0], fit["ys"][0]])[:-1] - data.mean(axis=0)
    distances = np.sum(outline * np.linalg.solve(np.cov(data.T), outline.T).T, axis=1)
    assert 1 - np.exp(-distances / 2) == pytest.approx(0.9, abs=0.005)


def test_the_exact_evidence_is_drawn_where_it_is_known():
    result = run(ex.Mixture(sample_size=8), steps=1500)
    assert PLOTS["evidence"]().frame(result).marks["exact"]["ys"][0].tolist() == [result.exact.log_evidence] * 2


def test_an_axis_opens_snugly_and_leaves_room_only_once_it_grows():
    live, tops = LiveFigure(PLOTS["fit"]()), []
    for high in 6, 7:
        live.show(ex.Frame(ex.Axis("x"), ex.Axis("y", 0, high, padding=(0, 0))))
        tops.append(live.figure.y_range.end)
    assert tops[0] == 6 and tops[1] > 8


def test_held_axes_grow_but_do_not_shrink():
    live = LiveFigure(PLOTS["fit"]())
    sharp, blurred = (live.plot.frame(run(ex.Mixture(data=data), steps=50)) for data in ("enzyme", "acidity"))
    live.show(sharp)
    top = live.figure.y_range.end
    live.show(blurred, hold_axes=True)
    assert live.figure.y_range.end == top
    live.show(blurred)
    assert live.figure.y_range.end < top


def test_a_misspelt_plot_earns_a_suggestion():
    with pytest.raises(ex.InputError, match="Did you mean 'evidence'"):
        run("mixture", steps=1).plot("evidense")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", ["smc", "nested", "importance", "tempering", "laplace", ex.Race(repeats=1)])
def test_the_general_plots_draw_every_kind_of_run(method):
    figures = {}
    discrete = ex.Model({"n": stats.randint(1, 3), "x": stats.cauchy()}, lambda theta: -1e3 * theta["n"])
    nowhere = ex.Model({"x": stats.norm()}, lambda theta: -np.inf)
    for problem, steps in (
        (ex.Gaussian(), None),
        (ex.Gaussian(dimension=1), 0),
        (ex.Shells(), 3),
        (discrete, None),
        (nowhere, 9),
    ):
        if method == "laplace" and problem is discrete:
            continue
        result = run(problem, method, steps=steps)
        for name in result.problem.plots + result.method.plots:
            live = figures[name] = figures.get(name) or LiveFigure(PLOTS[name]())
            live.show(live.plot.frame(result))
            assert all(len({len(column) for column in data.values()}) == 1 for data in sources(live))
            assert live.figure.y_range.start < live.figure.y_range.end
            assert steps is not None or hv.render(result.plot(name).overlay()).renderers
            if problem is discrete and (method == "nested" or name in ("race", "repeats")):
                assert_legible(result.plot(name).figure("85mm"))


def test_the_corner_plot_lays_the_exact_density_over_the_draws():
    marks = PLOTS["corner"]().frame(run(ex.LinearRegression(), "importance")).marks
    for panel in range(3):
        drawn = np.interp(marks["exact"]["xs"][panel], marks["heaps"]["xs"][panel], marks["heaps"]["ys"][panel])
        assert drawn == pytest.approx(marks["exact"]["ys"][panel], abs=0.1)
