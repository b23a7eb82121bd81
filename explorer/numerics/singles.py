"""Loops that serve either precision. Twice as many singles fit in a register, and half as many bytes are read."""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic

from explorer.numerics import vector
from explorer.numerics.jit import kernel_inline, kernel_reduction, stack_array

#: The relative error of a single.
ROUNDING = 2.0**-24

_single = np.float32
_ROUNDER = 1.5 * 2.0**23 + 127  # adding it leaves a power of two's exponent in the low bits
_LOG2_HIGH, _LOG2_LOW = 0.693359375, math.log(2) - 0.693359375
_TAYLOR = tuple(_single(1 / math.factorial(power)) for power in range(7, -1, -1))

#: As `local` and `local_matrix`, in the precision of another array.
local_like = intrinsic(lambda _, other, length: _like(other, length))
local_matrix_like = intrinsic(lambda _, other, rows, columns: _like(other, rows, columns))


def _like(other: Any, *shape: Any) -> tuple:
    signature, generate = stack_array(other.dtype, *shape)
    return (
        signature.return_type(other, *signature.args),
        lambda context, builder, _, values: generate(context, builder, signature, values[1:]),
    )


@kernel_inline
def _single_exp(x: np.float32) -> np.float32:
    shifted = x * _single(1 / math.log(2)) + _single(_ROUNDER)
    doublings = shifted - _single(_ROUNDER)
    remainder = x - doublings * _single(_LOG2_HIGH) - doublings * _single(_LOG2_LOW)
    series = _single(0)
    for coefficient in _TAYLOR:
        series = series * remainder + coefficient
    power_of_two = np.int32(_single(shifted).view(np.int32) << 23).view(np.float32)
    return _single(0) if x < _single(-60) else series * power_of_two


@kernel_inline
def exp(x: Any) -> Any:
    """e^x in the precision of x. For a single it is good up to 88, and 0 below -60, well short of the subnormals."""
    if isinstance(x, np.float32):
        return _single_exp(x)
    return vector.exp(x)


@kernel_reduction
def dot(a: np.ndarray, b: np.ndarray) -> Any:
    result = a.dtype.type(0)
    for i in range(len(a)):
        result += a[i] * b[i]
    return result
