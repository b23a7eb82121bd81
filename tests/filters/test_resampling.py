import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.filters.resampling import SCHEMES, draw_ancestors, resample
from explorer.numerics.random import streams
from tests.support import SIGMAS

WEIGHTS = np.array([0, 0.02, 1.0, 0, 0.33, 0.15, 0.6, 0])


def ancestors(scheme, weights, count, stream):
    out = np.full(count + 1, -1)
    resample(SCHEMES.index(scheme), weights, weights.sum(), stream, np.full(count + 1, np.nan), out)
    return out[:count]


def offspring(scheme, count, repeats=5000):
    stream = streams(1, scheme, 1)[0]
    return np.array([np.bincount(ancestors(scheme, WEIGHTS, count, stream), minlength=8) for _ in range(repeats)])


@pytest.mark.parametrize("count", [1, 7, 8])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_expected_offspring_follow_the_weights(scheme, count):
    children = offspring(scheme, count)
    errors = children.std(axis=0) / len(children) ** 0.5
    assert np.all(np.abs(children.mean(axis=0) - count * WEIGHTS / WEIGHTS.sum()) <= SIGMAS * errors)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_scheme_has_its_own_variance(scheme):
    due = 8 * WEIGHTS / WEIGHTS.sum()
    left, edges, strata = due % 1, np.r_[0, due.cumsum()][:, None], np.arange(8)
    overlaps = np.diff(np.clip(edges - strata, 0, 1), axis=0)
    expected = {
        "multinomial": due * (1 - due / 8),
        "systematic": left * (1 - left),
        "residual": left * (1 - left / left.sum()),
        "stratified": np.sum(overlaps * (1 - overlaps), axis=1),
    }[scheme]
    squares = (offspring(scheme, 8) - due) ** 2
    assert np.all(np.abs(squares.mean(axis=0) - expected) <= SIGMAS * squares.std(axis=0) / len(squares) ** 0.5 + 1e-9)


@pytest.mark.parametrize("scheme", SCHEMES)
@given(
    others=st.lists(st.sampled_from([0.0, 1e-300, 1e-17, 0.1, 1.0]) | st.floats(0, 1), max_size=40),
    place=st.integers(0, 40),
    count=st.integers(1, 60),
    seed=st.integers(0, 1000),
)
def test_children_are_in_order_and_never_of_a_zero_weight(scheme, others, place, count, seed):
    weights = np.array([*others[:place], 1.0, *others[place:]])
    chosen = ancestors(scheme, weights, count, streams(seed, "test", 1)[0])
    assert chosen.min() >= 0 and np.all(np.diff(chosen) >= 0) and np.all(weights[chosen] > 0)
    excess = np.bincount(chosen, minlength=len(weights)) - count * weights / weights.sum()
    least, most = {"systematic": (-1, 1), "stratified": (-2, 2), "residual": (-1, count)}.get(scheme, (-count, count))
    assert least - 1e-9 <= excess.min() and excess.max() <= most + 1e-9


@pytest.mark.parametrize("parents", [2, 3, 7, 8])
def test_unordered_ancestors_follow_the_weights(parents):
    weights, chosen = WEIGHTS[:parents], np.full(20_000, -1)
    draw_ancestors(weights.copy(), streams(1, "test", 1)[0], np.empty(len(chosen)), chosen)
    shares = weights / weights.sum()
    gaps = np.bincount(chosen, minlength=parents) / len(chosen) - shares
    assert np.all(np.abs(gaps) <= SIGMAS * np.sqrt(shares * (1 - shares) / len(chosen)))
