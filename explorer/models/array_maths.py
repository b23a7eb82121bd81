"""`np.exp`, `np.log`, `np.log1p`, `np.logaddexp` and `np.sum` of an array in a user's code, by loops that vectorise.

numba takes one number at a time. Our loops agree to a relative 1e-14, and are called by address from the disk cache,
so they add nothing to compile.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard
from numba.core.typed_passes import NopythonTypeInference
from numba.extending import intrinsic

from explorer.models.array_products import call_loop, is_floats, rewrite_products, room_for
from explorer.models.ode_rewriting import CALLER_REWRITES, rewriting_compiler
from explorer.numerics.whole_arrays import LOOPS, SIGNATURE


@cache
def _stand_in(function: Callable) -> Any:
    @intrinsic
    def of_array(_: Any, kind: Any, *numbers: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = context.make_array(kind)(context, builder, values[0])
            out, result = room_for(context, builder, signature.return_type, cgutils.unpack_tuple(builder, given.shape))
            other = builder.extract_value(values[1], 0) if numbers else llvm.DoubleType()(0)
            call_loop(context, builder, LOOPS[function], SIGNATURE, given.data, out, given.nitems, other)
            return result()

        returned = types.float64 if function is np.sum else kind.copy(readonly=False)
        return returned(kind, types.StarArgTuple([types.float64] * len(numbers))), generate

    return of_array


def _suits(function: Any, kinds: tuple) -> bool:
    """Whether the arguments are contiguous floats, and any other that the function takes is a real number."""
    array, *others = kinds
    numbers = all(isinstance(each, types.Integer | types.Float) for each in others)
    return is_floats(array) and len(kinds) == getattr(function, "nin", 1) and numbers


def _called(state: Any, call: Any) -> tuple[Any, list]:
    """The function and its arguments, with ``x.sum()`` read as ``np.sum(x)``."""
    function = getattr(state.typemap[call.func.name], "typing_key", None)
    method = guard(get_definition, state.func_ir, call.func)
    if isinstance(method, ir.Expr) and method.op == "getattr" and method.attr == "sum":
        owner = method.value
        if is_floats(state.typemap[owner.name]) and len(state.func_ir._definitions[owner.name]) == 1:
            return np.sum, [owner, *call.args]
    return function, call.args


@register_pass(mutates_CFG=False, analysis_only=False)
class _Vectorising(FunctionPass):
    _name = "explorer_array_maths"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        for block in state.func_ir.blocks.values():
            for call in list(block.find_exprs("call")):
                function, given = _called(state, call)
                if call.kws or call.vararg or not any(function is each for each in LOOPS):
                    continue
                # The array goes first, since the one function of two arguments is symmetric.
                given = sorted(given, key=lambda each: not isinstance(state.typemap[each.name], types.Array))
                if _suits(function, kinds := tuple(state.typemap[each.name] for each in given)):
                    call.args = given
                    stand_in, call.func = _stand_in(function), block.scope.make_temp(call.loc)
                    block.prepend(ir.Assign(ir.Global("stand_in", stand_in, call.loc), call.func, call.loc))
                    state.typingctx.refresh()
                    typed = state.typemap[call.func.name] = state.typingctx.resolve_value_type(stand_in)
                    del state.calltypes[call]
                    state.calltypes[call] = state.typingctx.resolve_function_type(typed, kinds, {})
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


class ArrayCompiler(rewriting_compiler("products", *CALLER_REWRITES, rewrite_products)):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(_Vectorising, NopythonTypeInference)
        passes.finalize()
        return [passes]
