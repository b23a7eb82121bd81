"""Logistic growth: its curve, its fitness score, and simulated plates."""

import math
from typing import Any

import numpy as np

from explorer.families.yeast.plate import Plate, in_rows, on_rim
from explorer.numerics.gaussian import normals, uniforms
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream, streams

#: The simulated plate's usual rate (a day), capacity and first size.
USUAL = np.log([3.0, 0.15, 0.001])
SCANS_A_DAY, SUBSTEPS = 4, 8
#: What the strains that differ add to the log rate and log capacity, in turn, as multiples of `effect`.
PATTERN = np.array([(-1, 0), (0, -1), (-0.7, -0.7), (0.6, 0), (0, 0.6), (-0.3, -0.3)])


def log_curve(traits: Floats, elapsed: Any) -> Floats:
    """The log of the noiseless size. `traits` holds the logs of r, K and the first size along its first axis."""
    rate, capacity, first = np.exp(traits)
    faded = np.exp(-rate * elapsed)
    return -np.log(faded / first + (1 - faded) / capacity)


def fitness(traits: Floats) -> Floats:
    """The first doubling's speed times the number of doublings, or 0 for a colony that never doubles."""
    rate, capacity, first = np.exp(traits)
    with np.errstate(invalid="ignore", divide="ignore"):
        speed = rate / np.log(2 * (capacity - first) / (capacity - 2 * first))
    return np.where(capacity > 2 * first, speed * np.log2(capacity / first), 0.0)


def grow(traits: Floats, times: Floats, process: float, stream: Stream) -> Floats:
    """Log sizes (times, colonies) from the stochastic model itself, not its approximation.

    Exact logistic growth alternates with exact geometric noise (Strang's splitting), so sizes stay positive.
    """
    rate, capacity, size = np.exp(traits)
    path = [size]
    for gap in np.diff(times):
        step = gap / SUBSTEPS
        faded = np.exp(-rate * step / 2)
        filled = (1 - faded) / capacity
        for shock in np.exp(process * math.sqrt(step) * normals(stream, SUBSTEPS, len(size)) - process**2 * step / 2):
            size = shock / (faded / size + filled)
            size = 1 / (faded / size + filled)
        path.append(size)
    return np.log(path)


def simulated_plate(settings: Any) -> Plate:
    """Each source of chance has its own stream, so that a change to one setting leaves the rest of the plate alone."""
    choosing, placing, varying, growing, measuring = streams(settings.plate_seed, "yeast plate", 5)
    strains, count = settings.strains, settings.strains * settings.replicates
    chosen = np.argsort(uniforms(choosing, strains))[: settings.differing]
    effects = np.zeros((3, strains))
    effects[:2, chosen] = settings.effect * np.resize(PATTERN, (len(chosen), 2)).T

    strain_of, places = np.arange(count) // settings.replicates, in_rows(count)
    if settings.scattered:
        places = places[:, np.argsort(uniforms(placing, count))]
    traits = USUAL[:, None] + effects[:, strain_of] + settings.colony_spread * normals(varying, 3, count)
    traits[1] += settings.edge_effect * on_rim(places)

    times = np.arange(round(settings.days * SCANS_A_DAY) + 1) / SCANS_A_DAY
    log_sizes = grow(traits, times, settings.process_noise, growing)
    names = tuple(f"S{strain + 1}" for strain in range(strains))
    return Plate(
        times=times,
        log_sizes=log_sizes + settings.measurement_noise * normals(measuring, *log_sizes.shape),
        colonies=tuple(f"{names[strain]}_{c % settings.replicates + 1}" for c, strain in enumerate(strain_of)),
        strains=names,
        strain_of=strain_of,
        places=places,
        true_effects=effects[:2],
    )
