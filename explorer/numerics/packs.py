"""`WIDTH` floats that a kernel adds, subtracts and multiplies as one, in vector registers.

The compiler vectorises only long loops. Where each point needs many short ones, they can run on a pack of points.
"""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_ROW = types.float64[::1]


class _Pack(types.Type):
    pass


_PACK = _Pack("pack")
register_model(_Pack)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, row: Any) -> Any:
    return builder.bitcast(context.make_array(_ROW)(context, builder, row).data, _VECTOR.as_pointer())


@intrinsic
def pack(_: Any, row: Any) -> Any:
    """Of a row of `WIDTH` floats."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, values[0]), align=8)

    return _PACK(_ROW), generate


@intrinsic
def unpack(_: Any, packed: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[0], _address(context, builder, values[1]), align=8)

    return types.void(_PACK, _ROW), generate


@intrinsic
def repeated(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _PACK(types.float64), generate


def _define(instruction: str, *operators: Callable) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=["contract"])

    for each in operators:
        type_callable(each)(lambda _: lambda a, b: _PACK if a == b == _PACK else None)
        lower_builtin(each, _Pack, _Pack)(generate)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
