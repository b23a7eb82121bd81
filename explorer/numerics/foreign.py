"""Calling compiled code by its address, so that a kernel is compiled and cached once for every model."""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def call_for_float(_: Any, address: Any, arguments: Any) -> Any:
    """``call_for_float(address, (a, b))`` calls a `numba.cfunc` or a C function that returns a double."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in given])
        return builder.call(builder.inttoptr(values[0], function.as_pointer()), given)

    return types.float64(address, arguments), generate
