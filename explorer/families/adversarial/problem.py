"""Data to imitate, with the generators and discriminators that will play for them."""

from typing import Any, ClassVar

import param

from explorer.core.problem import Explained, Problem, refuse_columns_without_data
from explorer.core.run import Run
from explorer.core.settings import Count, Data, Positive
from explorer.families.adversarial.finite import FiniteGame, cell_width, on_lattice
from explorer.families.adversarial.grid import GridRun
from explorer.families.adversarial.methods import A_GAME
from explorer.families.adversarial.networks import NetworkRun
from explorer.families.adversarial.sample import FEWEST_ROWS, Sample, of_table, simulated
from explorer.numerics.jit import Floats

NARROWEST_IN_CELLS = 0.5
AXES = "xy"


class Game(Problem):
    """Normal modes on a line or a ring, or one or two columns of a table."""

    abilities = frozenset({A_GAME})
    default_method = "probgan"
    plots: ClassVar[tuple[str, ...]] = ("imitation", "mode-coverage", "collapse")
    datasets = ("galaxy", "acidity", "enzyme", "faithful")
    no_data = "a GAN has no likelihood, and its laws are not posteriors"
    live_draws = 1000
    #: What to change if the imitation is poor: without feedback, and with it.
    advice: ClassVar[tuple[str, str]]

    data = Data(None, doc="A bundled data set, a file, an array or a data frame, to replace the simulated modes.")
    columns = param.List(None, item_type=str, bounds=(0, 2), doc="The one or two columns to imitate.")
    shape = param.Selector(
        default="line", objects=["line", "ring"], doc="Whether the modes lie along one column, or around a ring in two."
    )
    modes = param.Integer(2, bounds=(1, 16), softbounds=(1, 8), doc="How many normal modes the simulated data have.")
    separation = param.Number(
        8.0, bounds=(1, 50), softbounds=(2, 12), doc="The gap between neighbouring modes, in standard deviations."
    )
    imbalance = Positive(
        1.0, bounds=(1, 100), softbounds=(1, 10), doc="How many times as heavy the first mode is as the last."
    )
    sample_size = Count(
        1000, bounds=(FEWEST_ROWS, 10**6), softbounds=(10, 10_000), doc="How many rows of data are simulated."
    )
    data_seed = param.Integer(0, bounds=(0, 10**9), softbounds=(0, 20), doc="Another number gives another sample.")

    @property
    def sample(self) -> Sample:
        return self.remember("sample", self._sample)

    def _sample(self) -> Sample:
        if self.data is None:
            return simulated(self.shape, self.modes, self.separation, self.imbalance, self.sample_size, self.data_seed)
        return of_table(self.data, self.columns)

    @property
    def parts(self) -> str:
        return "modes" if self.data is None else "regions"

    def check(self) -> None:
        refuse_columns_without_data(self)
        _ = self.sample

    def idle(self) -> tuple[str, ...]:
        return () if self.data is None else ("shape", "modes", "separation", "imbalance", "sample_size", "data_seed")

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        return {name: points[..., place] for place, name in enumerate(AXES[: points.shape[-1]])}

    def label_of(self, name: str) -> str:
        return dict(zip(AXES, self.sample.labels, strict=False)).get(name, name)

    @property
    def observations(self) -> int:
        return len(self.sample.places)

    def explained(self) -> Explained:
        return Explained.of(self.sample.values(self.sample.places))

    def used_columns(self) -> tuple[str, ...]:
        return self.sample.columns

    def provenance(self) -> list[str]:
        if self.data is None:
            return [f"{self.sample_size:,} simulated rows, with modes on a {self.shape}."]
        named = ", ".join(f"{name} as {axis}" for name, axis in zip(self.sample.columns, AXES, strict=False))
        return [f"{self.data.name}: {self.observations:,} rows of {named}.", *self.data.notes]

    def notes(self) -> list[str]:
        return list(self.sample.notes)


class GridGame(Game):
    """A GAN's game between normal generators and bump discriminators on a grid, where every update is exact."""

    key = "grid-game"
    label = "GANs on a grid, exactly"
    plots = (*Game.plots, "more-data")
    yielding = ("sharpness",)
    advice = ("Raise the sharpness, or try probgan.", "Raise updates, or lower generator_width.")

    sharpness = Positive(
        10.0,
        bounds=(1e-3, 1e6),
        softbounds=(0.3, 1000),
        doc="The β that multiplies each objective, as a batch size would.",
    )
    generator_width = Positive(
        1.0, bounds=(0.05, 10), softbounds=(0.25, 2), doc="A generator's standard deviation, against a mode's."
    )

    @property
    def game(self) -> FiniteGame:
        def made() -> FiniteGame:
            dimension, sd = self.sample.dimension, self.sample.modes.sd
            return on_lattice(dimension, max(self.generator_width * sd, NARROWEST_IN_CELLS * cell_width(dimension)), sd)

        return self.remember("game", made)

    def idle(self) -> tuple[str, ...]:
        return *super().idle(), "step_size", "friction", "batch", "generators", "discriminators", "memory"

    def play(self, method: Any, seed: int, threads: int) -> Run:
        return GridRun(self, method, seed, threads)

    def notes(self) -> list[str]:
        coarse = self.sample.modes.sd < NARROWEST_IN_CELLS * cell_width(self.sample.dimension)
        return super().notes() + (["The data have detail finer than the grid's cells."] if coarse else [])


class NetworkGame(Game):
    """A GAN's game between small networks, whose laws are sampled by stochastic-gradient Hamiltonian Monte Carlo."""

    key = "network-game"
    label = "GANs with networks"
    cites = "chen2014 unless method=gan"
    advice = ("Raise generators, sharpness or updates.",) * 2

    shape = param.Selector(default="ring")
    modes = param.Integer(8, softbounds=(1, 12))
    separation = param.Number(12.0, softbounds=(2, 20))
    sharpness = Positive(
        1e5, bounds=(1, 1e12), softbounds=(100, 1e7), doc="The β that multiplies each objective, as a batch size would."
    )
    width = param.Integer(
        32,
        bounds=(4, 256),
        softbounds=(8, 64),
        doc="Units in each of a discriminator's two hidden layers. A generator's have half as many.",
    )
    prior_sd = Positive(1.0, bounds=(0.01, 1e3), softbounds=(0.1, 10), doc="The normal prior's spread for each weight.")

    def idle(self) -> tuple[str, ...]:
        return *super().idle(), "damped"

    def play(self, method: Any, seed: int, threads: int) -> Run:
        return NetworkRun(self, method, seed, threads)
