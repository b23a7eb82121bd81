import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import erf

from explorer.numerics import network as nn

PLAIN = {
    "relu": lambda x: np.maximum(x, 0),
    "leaky relu": lambda x: np.maximum(x, nn.LEAK * x),
    "tanh": np.tanh,
    "erf": erf,
}

shapes = given(
    sizes=st.lists(st.integers(1, 5), min_size=2, max_size=5),
    activation=st.sampled_from(nn.ACTIVATIONS),
    gain=st.sampled_from([None, 1.3]),
    examples=st.integers(1, 4),
)
quickly = settings(max_examples=30, deadline=None, derandomize=True)


def made(sizes, activation, gain, examples):
    net, rng = nn.network(sizes, activation, gain, bias=0.7), np.random.default_rng(sizes)
    return net, rng.normal(size=nn.weight_count(net)), rng.normal(size=(examples, sizes[0])), rng


def by_differences(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return np.array([(function(at + step) - function(at - step)) / 2e-6 for step in steps])


@quickly
@shapes
def test_the_forward_pass_is_the_formula(sizes, activation, gain, examples):
    net, weights, inputs, _ = made(sizes, activation, gain, examples)
    values, rest = inputs, weights
    for layer, count in enumerate(sizes[1:]):
        values = PLAIN[activation](values) if layer else values
        matrix, biases, rest = np.split(rest, [sizes[layer] * count, (sizes[layer] + 1) * count])
        values = (gain / np.sqrt(sizes[layer]) if gain else 1) * values @ matrix.reshape(-1, count) + 0.7 * biases
    assert nn.outputs(net, weights, inputs) == pytest.approx(values, abs=1e-11)


@quickly
@shapes
def test_gradients_match_finite_differences(sizes, activation, gain, examples):
    net, weights, inputs, rng = made(sizes, activation, gain, examples)
    pull, work, found = rng.normal(size=(examples, sizes[-1])), nn.evaluated(net, weights, inputs), 1 + weights
    nn.layer_of(net, work.slopes, examples, -1)[:] = pull
    nn.backward(net, weights, work, True)
    nn.gradient(net, work, found)
    in_weights = by_differences(lambda at: (pull * nn.outputs(net, at, inputs)).sum(), weights)
    in_inputs = by_differences(lambda at: (pull * nn.outputs(net, weights, at)).sum(), inputs)
    assert found == pytest.approx(in_weights, abs=1e-6)
    assert nn.layer_of(net, work.slopes, examples, 0).ravel() == pytest.approx(in_inputs, abs=1e-6)


@quickly
@shapes
def test_the_tangent_kernel_is_the_product_of_gradients(sizes, activation, gain, examples):
    net, weights, inputs, _ = made([*sizes[:-1], 1], activation, gain, examples)
    jacobian = by_differences(lambda at: nn.outputs(net, at, inputs)[:, 0], weights)
    assert nn.tangent_kernels(net, weights, inputs).sum(axis=0) == pytest.approx(jacobian.T @ jacobian, 1e-6, 1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sizes", [[3, 37, 19, 2], [2, 100, 90, 1], [3, 1100, 1]])
def test_layers_of_several_tiles_and_those_left_to_blas(sizes, dtype):
    net, weights, inputs, rng = made(sizes, "leaky relu", 1.3, 21)
    pull, direction = rng.normal(size=(21, sizes[-1])), rng.normal(size=len(weights))

    def objective(at):
        values = inputs
        for layer, scale in enumerate(net.scales):
            matrix, biases = nn.weights_of(net, at, layer)
            values = scale * (PLAIN["leaky relu"](values) if layer else values) @ matrix + 0.7 * biases
        return (pull * values).sum()

    work, found = nn.evaluated(net, weights.astype(dtype), inputs), np.full(len(weights), np.nan, dtype)
    nn.layer_of(net, work.slopes, 21, -1)[:] = pull
    nn.backward(net, weights.astype(dtype), work, True)
    nn.gradient(net, work, found)
    assert (pull * nn.layer_of(net, work.values, 21, -1)).sum() == pytest.approx(objective(weights), rel=1e-4)
    slope = (objective(weights + 1e-8 * direction) - objective(weights - 1e-8 * direction)) / 2e-8
    assert found @ direction == pytest.approx(slope, rel=1e-4)
