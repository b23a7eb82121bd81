"""Populations of generators and discriminators, moved by stochastic-gradient Hamiltonian Monte Carlo.

An update in `train` deals a batch of real rows and fakes. Every discriminator then takes one step of Chen, Fox and
Guestrin's (2014) `Dynamics`, and so does every generator. In the Bayesian GAN (Saatchi and Wilson 2017) a generator's
objective is averaged over the discriminators. In ProbGAN (He et al. 2019) it faces their pooled verdict.

Weights are single floats, a network to a row. Gradients are of mean objectives, which are to be raised.
"""

from typing import NamedTuple

import numpy as np

from explorer.numerics.jit import Floats, kernel, kernel_inline, kernel_part
from explorer.numerics.network import Batch, Network, backward, batch, forward, gradient, weight_count
from explorer.numerics.random import Stream, fill_normal, integer
from explorer.numerics.vector import exp

SUREST = 30.0  # of logits. Beyond it slopes would be subnormal, which is slow.


class Players(NamedTuple):
    net: Network
    weights: np.ndarray
    velocities: np.ndarray


class Dynamics(NamedTuple):
    """v ← (1 − friction) v + rate × gradient − decay × weights + noise × N(0, 1), and then weights ← weights + v."""

    friction: float
    rate: float
    decay: float
    noise: float


class Objective(NamedTuple):
    """A generator raises log D, or if `minimax` lowers log(1 − D). If `pooled`, D is averaged inside the log.

    `memory` weighs the same against past discriminators, which move this share of the way to the present each update.
    """

    minimax: bool
    pooled: bool
    memory: float
    forgetting: float


class Desk(NamedTuple):
    """Working space. `judged` holds real examples and then as many fakes, and `fakes` those alone."""

    made: Batch  # with a row for each generator
    judged: Batch
    fakes: Batch
    pull: np.ndarray
    sums: Floats
    gradient: np.ndarray
    normals: Floats


def desk(generators: Players, discriminators: Players, each: int) -> Desk:
    count, columns = len(generators.weights), generators.net.sizes[-1]
    values, slopes, raw, _ = batch(generators.net, count * each, np.float32)
    most = max(weight_count(generators.net), weight_count(discriminators.net))
    return Desk(
        Batch(values.reshape(count, -1), slopes.reshape(count, -1), raw.reshape(count, -1), each),
        batch(discriminators.net, 2 * count * each, np.float32),
        batch(discriminators.net, count * each, np.float32),
        np.zeros(count * each * columns, np.float32),
        np.zeros((1 + columns) * count * each),
        np.zeros(most, np.float32),
        np.zeros(max(most, 2 * count * each * max(columns, generators.net.sizes[0]))),
    )


@kernel_inline
def _verdicts(logit: float) -> tuple[float, float]:
    """The chances of real and of fake."""
    odds = exp(max(-SUREST, min(SUREST, logit)))
    return odds / (1 + odds), 1 / (1 + odds)


@kernel
def deal(stream: Stream, data: np.ndarray, blur: float, generators: Players, work: Desk) -> None:
    """Draw a batch of real rows and of fakes, and blur both alike."""
    made, columns, judged = work.made, data.shape[1], work.judged.values
    half, latents, outputs = len(work.pull), made.examples * generators.net.sizes[0], made.examples * columns
    for row in range(work.fakes.examples):
        chosen = integer(stream, len(data))
        for column in range(columns):
            judged[row * columns + column] = data[chosen, column]
    for k in range(len(generators.weights)):
        values = made.values[k]
        fill_normal(stream, work.normals[:latents])
        for i in range(latents):
            values[i] = work.normals[i]
        forward(generators.net, generators.weights[k], Batch(values, made.slopes[k], made.raw[k], made.examples))
        for i in range(outputs):
            judged[half + k * outputs + i] = values[len(values) - outputs + i]
    fill_normal(stream, work.normals[: 2 * half])
    for i in range(2 * half):
        judged[i] += blur * work.normals[i]
    for i in range(half):
        work.fakes.values[i] = judged[half + i]


