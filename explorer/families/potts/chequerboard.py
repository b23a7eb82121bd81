"""Gibbs sweeps. Sites of one colour are independent given the other, so a block of them is updated in vector steps."""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from explorer.families.potts.layout import MOST_CHANNELS, MOST_LABELS, OUTSIDE, Bytes, Model, fill_bits
from explorer.numerics.jit import kernel_inline, kernel_part, local_singles, local_words
from explorer.numerics.random import Stream, uniform

BLOCK = 512
#: A site's neighbours are counted in one word, three bits to a label.
_BITS, _COUNT = 3, 7
_ROUNDER = np.float32(1.5 * 2**23)
_SERIES = tuple(np.float32(math.log(2) ** power / math.factorial(power)) for power in range(6, -1, -1))
_ONE = np.float32(1)


@kernel_inline
def _power_of_two(x: Any) -> Any:
    """2^x in single precision, for x up to 0. It stops short of the tiny numbers that processors are slow with."""
    x = max(x, np.float32(-100))
    shifted = x + _ROUNDER
    remainder, series = x - (shifted - _ROUNDER), np.float32(0)
    for coefficient in _SERIES:
        series = series * remainder + coefficient
    return series * np.int32((np.float32(shifted).view(np.int32) + 127) << 23).view(np.float32)


def _narrow_shift(operation: str) -> Any:
    """numba would widen a shift to 64 bits, which halves the sites in each vector step."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, operation)(values[0], builder.and_(values[1], values[1].type(31)))

    return intrinsic(lambda _, value, places: (types.uint32(types.uint32, types.uint32), generate))


_raised, _lowered = _narrow_shift("shl"), _narrow_shift("lshr")


@kernel_inline
def label_in(pair: Any, shift: int) -> Any:
    """Two sites share 16 bits, so that those of one colour are adjacent. The odd one's `shift` is 8."""
    return np.uint32(_lowered(pair, shift) & 15)


@kernel_inline
def _vote(pair: Any, shift: int) -> Any:
    return _raised(1, _BITS * label_in(pair, shift))


@kernel_inline
def _like(votes: Any, label: Any) -> Any:
    return np.int32(_lowered(votes, _BITS * label) & _COUNT)


@kernel_part
def sweep(model: Model, labels: Bytes, beta: float, whitener: Any, centres: Any, stream: Stream) -> int:
    """Draw every label afresh, and give S.

    With a `whitener` (channels, channels) that is not empty, label k's weight is also multiplied by
    2^-|whitener pixel - centres[k]|². The draw is then over-relaxed: it lands about half way round the cumulative
    weights from the present label, which keeps its law and makes a doubtful pixel change more often.
    """
    # Apart, the compiler can see that they never overlap. Otherwise it gives up on vectorising the longer loops.
    draws, votes, chosen = (
        local_words(BLOCK // 2),
        local_singles(BLOCK).view(np.uint32),
        local_singles(BLOCK).view(np.uint32),
    )
    white, weights, bits = (
        local_singles(MOST_CHANNELS * BLOCK),
        local_singles(MOST_LABELS * BLOCK),
        draws.view(np.uint32),
    )
    top, total, below, width = local_singles(BLOCK), local_singles(BLOCK), local_singles(BLOCK), local_singles(BLOCK)
    pairs, half, channels = labels.view(np.uint16), model.stride // 2, len(whitener)
    once, per_vote = np.float32(math.exp(beta)), np.float32(beta / math.log(2))
    twice, turn, statistic = once * once, np.float32(0.4 + 0.2 * uniform(stream)), 0
    for colour in range(2):
        own, other, statistic = 8 * colour, 8 * (1 - colour), 0
        for first in range(half + 1, len(pairs) - half - 1, BLOCK):
            count = min(BLOCK, len(pairs) - half - 1 - first)
            here, left, right = pairs[first:], pairs[first + colour - 1 :], pairs[first + colour :]
            up, down = pairs[first + colour - 1 - half :], pairs[first + colour + half :]
            for j in range(count):
                votes[j] = _vote(left[j], other) + _vote(right[j], other) + _vote(up[j], other) + _vote(down[j], other)

            for row in range(channels):
                out = white[row * BLOCK :]
                for j in range(count):
                    out[j] = 0
                for column in range(channels):
                    pixels, factor = model.pixels[(2 * column + colour) * len(pairs) + first :], whitener[row, column]
                    for j in range(count):
                        out[j] += np.float32(factor) * pixels[j]
            for j in range(count):
                top[j] = -np.inf
            for label in range(model.labels if channels else 0):
                out = weights[label * BLOCK :]
                for j in range(count):
                    out[j] = per_vote * np.float32(_like(votes[j], label))
                for row in range(channels):
                    values, centre = white[row * BLOCK :], np.float32(centres[label, row])
                    for j in range(count):
                        out[j] -= (values[j] - centre) * (values[j] - centre)
                for j in range(count):
                    top[j] = max(top[j], out[j])

            for j in range(count):
                total[j], below[j], width[j], chosen[j] = 0, 0, 0, 0
            for label in range(model.labels):
                out = weights[label * BLOCK :]
                if channels:
                    for j in range(count):
                        weight = _power_of_two(out[j] - top[j])
                        present = np.float32(label_in(here[j], own) == np.uint32(label))
                        below[j] += present * total[j]
                        width[j] += present * weight
                        out[j] = total[j] = total[j] + weight
                else:
                    for j in range(count):
                        like = _like(votes[j], label)
                        weight = (once if like & 1 else _ONE) * (twice if like & 2 else _ONE)
                        out[j] = total[j] = total[j] + (twice * twice if like & 4 else weight)

            fill_bits(model, stream, draws[: (count + 1) // 2])
            for j in range(count):
                share, whole = np.float32(np.int32(bits[j] >> 1)) * np.float32(2.0**-31), total[j]
                turned = below[j] + share * width[j] + turn * whole
                total[j] = turned - whole * np.float32(turned >= whole) if channels else share * whole
            for label in range(model.labels - 1):
                out = weights[label * BLOCK :]
                for j in range(count):
                    chosen[j] += out[j] <= total[j]
            agreeing = np.int32(0)
            for j in range(count):
                inside = label_in(here[j], own) != OUTSIDE
                agreeing = np.int32(agreeing + (_like(votes[j], chosen[j]) if inside else np.int32(0)))
                changed = np.uint32(chosen[j] ^ label_in(here[j], own)) if inside else np.uint32(0)
                here[j] ^= np.uint16(_raised(changed, own))
            statistic += int(agreeing)  # the second colour's sites meet every edge once
    return statistic
