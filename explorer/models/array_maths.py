"""`np.exp`, `np.log`, `np.log1p` and `np.logaddexp` of a whole array in a user's code, by loops that vectorise.

numba calls libm for each number. Our loops agree to a relative 1e-14, and are called by address from the disk cache,
so they add nothing to compile.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.extending import intrinsic
from numba.np.arrayobj import _empty_nd_impl

from explorer.likelihoods.lanes import built_in
from explorer.models.ode_rewriting import CallerCompiler
from explorer.numerics.whole_arrays import LOOPS, SIGNATURE


@cache
def _stand_in(function: Callable) -> Any:
    @intrinsic
    def of_array(_: Any, kind: Any, *numbers: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = context.make_array(kind)(context, builder, values[0])
            made = _empty_nd_impl(context, builder, signature.return_type, cgutils.unpack_tuple(builder, given.shape))
            other = builder.extract_value(values[1], 0) if numbers else llvm.DoubleType()(0)
            arguments = given.data, made.data, given.nitems, other
            loop = llvm.FunctionType(llvm.VoidType(), [each.type for each in arguments]).as_pointer()
            address = context.get_constant(types.uintp, built_in(LOOPS[function], SIGNATURE).address)
            builder.call(builder.inttoptr(address, loop), arguments)
            return made._getvalue()

        return kind.copy(readonly=False)(kind, types.StarArgTuple([types.float64] * len(numbers))), generate

    return of_array


def _suits(function: Any, kinds: tuple) -> bool:
    """Whether the arguments are contiguous floats, and any other that the function takes is a real number."""
    array, *others = kinds
    floats = type(array) is types.Array and array.dtype == types.float64 and array.layout == "C" and array.ndim > 0
    return (
        floats and len(kinds) == function.nin and all(isinstance(each, types.Integer | types.Float) for each in others)
    )


@register_pass(mutates_CFG=False, analysis_only=False)
class _Vectorising(FunctionPass):
    _name = "explorer_array_maths"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for call in list(block.find_exprs("call")):
                function = getattr(state.typemap[call.func.name], "typing_key", None)
                if call.kws or call.vararg or not any(function is each for each in LOOPS):
                    continue
                # The array goes first, since the one function of two arguments is symmetric.
                given = sorted(call.args, key=lambda each: not isinstance(state.typemap[each.name], types.Array))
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


class ArrayCompiler(CallerCompiler):
    def define_pipelines(self) -> list[Any]:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(_Vectorising, NopythonTypeInference)
        passes.finalize()
        return [passes]
