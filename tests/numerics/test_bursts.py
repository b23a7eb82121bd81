import numba
import numpy as np

from explorer.numerics.bursts import fill_burst


def test_a_burst_is_splitmix64_seeded_by_the_next_word():
    stream, out = np.array([1234567, 0, 0, 0], np.uint64), np.zeros(70, np.uint64)
    numba.njit(lambda stream, out: fill_burst(stream, out))(stream, out)
    assert out[:3].tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert len(set(out)) == 70 and stream[3] == 1
