"""The No-U-Turn step (Hoffman and Gelman 2014), with multinomial selection in place of their slice.

1. Draw a momentum. The window of its leapfrog orbit is at first the present state alone.
2. Double the window, forwards or backwards at random, and pick a candidate from the new half by exp(-energy).
3. If that half diverges or turns back within itself, discard it and stop.
4. Move to the candidate, with the ratio of the new half's weight to the old one's as the Metropolis ratio.
5. Stop if the whole window turns back, and otherwise double it again.

The auxiliary draws are a momentum, a window of the leapfrog orbit and one of its states. The involution moves the
origin to that state. The window is as likely from each of its states, so selecting by exp(-energy) makes the ratio 1.
"""

import math

from explorer.numerics.jit import Floats, kernel_inline, kernel_part, kernel_reduction, local, local_matrix, usually
from explorer.numerics.random import fill_normal, uniform
from explorer.numerics.vector import copy, dot
from explorer.samplers.hamiltonian.leapfrog import (
    DIVERGENT,
    ENERGY,
    HARMONIC,
    Stride,
    arrive,
    count_break,
    leapfrog,
    set_out,
    stride_of,
)
from explorer.samplers.kernels.step import (
    DISCARDED,
    DRAW,
    NO_AUXILIARY,
    NO_CORRECTION,
    PATH,
    ROLE,
    TOO_DEEP,
    Chain,
    Tuning,
    chance,
    note,
    note_decision,
)

MAX_DEPTH = HARMONIC + 1  # its place in the options
#: A stretch of the orbit is three rows: the momenta at the ends that were reached first and last, and the sum of all.
FIRST, LAST, SUM, STRETCH = range(4)
#: Rows for an end of the window, and for a chosen state. The latter's numbers are its height and kinetic energy.
X, SLOPE, MOMENTUM = range(3)
HIGHEST_LOG_WEIGHT = 600.0


@kernel_reduction
def _turns(first: Floats, last: Floats, summed: Floats, more: Floats) -> bool:
    """Whether either end's momentum points against the way from one to the other, which is `summed` + `more`."""
    at_first = at_last = 0.0
    for i in range(len(first)):
        at_first += first[i] * (summed[i] + more[i])
        at_last += last[i] * (summed[i] + more[i])
    return at_first <= 0 or at_last <= 0


@kernel_inline
def _join(old: Floats, new: Floats, single: bool) -> bool:
    """Extend a stretch by the next, and say whether it now turns back.

    Each is also tried with the nearest state of the other, or a turn at the seam could be missed for whole orbits.
    """
    turned = _turns(old[FIRST], new[LAST], old[SUM], new[SUM]) or (
        not single
        and (_turns(old[FIRST], new[FIRST], old[SUM], new[FIRST]) or _turns(old[LAST], new[LAST], new[SUM], old[LAST]))
    )
    for i in range(old.shape[1]):
        old[LAST, i] = new[LAST, i]
        old[SUM, i] += new[SUM, i]
    return turned


@kernel_inline
def _log_weight(tuning: Tuning, rise: float, slowing: float) -> float:
    if not usually(tuning.faults == 0):
        return 0.0 if tuning.faults & NO_CORRECTION else rise if tuning.faults & NO_AUXILIARY else rise + slowing
    return rise + slowing


@kernel_part
def step(chain: Chain, tuning: Tuning) -> float:
    size, stream, deepest = len(chain.state) // 2, chain.terrain.lane.stream, int(tuning.options[MAX_DEPTH])
    ends, candidate, momentum = local_matrix(6, size), local_matrix(2, size), local(size)
    # The window is at the bottom. Above it, as in binary counting, are the stretches that the new half has so far.
    stack = local_matrix(STRETCH * (deepest + 2), size)
    fill_normal(stream, momentum)
    note(chain, DRAW, momentum, 0.0, 0, 0)
    for side in range(2):
        set_out(chain, ends[3 * side + X], ends[3 * side + SLOPE])
        copy(momentum, ends[3 * side + MOMENTUM])
    copy(momentum, stack[SUM])
    first_height = new_height = chain.state[0]
    first_kinetic = new_kinetic = chosen_kinetic = dot(momentum, momentum) / 2
    window_weight, acceptance, leapfrogs, behind, ahead, moved = 1.0, 0.0, 0, 0, 0, False
    kick, drift = stride_of(tuning, tuning.step_size)
    for depth in range(deepest):
        side = int(uniform(stream) < 0.5)
        end, stride = ends[3 * side :], Stride(kick, drift) if side else Stride(-kick, -drift)
        copy(ends[3 * (1 - side) + MOMENTUM], stack[FIRST])
        copy(end[MOMENTUM], stack[LAST])
        first_row = int(chain.trace[0, ROLE]) + 1 if len(chain.trace) else 0
        half_weight, top, spoilt = 0.0, 0, False
        for leaf in range(1, (1 << depth) + 1):
            height = leapfrog(chain.terrain, stride, end[X], end[MOMENTUM], end[SLOPE])
            kinetic, leapfrogs = dot(end[MOMENTUM], end[MOMENTUM]) / 2, leapfrogs + 1
            behind, ahead = behind + 1 - side, ahead + side
            note(chain, PATH, end[X], height - kinetic, ahead if side else -behind, depth)
            rise, slowing = height - first_height, first_kinetic - kinetic
            if not rise + slowing > -DIVERGENT:
                count_break(chain, end[X], height)
                spoilt = True
                break
            weight = math.exp(min(_log_weight(tuning, rise, slowing), HIGHEST_LOG_WEIGHT))
            acceptance += math.exp(min(rise + slowing, 0.0)) if tuning.faults else min(weight, 1.0)
            half_weight += weight
            if uniform(stream) * half_weight < weight:
                copy(end[:2], candidate)
                new_height, new_kinetic = height, kinetic
            top += STRETCH
            for row in range(STRETCH):
                copy(end[MOMENTUM], stack[top + row])
            length = 1
            while not (leaf & length or spoilt):
                top -= STRETCH
                spoilt, length = _join(stack[top:], stack[top + STRETCH :], length == 1), 2 * length
            if spoilt:
                break
        if spoilt:  # from within such a half, doubling would have stopped before it reached the origin
            for row in range(first_row, int(chain.trace[0, ROLE]) + 1 if len(chain.trace) else 0):
                chain.trace[row, ROLE] = DISCARDED
            break
        # By Metropolis's rule this favours the new half, and by Barker's it selects in proportion to weight.
        if uniform(stream) < chance(tuning, math.log(half_weight / window_weight)):
            arrive(chain, candidate[X], candidate[SLOPE], new_height)
            chosen_kinetic, moved = new_kinetic, True
        window_weight += half_weight
        if _join(stack, stack[STRETCH:], depth == 0):
            break
        chain.tally[TOO_DEEP] += depth == deepest - 1
    chain.tally[ENERGY] = chosen_kinetic - chain.state[0]
    rise, slowing = chain.state[0] - first_height, first_kinetic - chosen_kinetic
    note_decision(chain.trace, chain.state[1 : 1 + size], rise, slowing, 0.0, 1.0, 0.0, moved)
    return acceptance / leapfrogs
