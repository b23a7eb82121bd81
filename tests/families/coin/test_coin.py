import numpy as np
import pytest
from scipy import integrate, stats

import explorer as ex
from tests.support import assert_mean, run


@pytest.mark.parametrize(
    ("settings", "a", "b"),
    [
        ({}, 9, 5),
        ({"flips": 0}, 2, 2),
        ({"flips": 100, "prior_tails": 30}, 72, 60),
        ({"outcomes": np.array([1, 1, 1]), "prior_heads": 1, "prior_tails": 1}, 4, 1),
    ],
)
def test_the_walk_matches_the_beta_posterior(settings, a, b):
    draws, exact = run(ex.Coin(**settings)).posterior["bias"], stats.beta(a, b)
    assert_mean(draws, exact.mean())
    assert_mean((draws - exact.mean()) ** 2, exact.var())
    assert_mean(draws < exact.ppf(0.1), 0.1)


def test_the_exact_density_and_evidence():
    coin, grid = ex.Coin(prior_heads=3.5), np.linspace(-0.5, 1.5, 41)
    assert coin.density(grid) == pytest.approx(stats.beta(10.5, 5).pdf(grid))
    evidence = integrate.quad(lambda p: p**7 * (1 - p) ** 3 * stats.beta(3.5, 2).pdf(p), 0, 1)[0]
    assert coin.exact().log_evidence == pytest.approx(np.log(evidence))


def test_a_run_does_not_depend_on_its_chunks():
    whole, pieces = (ex.start("coin", seed=3) for _ in range(2))
    whole.advance(9100)
    for _ in range(1300):
        pieces.advance(7)
    one, other = whole.result(), pieces.result()
    assert np.array_equal(one.points, other.points)
    assert np.array_equal(one.traces["trail"][1], other.traces["trail"][1])
    assert np.array_equal(one.traces["moves"], other.traces["moves"])


def test_the_moves_on_show_are_those_of_the_first_chain():
    traces = run("coin", ex.RandomWalk(start=0.2), steps=40).traces
    (origin, proposal, accepted), trail = traces["moves"], traces["trail"][1][0]
    assert trail[0] == 0.2
    assert np.array_equal(np.where(accepted, proposal, origin), trail[-len(origin) :])


def test_an_outcome_that_is_no_flip_is_named():
    with pytest.raises(ex.InputError, match="flip 3 is 2"):
        run(ex.Coin(outcomes=[0, 1, 2]))


@pytest.mark.parametrize("header", ["toss\n", ""])
@pytest.mark.parametrize("words", ["1 0", "Heads TAILS", "H T", "yes no", "True False", "TRUE FALSE"])
def test_a_file_of_flips_loses_none_with_or_without_a_header(words, header, tmp_path):
    heads, tails = words.split()
    (file := tmp_path / "flips.csv").write_text(header + "\n".join([heads, tails, heads, "NA", heads]))
    coin = ex.Coin(data=file)
    assert coin.seen.tolist() == [True, False, True, True]
    assert "Left out 1 of" in coin.notes()[0]


def test_flips_are_found_among_other_columns_or_named():
    data = {"id": [0, 1, 2], "who": ["a", "b", "c"], "heads": [True, True, False], "won": [0, 0, 1]}
    assert ex.Coin(data=data).counts() == (2, 1)
    assert ex.Coin(data=data, columns="Won").counts() == (1, 2)
    assert ex.Coin(data={"heads": ["heads", "tails"]}).counts() == (1, 1)
    assert ex.Coin(data=[1, 1, 0]).exact() == ex.Coin(outcomes=[1, 1, 0]).exact()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": ["heads", "tails", "edge", "heads"]}, "entry 3 is 'edge', but a flip must be heads or tails"),
        ({"data": [0, 1, 2]}, "entry 3 is '2'"),
        ({"data": "galaxy"}, "1 or 0, heads or tails, yes or no, or true or false"),
        ({"data": "faithful"}, "No column of faithful holds flips"),
        ({"data": "pima", "columns": ["diabetes", "age"]}, "a single name"),
        ({"data": [None, None]}, "has no values"),
        ({"data": [1], "outcomes": [0]}, "not both"),
        ({"columns": "toss"}, "no data were given"),
    ],
)
def test_what_is_not_flips_is_refused(settings, message):
    with pytest.raises(ex.InputError, match=message):
        run(ex.Coin(**settings))
