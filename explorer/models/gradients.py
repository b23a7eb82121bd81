"""The gradient of a user's log-likelihood: automatic or their own, and checked against differences either way."""

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.errors import ModelError
from explorer.likelihoods.faults import described
from explorer.likelihoods.lanes import AS_GOOD_AS_ZERO, built_in, evaluate_one
from explorer.likelihoods.target import GRADIENT_SIGNATURE, Gradient
from explorer.models.autodiff.recording import recorded
from explorer.models.autodiff.writing import Writer
from explorer.models.by_name import Header, unpacker
from explorer.models.catching import call_by_address_or_return
from explorer.models.cloning import fingerprint, in_python, plain
from explorer.models.compiling import FEWEST_TRIALS, TRIAL_SECONDS, Declined, as_cfunc, compilable
from explorer.models.definition import Function
from explorer.models.simulating import numbers_in, store
from explorer.numerics import tape
from explorer.numerics.gaussian import normals
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.priors.prior import Prior
from explorer.priors.pulling import pulled_back, scoring
from explorer.simulators.source import DONE

if TYPE_CHECKING:
    from explorer.models.model import Model

#: Points are drawn from the prior's middle, where a likelihood is least likely to overflow.
MOST_TRIALS, MOST_DRAWS, NARROWING = 8, 512, 0.7
#: A record's values are checked in the tails too, at draws that are this much wider, within this reach in z.
FAR_TRIALS, WIDENING, REACH = 24, 3.0, 6.0
#: Differences are taken at both, in standard normals, and the gap between them shows their own error.
SPACINGS = np.array([1e-4, 1e-5])
AGREEMENT, ROUNDING = 1e-4, 1e-14
#: Recording takes some 20 µs a step. Code on whole arrays has only a few.
MOST_STEPS, FEW_STEPS = 500_000, 300
#: With no more parameters than this, differences cost too little to mention.
FEW = 3


def gradient_of(model: "Model", compiled: bool) -> Gradient:
    """Only a likelihood that is `compiled` is recorded, since it can depend on nothing but its arguments."""
    given, recordable = model.definition.gradient, compiled and not model.prior.discrete.any()
    if not given:
        return _remembered(model) if recordable else Gradient()
    points = _trial_points(model)
    if message := _disagreement(model, _in_python(model, in_python(given.code, fast_helpers=False)), points):
        raise ModelError(message)
    if recordable and (automatic := _remembered(model)).compiled:
        return automatic
    compile = partial(_compiled, points=model.prior.from_normal(points))
    prepared = model._prepared("gradient", [given], partial(_in_python, model), compile)
    prepared["python"] = partial(_or_nan, prepared["python"])
    return Gradient(**prepared)


def _remembered(model: "Model") -> Gradient:
    """A record holds the settings and globals as constants, so it lasts until one changes."""
    definition, function = model.definition, model.definition.log_likelihood
    assert function
    key = fingerprint(function.code), tuple(getattr(model, name) for name in definition.settings)
    if (latest := definition.recorded)[0] != key:
        latest = definition.recorded = key, _automatic(model, function, rivalled=bool(definition.gradient))
    return latest[1]


def _automatic(model: "Model", function: Function, rivalled: bool) -> Gradient:
    """If it is `rivalled` by the user's own, it must be sure to be quicker: whole arrays, and the value with them."""
    prior, arguments = model.prior, model._compiled_arguments(function.extras)
    try:
        record, result = recorded(plain(function.code), prior, arguments, FEW_STEPS if rivalled else MOST_STEPS)
    except Exception as error:  # traced numbers can be refused in many ways
        where_and_why = described(error).removeprefix(type(error).__name__).rstrip(".")
        return _by_differences(prior, f"the likelihood could not be differentiated{where_and_why}")
    if rivalled and not record.faithful:
        return Gradient()
    writer = Writer(record, result)
    if writer.cost > (1 + prior.dimension) * writer.plain_cost:  # differences are quicker, with few parameters
        return Gradient()
    player, data = built_in(tape.value_and_gradient, GRADIENT_SIGNATURE), writer.packed(gives_value=True)

    def played(theta: Floats) -> tuple[float, Floats]:
        out = np.empty(len(theta))
        return evaluate_one(player.address, data, out, theta.copy()), out  # type: ignore[arg-type]

    points = _trial_points(model)
    values = [played(theta)[0] for theta in prior.from_normal(points)]
    if not len(points) or not np.allclose(values, model.target(0, 1).log_likelihood(points), 1e-8, 1e-8):
        return _by_differences(prior, "the record of the likelihood gave other values")
    if _disagreement(model, lambda theta: played(theta)[1], points[:FEWEST_TRIALS]):
        return _by_differences(prior, "the record of the likelihood gave other slopes")
    if not (record.faithful and _holds_far_out(model, lambda theta: played(theta)[0])):
        data = writer.packed(gives_value=False)
    return Gradient(compiled=player, data=data, way="automatic")


def _holds_far_out(model: "Model", value_at: Callable[[Floats], float]) -> bool:
    """Wherever the record gives a value, that replaces the likelihood's. A guard may act only in the prior's tails."""
    far = np.clip(WIDENING * normals(streams(0, "far out", 1)[0], FAR_TRIALS, model.prior.dimension), -REACH, REACH)
    values = np.array([value_at(theta) for theta in model.prior.from_normal(far)])
    given = (values >= AS_GOOD_AS_ZERO) & (values < np.inf)
    try:
        return np.allclose(values[given], model.target(0, 1).log_likelihood(far[given]), 1e-6, 1e-6)
    except ModelError:
        return False


