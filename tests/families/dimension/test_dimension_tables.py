"""Tables as users have them."""

import json

import numpy as np
import pandas as pd
import pytest

import explorer as ex
from explorer.cli.main import main
from tests.support import SIGMAS, run


def sheet(rows=600):
    """Two dimensions in three columns."""
    u, v = np.random.default_rng(0).random((2, rows))
    return pd.DataFrame({"a": np.cos(3 * u), "b": np.sin(3 * u), "c": 2 * v})


def fit(data, method=None, **settings):
    return run(ex.IntrinsicDimension(data=data, **settings), method, threads=1)


def assert_dimension(result, truth, bias=0.0):
    draws = result.posterior["dimension"]
    assert abs(draws.mean() - truth) < SIGMAS * draws.std() + bias * truth


def assert_same(result, other, words):
    np.testing.assert_allclose(result.extras["interval"], other.extras["interval"], rtol=1e-6)
    assert words in " ".join(result.warnings)


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("id", np.arange(600), "counts the rows"),
        ("patientID", np.random.default_rng(0).permutation(5000)[:600], "an identifier"),
        ("sample", 100 + np.random.default_rng(0).permutation(600), "an identifier"),
        ("ticket", 1000 + np.random.default_rng(0).integers(1, 9, 600).cumsum(), "rise from row to row"),
        ("batch", 7.5, "the same in every row"),
        ("ratio", np.resize([0.1 + 0.2, 0.3], 600), "the same in every row"),
        ("remeasured", np.r_[1.5, 2.5, np.full(598, np.nan)], "mostly empty"),
        ("site", "north", "text"),
        ("class label", np.arange(600) % 10, "labels"),
    ],
)
def test_columns_that_measure_nothing_are_left_out(name, values, words):
    assert_same(fit(sheet().assign(**{name: values})), fit(sheet()), words)


def test_a_column_that_is_asked_for_is_used():
    assert fit(sheet().assign(id=np.arange(600)), columns=["id", "a"]).problem.used_columns() == ("id", "a")


@pytest.mark.parametrize("factors", [(1000, 1, 0.001), (1e200, 1, 1e-200)])
def test_units_do_not_matter(factors):
    assert_same(fit((sheet() + 5) * list(factors)), fit(sheet(), units="standardise"), "each was standardised")


def test_columns_that_share_a_unit_keep_their_proportions():
    thin = sheet().assign(d=1e-4 * np.random.default_rng(1).standard_normal(600))
    assert_dimension(fit(thin), 3, bias=0.05)
    for result in (fit(thin, units="keep"), fit(thin.add_suffix(" (mm)"))):
        assert_dimension(result, 2)


def eight_decades():
    return pd.DataFrame(10 ** (8 * np.random.default_rng(0).random((1500, 2))), columns=["a", "b"])


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t,
        lambda t: -t,
        lambda t: t.assign(b=np.log(t.b)),
        lambda t: t.assign(total=t.a + t.b),
        lambda t: t.map(lambda value: float(f"{value:.2g}")),
    ],
    ids=["both", "negative", "one", "with their sum", "two figures"],
)
def test_columns_that_span_orders_of_magnitude_keep_their_dimension(change):
    result = fit(change(eight_decades()))
    assert_dimension(result, 2)
    assert result.verdict.trusted and "Took logarithms" in " ".join(result.warnings)


def test_such_columns_are_doubted_if_they_must_stay_as_they_are():
    table = eight_decades()
    signed, counts = table * np.resize([1, -1], (3, 500)).reshape(-1, 1), table**0.5 // 1
    for result in fit(table, units="keep"), fit(signed), fit(counts):
        assert not result.verdict.trusted and "crowds the rows" in " ".join(result.warnings)


def test_a_wild_value_does_not_flatten_its_column():
    table = sheet() * [1, 10, 100]
    table.loc[0, "c"] = 1e9
    assert_dimension(fit(table), 2)


@pytest.mark.parametrize(("jitter", "words"), [(0, "200 duplicate rows"), (1e-9, "200 almost duplicate rows")])
@pytest.mark.parametrize("columns", [["a", "b", "c"], ["c"]])
def test_copies_are_left_out(columns, jitter, words):
    table, units = sheet()[columns], "keep" if jitter else "auto"  # near copies do count in a column's spread
    copied = pd.concat([table, table[:100] + jitter, table[:100] - 2 * jitter])
    result, clean = fit(copied, units=units), fit(table, units=units)
    if jitter and len(columns) == 1:  # on a line, a pair now and then is that close by chance
        return assert_dimension(result, 1)
    return assert_same(result, clean, words)


@pytest.mark.parametrize(("rows", "copied", "times"), [(600, 600, 1), (600, 600, 5), (600, 30, 1), (4000, 400, 2)])
def test_rows_that_were_measured_again_are_left_out(rows, copied, times):
    table = sheet(rows).to_numpy()
    again = np.tile(table[:copied], (times, 1)) + 1e-4 * np.random.default_rng(1).standard_normal((times * copied, 3))
    result = fit(np.r_[table, again], units="keep")
    assert_dimension(result, 2)
    assert result.problem.cloud.rows == pytest.approx(rows, rel=0.01)


def test_a_few_near_copies_stand_out_in_many_dimensions():
    points = np.random.default_rng(0).standard_normal((1000, 8))
    assert_same(fit(np.r_[points, points[:3].round(2)]), fit(points), "3 almost duplicate rows")


