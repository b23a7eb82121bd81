"""A map of the first two parameters, in pixels."""

from typing import Any, NamedTuple

import numpy as np

from explorer.labs.kernels.sketch import Sketch, clipped
from explorer.numerics.jit import Floats
from explorer.plots.contours import contours, levels_holding
from explorer.plots.insets import Side as Span
from explorer.plots.layers import Marks, raster
from explorer.plots.plot import Panel, short
from explorer.plots.theme import INK, MUTED
from explorer.samplers.pairing.ground import Ground

SIDE = 296.0
MASSES_INSIDE = 0.5, 0.9, 0.99
DARKEST, HEADROOM = 0.42, 1.35


class Chart(NamedTuple):
    """With only one parameter, a point sits on the curve of its density."""

    ground: Ground
    corner: complex  # the lower left
    #: Whether a third parameter counts the others. A model with only one is then the diagonal.
    nested: bool = False
    #: Its height is always `SIDE`.
    width: float = SIDE

    @property
    def flat(self) -> bool:
        return len(self.ground.edges) == 1

    @property
    def far_corner(self) -> complex:
        return self.corner + self._pixels(1, 1)

    def _pixels(self, across: Any, up: Any) -> Any:
        """From shares of its sides."""
        return self.width * across + 1j * SIDE * up

    def _curve(self) -> tuple[Floats, Floats]:
        edges = self.ground.edges[0]
        return (edges[1:] + edges[:-1]) / 2, np.diff(self.ground.below[0]) / np.diff(edges)

    def window(self) -> Floats:
        """Rows of low and high."""
        ends = self.ground.edges[:2, [0, -1]]
        return np.vstack([ends, self._curve()[1].max() * np.array([-0.2, HEADROOM])]) if self.flat else ends

    def place(self, points: Any) -> Any:
        """Any that are not finite go far away."""
        points, (low, high) = np.asarray(points), self.window().T
        points = np.where(points[..., 2:] == 1, points[..., :1], points[..., :2]) if self.nested else points[..., :2]
        if self.flat:
            points = np.stack([points[..., 0], np.interp(points[..., 0], *self._curve())], axis=-1)
        shares = np.fmin(np.fmax((points - low) / (high - low), -1e6), 1e6)
        return self.corner + self._pixels(shares[..., 0], shares[..., 1])

    def across(self, change: Floats) -> Any:
        """What a change in the parameters, down the first axis, comes to in pixels."""
        shares = (change.T / np.ptp(self.window(), axis=1)[: len(change)]).T
        return self._pixels(shares[0], 0 if self.flat else shares[1])

    def point_at(self, place: complex) -> list[float] | None:
        if not self.holds(place):
            return None
        low, high = self.window().T
        shares = np.array([(place - self.corner).real, (place - self.corner).imag]) / [self.width, SIDE]
        digits = 2 - np.floor(np.log10(high - low)).astype(int)
        return [round(*each) for each in zip((low + shares * (high - low)).tolist(), digits.tolist(), strict=True)][
            : 2 - self.flat
        ]

    def holds(self, places: Any) -> Any:
        apart = places - self.corner - self._pixels(0.5, 0.5)
        return (abs(apart.real) <= self.width / 2) & (abs(apart.imag) <= SIDE / 2)

    def clip(self, line: Any) -> Any:
        return clipped(line, self.corner, self.far_corner)

    def confine(self, places: Any) -> Any:
        """Pressed against the edge, if they lie beyond it."""
        low, high = self.corner, self.far_corner
        return np.clip(np.real(places), low.real, high.real) + 1j * np.clip(np.imag(places), low.imag, high.imag)

    def reached(self, origin: complex, end: complex) -> complex:
        """The end of a straight line, or else where it leaves the map."""
        line = self.clip([origin, end])
        return complex(line[1] if len(line) else self.confine(end))

    def shading(self) -> Marks:
        low, high = self.corner, self.far_corner
        relief = np.zeros((2, 2)) if self.flat else self.ground.relief[::-1]
        return raster(MUTED, DARKEST * relief**0.6, (low.real, high.real), (low.imag, high.imag))

    def contours(self, exact: bool) -> Any:
        """As one broken line, from the map's corner. Draws are too few to place the outermost."""
        if self.flat:
            return self.place(self._curve()[0][:, None]) - self.corner
        relief, cells = self.ground.relief[::2, ::2], len(self.ground.relief)
        levels = levels_holding(MASSES_INSIDE[: 2 + exact], relief, relief)
        middles = (np.arange(0, cells, 2) + 0.5) / cells
        traced = contours(self.width * middles, SIDE * middles, np.log(relief + 1e-12), *np.log(levels + 1e-12))
        lines = [x + 1j * y for x, y in traced]
        return np.concatenate([[np.nan], *(np.r_[line[:-1:2], line[-1], np.nan] for line in lines)])

    def spans(self, names: list[str]) -> list[Span]:
        return [Span(name, *ends) for name, ends in zip([*names, "density"][:2], self.window().tolist(), strict=True)]

    def draw_axes(self, sketch: Sketch, names: list[str]) -> None:
        """The first parameter's numbers go beneath, and the second's just inside, where they cost no room."""
        sketch.line("ground", self.corner + self._pixels(*np.array([[0, 1, 1, 0, 0], [0, 0, 1, 1, 0]])), MUTED)
        if self.nested:
            ends = self.clip(self.place([[-10, 0, 1], [10, 0, 1]]))
            sketch.line("trail", ends, INK)
            sketch.write("figure", self.far_corner - 30 - 12j, "the smaller model", INK)
        for span, way, length in zip(self.spans(names), (1, 1j), (self.width, SIDE), strict=True):
            name = short(span.name, 18)
            room = 0.93 - (len(name) * 6.5 / length if way == 1 else 0)
            for at, text in list(span.marked().items())[:: 1 + (way == 1 and len(name) > 6)]:
                if 0.04 < (share := (at - span.low) / (span.high - span.low)) < room and not (self.flat and way != 1):
                    layer, offset = ("tick", -9j) if way == 1 else ("note", 4)
                    sketch.write(layer, self.corner + length * share * way + offset, text.replace("-", "−"), MUTED)
            if way == 1:
                sketch.write("figure", self.corner + length - 9j, name, INK)
            else:
                sketch.write("text", self.corner + 4 + 1j * (SIDE - 10), name, INK)

    def panel(self, names: list[str], title: str) -> Panel:
        (x, y), low, high = self.spans(names), self.corner, self.far_corner
        return Panel(x.axis(), y.axis(), (low.real, high.real), (low.imag, high.imag), title)
