import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from explorer.numerics.batch_means import log_product_of_means, relative_error
from explorer.numerics.history import History, record


@numba.njit
def count_up(tape, count):
    for step in range(tape.first, tape.first + count):
        record(tape, step - tape.first, np.array([step + 0.0]), -step, np.log(np.array([step + 1.0])))


@given(st.lists(st.integers(1, 90), min_size=1, max_size=12))
def test_history_keeps_even_draws_and_every_term_however_it_is_fed(chunks):
    history = History(chains=1, capacity=8, width=1, terms=1)
    for chunk in chunks:
        end = history.steps + chunk
        while history.steps < end:
            count = min(history.make_room(), end - history.steps)
            count_up(history.tape(0), count)
            history.steps += count
    points, log_likelihood = history.draws()
    kept = np.arange(history.stride - 1, sum(chunks), history.stride)
    assert min(4, sum(chunks)) <= len(kept) <= 8
    assert np.array_equal(points[0, :, 0], kept)
    assert np.array_equal(log_likelihood[0], -kept)
    assert np.exp(history.log_means()[0, :, 0]) == pytest.approx(kept + 1 - (history.stride - 1) / 2)


def correlated(repeats, correlation=0.8):
    """Stationary standard normal chains: (repeats, chains, draws, 1)."""
    noise = np.random.default_rng(1).standard_normal((repeats, 4, 2100, 1))
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=2)[:, :, 100:]


def test_relative_error_allows_for_correlation():
    errors = [relative_error(series) for series in correlated(100)]
    assert np.mean(errors) == pytest.approx(np.sqrt(9 / 8000), rel=0.06)  # (1 + 0.8) / (1 - 0.8) = 9


def test_errors_of_a_product_of_skewed_correlated_means_match_its_scatter():
    # Each term's mean is exp(1 / 8), and the two are perfectly correlated.
    runs = [log_product_of_means(np.tile(series / 2, 2), stride=1) for series in correlated(300)]
    scores = np.array([(run.value[-1] - 0.25) / run.se[-1] for run in runs])
    assert abs(scores.mean()) < 4 / np.sqrt(300)
    assert scores.std() == pytest.approx(1, abs=4 / np.sqrt(600))
