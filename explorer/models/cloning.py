"""Compiled copies of a user's function and its helpers, and a way to tell when a copy has gone stale.

numba freezes every global that a function reads. So the fingerprint covers them all, and is taken at each run.
"""

import hashlib
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from explorer.core.bytecode import nested
from explorer.likelihoods.faults import is_users
from explorer.models.array_maths import ArrayCompiler
from explorer.models.densities import SCIPY_STAND_INS
from explorer.models.ode_rewriting import OPTIONS, CallerCompiler
from explorer.models.quick_maths import STAND_INS


def plain(value: Any) -> Any:
    """The Python function behind one that the user has already compiled."""
    return value.py_func if is_jitted(value) and is_users(value.py_func.__code__.co_filename) else value


def _is_users_function(value: Any) -> bool:
    return isinstance(value, FunctionType) and is_users(value.__code__.co_filename)


def _is_users_module(value: Any) -> bool:
    return isinstance(value, ModuleType) and is_users(getattr(value, "__file__", None))


def _names(code: CodeType) -> Iterator[str]:
    return (name for each in nested(code) for name in each.co_names)


def _read_from(namespace: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: namespace[name] for name in names if name in namespace}


def _cells(function: FunctionType) -> list[Any]:
    return [None if cell == CellType() else cell.cell_contents for cell in function.__closure__ or ()]


def fingerprint(value: Any, names: list[str] | None = None, within: tuple = ()) -> Any:
    value = plain(value)
    if any(value is outer for outer in within):
        return id(value)
    if _is_users_function(value) or (not within and isinstance(value, FunctionType)):
        names = sorted(set(_names(value.__code__)))
        parts = value.__code__, value.__defaults__, *_cells(value), *_read_from(value.__globals__, names).items()
    elif _is_users_module(value):
        parts = tuple(_read_from(vars(value), names or []).items())
    elif isinstance(value, tuple):
        parts = value
    elif isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, hashlib.sha1(value.tobytes()).digest()
    else:
        return (type(value), repr(value)) if np.isscalar(value) else value if isinstance(value, CodeType) else id(value)
    return tuple(fingerprint(part, names, (*within, value)) for part in parts)


def compiled_copy(function: FunctionType, in_loop: bool = False, by_arrays: bool = False) -> Any:
    """With bounds checks all the way down, and with its own copies of global arrays.

    One that is to run `in_loop` over particles is inlined, and is given an exp that vectorises.
    With `by_arrays`, the exp and logs of whole arrays are vectorised.
    """
    compiler = numba.njit(forceinline=in_loop, pipeline_class=ArrayCompiler if by_arrays else CallerCompiler, **OPTIONS)
    return copy_with(function, compiler, SCIPY_STAND_INS | (STAND_INS if in_loop else {}))


def copy_with(function: FunctionType, finish: Callable, stand_ins: dict[int, Any]) -> Any:
    """What `finish` makes of a copy of the function. Its helpers go the same way, and `stand_ins` replace globals."""
    return _copy(function, finish, stand_ins=stand_ins)[0]


def with_helpers(function: FunctionType) -> list[FunctionType]:
    """Copies of the function and of every function of the user's that it reaches."""
    found: list[FunctionType] = []

    def note(clone: FunctionType) -> FunctionType:
        found.append(clone)
        return clone

    _copy(function, note)
    return found


def in_python(function: Any, fast_helpers: bool) -> Any:
    """The function with any helpers that the user compiled replaced, since their globals may be stale.

    They become plain Python, or with `fast_helpers` fresh compiled copies.
    """
    if not isinstance(function := plain(function), FunctionType):
        return function
    copy, replaced = _copy(function, lambda clone: clone, fast_helpers)
    return copy if replaced else function


def _copy(
    function: FunctionType, finish: Callable, fast_helpers: bool = False, stand_ins: dict | None = None
) -> tuple[Any, bool]:
    """Copy a function and its helpers, passing each to `finish`. Also say whether any had been compiled."""
    copies: dict[int, Any] = dict(stand_ins or {})
    jitted = []

    def copy(given: Any, names: list[str]) -> Any:
        if (value := plain(given)) is not given:
            jitted.append(given)
            if fast_helpers:
                return _copy(value, numba.njit(boundscheck=True, error_model="numpy"))[0]
        if id(value) in copies:
            return copies[id(value)]
        if value is function or _is_users_function(value):
            names, namespace = list(_names(value.__code__)), {"__name__": value.__module__ or "__main__"}
            cells = tuple(CellType() for _ in value.__closure__ or ())
            clone = FunctionType(value.__code__, namespace, value.__name__, value.__defaults__, cells)
            clone.__kwdefaults__ = value.__kwdefaults__
            copies[id(value)] = finish(clone)  # before its helpers, which may call it back
            namespace |= {name: copy(read, names) for name, read in _read_from(value.__globals__, names).items()}
            for cell, held in zip(cells, _cells(value), strict=True):
                cell.cell_contents = copy(held, names)
            return copies[id(value)]
        if _is_users_module(value):
            module = copies[id(value)] = ModuleType(f"{value.__name__}_{id(copies)}")
            vars(module).update({name: copy(read, names) for name, read in _read_from(vars(value), names).items()})
            return copies.pop(id(value))  # another function may read other names from it
        return value.copy() if isinstance(value, np.ndarray) else value

    return copy(function, []), bool(jitted)
