"""Gradient descent with Nesterov's momentum, on a cohort of networks of one width and on their infinite limit.

Each network minimises ½ Σ (f(x) - y - noise)² + ½ noise_sd² |w - w₀|², with its own draw of noise and first weights w₀.
"""

from typing import Any, NamedTuple

import numpy as np

from explorer.families.wide_network.examples import Examples
from explorer.families.wide_network.kinks import Sweeps, sweep_back, sweep_forward, sweeps_and_rest
from explorer.families.wide_network.limit import Architecture
from explorer.numerics.alignment import aligned
from explorer.numerics.jit import Floats, Integers, kernel, kernel_inline
from explorer.numerics.network import (
    Batch,
    Network,
    backward,
    batch,
    evaluated,
    forward,
    gradient,
    layer_of,
    network,
    outputs,
    tangent_kernels,
    weight_count,
)
from explorer.numerics.random import fill_normal, streams
from explorer.numerics.threads import for_each

#: A network whose outputs swing to and fro for this many steps running has too long a step.
SWINGS = 8
#: So has one whose squared error has grown by this factor.
BLOWN_UP = 100
#: Momentum is a half after this many steps.
RUN_UP = 5


class Rule(NamedTuple):
    rate: float
    momentum: float
    decay: float
    #: How many steps have been taken.
    steps: int = 0


class State(NamedTuple):
    """A row for each network. Wide ones move their weights by less than single precision shows, so `moved` is apart."""

    inputs: np.ndarray
    targets: Floats
    first: np.ndarray
    moved: np.ndarray
    velocity: np.ndarray
    #: At the training inputs: before training, before the latest step, and how the step before that changed them.
    first_outputs: Floats
    outputs: Floats
    changes: Floats
    swings: Integers
    halvings: Integers


@kernel_inline
def _momentum(rule: Rule, step: int) -> float:
    """It builds up slowly. The first errors are large, and at full momentum would fling the weights far off course."""
    return min(rule.momentum, (rule.steps + step) / (rule.steps + step + RUN_UP))


@kernel_inline
def _nesterov(moved: float, velocity: float, slope: float, rate: Any, momentum: Any) -> tuple[float, float]:
    velocity = momentum * velocity - rate * slope
    return moved + momentum * velocity - rate * slope, velocity


@kernel
def train_limit(values: Floats, responses: Floats, velocity: Floats, rule: Rule, errors: Floats, sizes: Floats) -> None:
    """An infinite network learns each eigenvector apart. `errors` gets each step's sum of squares, from `sizes`."""
    for step in range(len(errors)):
        momentum = _momentum(rule, step)
        for k in range(len(values)):
            errors[step] += sizes[k] * (1 - values[k] * responses[k]) ** 2
            slope = (values[k] + rule.decay) * responses[k] - 1
            responses[k], velocity[k] = _nesterov(responses[k], velocity[k], slope, rule.rate, momentum)


@kernel
def _train(
    sweeps: Sweeps,
    net: Network,
    state: State,
    which: tuple,
    rule: Rule,
    work: Batch,
    weights: np.ndarray,
    errors: Floats,
) -> None:
    """`net` is what any `sweeps` leave. `errors` has a row for each network, and gets each step's sum of squares."""
    rows, swept = work.examples, len(sweeps.x) > 0
    inputs, output = layer_of(net, work.values, rows, 0), layer_of(net, work.values, rows, -1)
    residual = layer_of(net, work.slopes, rows, -1)
    decay = np.float32(rule.decay)
    for n in range(which[0], which[1], which[2]):
        first, moved, velocity, targets = state.first[n], state.moved[n], state.velocity[n], state.targets[n]
        ceiling = float(rows)
        for row in range(rows):
            ceiling += (state.first_outputs[n, row] - targets[row]) ** 2
            for column in range(0 if swept else inputs.shape[1]):
                inputs[row, column] = state.inputs[n, row, column]
        for i in range(len(weights)):
            weights[i] = first[i] + moved[i]
        for step in range(errors.shape[1]):
            if swept:
                sweep_forward(sweeps, weights, work)
            forward(net, weights, work)
            error = swing = 0.0
            for row in range(rows):
                change = output[row, 0] - state.outputs[n, row]
                swing -= change * state.changes[n, row]
                state.outputs[n, row], state.changes[n, row] = output[row, 0], change
                residual[row, 0] = output[row, 0] - targets[row]
                error += residual[row, 0] ** 2
            state.swings[n] = state.swings[n] + 1 if swing > 0.01 * rows * rule.decay else 0
            errors[n, step] = error
            if not error < BLOWN_UP * ceiling:
                errors[n, step] = ceiling
                state.halvings[n] += 1
                for i in range(len(weights)):
                    weights[i], moved[i], velocity[i] = first[i], 0, 0
                for row in range(rows):
                    state.outputs[n, row], state.changes[n, row] = state.first_outputs[n, row], 0
                continue
            if state.swings[n] == SWINGS:
                state.halvings[n], state.swings[n] = state.halvings[n] + 1, 0
            backward(net, weights, work, swept)
            gradient(net, work, weights)  # in their place, which leaves more room in the cache
            if swept:
                sweep_back(sweeps, weights, work)
            rate, momentum = np.float32(rule.rate * 0.5 ** state.halvings[n]), np.float32(_momentum(rule, step))
            for i in range(len(weights)):
                moved[i], velocity[i] = _nesterov(moved[i], velocity[i], weights[i] + decay * moved[i], rate, momentum)
                weights[i] = first[i] + moved[i]


