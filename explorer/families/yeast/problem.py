"""The yeast problem."""

import numpy as np
import param

from explorer.core.problem import Problem, refuse_columns_without_data
from explorer.core.settings import Data, Positive
from explorer.datasets.phrases import counted
from explorer.datasets.table import find_name
from explorer.families.yeast.growth import SCANS_A_DAY, simulated_plate
from explorer.families.yeast.model import EFFECTS, SHARE, Model, Priors, effects_in, vague_priors
from explorer.families.yeast.plate import Plate
from explorer.families.yeast.reading import check_size, read_plate
from explorer.numerics.jit import Floats

PLATE = "a plate of growth curves"
#: The first numbers of a point, which holds their logs.
POSITIVES = (
    *("rate", "capacity", "first_size"),
    *("rate_spread", "capacity_spread", "first_size_spread"),
    *("process_sd", "measurement_sd"),
)
OF_SIMULATION = (
    *("strains", "replicates", "differing", "effect", "days", "process_noise", "measurement_noise"),
    *("colony_spread", "edge_effect", "scattered", "plate_seed"),
)


class YeastGrowth(Problem):
    """Stochastic logistic growth of every colony on a plate, where a few strains differ from the rest."""

    key = "yeast-growth"
    abilities = frozenset({PLATE})
    default_method = "spike-and-slab"
    plots = ("plate", "strain-chances", "strain-effects", "growth-curves", "traces")
    live_draws = 2000
    generative = "explorer.families.yeast.generative:PlateData"

    data = Data(None, doc="Colony sizes over time, to replace the simulated plate: a column each, or a row a scan.")
    columns = param.List(None, item_type=str, doc="The columns of sizes. By default, found by name, or else all.")
    time = param.String(None, label="Time column", doc="The column of times. By default, found by name.")
    strain = param.String(None, label="Strain column", doc="With a row a scan, the column that names the strain.")
    colony = param.String(None, label="Colony column", doc="With a row a scan, the column that names the colony.")
    control = param.String(None, label="Control strain", doc="A strain of yours that is known not to differ.")

    slab_width = Positive(
        0.4, bounds=(0.01, 100), softbounds=(0.05, 50), doc="The prior sd of a real effect on a log rate or capacity."
    )
    expected_share = param.Number(
        0.2, bounds=(0.001, 0.5), softbounds=(0.01, 0.5), doc="The prior mean of the share of strains that differ."
    )

    strains = param.Integer(24, bounds=(2, 5000), softbounds=(6, 96), doc="Strains on the simulated plate.")
    replicates = param.Integer(
        4, bounds=(1, 100), softbounds=(1, 8), doc="How many colonies of each strain are simulated."
    )
    differing = param.Integer(6, bounds=(0, 5000), softbounds=(0, 12), doc="How many strains truly differ, at most.")
    effect = param.Number(
        0.5, bounds=(0, 3), softbounds=(0, 1), label="Effect size", doc="The largest true change in a log trait."
    )
    days = param.Number(
        6.0, bounds=(0.75, 100), softbounds=(0.75, 8), doc="How long the plate is scanned, four times a day."
    )
    process_noise = Positive(
        0.3, bounds=(0.001, 2), softbounds=(0.03, 1.5), doc="The sd of the shocks to log size, over a day."
    )
    measurement_noise = Positive(0.1, bounds=(0.001, 2), softbounds=(0.02, 1), doc="The sd of a scan's log size.")
    colony_spread = param.Number(
        0.08, bounds=(0, 1), softbounds=(0, 0.4), doc="The sd of each log trait among a strain's colonies."
    )
    edge_effect = param.Number(
        0.0, bounds=(0, 3), softbounds=(0, 1), doc="Extra log capacity on the rim, unknown to the model."
    )
    scattered = param.Boolean(False, doc="Put colonies in random places, instead of beside their replicates.")
    plate_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives another plate.")

    @property
    def plate(self) -> Plate:
        """Read or simulated once, because every frame asks for it."""
        return self.remember("plate", self._plate)

    def _plate(self) -> Plate:
        if self.data is not None:
            return read_plate(self.data, self.columns, self.time, self.strain, self.colony)
        check_size(round(self.days * SCANS_A_DAY) + 1, self.strains * self.replicates)
        return simulated_plate(self)

    def priors(self) -> Priors:
        return vague_priors(self.plate, self.expected_share, self.slab_width)

    def model(self) -> Model:
        plate = self.plate
        return Model(plate.gaps, plate.log_sizes, plate.strain_of, plate.replicates, self._control(), self.priors())

    def _control(self) -> int:
        if self.control is None or self.data is None:
            return -1
        return self.plate.strains.index(find_name("strain", self.control, self.plate.strains))

    def idle(self) -> tuple[str, ...]:
        """The names of columns stay open without data, since an upload may need them to be read at all."""
        return () if self.data is None else OF_SIMULATION

    def check(self) -> None:
        if self.data is not None:
            _ = self.plate, self._control()
        else:
            refuse_columns_without_data(self)
            check_size(round(self.days * SCANS_A_DAY) + 1, self.strains * self.replicates)

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        effects = effects_in(points)
        return {name: np.exp(points[..., place]) for place, name in enumerate(POSITIVES)} | {
            "share": points[..., SHARE],
            "differs": (effects[..., 0, :] != 0).astype(float),
            "rate_ratio": np.exp(effects[..., 0, :]),
            "capacity_ratio": np.exp(effects[..., 1, :]),
        }

    def monitored(self, points: Floats) -> Floats:
        return points[..., :EFFECTS]

    def discrete(self) -> tuple[str, ...]:
        """A ratio rests on exactly 1 for as long as its strain is in the spike."""
        return "differs", "rate_ratio", "capacity_ratio"

    @property
    def observations(self) -> int | None:
        return int(np.isfinite(self.plate.log_sizes).sum()) if self.data is None else None

    def used_columns(self) -> tuple[str, ...]:
        return () if self.data is None else self.plate.columns

    def provenance(self) -> list[str]:
        plate = self.plate
        contents = f"{len(plate.colonies):,} colonies of {counted(len(plate.strains), 'strain')}"
        if self.data is None:
            return [f"A simulated plate: {contents}, scanned {len(plate.times)} times."]
        return [f"{self.data.name}: {contents}, at {len(plate.times):,} times in {plate.time_label}.", *self.data.notes]

    def notes(self) -> list[str]:
        lone = "Each strain has one colony, so a selected strain is only an unusual colony: its place may be the cause."
        return [*self.plate.notes, *[lone] * int(self.plate.replicates.max() == 1)]