def _by_differences(prior: Prior, reason: str) -> Gradient:
    notice = f"The gradient comes from differences, which is right but slower, because {reason}."
    return Gradient(remarks=(notice,) * (prior.dimension > FEW))


def _in_python(model: "Model", code: Callable) -> Callable[[Floats], Floats]:
    assert model.definition.gradient
    return partial(_as_numbers, model._with_theta(model.definition.gradient, code, model._modelled()), model.prior)


def _as_numbers(function: Callable, prior: Prior, theta: Floats) -> Floats:
    value = function(theta)
    if isinstance(value, Mapping):
        if set(value) != set(prior.layout):
            raise TypeError(f"it must give a derivative for each of {', '.join(prior.layout)}, not {list(value)}")
        value = [value[name] for name in prior.layout]
    if len(numbers := numbers_in(value, "it")) != prior.dimension:
        raise TypeError(f"it must give one number for each of the prior's {prior.dimension}, not {len(numbers):,}")
    return numbers.astype(float)


def _or_nan(function: Callable[[Floats], Floats], theta: Floats) -> Floats:
    """Where it fails during a run, differences stand in, as they do for compiled code."""
    try:
        return function(theta)
    except Exception:
        return np.full(len(theta), np.nan)


def _trial_points(model: "Model") -> Floats:
    """Some z at which the likelihood is not zero."""
    target, found = model.target(0, 1), []
    draws = NARROWING * normals(streams(0, "gradient", 1)[0], MOST_DRAWS, target.dimension)
    for batch in np.split(draws, MOST_DRAWS // MOST_TRIALS):
        found += list(batch[target.log_likelihood(batch) > -np.inf])
        if len(found) >= FEWEST_TRIALS:
            break
    return np.reshape(found[:MOST_TRIALS], (-1, target.dimension))


def _disagreement(model: "Model", gradient: Callable[[Floats], Floats], points: Floats) -> str:
    """With differences, if there is any. One is forgiven, since a point may lie on a kink."""
    target, prior, began, wrong = model.target(0, 1), model.prior, time.monotonic(), []
    scores_from, steps = scoring(prior.transform), SPACINGS[:, None, None] * np.eye(prior.dimension)
    for trial, z in enumerate(points):
        if trial >= FEWEST_TRIALS and time.monotonic() > began + TRIAL_SECONDS:
            break
        theta = prior.from_normal(z)
        try:
            with np.errstate(all="ignore"):
                given = gradient(theta)
        except Exception as error:
            raise ModelError(f"At {prior.describe(theta)}, the gradient raised {described(error)}") from error
        pulled = partial(pulled_back, prior, scores_from, z, theta)
        values = target.log_likelihood(np.stack([z + steps, z - steps]).reshape(-1, len(z))).reshape(2, 2, -1)
        if not np.isfinite(values).all():
            continue
        rough, fine = (values[0] - values[1]) / (2 * SPACINGS[:, None])
        allowed = AGREEMENT * np.abs(fine) + 10 * np.abs(rough - fine) + ROUNDING * np.abs(values).max() / SPACINGS[1]
        miss = fine - pulled(np.nan_to_num(given))
        if len(bad := np.flatnonzero(~np.isfinite(given) | (np.abs(miss) > allowed + 1e-9))):
            last = bad[-1]  # a mistake passes back to the numbers on which its own depends
            right = np.nan_to_num(given[last]) + miss[last] / pulled(np.eye(len(z))[last])[last]
            hint = "Is its sign reversed? " * math.isclose(right, -given[last], rel_tol=0.01)
            wrong.append(
                f"The gradient disagrees with the log-likelihood. At {prior.describe(theta)}, it gives "
                f"{given[last]:.6g} for {prior.names[last]}, but differences give {right:.6g}. {hint}"
                "It must be the derivative of the log-likelihood alone, without the prior, in the prior's order. "
                "Leave it out to have it found for you."
            )
        if len(wrong) >= min(2, len(points)):
            return wrong[0]
    return ""


def _compiled(functions: Any, python: Callable[[Floats], Floats], prior: Prior, header: Header, points: Floats) -> Any:
    if prior.in_python:
        raise Declined("a prior is a Python function")
    copy, arguments = compilable(functions[0].code, by_arrays=True), unpacker(prior.layout, header.kinds)

    def guarded(theta: Floats, words: Floats, out: Floats) -> float:
        out[0] = math.nan  # what is left if a solver fails
        try:
            if store(call_by_address_or_return(copy, arguments(theta, words), math.nan, math.nan), out) != DONE:
                out[0] = math.nan
        except Exception:
            out[0] = math.nan
        return math.nan

    compiled = as_cfunc(guarded, GRADIENT_SIGNATURE, functions[0].code)
    for theta in points[:FEWEST_TRIALS]:
        evaluate_one(compiled.address, header.words, ours := np.empty(len(theta)), theta.copy())  # type: ignore[arg-type]
        with np.errstate(all="ignore"):
            theirs = _or_nan(python, theta)
        if np.isfinite(theirs).all() and not np.allclose(ours, theirs, 1e-6, 1e-9 * np.abs(theirs).max()):
            raise Declined(f"its compiled form gave other values at {prior.describe(theta)}")
    return compiled
