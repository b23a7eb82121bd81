import threading

import pytest

from explorer.numerics.threads import for_each


@pytest.mark.parametrize("threads", [1, 2, 5, 100])
def test_every_call_is_made_once(threads):
    made = []
    for_each(made.append, 5000, threads)
    assert sorted(made) == list(range(5000))


def test_a_long_call_holds_up_no_other():
    last = threading.Event()

    def task(index):
        if index == 0:
            assert last.wait(10)
        elif index == 4:
            last.set()

    for_each(task, 5, threads=2)


def test_a_failure_on_another_thread_is_raised_here():
    both, here = threading.Barrier(2, timeout=10), threading.current_thread()

    def task(_):
        both.wait()
        if threading.current_thread() is not here:
            raise KeyError("elsewhere")

    with pytest.raises(KeyError, match="elsewhere"):
        for_each(task, 2, threads=2)


def test_calls_within_calls_end_though_every_thread_is_taken():
    made = []
    for_each(lambda outer: for_each(lambda inner: made.append((outer, inner)), 20, 20), 200, 200)
    assert len(set(made)) == 4000
