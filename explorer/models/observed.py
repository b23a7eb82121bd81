"""Which part of a user's data their simulator imitates, and its summaries."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from explorer.datasets import Table
from explorer.datasets.table import find_name
from explorer.errors import InputError
from explorer.likelihoods.faults import described
from explorer.models.data import Named
from explorer.models.simulating import numbers_in
from explorer.numerics.jit import Floats
from explorer.simulators.problem import Misshapen

MOST_SUMMARIES = 2000


def observed_columns(data: Named, table: Table | None, named: str | None, examples: list[Any]) -> list[str] | None:
    """The entries of the data that are simulated, or None if the simulator returns a whole dict of them.

    `examples` are a few simulations. Whatever they read from the data is a covariate.
    """
    if named is not None:
        return [find_name("column", named, data)]
    if examples and isinstance(examples[0], Mapping):
        return None
    offered = table.default_columns()[0] if table else [name for name in data if np.ndim(data.get(name, 0))]
    columns = [name for name in offered if name not in data.read] or list(offered)
    if len(columns) == 1 or (examples and np.shape(examples[0])[1:] == (len(columns),)):
        return columns
    raise InputError(
        f"Say which column simulate imitates, as in observed={next(iter(columns), 'count')!r}. "
        f"The data have: {', '.join(map(str, data))}."
    )


def observed_summaries(observed: Any, summary: Callable | None) -> Floats:
    try:
        with np.errstate(all="ignore"):
            values = numbers_in(summary(observed) if summary else observed, "summary").astype(float)
    except Misshapen as error:
        raise InputError(str(error) if summary else "A simulator needs data that are numbers, to match.") from None
    except Exception as error:
        raise InputError(f"On the observed data, summary raised {described(error)}") from error
    if not 0 < len(values) <= MOST_SUMMARIES:
        raise InputError(
            f"There are {len(values):,} summaries to match, and there must be from 1 to {MOST_SUMMARIES:,}. "
            "Give a summary function that returns a few numbers."
        )
    if not np.isfinite(values).all():
        place = int(np.argmin(np.isfinite(values)))
        raise InputError(f"Number {place} of the observed {'summaries' if summary else 'data'} is {values[place]}.")
    return values


def names_for(count: int, given: Sequence[str] | None, stem: str) -> tuple[str, ...]:
    if given is None:
        return tuple(f"{stem}[{place}]" for place in range(count))
    names = (given,) if isinstance(given, str) else tuple(given)
    if len(set(names)) != count or len(names) != count or not all(isinstance(n, str) and "," not in n for n in names):
        raise InputError(f"summary_names must be {count} different names with no commas, not {given!r}.")
    return names