@kernel
def discriminator_gradient(net: Network, weights: np.ndarray, work: Desk) -> None:
    """Of the mean of log D on the real rows, plus that of log(1 − D) on the fakes."""
    judged, half = work.judged, work.fakes.examples
    forward(net, weights, judged)
    logits, slopes = judged.values[-2 * half :], judged.slopes[-2 * half :]
    for i in range(2 * half):
        real, fake = _verdicts(logits[i])
        slopes[i] = (fake if i < half else -real) / half
    backward(net, weights, judged, False)
    gradient(net, judged, work.gradient)


@kernel
def add_pull(net: Network, judges: np.ndarray, objective: Objective, weight: float, work: Desk) -> None:
    """Add to `pull` the slope of each generator's objective in each of its fakes."""
    fakes, says, pulls, columns = (
        work.fakes,
        work.sums[: work.fakes.examples],
        work.sums[work.fakes.examples :],
        net.sizes[0],
    )
    logits, slopes = fakes.values[-fakes.examples :], fakes.slopes[-fakes.examples :]
    for i in range(len(work.sums)):
        work.sums[i] = 0
    for judge in range(len(judges)):
        forward(net, judges[judge], fakes)
        for i in range(len(logits)):
            real, fake = _verdicts(logits[i])
            inside, slope = (fake, real) if objective.minimax else (real, fake)
            say = inside if objective.pooled else 1.0  # the slope of a log of a mean is a weighted mean of slopes
            says[i] += say
            slopes[i] = say * slope
        backward(net, judges[judge], fakes, True)
        for i in range(len(pulls)):
            pulls[i] += fakes.slopes[i]
    for i in range(len(logits)):
        for column in range(columns):
            work.pull[i * columns + column] += weight * pulls[i * columns + column] / (says[i] * work.made.examples)


@kernel
def generator_gradient(generators: Players, k: int, work: Desk) -> None:
    own = Batch(work.made.values[k], work.made.slopes[k], work.made.raw[k], work.made.examples)
    outputs = own.examples * generators.net.sizes[-1]
    for i in range(outputs):
        own.slopes[len(own.slopes) - outputs + i] = work.pull[k * outputs + i]
    backward(generators.net, generators.weights[k], own, False)
    gradient(generators.net, own, work.gradient)


@kernel
def move(stream: Stream, players: Players, k: int, dynamics: Dynamics, work: Desk) -> None:
    """One step of one network, up the gradient on the desk."""
    weights, velocities = players.weights[k], players.velocities[k]
    kept, rate = np.float32(1 - dynamics.friction), np.float32(dynamics.rate)
    decay, noise, slopes, normals = np.float32(dynamics.decay), dynamics.noise, work.gradient, work.normals
    if noise:
        fill_normal(stream, work.normals[: len(weights)])
    for i in range(len(weights)):
        speed = kept * velocities[i] + rate * slopes[i] - decay * weights[i] + np.float32(noise * normals[i])
        velocities[i] = np.float32(0) if abs(speed) < np.float32(1e-30) else speed  # never subnormal
        weights[i] += velocities[i]


@kernel_part
def _remember(past: np.ndarray, present: np.ndarray, share: float) -> None:
    for i in range(len(past)):
        past[i] += np.float32(share) * (present[i] - past[i])


@kernel
def train(
    stream: Stream,
    data: np.ndarray,
    generators: Players,
    discriminators: Players,
    past: np.ndarray,
    objective: Objective,
    dynamics: tuple[Dynamics, Dynamics],
    blurs: Floats,
    work: Desk,
) -> None:
    """An update for each of `blurs`: every discriminator moves, and then every generator."""
    for blur in blurs:
        deal(stream, data, blur, generators, work)
        for k in range(len(past)):
            discriminator_gradient(discriminators.net, discriminators.weights[k], work)
            move(stream, discriminators, k, dynamics[1], work)
            _remember(past[k], discriminators.weights[k], objective.forgetting)
        for i in range(len(work.pull)):
            work.pull[i] = 0
        add_pull(discriminators.net, discriminators.weights, objective, 1 / (1 + objective.memory), work)
        if objective.memory:
            add_pull(discriminators.net, past, objective, objective.memory / (1 + objective.memory), work)
        for k in range(len(generators.weights)):
            generator_gradient(generators, k, work)
            move(stream, generators, k, dynamics[0], work)
