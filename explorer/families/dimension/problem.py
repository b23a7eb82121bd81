"""The problem of a cloud's intrinsic dimension."""

from typing import Any

import numpy as np
import param

from explorer.core.problem import Explained, Problem
from explorer.core.settings import Count, Data
from explorer.datasets.limits import OWN_FILES
from explorer.datasets.phrases import counted, first_few
from explorer.errors import InputError
from explorer.families.dimension.cloud import FEWEST_ROWS, MOST_ROWS, Cloud, cloud_of
from explorer.families.dimension.reading import Reading, read_cloud
from explorer.families.dimension.shapes import SHAPES
from explorer.numerics.jit import Floats, Integers

OF_SIMULATION = "manifold", "true_dimension", "noise", "extra_columns", "rounding", "sample_size", "data_seed"
#: The search on a torus cannot be paused, and takes about rows × 2^dimension comparisons.
MOST_WRAPPED = 200_000_000
NAMES_SHOWN = 10


class IntrinsicDimension(Problem):
    """How many dimensions a cloud of points has, however many columns describe it."""

    key = "intrinsic-dimension"
    abilities = frozenset({"a cloud of points"})
    default_method = "two-nn"
    datasets = ("faithful", "pima")
    yielding = ("manifold",)
    no_data = "its likelihood is that of ratios of distances, which do not say where the points are"

    data = Data(None, doc="A table with a row for each point, to replace the simulated manifold.")
    columns = param.List(
        None,
        item_type=str,
        doc="The columns that place a point. By default, all that hold numbers, except identifiers.",
    )
    units = param.Selector(
        default="auto",
        objects=["auto", "standardise", "keep"],
        doc="Auto standardises the columns, unless their spreads are alike or their headings state one unit. "
        "All but keep take logarithms of any that spans orders of magnitude.",
    )

    manifold = param.Selector(default="swiss-roll", objects=list(SHAPES), doc="The shape that the points lie on.")
    true_dimension = param.Integer(
        5, bounds=(1, 100), softbounds=(1, 20), doc="The dimension of the simulated manifold, or of its cloud."
    )
    noise = param.Number(
        0.0,
        bounds=(0, 1),
        softbounds=(0, 0.1),
        step=0.002,
        doc="The standard deviation added to every column. The manifolds are 1 to 2 across.",
    )
    extra_columns = param.Integer(0, bounds=(0, 1000), softbounds=(0, 20), doc="Columns that hold only the noise.")
    rounding = param.Number(
        0.0, bounds=(0, 1), softbounds=(0, 0.1), step=0.002, doc="The step that every value is rounded to."
    )
    sample_size = Count(
        1000,
        bounds=(FEWEST_ROWS, MOST_ROWS),
        softbounds=(50, 20_000),
        doc="How many points are simulated on the manifold.",
    )
    data_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another sample.")

    @property
    def reading(self) -> Reading:
        return self.remember("reading", lambda: read_cloud(self.data, self.columns, self.units))

    @property
    def cloud(self) -> Cloud:
        return self.remember("cloud", self.simulated) if self.data is None else self.reading.cloud

    def simulated(self, repeat: int = 0) -> Cloud:
        """The problem's own sample, or another like it."""
        rng = np.random.default_rng([self.data_seed, repeat])
        values = SHAPES[self.manifold].draw(rng, self.sample_size, self.true_dimension)
        own = values.shape[1]
        if self.noise:
            values = np.pad(values, ((0, 0), (0, self.extra_columns)))
            values += self.noise * rng.standard_normal(values.shape)
        if self.rounding > 1e-12:
            values = np.rint(values / self.rounding) * self.rounding
        periods = (np.arange(values.shape[1]) < own).astype(float) if self.manifold == "torus" else None
        if periods is not None:
            values[:, :own] = np.round(values[:, :own] % 1, 14) % 1  # 1 and 0 are one place
        if values.shape[1] == 1:
            return cloud_of(values, np.c_[values, np.arange(len(values)) + 1], ("the one column", "row"), [], periods)
        return cloud_of(values, values[:, :2], ("first column", "second column"), [], periods)

    @property
    def true_dimensions(self) -> tuple[int, ...]:
        """Of each part of a simulated manifold. Row i lies on part i, counting round."""
        parts: tuple[int | None, ...] = SHAPES[self.manifold].dimensions if self.data is None else ()
        return tuple(dimension or self.true_dimension for dimension in parts)

    @property
    def truth(self) -> int | None:
        """The dimension, if it is known and the same throughout."""
        return self.true_dimensions[0] if len(set(self.true_dimensions)) == 1 else None

    def lines(self) -> Integers:
        return np.arange(self.sample_size) + 1 if self.data is None else self.reading.lines

    def idle(self) -> tuple[str, ...]:
        if self.data is not None:
            return OF_SIMULATION
        return ("units",) + ("true_dimension",) * (None not in SHAPES[self.manifold].dimensions)

    def check(self) -> None:
        if self.data is None:
            if self.columns:
                raise InputError("columns names columns of your own data, but no data were given.")
            if self.sample_size * (self.true_dimension + self.extra_columns) > OWN_FILES.cells:
                raise InputError(f"A sample may hold {OWN_FILES.cells:,} numbers. Lower sample_size or extra_columns.")
            rivals = min(self.sample_size, 2 ** (self.true_dimension + self.extra_columns))
            if self.manifold == "torus" and self.sample_size * rivals > MOST_WRAPPED:
                raise InputError("So large a torus would take too long. Lower sample_size, or choose the sphere.")
        _ = self.cloud

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        return {"dimension": points[..., 0]}

    @property
    def observations(self) -> int:
        return self.cloud.rows

    def explained(self) -> Explained:
        return Explained.of(self.cloud.points, certain=False)

    def partition(self, result: Any) -> Any:
        raise InputError("two-nn gives all the rows one dimension. Use hidalgo to divide them.")

    def used_columns(self) -> tuple[str, ...]:
        return () if self.data is None else self.reading.columns

    def provenance(self) -> list[str]:
        if self.data is None:
            dimensions = " and ".join(map(str, self.true_dimensions))
            return [f"A simulated {self.manifold} of dimension {dimensions}: {self.cloud.rows:,} points."]
        names = self.reading.columns
        columns = f"{counted(len(names), 'column')} ({first_few(names, len(names), NAMES_SHOWN)})"
        return [f"{self.data.name}: {self.cloud.rows:,} rows of {columns}.", *self.data.notes]

    def notes(self) -> list[str]:
        return list(self.cloud.notes)
