"""How kernels are compiled, cached and handed to one another.

A kernel releases the GIL and never allocates: results go into arrays that the caller owns, and working space
comes from `local`. That lets numba drop reference counting, which costs more than the arithmetic in short calls.
"""

import hashlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, reduce
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic
from numpy.typing import NDArray
from platformdirs import user_cache_path

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

CACHES_KEPT = 6

#: For a constant argument of a kernel, which numba would otherwise compile anew for that very value.
any_integer = cast(Callable[[int], int], np.int64)


@cache
def cache_folder() -> Path:
    """The folder of compiled kernels, named after the source that defines them.

    numba notices an edit to a kernel's own file but not to a file it calls into, so any edit starts a new folder.
    """
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {numba.config.CPU_NAME}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        if b"@kernel" in (source := path.read_bytes()):
            digest.update(f"{path} {path.stat().st_mtime}".encode() + source)
    root = Path(numba.config.CACHE_DIR or user_cache_path()) / "bayes-explorer"
    folder = root / digest.hexdigest()[:16]
    with suppress(OSError):  # numba falls back on a place of its own if this one is read-only
        folder.mkdir(parents=True, exist_ok=True)
        folder.touch()
        for old in sorted(root.iterdir(), key=lambda path: path.stat().st_mtime)[:-CACHES_KEPT]:
            shutil.rmtree(old)
    return folder


@contextmanager
def cached_in_folder() -> Iterator[None]:
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        yield
    finally:
        numba.config.CACHE_DIR = users_folder


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        with cached_in_folder():
            compiler = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False, **options)
            return cast(Function, compiler(function))

    return decorate


# Full fastmath would discard the checks for NaN and infinity, so flags are chosen one by one.
_HELPER = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

#: ``@kernel``: callable from Python and from other kernels.
kernel = _compiler(fastmath={"contract"})
#: ``@kernel_part``: callable from kernels only, which compiles in half the time.
kernel_part = _compiler(fastmath={"contract"}, **_HELPER)
#: ``@kernel_inline``: a part that is copied into its callers, for short bodies in hot loops.
kernel_inline = _compiler(fastmath={"contract"}, forceinline=True, **_HELPER)
#: ``@kernel_pasted``: a part that numba pastes into its callers. Every layer of calls makes the compiler optimise
#: all the code beneath it again, so this is for thin layers over heavy kernels. It must not call `local`, because
#: pasted into a loop that would grow the stack.
kernel_pasted = _compiler(inline="always", **_HELPER)
#: ``@kernel_reduction``: an inlined part whose sums may be reordered, so that they vectorise.
kernel_reduction = _compiler(fastmath={"contract", "reassoc", "nsz"}, forceinline=True, **_HELPER)


@cache
def typed(function: Function, signature: Any) -> Function:
    """Compile a kernel for one signature only.

    Kernels passed to it then travel as function pointers, so it is compiled and cached once for all models.
    """
    dispatcher = cast(Any, function)
    with global_compiler_lock:  # another thread may have done it meanwhile, and a second time is refused
        if not dispatcher.signatures:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
    return function


class _CompilerWatch(event.Listener):
    """Adds up the time in which any thread is compiling a kernel or loading one from the cache."""

    def __init__(self) -> None:
        self.depth, self.since, self.spent = 0, 0.0, 0.0

    def on_start(self, _: Any) -> None:
        if not self.depth:
            self.since = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if not self.depth:
            self.spent += time.perf_counter() - self.since


_watch = _CompilerWatch()
event.register("numba:compiler_lock", _watch)


def clock() -> float:
    """Seconds on a clock that stands still during compilation."""
    return (_watch.since if _watch.depth else time.perf_counter()) - _watch.spent


@intrinsic
def usually(_: Any, condition: Any) -> Any:
    """The condition itself. The compiler then keeps the other branch, and its demand for registers, out of the way."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bit = values[0].type
        expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
        return builder.call(expect, [values[0], bit(1)])

    return types.boolean(types.boolean), generate


def stack_array(dtype: Any, *shape: Any) -> Any:
    """The signature and code of an intrinsic that makes an unset array on the stack."""
    array_type = types.Array(dtype, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, sizes: Any) -> Any:
        item = context.get_data_type(dtype)
        memory = builder.alloca(item, size=reduce(builder.mul, sizes))
        memory.align = 64
        itemsize = context.get_constant(types.intp, context.get_abi_sizeof(item))
        strides = [reduce(builder.mul, sizes[axis + 1 :], itemsize) for axis in range(len(sizes))]
        array = context.make_array(array_type)(context, builder)
        context.populate_array(array, data=memory, shape=sizes, strides=strides, itemsize=itemsize, meminfo=None)
        return array._getvalue()

    return array_type(*[types.intp] * len(shape)), generate


# Stack arrays last until their kernel returns, so never ask for one inside a loop.
local = intrinsic(lambda _, length: stack_array(types.float64, length))
local_matrix = intrinsic(lambda _, rows, columns: stack_array(types.float64, rows, columns))
local_singles = intrinsic(lambda _, length: stack_array(types.float32, length))
local_words = intrinsic(lambda _, length: stack_array(types.uint64, length))
local_integers = intrinsic(lambda _, length: stack_array(types.int64, length))
