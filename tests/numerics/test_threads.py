import ctypes
import math
import platform
import threading
import time

import numba
import pytest

from explorer.numerics.threads import for_each, mapped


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


def test_values_come_in_the_order_of_their_items():
    assert mapped(str, range(3000), 4) == [str(number) for number in range(3000)]


def test_a_call_within_a_call_gets_a_thread_only_once_that_has_run_out_of_calls():
    both, helpers = threading.Barrier(2, timeout=10), []

    def used(threads):
        return set(mapped(lambda _: time.sleep(0.001) or threading.get_ident(), range(8), threads))

    def task(index):
        both.wait()
        assert used(2) == {threading.get_ident()}
        both.wait()
        if index:
            helpers.append(any(len(used(2)) == 2 for _ in range(1000)))

    for_each(task, 2, threads=2)
    assert helpers == [True]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it reads glibc's own variable")
def test_compiled_lgamma_gives_the_same_values_and_writes_nothing_that_threads_share():
    libm, compiled = ctypes.CDLL("libm.so.6"), numba.njit(lambda x: math.lgamma(x))
    libm.lgamma.restype, sign = ctypes.c_double, ctypes.c_int.in_dll(libm, "signgam")
    for x in (-2.5, -1.0, 0.0, 1e-300, 0.5, 2.0, 171.7, 1e300, math.inf):
        expected = libm.lgamma(ctypes.c_double(x))
        assert abs(sign.value) == 1
        sign.value = 7
        assert compiled(x) == expected
        assert sign.value == 7
