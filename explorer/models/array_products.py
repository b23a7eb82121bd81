"""`@` and `np.dot` of a matrix and a vector in a user's code, by our own loops. Any other product is left to numba.

They are replaced before they are typed, since typing is when numba spends its time compiling calls to BLAS.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.extending import intrinsic
from numba.np.arrayobj import _empty_nd_impl

from explorer.likelihoods.lanes import built_in
from explorer.models.ode_rewriting import Code, is_operation
from explorer.numerics.matrix_vector import SIGNATURE, matrix_times_vector, vector_times_matrix
from explorer.numerics.tiles import AVAILABLE


def is_floats(kind: Any, layouts: str = "C") -> bool:
    return type(kind) is types.Array and kind.dtype == types.float64 and kind.layout in layouts and kind.ndim > 0


def room_for(context: Any, builder: Any, kind: Any, shape: list) -> tuple[Any, Callable]:
    """Where a loop is to write a new array or a float, and a function that then gives it."""
    if kind == types.float64:
        place = cgutils.alloca_once(builder, llvm.DoubleType())
        return place, lambda: builder.load(place)
    made = _empty_nd_impl(context, builder, kind, shape)
    return made.data, made._getvalue


def call_loop(context: Any, builder: Any, loop: Callable, signature: Any, *arguments: Any) -> None:
    """By its address, so that it comes from the disk cache."""
    kind = llvm.FunctionType(llvm.VoidType(), [each.type for each in arguments]).as_pointer()
    address = context.get_constant(types.uintp, built_in(loop, signature).address)
    builder.call(builder.inttoptr(address, kind), arguments)


def _multiply(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    left, right = (context.make_array(signature.args[i])(context, builder, values[i]) for i in range(2))
    (*down, inner), (other, *across) = (cgutils.unpack_tuple(builder, each.shape) for each in (left, right))
    with cgutils.if_unlikely(builder, builder.icmp_signed("!=", inner, other)):
        context.call_conv.return_user_exc(builder, ValueError, ("incompatible array sizes for a product",))
    (length,), (matrix, vector) = down or across, (left, right) if down else (right, left)
    out, result = room_for(context, builder, signature.return_type, [length])
    # A matrix in Fortran's order is the transpose of one in C's, which stands on the other side of the vector.
    if signature.args[0 if down else 1].layout == ("C" if down else "F"):
        call_loop(context, builder, matrix_times_vector, SIGNATURE, matrix.data, vector.data, out, length, inner)
    else:
        call_loop(context, builder, vector_times_matrix, SIGNATURE, matrix.data, vector.data, out, inner, length)
    return result()


def _stand_in(function: Callable) -> Any:
    @intrinsic
    def product(typer: Any, left: Any, right: Any) -> Any:
        if is_floats(left, "CF") and is_floats(right, "CF") and left.ndim + right.ndim == 3:
            return types.float64[::1](left, right), _multiply
        numbas = typer.resolve_value_type(function)
        typed = typer.resolve_function_type(numbas, (left, right), {})
        return typed and (
            typed.return_type(*typed.args),
            lambda context, builder, _, values: context.get_function(numbas, typed)(builder, values),
        )

    return product


_MATMUL, _DOT = _stand_in(operator.matmul), _stand_in(np.dot)


def rewrite_products(code: Code) -> None:
    for block, statement in code.assignments() if AVAILABLE else ():
        value = statement.value
        if is_operation(statement, "binop") and value.fn is operator.matmul:
            stand_in, factors = _MATMUL, [value.lhs, value.rhs]
        elif is_operation(statement, "call") and code.constant(value.func) is np.dot:
            if len(value.args) != 2 or value.kws or value.vararg:
                continue
            stand_in, factors = _DOT, value.args
        else:
            continue
        name = code.add(block, statement, ir.Global("product", stand_in, statement.loc))
        statement.value = ir.Expr.call(name, factors, (), statement.loc)
