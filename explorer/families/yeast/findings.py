"""What a fit says of each strain and colony, and whether the model suits the plate."""

from typing import Any

import numpy as np

from explorer.families.yeast.growth import fitness
from explorer.families.yeast.likelihood import CAPACITY, RATE, forecast_errors
from explorer.families.yeast.model import AFFECTED, LEVELS, SPREADS, Model, effects_in
from explorer.families.yeast.plate import Plate, on_rim
from explorer.numerics.jit import Floats

#: A strain is selected if it more likely differs than not.
THRESHOLD = 0.5
TARGETED = "the posterior under the linear noise approximation to each colony's growth"
GRAVE_BIAS, GRAVE_CORRELATION, GRAVE_EDGE, PLATEAU = 0.05, 0.2, 0.15, 0.5


def annotate(result: Any, model: Model, traits: Floats, noises: Floats) -> None:
    """`traits` and `noises` are posterior means."""
    plate = result.problem.plate
    result.targeted = TARGETED
    result.traces["traits"] = traits
    if not result.log_likelihood.size:
        return
    effects, levels = effects_in(result.points), result.points[..., LEVELS:SPREADS].mean(axis=(0, 1))
    chances, shifts = (effects[..., RATE, :] != 0).mean(axis=(0, 1)), effects.mean(axis=(0, 1))
    selected = chances > THRESHOLD
    of_strains = np.repeat(levels[:, None], len(chances), axis=1)
    of_strains[:AFFECTED] += shifts
    errors = forecast_errors(model.gaps, model.log_sizes, traits, noises)
    result.extras |= {
        "selected": [plate.strains[strain] for strain in np.flatnonzero(selected)],
        "expected_false": float((1 - chances[selected]).sum()),
        "error_correlation": _correlation(errors),
        "strains": {
            "strain": list(plate.strains),
            "colonies": plate.replicates,
            "chance": chances,
            "rate_ratio": np.exp(shifts[RATE]),
            "capacity_ratio": np.exp(shifts[CAPACITY]),
            "fitness": fitness(of_strains),
        },
        "colonies": {
            "colony": list(plate.colonies),
            "strain": [plate.strains[strain] for strain in plate.strain_of],
            **dict(zip(("rate", "capacity", "first_size"), np.exp(traits), strict=True)),
            "fitness": fitness(traits),
        },
    }
    _criticise(result, plate, traits, noises[0] ** 2 / (4 * np.exp(levels[RATE])), int(np.isfinite(errors).sum()))


def _criticise(result: Any, plate: Plate, traits: Floats, bias: float, scans: int) -> None:
    # On the plateau the true mean log size lies about s²/4r below the noiseless path, which the fit puts down to K.
    if bias > GRAVE_BIAS:
        result.doubts.append(
            "Growth is too noisy for the linear noise approximation: capacities may be too low by "
            f"{-np.expm1(-bias):.0%} or more."
        )
    correlation = result.extras["error_correlation"]
    if correlation > max(GRAVE_CORRELATION, 4 / np.sqrt(scans)):
        result.remarks.append(
            f"The curves are not logistic: successive forecast errors have a correlation of {correlation:.2f}. "
            "Read rates and capacities as summaries, whose intervals may be too narrow."
        )
    if np.median(np.nanmax(plate.log_sizes, axis=0) - traits[CAPACITY]) < np.log(PLATEAU):
        result.remarks.append("Most colonies are far from their plateau, so capacities are poorly known.")
    if plate.placed and abs(edge := _edge(traits[CAPACITY], on_rim(plate.places))) > GRAVE_EDGE:
        result.remarks.append(
            f"Colonies on the rim reach {np.exp(edge):.2f} times the capacity of the rest. The model ignores places, "
            "so a strain with every colony on the rim may be selected for that alone."
        )


def _edge(values: Floats, rim: np.ndarray) -> float:
    """The rim's excess, by medians so that a few odd strains do not count, or 0 if there are too few to tell."""
    return float(np.median(values[rim]) - np.median(values[~rim])) if min(rim.sum(), (~rim).sum()) >= 12 else 0.0


def _correlation(errors: Floats) -> float:
    """Between each forecast error and the colony's next, about their true mean of 0."""
    squeezed = np.take_along_axis(errors, np.argsort(np.isnan(errors), axis=0, kind="stable"), axis=0)
    return float(np.nanmean(squeezed[1:] * squeezed[:-1]) / np.nanmean(errors**2))