@pytest.mark.parametrize("copied", [0, 200])
def test_near_copies_are_found_in_a_table_too_wide_for_a_tree(copied):
    """They are too loose for the closest pair alone to give them away."""
    rng = np.random.default_rng(0)
    points = rng.standard_normal((1800, 120))
    rows = rng.permutation(np.r_[points, points[:copied] + 0.02 * rng.standard_normal((copied, 120))])
    cloud = ex.IntrinsicDimension(data=rows).cloud
    assert cloud.sketch is not None and cloud.rows == 1800


def test_a_curve_through_a_cloud_is_not_taken_for_copies():
    points = ex.IntrinsicDimension(manifold="line-and-cloud", sample_size=2000).cloud.points
    assert ex.IntrinsicDimension(data=points).cloud.rows == 2000


def test_clumps_too_loose_to_be_copies_are_doubted():
    table = sheet(6000).to_numpy()
    again = table[:900] + 3e-3 * np.random.default_rng(1).standard_normal((900, 3))
    assert "clumps" in fit(np.r_[table, again], units="keep").verdict.text


def test_rows_with_gaps_and_copies_keep_their_lines_in_the_partition():
    table = pd.concat([sheet(60), sheet(60)[5:8]])
    table.iloc[2, 1] = np.nan
    found = fit(table, ex.Hidalgo(warmup=20, sweeps=20)).partition()
    first = found.index[0]
    assert len(found) == 62 and first + 2 not in found.index
    np.testing.assert_array_equal(found.loc[first + 60 :], found.loc[first + 5 : first + 7])


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_rounded_values_that_fill_their_columns_are_restored(columns):
    result = fit(np.random.default_rng(0).standard_normal((2000, columns)).round(1))
    assert_dimension(result, columns)
    assert result.extras["ratios"] == 2000 and result.extras["scale"] == 1 and result.verdict.trusted


def test_a_rounded_sheet_is_read_at_a_coarser_scale():
    result = fit(table := sheet(5000).round(2))
    assert_dimension(result, 2)
    assert result.extras["scale"] > 1 and result.verdict.trusted and result.extras["by_scale"][1] > 2.2
    for method in (ex.TwoNN(scale=1), ex.Hidalgo(warmup=0, sweeps=1)):
        assert "rounded" in fit(table, method).verdict.text


def test_a_curve_saved_to_three_significant_figures(tmp_path):
    sheet(2000)[["a", "b"]].to_csv(path := tmp_path / "points.csv", index=False, float_format="%.3g")
    assert_dimension(fit(path), 1)


def test_rounding_that_no_scale_escapes_is_doubted():
    assert "No scale is coarse enough" in fit((sheet() * 4).round()).verdict.text


def test_evenly_spaced_points_whose_distances_all_tie():
    time = np.linspace(0, 12, 3000)
    assert_dimension(fit(np.c_[np.cos(time), np.sin(time), time / 5]), 1, bias=0.03)
    assert_dimension(fit(np.indices((60, 60)).reshape(2, -1).T), 2, bias=0.03)
    assert not fit(np.arange(5.0) / 2).verdict.trusted


def test_images_whose_outer_pixels_are_mostly_dark():
    centres, pixels = np.random.default_rng(0).uniform(4, 8, (500, 1, 2)), np.indices((12, 12)).reshape(2, -1).T
    assert_dimension(fit(np.rint(255 * np.exp(-((pixels - centres) ** 2).sum(axis=2) / 4))), 2)


def test_a_category_adds_no_dimension():
    assert_dimension(fit(sheet().assign(kind=np.arange(600) % 3)), 2)


@pytest.mark.parametrize("rows", [100, 700])
def test_hundreds_of_columns_in_any_units(rows):
    rng = np.random.default_rng(0)
    waves = np.sin(rng.random((rows, 3)) @ rng.standard_normal((3, 300)) + rng.uniform(0, 6, 300))
    assert_dimension(fit(waves * 10 ** rng.uniform(-3, 3, 300)), 3, bias=0.05)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_small_table_gives_a_finite_answer_or_a_message(seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_cauchy((rng.integers(3, 70), rng.integers(1, 5))).round(rng.choice([-1, 0, 1, 9]))
    values = values[rng.integers(len(values), size=len(values))] if seed % 2 else values
    for method in ("two-nn", ex.Hidalgo(warmup=5, sweeps=10)):
        try:
            draws = fit(values, method).posterior["dimension"]
        except ex.InputError as error:
            assert "distinct rows" in str(error) or "is the same" in str(error)
        else:
            assert np.isfinite(draws).all() and (draws > 0).all()


def test_a_stray_cell_is_named(tmp_path):
    (path := tmp_path / "points.csv").write_text(sheet(30).to_csv(index=False) + "1,oops,2\n")
    with pytest.raises(ex.InputError, match="oops"):
        fit(path)


def test_the_command_line_reads_a_file(tmp_path, capsys):
    sheet().to_csv(path := tmp_path / "points.csv")
    main(["run", "intrinsic-dimension", "two-nn", "--data", str(path), "--seed", "1", "--json"])
    found = json.loads(capsys.readouterr().out)["posterior"]["dimension"]
    assert found["mean"] == pytest.approx(fit(sheet()).posterior["dimension"].mean())
