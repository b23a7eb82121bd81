"""How a mixture's parameters, statistics and prior are laid out in plain arrays.

With p columns, ``theta`` has one row per component::

    log weight | log det W | mean (p) | W (p × p, lower triangular)

W whitens the component: its precision is WᵀW. ``stats`` has one row per component too::

    count | Σ y (p) | Σ y yᵀ (p × p, lower triangle)

Kernels see standardised data, with one row per column of the user's table.
"""

from typing import NamedTuple

import numpy as np

from explorer.numerics.jit import Floats, kernel, kernel_inline

LOG_WEIGHT, LOG_DET, MEAN = 0, 1, 2
COUNT, SUM = 0, 1
CONJUGATE, INDEPENDENT, SHARED = range(3)


class Model(NamedTuple):
    """Everything but the data: w ~ Dirichlet(concentration), Σ ~ InverseWishart(dof, scale I), and a normal mean."""

    components: int
    columns: int
    form: int
    concentration: float
    mean_precision: float  # times Σ⁻¹ if conjugate, otherwise times I
    dof: float
    scale: float
    power: float  # 1 / temperature, applied to each component's density
    log_jacobian: float  # takes a log-likelihood of standardised data to the user's units
    centre: Floats

    def pack(self) -> Floats:
        """As one vector, which is how settings cross a function pointer."""
        return np.array([*self[:-1], *self.centre], dtype=float)

    def cost(self, rows: int) -> float:
        """Roughly the nanoseconds in one pass over the data and one update of the components."""
        return self.components * (rows + 300) * (1 + self.columns) ** 2 / 4

    def blank_theta(self) -> Floats:
        return np.zeros((self.components, theta_width(self.columns)))

    def blank_stats(self) -> Floats:
        return np.zeros((self.components, stats_width(self.columns)))

    def thetas(self, points: Floats) -> Floats:
        """Points (..., width) as arrays (..., K, width of a component)."""
        return points.reshape(*points.shape[:-1], self.components, theta_width(self.columns))


@kernel_inline
def unpack(packed: Floats) -> Model:
    components, columns, form = int(packed[0]), int(packed[1]), int(packed[2])
    return Model(
        components, columns, form, packed[3], packed[4], packed[5], packed[6], packed[7], packed[8], packed[9:]
    )


@kernel_inline
def univariate(model: Model) -> Model:
    """A model of one column, with that as a constant. Parts inlined on it lose their loops, and take half the time."""
    components, _, form, concentration, mean_precision, dof, scale, power, log_jacobian, centre = model
    return Model(components, 1, form, concentration, mean_precision, dof, scale, power, log_jacobian, centre)


@kernel_inline
def whitener(component: Floats, columns: int, row: int, column: int) -> float:
    """One entry of W."""
    return component[MEAN + columns + row * columns + column]


@kernel_inline
def squared_distance(component: Floats, point: Floats) -> float:
    """Mahalanobis's, from a component's mean."""
    result = 0.0
    for row in range(len(point)):
        whitened = 0.0
        for column in range(row + 1):
            whitened += whitener(component, len(point), row, column) * (point[column] - component[MEAN + column])
        result += whitened * whitened
    return result


@kernel
def theta_width(columns: int) -> int:
    return MEAN + columns + columns**2


@kernel
def stats_width(columns: int) -> int:
    return SUM + columns + columns**2
