"""Many random words at once, for loops that need little else.

A stream's next word waits for its last. Those of SplitMix64 are each a function of their place, so they vectorise.
"""

import numpy as np

from explorer.numerics.jit import kernel_inline
from explorer.numerics.random import Stream, word

_STEP, _FIRST, _SECOND = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@kernel_inline
def fill_burst(stream: Stream, out: Stream) -> None:
    """SplitMix64's words, from a seed that is the stream's next."""
    state = word(stream)
    for i in range(len(out)):
        state += _STEP
        bits = (state ^ (state >> np.uint64(30))) * _FIRST
        bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
        out[i] = bits ^ (bits >> np.uint64(31))
