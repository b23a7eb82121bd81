"""A cap on the arrays that one piece of work holds, enforced before they are allocated.

Kernels never allocate, so NumPy's allocator sees nearly all of a run's memory. NumPy lets each context have an
allocator of its own (NEP 49), and hands every array back to the one that made it.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from explorer.errors import InputError
from explorer.numerics.jit import cached_in_folder

SET_HANDLER = 304  # the place of PyDataMem_SetHandler in NumPy's C API
HEADER = 16  # bytes before each block, which hold its size: NumPy's own count at `free` may be off
HELD, MOST, PEAK = range(3)

_word, _address, _object = types.intp, ctypes.c_void_p, ctypes.py_object
_raw_calloc = types.ExternalFunction("PyMem_RawCalloc", _word(_word, _word))
_raw_realloc = types.ExternalFunction("PyMem_RawRealloc", _word(_word, _word))
_raw_free = types.ExternalFunction("PyMem_RawFree", types.void(_word))
_owner_of = types.ExternalFunction("PyCapsule_GetContext", _word(_word))
_release = types.ExternalFunction("Py_DecRef", types.void(_word))


@intrinsic
def _words_at(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(_word)(address), generate


@numba.njit(inline="always")
def _charge(ledger: int, block: int, size: int, zeroed: bool) -> int:
    """A block of this size in place of `block`, if any. It is 0 if that would be too much."""
    books, start = _words_at(ledger), block - HEADER if block else 0
    others = books[HELD] - (_words_at(start)[0] if block else 0)
    if size > books[MOST] - others:
        return 0
    start = _raw_calloc(size + HEADER, 1) if zeroed else _raw_realloc(start, size + HEADER)
    if not start:
        return 0
    _words_at(start)[0] = size
    books[HELD] = others + size
    books[PEAK] = max(books[PEAK], others + size)
    return start + HEADER


def _malloc(ledger: int, size: int) -> int:
    return _charge(ledger, 0, size, False)


def _calloc(ledger: int, count: int, size: int) -> int:
    return _charge(ledger, 0, count * size, True)


def _realloc(ledger: int, block: int, size: int) -> int:
    return _charge(ledger, block, size, False)


def _free(ledger: int, block: int, _: int) -> None:
    if block:
        _words_at(ledger)[HELD] -= _words_at(block - HEADER)[0]
        _raw_free(block - HEADER)


def _forget(capsule: int) -> None:
    _release(_owner_of(capsule))


@cache
def _compiled(function: Callable) -> Any:
    gives = types.void if function in (_free, _forget) else _word
    with cached_in_folder():
        return numba.cfunc(gives(*[_word] * function.__code__.co_argcount), cache=True)(function)


def _python_api(name: str, *signature: Any) -> Any:
    return ctypes.PYFUNCTYPE(*signature)((name, ctypes.pythonapi))


_new_capsule = _python_api("PyCapsule_New", _object, _address, _address, _address)
_set_owner = _python_api("PyCapsule_SetContext", ctypes.c_int, _object, _object)
_retain = _python_api("Py_IncRef", None, _object)
_numpy_api = _python_api("PyCapsule_GetPointer", ctypes.POINTER(_address), _object, _address)
_set_handler = ctypes.PYFUNCTYPE(_object, _object)(_numpy_api(_multiarray_umath._ARRAY_API, None)[SET_HANDLER])


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler, followed by the books that its functions keep."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("ledger", _address),
        ("functions", _address * 4),
        ("books", ctypes.c_ssize_t * 3),
    )


class Allowance:
    """Arrays made inside `charged` count against `most` bytes until they are freed, wherever that happens."""

    def __init__(self, most: int, refusal: str) -> None:
        self._refusal = refusal
        self._handler = _Handler(name=b"mem_handler", version=1, books=(0, most, 0))
        self._capsule: Any = None

    @property
    def held(self) -> int:
        return self._handler.books[HELD]

    @property
    def peak(self) -> int:
        return self._handler.books[PEAK]

    @contextmanager
    def charged(self) -> Iterator[None]:
        """An array that does not fit raises `InputError`. Threads that copy the context are charged too."""
        self._capsule = self._capsule or self._installable()
        before = _set_handler(self._capsule)
        try:
            yield
        except MemoryError:
            raise InputError(self._refusal) from None
        finally:
            _set_handler(before)

    def _installable(self) -> Any:
        """Arrays keep the capsule alive, and the capsule keeps the handler, whose first field is also its name."""
        handler, place = self._handler, ctypes.addressof(self._handler)
        handler.ledger = ctypes.addressof(handler.books)
        handler.functions[:] = [_compiled(function).address for function in (_malloc, _calloc, _realloc, _free)]
        capsule = _new_capsule(place, place, _compiled(_forget).address)
        _retain(handler)
        _set_owner(capsule, handler)
        return capsule