@kernel
def _draw(stream: np.ndarray, weights: np.ndarray, noise: Floats) -> None:
    for n in range(len(weights)):
        fill_normal(stream[n], noise[n])
        fill_normal(stream[n], weights[n])


def wide_network(shape: Architecture, inputs: int, width: int) -> Network:
    return network([inputs, *[width] * shape.depth, 1], shape.activation, shape.gain, shape.bias)


class Cohort:
    """Networks of one width. With only the last layer trained, `learner` is that layer, and its inputs are fixed."""

    def __init__(
        self, shape: Architecture, examples: Examples, noise: float, width: int, count: int, whole: bool, seed: int
    ) -> None:
        self.width, self.net = width, wide_network(shape, examples.x.shape[1], width)
        self.learner = self.net if whole else wide_network(shape._replace(depth=0), width, 0)
        self.first = np.zeros((count, weight_count(self.net)), np.float32)
        rows, errors = len(examples.y), np.zeros((count, len(examples.y)))
        _draw(streams(seed, "networks", count), self.first, errors)
        passes = (evaluated(self.net, weights, examples.x).values for weights in self.first)
        layers = [[layer_of(self.net, each, rows, at).copy() for at in (0 if whole else -2, -1)] for each in passes]
        inputs, before = np.array([pair[0] for pair in layers]), np.array([pair[1][:, 0] for pair in layers], float)
        first = np.ascontiguousarray(self.first[:, -weight_count(self.learner) :])
        self.state = State(
            inputs=inputs,
            targets=examples.y + noise * errors,
            first=first,
            moved=np.zeros_like(first),
            velocity=np.zeros_like(first),
            first_outputs=before,
            outputs=before.copy(),
            changes=np.zeros_like(before),
            swings=np.zeros(count, np.int64),
            halvings=np.zeros(count, np.int64),
        )

    def __len__(self) -> int:
        return len(self.first)

    def train(self, rule: Rule, steps: int, threads: int) -> Floats:
        """Each network's sum of squared errors before each step."""
        errors, (rows, size) = np.zeros((len(self), steps)), (self.state.targets.shape[1], self.state.first.shape[1])

        def share(first: int) -> None:
            sweeps, rest = sweeps_and_rest(self.learner, self.state.inputs[0])
            work, weights = batch(rest, rows, np.float32), aligned(size, np.float32)
            _train(sweeps, rest, self.state, (first, len(self), threads), rule, work, weights, errors)

        for_each(share, threads, threads)
        return errors

    def weights(self, index: int) -> np.ndarray:
        weights = self.first[index].copy()
        weights[-weight_count(self.learner) :] += self.state.moved[index]
        return weights

    def predict(self, inputs: Floats) -> Floats:
        """(networks, rows)"""
        return np.array([outputs(self.net, self.weights(index), inputs)[:, 0] for index in range(len(self))], float)

    def kernels(self, inputs: Floats, most: int) -> Floats:
        """The first networks' inner products (networks, rows, rows) of gradients in the weights that are trained."""
        layers = len(self.learner.scales)
        each = (tangent_kernels(self.net, self.weights(index), inputs) for index in range(min(most, len(self))))
        return np.array([parts[-layers:].sum(axis=0) for parts in each])
