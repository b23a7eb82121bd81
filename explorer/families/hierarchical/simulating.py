"""The model's simulators. They draw sufficient statistics directly, so their cost does not grow with a group's size.

Their data are a header, then each group's size, each group's mean, and one over the root of each size.
"""

import math

from explorer.numerics.jit import Floats, kernel_inline, local
from explorer.numerics.random import Stream, fill_normal, log_gamma, normal
from explorer.simulators.blocks import ENTRY, TASK
from explorer.simulators.source import DONE

#: TAU and SIGMA are known values, or 0. MU is the place of the first group in theta. Alpha matches SEEN groups.
TAU, SIGMA, MU, GROUPS, SEEN, COUNT, SQUARES, HEADER = range(8)
BLOCKS = "mu", "alpha", "tau", "sigma"


@kernel_inline
def _log_spread(stream: Stream, count: float) -> float:
    """The log of the root mean square of this many standard normals."""
    return (log_gamma(stream, count / 2) - math.log(count / 2)) / 2


@kernel_inline
def _sigma(theta: Floats, data: Floats) -> float:
    return data[SIGMA] if data[SIGMA] else theta[int(data[MU]) - 1]


def simulate_data(theta: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    """Each group's mean and, if sigma is unknown, the log of the spread within groups."""
    first, groups, sigma = int(data[MU]), int(data[GROUPS]), _sigma(theta, data)
    for j in range(groups):
        out[j] = theta[first + j] + sigma * data[HEADER + 2 * groups + j] * normal(stream)
    if not data[SIGMA]:
        out[groups] = math.log(sigma) + _log_spread(stream, data[COUNT] - groups)
    return DONE


def simulate_block(rows: Floats, data: Floats, stream: Stream, out: Floats) -> float:
    task, j = int(rows[0, TASK]), int(rows[0, ENTRY])
    if task == 0:  # a group's mean
        place, error = int(data[MU]) + j, _sigma(rows[0], data) * data[HEADER + 2 * int(data[GROUPS]) + j]
        noise = local(len(rows))
        fill_normal(stream, noise)
        for row in range(len(rows)):
            out[row, 0] = rows[row, place] + error * noise[row]
    else:
        for row in range(len(rows)):
            out[row, 0] = _summary(task, j, rows[row], data, stream)
    return DONE


@kernel_inline
def _summary(task: int, j: int, row: Floats, data: Floats, stream: Stream) -> float:
    groups, first, tau, total = int(data[GROUPS]), int(data[MU]), data[TAU] if data[TAU] else row[1], 0.0
    if task == 1:
        return data[HEADER + groups + j]
    if task == 2:  # the mean of mu
        return row[0] + tau / math.sqrt(data[SEEN]) * normal(stream)
    if task == 3:
        for k in range(int(data[SEEN])):
            total += row[first + k]
        return total / data[SEEN]
    if task == 4:  # the spread of mu about alpha
        return math.log(tau) + _log_spread(stream, data[GROUPS])
    if task == 5:
        for k in range(groups):
            total += (row[first + k] - row[0]) ** 2
        return math.log(total / groups) / 2
    if task == 6:  # the spread of the data about mu
        return math.log(_sigma(row, data)) + _log_spread(stream, data[COUNT])
    for k in range(groups):
        total += data[HEADER + k] * (data[HEADER + groups + k] - row[first + k]) ** 2
    return math.log((data[SQUARES] + total) / data[COUNT]) / 2
