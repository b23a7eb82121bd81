"""What a result says of the targets, as tables."""

from typing import Any

import numpy as np
import pandas as pd

from explorer.errors import InputError
from explorer.families.tracking.gibbs import SETTLING, SNAPSHOTS, allocations_of
from explorer.families.tracking.model import CLUTTER
from explorer.numerics.partitions import best_partition
from explorer.samplers.clustering import partition_table

MOST_PRINTED = 9


def tables(result: Any) -> list[tuple[str, pd.DataFrame, str]]:
    if not (chances := result.extras.get("targets")):
        return []
    counts = sorted(sorted(chances, key=lambda count: -chances[count])[:MOST_PRINTED])
    columns = {"probability": chances, "error": result.extras["targets_se"]}
    if known := result.problem.exact_posterior:
        columns["exact"] = known.targets
    table = pd.DataFrame({name: [f"{values[count]:.3f}" for count in counts] for name, values in columns.items()})
    table.index = pd.Index(counts, name="targets")
    truth = result.extras.get("true_targets")
    return [("The likeliest numbers of targets seen", table, "" if truth is None else f"The truth is {truth}.")]


def partition(result: Any) -> pd.DataFrame:
    """Each sighting's track, numbered from 0 for the longest. Those that are more likely clutter than not have -1."""
    if not len(allocations := allocations_of(result, SNAPSHOTS, SETTLING)):
        raise InputError("The run has drawn no association yet.")
    false = (allocations == CLUTTER).mean(axis=0)
    alone = np.where(allocations == CLUTTER, -1 - np.arange(allocations.shape[1]), allocations)
    groups, sureness, real = np.full(len(false), CLUTTER), false.copy(), false <= 0.5
    if real.any():
        groups[real], sureness[real] = best_partition(alone[:, real])
        sureness[real] *= 1 - false[real]
    return partition_table(groups, sureness, result.problem.seen.lines)
