"""Compiling a user's function, and keeping the result only if it agrees with their Python."""

import linecache
import math
import re
import time
import warnings
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np

from explorer.errors import ModelError
from explorer.likelihoods.faults import explained, is_users, place
from explorer.likelihoods.lanes import AS_GOOD_AS_ZERO, SIGNATURE
from explorer.likelihoods.target import Likelihood, Target
from explorer.models.by_name import Header, unpacker
from explorer.models.cloning import compiled_copy, in_python, plain
from explorer.numerics.gaussian import normals
from explorer.numerics.jit import Floats
from explorer.priors.prior import Prior

TRIALS, FEWEST_TRIALS, TRIAL_SECONDS = 24, 3, 0.3
AGREEMENT = 1e-7


class Declined(Exception):
    """Why a function will run as Python."""


class Compiled(NamedTuple):
    """A `numba.cfunc`, or else None, a notice that says why, and the functions to call from Python."""

    function: Any
    notice: str = ""
    fallbacks: tuple[Callable, ...] = ()

    @classmethod
    def declined(cls, role: str, reason: str, functions: Sequence[Callable]) -> "Compiled":
        notice = f"The {role} runs as plain Python, which is right but slower, because {reason}."
        return cls(None, notice, tuple(in_python(function, fast_helpers=True) for function in functions))


def compilable(function: Callable, in_loop: bool = False) -> Any:
    if getattr(function, "__module__", "") == "numpy" and not isinstance(function, FunctionType):  # summary=np.mean
        return numba.njit(lambda values: function(values))
    if not isinstance(function := plain(function), FunctionType):
        raise Declined(f"it is a {type(function).__name__} rather than a plain function")
    return compiled_copy(function, in_loop)


def as_cfunc(guarded: Callable, signature: Any, users: Callable) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", numba.NumbaWarning)
            return numba.cfunc(signature, error_model="numpy")(guarded)
    except Exception as error:  # numba raises many kinds
        raise Declined(f"numba cannot compile {_culprit(str(error), plain(users))}") from error


def compile_likelihood(
    functions: Sequence[Any], python: Callable[[Floats], float], prior: Prior, header: Header
) -> Any:
    if prior.in_python:
        raise Declined("a prior is a Python function. With ex.Given it could be compiled")
    copy, arguments = compilable(functions[0].code), unpacker(prior.layout, header.kinds)

    def guarded(theta: Floats, words: Floats, _: Any) -> float:
        try:
            return copy(*arguments(theta, words))
        except Exception:
            return math.inf  # always a fault, which Python then replays to find the line

    compiled = as_cfunc(guarded, SIGNATURE, functions[0].code)
    if difference := _first_difference(compiled, python, prior, header):
        raise Declined(f"its compiled form gave another value {difference}")
    return compiled


def _culprit(message: str, function: FunctionType) -> str:
    """numba names the innermost line first."""
    places = [(name, int(line)) for name, line in re.findall(r'File "(.+?)", line (\d+)', message)]
    own = function.__code__.co_filename, function.__code__.co_firstlineno
    filename, line = next(
        ((name, line) for name, line in places if is_users(name) and "site-packages" not in name), own
    )
    return place(filename, line, linecache.getline(filename, line))


def _first_difference(compiled: Any, python: Callable[[Floats], float], prior: Prior, header: Header) -> str:
    """Try both at draws from the prior. What Python raises where compiled code carries on is the user's to fix."""
    target = Target(prior, Likelihood(compiled=compiled, data=header.words, python=lambda _: math.nan), 0, 1)
    began = time.monotonic()
    for trial, z in enumerate(normals(target.stream, TRIALS, prior.dimension)):
        if trial >= FEWEST_TRIALS and time.monotonic() > began + TRIAL_SECONDS:
            break
        try:
            ours = target.log_likelihood(z[None])[0]
        except ModelError:
            ours = math.nan
        try:
            with np.errstate(all="ignore"):
                theirs = python(theta := prior.from_normal(z))
        except Exception as error:
            if math.isfinite(ours):
                raise ModelError(f"At {prior.describe(theta)}, {explained(None, theta, error)[0]}") from error
            continue
        both_zero, both_faulty = ours < AS_GOOD_AS_ZERO > theirs, math.isnan(ours) and not theirs < math.inf
        if not (both_zero or both_faulty or math.isclose(ours, theirs, rel_tol=AGREEMENT, abs_tol=AGREEMENT)):
            return f"at {prior.describe(theta)}: {ours:.8g} rather than {theirs:.8g}"
    return ""
