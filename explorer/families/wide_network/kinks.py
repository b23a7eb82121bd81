"""The two hidden layers that follow a single input, with ReLUs, in time that is not width² for each example.

Along the input, a unit of the first layer is zero on one side of its kink and a straight line on the other. So the
second layer is piecewise linear before its activation. A sweep through the examples in order adds each unit's weights
to a running slope and intercept as it switches on. Units that face left take a second sweep, from the right.
"""

from typing import NamedTuple

import numpy as np

from explorer.numerics.jit import Floats, Integers, kernel_inline, kernel_part, kernel_reduction, local_singles
from explorer.numerics.network import ACTIVATIONS, Batch, Network
from explorer.numerics.products import in_rows

#: Narrower layers are quicker as products of matrices.
NARROWEST = 48


class Sweeps(NamedTuple):
    """For each of the two directions, the examples' `rows` in the order met. There are none if `net` does not suit.

    The units that switch on at a step are a list, which starts at `firsts[direction, step]` and goes on by `nexts`.
    """

    net: Network
    x: np.ndarray
    rows: Integers
    firsts: Integers
    nexts: Integers


def sweeps_and_rest(net: Network, inputs: Floats) -> tuple[Sweeps, Network]:
    """The rest is the layers that the sweeps leave. It reads the same array of weights."""
    suits = (
        net.sizes[0] == 1 and len(net.sizes) > 3 and net.sizes[1] >= NARROWEST and ACTIVATIONS[net.activation] == "relu"
    )
    x, swept = inputs[: len(inputs) * suits, 0].astype(np.float32), 2 * suits
    order, lists = np.argsort(x, kind="stable"), (np.empty((2, len(x) + 1), np.int64), np.empty(net.sizes[1], np.int64))
    rest = net._replace(sizes=net.sizes[swept:], starts=net.starts[swept:], scales=net.scales[swept:])
    return Sweeps(net, x, np.array([order, order[::-1]]), *lists), rest


@kernel_inline
def _line(net: Network, weights: np.ndarray, unit: int) -> tuple[np.float32, np.float32]:
    """The slope and intercept of a unit of the first layer."""
    return np.float32(net.scales[0] * weights[unit]), np.float32(net.bias_scale * weights[net.sizes[1] + unit])


@kernel_inline
def _list_units(sweeps: Sweeps, weights: np.ndarray) -> None:
    net, x, _, firsts, nexts = sweeps
    firsts[:] = -1
    for unit in range(len(nexts)):
        (slope, intercept), off = _line(net, weights, unit), 0
        for row in range(len(x)):
            off += slope * x[row] + intercept <= 0
        direction = int(slope < 0)
        nexts[unit], firsts[direction, off] = firsts[direction, off], unit


@kernel_part
def sweep_forward(sweeps: Sweeps, weights: np.ndarray, rest: Batch) -> None:
    """Fill in the inputs of the rest of the network."""
    net, x, rows, firsts, nexts = sweeps
    units, scale, zero = net.sizes[2], np.float32(net.scales[1]), np.float32(0)
    matrix, biases = in_rows(weights[net.starts[1] :], len(nexts), units), weights[net.starts[2] - units :]
    values, slopes, intercepts = in_rows(rest.values, len(x), units), local_singles(units), local_singles(units)
    _list_units(sweeps, weights)
    for direction in range(2):
        for j in range(units):
            slopes[j], intercepts[j] = 0, np.float32(direction * net.bias_scale) * biases[j]
        for step in range(len(x)):
            row, unit = rows[direction, step], firsts[direction, step]
            while unit >= 0:
                (slope, intercept), onward = _line(net, weights, unit), matrix[unit]
                for j in range(units):
                    slopes[j] += scale * slope * onward[j]
                    intercepts[j] += scale * intercept * onward[j]
                unit = nexts[unit]
            own, at = values[row], x[row]
            for j in range(units):
                value = at * slopes[j] + intercepts[j]
                own[j] = max(own[j] + value, zero) if direction else value


@kernel_reduction
def _swap_for_gradient(
    onward: np.ndarray, slope: np.float32, intercept: np.float32, moments: np.ndarray, sums: np.ndarray
) -> tuple:
    """Of the weights that lead on from one unit. It gives the gradient in that unit's slope and intercept."""
    in_slope = in_intercept = np.float32(0)
    for j in range(len(onward)):
        in_slope += onward[j] * moments[j]
        in_intercept += onward[j] * sums[j]
        onward[j] = slope * moments[j] + intercept * sums[j]
    return in_slope, in_intercept


@kernel_part
def sweep_back(sweeps: Sweeps, weights: np.ndarray, rest: Batch) -> None:
    """After a backward pass to the rest's inputs, replace the two layers' weights by their gradient.

    A unit's gradient needs only two sums over the examples where it is on: of their slopes, and of those times x.
    """
    net, x, rows, firsts, nexts = sweeps
    units, scale, zero = net.sizes[2], np.float32(net.scales[1]), np.float32(0)
    matrix, biases = in_rows(weights[net.starts[1] :], len(nexts), units), weights[net.starts[2] - units :]
    values, slopes = in_rows(rest.values, len(x), units), in_rows(rest.slopes, len(x), units)
    sums, moments = local_singles(units), local_singles(units)
    for direction in range(2):
        sums[:], moments[:] = 0, 0
        for step in range(len(x), -1, -1):
            if step < len(x):
                row = rows[direction, step]
                own, gates, at = slopes[row], values[row], x[row]
                for j in range(units):
                    pull = own[j] * np.float32(gates[j] > zero)
                    sums[j] += pull
                    moments[j] += at * pull
            unit = firsts[direction, step]
            while unit >= 0:
                slope, intercept = _line(net, weights, unit)
                in_slope, in_intercept = _swap_for_gradient(
                    matrix[unit], scale * slope, scale * intercept, moments, sums
                )
                weights[unit] = scale * net.scales[0] * in_slope
                weights[len(nexts) + unit] = scale * net.bias_scale * in_intercept
                unit = nexts[unit]
    for j in range(units):
        biases[j] = net.bias_scale * sums[j]
