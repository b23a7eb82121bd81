"""How many sweeps an auxiliary chain needs to forget where it began."""

import math
from collections.abc import Callable

import numpy as np

from explorer.numerics.jit import Floats
from explorer.numerics.ranks import ess_and_rhat
from explorer.numerics.threads import mapped
from explorer.samplers.constants.problem import Field
from explorer.samplers.constants.replica import Replica

#: After two integrated autocorrelation times, a chain keeps about a fiftieth of its memory.
TIMES = 2.0
#: A check looks at S this many times in each auxiliary length, and lasts from the fewest to the most such lengths.
LOOKS, FEWEST_LENGTHS, MOST_LENGTHS, CHECK_COST = 8, 64, 1000, 1e7
#: A start still shows if it shifts S by this many standard errors, and this many standard deviations too.
SURE, MATTERS = 4.0, 0.15
MOST_GROWTH, MOST_COST = 256, 1e8


def longest(field: Field) -> int:
    return int(np.clip(MOST_COST / field.sweep_cost, field.sweeps, MOST_GROWTH * field.sweeps))


def principal_axes(values: Floats) -> Floats:
    """Rows that map differences between (count, dimension) values to uncorrelated numbers of variance 1."""
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1.0)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(values / spread, rowvar=False)))
    return np.ascontiguousarray((axes / np.sqrt(np.where(variances > 1e-9, variances, 1.0))).T / spread)


def sweeps_needed(
    field: Field, replicas: list[Replica], theta: Floats, guess: int, threads: int, rough: bool = False
) -> int:
    """Long runs give the autocorrelation time. Short ones then show whether the start is unusual enough to outlast it.

    The answer is at most four times the guess, since a check of this length can see no further. A `rough` check is
    the shortest that there is.
    """

    def from_each(task: Callable[[Replica], Floats]) -> Floats:
        return np.array(mapped(task, replicas, threads))

    lengths = (
        FEWEST_LENGTHS if rough else np.clip(CHECK_COST / (guess * field.sweep_cost), FEWEST_LENGTHS, MOST_LENGTHS)
    )
    each, gap = math.ceil(lengths / len(replicas)), math.ceil(guess / LOOKS)
    looks = math.ceil(guess / gap)
    long = from_each(lambda replica: replica.series(field, theta, gap, (each + 4) * looks + 8, 1))[:, 4 * looks :]
    flat = long.reshape(-1, len(theta))
    axes, centre = principal_axes(flat), flat.mean(axis=0)
    columns = np.moveaxis((long - centre) @ axes.T, 2, 0)
    worths = [ess_and_rhat(column.copy())[0] for column in columns if np.ptp(column) > 1e-6]
    worth = max(np.nan_to_num(worths).min(initial=len(flat)), 1)  # it is undefined if chains rest on different values
    needed = max(field.sweeps, math.ceil(TIMES * gap * len(flat) / worth))

    def start_shows(sweeps: int) -> bool:
        ends = from_each(lambda replica: replica.series(field, theta, sweeps, each, each)).reshape(-1, len(theta))
        shifts = (ends - centre) @ axes.T
        error = np.sqrt(shifts.var(axis=0) / len(shifts) + 1 / worth)
        return bool((np.abs(shifts.mean(axis=0)) > np.maximum(SURE * error, MATTERS)).any())

    # What is too small to see half way is far smaller at the end.
    while needed < 4 * guess and start_shows(math.ceil(needed / 2)):
        needed *= 2
    return min(needed, 4 * guess)
