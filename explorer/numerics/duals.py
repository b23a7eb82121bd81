"""Dual numbers for kernels: a value and its derivatives in several directions, in one vector register.

A float becomes a dual wherever it meets one, so a kernel that was written for floats can be compiled for these.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_cast, models, overload, register_model

from explorer.numerics.jit import kernel_inline, stack_array

DIRECTIONS = 7
_VECTOR, _LANE = ir.VectorType(ir.DoubleType(), 1 + DIRECTIONS), ir.IntType(32)
_OPTIONS = {"jit_options": {"forceinline": True, "error_model": "numpy", "_nrt": False}, "strict": False}


class DualType(types.Type):
    def __init__(self) -> None:
        super().__init__("dual")

    def unify(self, _: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


DUAL = DualType()
register_model(DualType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
local_duals = intrinsic(lambda _, length: stack_array(DUAL, length))
local_dual_matrix = intrinsic(lambda _, rows, columns: stack_array(DUAL, rows, columns))


@lower_cast(types.Number, DualType)
def _constant(context: Any, builder: Any, kind: Any, _: Any, number: Any) -> Any:
    return builder.insert_element(_VECTOR(None), context.cast(builder, number, kind, types.float64), _LANE(0))


@intrinsic
def part(_: Any, number: Any, place: Any) -> Any:
    """The value of a number at place 0, and its derivatives after that."""
    return types.float64(DUAL, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def with_part(_: Any, number: Any, new: Any, place: Any) -> Any:
    return DUAL(DUAL, types.float64, types.intp), lambda _, builder, __, values: builder.insert_element(*values)


@intrinsic
def _chained(_: Any, value: Any, terms: Any) -> Any:
    """A result, from its value and from each argument followed by the derivative in it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result, everywhere = _VECTOR([-0.0] * _VECTOR.count), ir.VectorType(_LANE, _VECTOR.count)(None)
        for place in range(0, len(terms), 2):
            if terms[place] == DUAL:
                argument, slope = (builder.extract_value(values[1], place + offset) for offset in range(2))
                slopes = builder.shuffle_vector(
                    _constant(context, builder, terms[place + 1], DUAL, slope), result, everywhere
                )
                result = builder.fadd(result, builder.fmul(argument, slopes, flags=["contract"]), flags=["contract"])
        return builder.insert_element(result, values[0], _LANE(0))

    return DUAL(types.float64, terms), generate


@kernel_inline
def _value(number: Any) -> float:
    return part(number, 0)


def _define(functions: Any, implementation: Callable) -> None:
    def typed(*kinds: Any) -> Callable | None:
        numbers = all(isinstance(kind, types.Number | DualType) for kind in kinds)
        return (
            implementation if numbers and DUAL in kinds and len(kinds) == implementation.__code__.co_argcount else None
        )

    for function in functions if isinstance(functions, tuple) else [functions]:
        overload(function, **_OPTIONS)(typed)


def _quotient(a: Any, b: Any) -> Any:
    inverse = 1 / _value(b)
    return _chained(_value(a) * inverse, (a, inverse, b, -_value(a) * inverse * inverse))


def _exp(a: Any) -> Any:
    value = math.exp(_value(a))
    return _chained(value, (a, value))


_define((operator.add, operator.iadd), lambda a, b: _chained(_value(a) + _value(b), (a, 1.0, b, 1.0)))
_define((operator.sub, operator.isub), lambda a, b: _chained(_value(a) - _value(b), (a, 1.0, b, -1.0)))
_define((operator.mul, operator.imul), lambda a, b: _chained(_value(a) * _value(b), (a, _value(b), b, _value(a))))
_define((operator.truediv, operator.itruediv), _quotient)
_define(operator.pow, lambda a, b: a * a if b == 2 else math.exp(b * math.log(a)))
_define(operator.neg, lambda a: -1.0 * a)
_define(abs, lambda a: -a if a < 0 else a)
_define(min, lambda a, b: b if b < a else a)
_define(max, lambda a, b: b if b > a else a)
_define(math.exp, _exp)
_define(math.expm1, lambda a: _chained(math.expm1(_value(a)), (a, math.exp(_value(a)))))
_define(math.log, lambda a: _chained(math.log(_value(a)), (a, 1 / _value(a))))
_define(math.log1p, lambda a: _chained(math.log1p(_value(a)), (a, 1 / (1 + _value(a)))))
_define(operator.lt, lambda a, b: _value(a) < _value(b))
_define(operator.gt, lambda a, b: _value(a) > _value(b))
_define(operator.not_, lambda a: _value(a) == 0)
_define(bool, lambda a: _value(a) != 0)
_define(int, lambda a: int(_value(a)))
