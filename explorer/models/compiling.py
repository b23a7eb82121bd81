"""Compiling a user's function, and keeping the result only if it agrees with their Python."""

import dis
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

from explorer.core.bytecode import nested
from explorer.errors import ModelError
from explorer.likelihoods.faults import explained, is_users, place
from explorer.likelihoods.lanes import AS_GOOD_AS_ZERO, SIGNATURE, TOO_STIFF, UNSOLVED, evaluate_one
from explorer.models import ode  # noqa: F401 (numba must know solve_ode before it meets `ex.solve_ode`)
from explorer.models.by_name import Header, unpacker
from explorer.models.catching import call_or_return
from explorer.models.cloning import compiled_copy, in_python, plain, with_helpers
from explorer.numerics.gaussian import normals
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.priors.prior import Prior

TRIALS, FEWEST_TRIALS, TRIAL_SECONDS = 24, 3, 0.3
AGREEMENT, NUDGE = 1e-7, 1e-12
SCIPY_SOLVERS = ("solve_ivp", "odeint")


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


def compilable(function: Callable, in_loop: bool = False, by_arrays: bool = False) -> Any:
    if getattr(function, "__module__", "") == "numpy" and not isinstance(function, FunctionType):  # summary=np.mean
        return numba.njit(lambda values: function(values))
    if not isinstance(function := plain(function), FunctionType):
        raise Declined(f"it is a {type(function).__name__} rather than a plain function")
    if line := _scipy_solver_in(function):
        advice = "Unless the system is stiff, ex.solve_ode does the same work and compiles"
        raise Declined(f"numba cannot compile SciPy's solver on {line}. {advice}")
    return compiled_copy(function, in_loop, by_arrays)


def _scipy_solver_in(function: FunctionType) -> str:
    """The line that names one, if any. numba would take far longer to find that it cannot compile it."""
    functions = with_helpers(function)
    unclaimed = set(SCIPY_SOLVERS) - {each.__code__.co_name for each in functions}
    for each in functions:
        names = unclaimed | {name for name, value in each.__globals__.items() if _is_scipy_solver(value)}
        for code in nested(each.__code__):
            for step in dis.get_instructions(code) if names.intersection(code.co_names) else ():
                if step.opcode in dis.hasname and step.argval in names and step.positions:
                    line = step.positions.lineno or code.co_firstlineno
                    return place(code.co_filename, line, linecache.getline(code.co_filename, line))
    return ""


def _is_scipy_solver(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__name__ in SCIPY_SOLVERS and value.__module__.startswith("scipy")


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
    copy, arguments = compilable(functions[0].code, by_arrays=True), unpacker(prior.layout, header.kinds)

    def guarded(theta: Floats, words: Floats, _: Any) -> float:
        try:
            return call_or_return(copy, arguments(theta, words), UNSOLVED, TOO_STIFF)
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
    stream, began = streams(0, "sampler", 1)[0], time.monotonic()
    for trial, theta in enumerate(prior.from_normal(normals(stream, TRIALS, prior.dimension))):
        if trial >= FEWEST_TRIALS and time.monotonic() > began + TRIAL_SECONDS:
            break
        ours = evaluate_one(compiled.address, header.words, stream, theta.copy())
        if ours == TOO_STIFF:  # Python would take seconds to use up its steps
            continue
        try:
            with np.errstate(all="ignore"):
                theirs = python(theta)
        except Exception as error:
            if AS_GOOD_AS_ZERO <= ours < math.inf:
                raise ModelError(f"At {prior.describe(theta)}, {explained(None, theta, error)[0]}") from error
            continue
        both_zero, both_faulty = ours < AS_GOOD_AS_ZERO > theirs, not (ours < math.inf or theirs < math.inf)
        if both_zero or both_faulty or math.isclose(ours, theirs, rel_tol=AGREEMENT, abs_tol=AGREEMENT):
            continue
        if not abs(ours - theirs) <= 10 * _rounding_noise(python, theta, theirs, prior):
            return f"at {prior.describe(theta)}: {ours:.8g} rather than {theirs:.8g}"
    return ""


def _rounding_noise(python: Callable[[Floats], float], theta: Floats, value: float, prior: Prior) -> float:
    """How far the last digits of theta move the value. Rounding can change all of an adaptive solver's steps."""
    try:
        with np.errstate(all="ignore"):
            nearby = [python(theta * (1 + times * NUDGE * ~prior.discrete)) for times in (-2, -1, 1, 2)]
    except Exception:
        return 0.0
    return max(abs(each - value) for each in nearby) if np.all(np.abs([value, *nearby]) < -AS_GOOD_AS_ZERO) else 0.0
