"""Settings, with sliders, for the arguments of a user's prior and for their own `settings`."""

import math
from copy import copy
from numbers import Integral, Real
from typing import Any

import param

from explorer.core.settings import Positive
from explorer.errors import InputError
from explorer.priors.prior import Prior

ANY_NUMBER, ANY_INTEGER = (-1e300, 1e300), (-(10**15), 10**15)
_IMPORTANCE = {"scale": 0, "cov": 0, "loc": 2, "mean": 2}
REACH = 30  # a logarithmic slider goes this many times above and below its first value


def prior_knobs(prior: Prior) -> dict[str, param.Parameter]:
    arguments, knobs = prior.arguments(), {}
    # A page shows the first few, and a prior's width usually matters most.
    for key, value in sorted(arguments.items(), key=lambda item: _IMPORTANCE.get(_parts(item[0])[1], 1)):
        name, argument, place = _parts(key)
        law = prior.laws[name]
        family = getattr(law.family, "name", None) or type(law.family).__name__.removesuffix("_gen")
        doc = f"The {argument} of the {family} prior on {name}{place}."
        if not math.isfinite(value):
            continue
        if law.discrete and value.is_integer() and (argument == "loc" or not _allows(prior, key, value + 0.5)):
            knobs[key] = _integer(int(value), key, doc)
        elif argument in ("loc", "mean"):
            spread = arguments.get(f"{name}.cov{place}", max(abs(value), 1) ** 2) ** 0.5
            reach = 3 * arguments.get(f"{name}.scale{place}", arguments.get(f"{name}.scale", spread))
            knobs[key] = param.Number(
                value, bounds=ANY_NUMBER, softbounds=(value - reach, value + reach), label=key, doc=doc
            )
        else:
            knobs[key] = _real(value, key, doc, most=math.inf if value > 1 or _allows(prior, key, 1.5) else 1)
    return knobs


def _parts(key: str) -> tuple[str, str, str]:
    """Of ``slope.loc[2]``: slope, loc and [2]."""
    name, _, argument = key.rpartition(".")
    argument, bracket, place = argument.partition("[")
    return name, argument, bracket + place


def _allows(prior: Prior, key: str, value: float) -> bool:
    try:
        return bool(prior.replace({key: value}))
    except InputError:
        return False


def own_knob(name: str, value: Any) -> param.Parameter:
    """From a number, or from a `param.Number` whose bounds set the slider."""
    doc = "A setting of the model."
    if isinstance(value, param.Number) and not isinstance(value.default, bool) and isinstance(value.default, Real):
        knob, usual = copy(value), own_knob(name, value.default)
        knob.doc, knob.softbounds = value.doc or doc, _filled(value.softbounds or value.bounds, usual.softbounds)
        knob.bounds = _filled(value.bounds, usual.bounds)
        return knob
    if isinstance(value, bool):
        return param.Boolean(value, label=name, doc=doc)
    if isinstance(value, Integral):
        return _integer(int(value), name, doc)
    if isinstance(value, Real) and math.isfinite(value):
        return _real(float(value), name, doc)
    raise InputError(f"The setting {name!r} must be a finite number, not {value!r}. Put other things in data.")


def _filled(given: tuple | None, usual: tuple) -> tuple:
    return tuple(own if own is not None else other for own, other in zip(given or (None, None), usual, strict=True))


def _integer(value: int, label: str, doc: str) -> param.Integer:
    return param.Integer(
        value, bounds=ANY_INTEGER, softbounds=(max(value - 20, min(value, 0)), value + 20), label=label, doc=doc
    )


def _real(value: float, label: str, doc: str, most: float = math.inf) -> param.Number:
    if value > 0:
        return Positive(
            value, bounds=ANY_NUMBER, softbounds=(value / REACH, min(value * REACH, most)), label=label, doc=doc
        )
    reach = 3 * (abs(value) or 1)
    return param.Number(value, bounds=ANY_NUMBER, softbounds=(value - reach, value + reach), label=label, doc=doc)
