"""Changes to numba's form of a user's code, so that a system written as for SciPy compiles and allocates nothing.

- A list that is only returned by the derivative, or only passed to the solver, becomes a tuple.
- numba cannot pass on a nested function that reads its parent's variables. So the parent passes the tuple
  ``(function, *variables)``, and the function is handed ``(t, *variables)`` in place of `t`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import IRProcessing

OPTIONS = {"boundscheck": True, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
#: The functions whose calls are rewritten.
SOLVERS: list[Callable] = []


@dataclass(frozen=True)
class _Captured:
    """Stands for a variable of the parent's, at this place in the tuple."""

    place: int


class Code:
    """A function's statements, before any is typed."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def statements(self) -> Iterator[tuple[Any, Any]]:
        return iter([(block, statement) for block in self.function.blocks.values() for statement in block.body])

    def assignments(self) -> Iterator[tuple[Any, Any]]:
        return (pair for pair in self.statements() if isinstance(pair[1], ir.Assign))

    def source(self, variable: Any, only_use: bool = False) -> Any:
        """The one assignment that gives a variable its value, or None. With `only_use`, nothing else may read it."""
        found = [each for _, each in self.assignments() if each.target.name == variable.name]
        if len(found) != 1 or (only_use and self.mentions(variable) != 2):
            return None
        value = found[0].value.value if is_operation(found[0], "cast") else found[0].value
        return self.source(value, only_use) if isinstance(value, ir.Var) else found[0]

    def mentions(self, variable: Any) -> int:
        return sum(each.name == variable.name for _, statement in self.statements() for each in statement.list_vars())

    def constant(self, variable: Any) -> Any:
        """What a global, or an attribute of a module, refers to."""
        if is_operation(source := self.source(variable), "getattr"):
            owner = self.constant(source.value.value)
            return getattr(owner, source.value.attr, None) if isinstance(owner, ModuleType) else None
        return source.value.value if source and isinstance(source.value, ir.Global | ir.FreeVar) else None

    def written_out(self, variable: Any) -> tuple[Any, Any] | None:
        """For ``[a, b]`` or ``np.array([a, b])`` with no other use, the assignments of the whole and of the list."""
        whole = listed = self.source(variable, only_use=True)
        if is_operation(whole, "call") and self.constant((call := whole.value).func) is np.array:
            listed = self.source(call.args[0], only_use=True) if len(call.args) == 1 and not call.kws else None
        return (whole, listed) if is_operation(listed, "build_list") and listed.value.items else None

    def add(self, block: Any, before: Any, value: Any) -> Any:
        variable = block.scope.make_temp(before.loc)
        place = next(place for place, statement in enumerate(block.body) if statement is before)
        block.body.insert(place, ir.Assign(value, variable, before.loc))
        return variable


def is_operation(assignment: Any, operation: str) -> bool:
    return assignment is not None and isinstance(assignment.value, ir.Expr) and assignment.value.op == operation


def _make_tuple(whole: Any, listed: Any) -> None:
    listed.value = ir.Expr.build_tuple(listed.value.items, listed.loc)
    if whole is not listed:
        whole.value = listed.target


def _rewrite_calls(code: Code) -> None:
    for block, statement in code.assignments():
        if is_operation(statement, "call") and any(code.constant(statement.value.func) is solver for solver in SOLVERS):
            call, lift = statement.value, partial(_lifted, code, block, statement)
            for argument in (*call.args, *dict(call.kws).values()):
                if found := code.written_out(argument):
                    _make_tuple(*found)
            call.args = [*map(lift, call.args[:1]), *call.args[1:]]
            call.kws = [(key, lift(each) if key == "rhs" else each) for key, each in call.kws]


def _lifted(code: Code, block: Any, call: Any, rhs: Any) -> Any:
    """The variables are read at the call, since Python would see any change made after the `def`."""
    if not is_operation(made := code.source(rhs), "make_function") or made.value.defaults is not None:
        return rhs
    nested, parent = made.value.code, code.function.func_id.func
    inherited = dict(zip(parent.__code__.co_freevars, parent.__closure__ or (), strict=True))
    if not (own := [name for name in nested.co_freevars if name not in inherited]):
        return rhs
    cells = inherited | {name: CellType(_Captured(place)) for place, name in enumerate(own, 1)}
    closure = tuple(cells[name] for name in nested.co_freevars)
    function = numba.njit(FunctionType(nested, parent.__globals__, closure=closure))
    head = code.add(block, call, ir.Global(nested.co_name, function, call.loc))
    return code.add(block, call, ir.Expr.build_tuple([head, *map(block.scope.get_exact, own)], call.loc))


def _drop_unused_functions(code: Code) -> None:
    """numba would try to compile one even so."""
    for _, statement in code.assignments():
        if is_operation(statement, "make_function") and code.mentions(statement.target) == 1:
            statement.value = ir.Const(None, statement.loc)


def _rewrite_derivative(code: Code) -> None:
    returned = [code.written_out(each.value) for _, each in code.statements() if isinstance(each, ir.Return)]
    lists = [found for found in returned if found]
    if len(lists) == len(returned) and len({len(listed.value.items) for _, listed in lists}) == 1:
        for found in lists:
            _make_tuple(*found)
    if not any(isinstance(cell.cell_contents, _Captured) for cell in code.function.func_id.func.__closure__ or ()):
        return
    block, first = next(pair for pair in code.assignments() if isinstance(pair[1].value, ir.Arg))
    packed = code.add(block, first, first.value)
    first.value = ir.Expr.static_getitem(packed, 0, None, first.loc)
    for _, statement in code.assignments():
        if isinstance(statement.value, ir.FreeVar) and isinstance(statement.value.value, _Captured):
            statement.value = ir.Expr.static_getitem(packed, statement.value.value.place, None, statement.loc)


def rewriting_compiler(name: str, *rewrites: Callable[[Code], None]) -> Any:
    """numba's usual pipeline, with `rewrites` at its start."""

    @register_pass(mutates_CFG=False, analysis_only=False)
    class Rewriting(FunctionPass):
        _name = f"explorer_{name}"

        def __init__(self) -> None:
            FunctionPass.__init__(self)

        def run_pass(self, state: Any) -> bool:
            for rewrite in rewrites:
                rewrite(Code(state.func_ir))
            state.func_ir._definitions = build_definitions(state.func_ir.blocks)
            return True

    class Compiler(CompilerBase):
        def define_pipelines(self) -> list[Any]:
            passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(Rewriting, IRProcessing)
            passes.finalize()
            return [passes]

    return Compiler


CALLER_REWRITES = _rewrite_calls, _drop_unused_functions
CallerCompiler = rewriting_compiler("caller", *CALLER_REWRITES)
_DerivativeCompiler = rewriting_compiler("derivative", _rewrite_derivative)


def as_derivative(dispatcher: Any) -> Any:
    """A copy for the integrator alone, since any other caller expects the list that was written."""
    if "as_derivative" not in vars(dispatcher):
        compiler = numba.njit(pipeline_class=_DerivativeCompiler, forceinline=True, **OPTIONS)
        dispatcher.as_derivative = compiler(dispatcher.py_func)
    return dispatcher.as_derivative
