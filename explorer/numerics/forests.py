"""Union-find, in a forest of 32-bit `parents` in which no node's parent comes after it."""

from typing import Any

import numpy as np

from explorer.numerics.jit import kernel_inline


@kernel_inline
def _root(parents: np.ndarray, node: np.uint32) -> np.uint32:
    node = parents[parents[node]]  # nearly always enough, so the loop's branch is well predicted
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel_inline
def join(parents: np.ndarray, one: Any, other: Any) -> None:
    one, other = parents[np.uint32(one)], parents[np.uint32(other)]
    a, b = _root(parents, one), _root(parents, other)
    parents[max(a, b)] = parents[one] = parents[other] = min(a, b)
