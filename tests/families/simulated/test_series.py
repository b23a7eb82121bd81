"""A user's own series in the built-in models."""

import numpy as np
import pytest

import explorer as ex
from tests.simulators.cases import says, solve

PROBLEMS = [ex.MA2, ex.GAndK, ex.Ricker]
COUNTS = ex.Ricker().observed_data()
BRIEF = ex.ABCRejection(simulations=5000, quantile=0.05, adjust=True)


def written(folder, header, rows):
    (path := folder / "series.csv").write_text("\n".join([header, *rows]) + "\n")
    return path


@pytest.mark.parametrize("method", [BRIEF, ex.BSL(sweeps=20, warmup=0, pilot=50)], ids=["abc", "bsl"])
@pytest.mark.parametrize(("shift", "unit"), [(1e3, 1e-9), (-50, 1e9)])
@pytest.mark.parametrize("problem", [ex.MA2, ex.GAndK])
def test_other_units_give_the_same_answer(problem, shift, unit, method):
    values = problem().observed_data()
    plain, moved = (solve(problem(data=data), method).draws for data in (values, (values + shift) * unit))
    for name, draws in moved.items():
        back = draws / unit - shift * (name == "a") if name in ("a", "b", "noise") else draws
        np.testing.assert_allclose(back, plain[name], atol=1e-4)


def test_ricker_follows_the_scale_of_the_counts():
    result = solve(ex.Ricker(data=COUNTS * 1000), BRIEF)
    assert 5000 < np.median(result.draws["phi"]) < 20_000


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_column_of_years_is_passed_over_and_several_series_need_a_choice(problem, tmp_path):
    path = written(tmp_path, "year,moths", [f"{1950 + t},{count:g}" for t, count in enumerate(COUNTS)])
    assert problem(data=path).used_columns() == ("moths",)
    path = written(tmp_path, "moths,flies", [f"{a:g},{b:g}" for a, b in zip(COUNTS, COUNTS[::-1], strict=True)])
    with pytest.raises(ex.InputError, match="Choose one of moths, flies"):
        problem(data=path).check()
    np.testing.assert_array_equal(problem(data=path, columns=["flies"]).series.values, COUNTS[::-1])


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_gap_breaks_a_series_but_not_a_sample(problem, tmp_path):
    cells = [f"{count:g}" for count in COUNTS]
    padded = problem(data=written(tmp_path, "moths", ["NA", *cells, "NA"]))
    np.testing.assert_array_equal(padded.series.values, COUNTS)
    broken = problem(data=written(tmp_path, "moths", ["NA", *cells[:20], "NA", *cells[20:]]))
    if problem is ex.GAndK:
        np.testing.assert_array_equal(broken.series.values, COUNTS)
    else:
        with pytest.raises(ex.InputError, match="a gap on line 23"):
            broken.check()


@pytest.mark.parametrize("problem", [ex.MA2, ex.Ricker])
def test_skipped_years_and_blank_lines_are_noted(problem, tmp_path):
    path = written(tmp_path, "year,moths", [f"{1950 + t + 3 * (t > 20)},{count:g}" for t, count in enumerate(COUNTS)])
    assert any("'year' jumps from 1970 to 1974" in note for note in problem(data=path).notes())
    cells = [f"{count:g}" for count in COUNTS]
    assert "Line 22 has no value" in problem(data=written(tmp_path, "moths", [*cells[:20], "", *cells[20:]])).notes()[0]
    assert problem(data=written(tmp_path, "moths", [f"{cell}\n" for cell in cells])).notes() == []


@pytest.mark.parametrize(
    ("problem", "data", "words"),
    [
        (ex.MA2, COUNTS[:5], "from 16 to"),
        (ex.MA2, np.full(30, 2.0), "nothing to fit"),
        (ex.MA2, np.r_[COUNTS, np.inf], "inf"),
        (ex.GAndK, np.r_[np.zeros(40), 1, 2], "continuous data"),
        (ex.Ricker, COUNTS + 0.5, "needs counts"),
        (ex.Ricker, np.r_[COUNTS, -999], "-999"),
    ],
)
def test_bad_values_are_refused(problem, data, words):
    with pytest.raises(ex.InputError, match=words):
        ex.start(problem(data=data))


def test_a_series_that_no_moving_average_could_make_is_doubted():
    result = solve(ex.MA2(data=np.random.default_rng(0).normal(size=2000).cumsum()), BRIEF)
    assert not result.verdict.trusted
    assert says(result, "variance of") or says(result, "cannot produce")


def test_a_column_of_years_alone_is_not_fitted():
    with pytest.raises(ex.InputError, match="times in 'year', but no column of values"):
        ex.MA2(data={"year": np.arange(1990, 2020)}).check()
