import gc
import threading
import weakref

import numpy as np
import pytest

from explorer.errors import InputError
from explorer.numerics.memory import Allowance
from explorer.numerics.threads import for_each


def test_arrays_count_until_they_are_freed_on_any_thread():
    allowance = Allowance(10**6, "Too much.")
    with allowance.charged():
        kept = [np.zeros(1000), np.empty(500), np.fromiter((each for each in range(3000)), float)]
    outside = np.ones(10**6)
    assert allowance.held == 8 * 4500
    assert (kept[0].any(), kept[2].sum(), outside.sum()) == (False, sum(range(3000)), 10**6)
    thread = threading.Thread(target=kept.clear)
    thread.start()
    thread.join()
    assert allowance.held == 0


@pytest.mark.parametrize(
    "greedy",
    [
        lambda: np.zeros(10**12),
        lambda: [np.ones(10**4) for _ in range(100)],
        lambda: np.ones(10).resize(10**6, refcheck=False),
        lambda: for_each(lambda index: np.ones(index * 10**6), 2, threads=2),
    ],
    ids=["at once", "little by little", "by growing", "on another thread"],
)
def test_too_much_is_refused_before_it_is_allocated(greedy):
    allowance = Allowance(10**6, "Too much.")
    with pytest.raises(InputError, match="Too much"), allowance.charged():
        greedy()
    assert allowance.peak <= 10**6
    greedy_no_more = np.ones(10**6)
    assert greedy_no_more.nbytes > allowance.peak


def test_its_books_last_as_long_as_its_last_array_and_no_longer():
    allowance = Allowance(10**6, "")
    with allowance.charged():
        array = np.ones(10)
    books = weakref.ref(allowance._handler)
    del allowance
    gc.collect()
    assert books() is not None
    del array
    assert books() is None
