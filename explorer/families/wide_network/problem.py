"""The wide-network problem."""

import math
from numbers import Real

import numpy as np
import param
from numpy.typing import ArrayLike

from explorer.core.problem import Exact, Explained, Problem
from explorer.core.settings import Count, Data, Positive
from explorer.errors import InputError
from explorer.families.wide_network.examples import CURVE_NOISE, Examples, read_examples, simulated
from explorer.families.wide_network.limit import EXPECTATIONS, Architecture, Kernels, Normal, Spectrum, kernels
from explorer.numerics.jit import Floats

#: The noises among which the evidence chooses, in units of the response's standard deviation.
NOISES = np.geomspace(0.05, 1.5, 69)
#: For data, the gain is the first of these whose log evidence is within so much of the best. Higher ones train slowly.
GAINS, AS_GOOD = (1.5, 2.5, 4.0), 3.0
MOST_REPORTED, FURTHEST = 200, 1e6
#: Of the tangent kernel's trace to the noise's variance. Beyond it, rounding would spoil the exact answers.
WORST_CONDITION = 1e13


class WideNetwork(Problem):
    """Regression under the prior of an infinitely wide neural network, which is a Gaussian process."""

    key = "wide-network"
    cites = "neal1996, lee2018"
    abilities = frozenset({"a network to train"})
    default_method = "network-ensemble"
    datasets = ("faithful", "nile")
    tied_to_data = ("at",)
    no_data = "its networks are trained and not sampled, and its posterior is known exactly"

    data = Data(None, doc="A file, an array or a data frame, to replace the simulated curve.")
    columns = param.List(None, item_type=str, doc="The inputs. By default, every other column of measurements.")
    response = param.String(None, doc="The column to predict. By default, the last one.")
    most_rows = Count(
        300, bounds=(3, 2000), softbounds=(10, 500), doc="The most rows to fit. Any others are only scored."
    )
    points = Count(10, bounds=(2, 2000), softbounds=(2, 100), doc="How many points of the simulated curve are seen.")
    frequency = param.Number(1.5, bounds=(0, 20), softbounds=(0, 6), doc="The simulated curve is sin(frequency × x).")
    data_seed = param.Integer(1, bounds=(0, 10**9), softbounds=(1, 20), doc="Another number gives other noise.")
    depth = param.Integer(2, bounds=(1, 20), softbounds=(1, 6), doc="The number of hidden layers.")
    activation = param.Selector(objects=list(EXPECTATIONS), doc="What each hidden unit does to its input.")
    gain = Positive(
        None,
        bounds=(0.2, 4),
        softbounds=(0.5, 4),
        doc="A weight's prior sd, times the root of its layer's inputs. By default 1.5, or more if data need it.",
    )
    bias = Positive(
        1.5, bounds=(0.01, 4), softbounds=(0.05, 2), doc="The prior standard deviation of each unit's bias."
    )
    noise = Positive(
        None,
        bounds=(0.01, 10),
        softbounds=(0.02, 1),
        doc="The noise's sd, as a share of the response's. By default the simulated 0.1, or for data the likeliest.",
    )
    at = param.List(
        None, doc="Values of the first input at which to report predictions. By default, five across the plot."
    )

    @property
    def examples(self) -> Examples:
        if self.data is None:
            return self.remember("examples", lambda: simulated(self.points, self.frequency, self.data_seed))
        return self.remember("examples", lambda: read_examples(self.data, self.columns, self.response, self.most_rows))

    @property
    def architecture(self) -> Architecture:
        return self._chosen[0]

    @property
    def gram(self) -> Kernels:
        """The infinite network's kernels between the training inputs."""
        return self.remember("gram", lambda: kernels(self.architecture, self.examples.x, self.examples.x))

    @property
    def noise_sd(self) -> float:
        """In standard units."""
        return self._chosen[1]

    @property
    def _chosen(self) -> tuple[Architecture, float]:
        return self.remember("chosen", self._choose)

    def _choose(self) -> tuple[Architecture, float]:
        """The evidence settles what the settings leave open. Too low a gain would take a wavy curve for noise."""
        x, y, simulating = self.examples.x, self.examples.y, self.data is None
        gains = [self.gain] if self.gain else GAINS[: 1 if simulating else None]
        noises = [self.noise or CURVE_NOISE] if self.noise or simulating else NOISES
        shapes = [Architecture(self.depth, self.activation, float(gain), float(self.bias)) for gain in gains]
        shapes = [shape for shape in shapes if kernels(shape, x).tangent.sum() <= WORST_CONDITION * noises[0] ** 2]
        if not shapes:
            raise InputError("The untrained networks' outputs dwarf the noise. Lower gain or depth, or raise noise.")
        if len(shapes) == len(noises) == 1:
            return shapes[0], float(noises[0])
        fits = []
        for shape in shapes:
            prior = kernels(shape, x, x).prior
            log_evidence = Spectrum.of(prior, prior, y, 0).log_evidence
            noise = float(max(noises, key=log_evidence))
            fits.append((log_evidence(noise), shape, noise))
        return next(fit[1:] for fit in fits if fit[0] >= max(fits)[0] - AS_GOOD)

    def spectrum(self, kind: str) -> Spectrum:
        """Of the "prior" kernel or the "tangent" one."""
        return self.remember(
            kind, lambda: Spectrum.of(getattr(self.gram, kind), self.gram.prior, self.examples.y, self.noise_sd)
        )

    def limit(self, kind: str, inputs: Floats, responses: Floats | None = None) -> Normal:
        """The outputs of infinite networks that learn by this kernel, at the end unless `responses` say how far.

        Those that learn by the prior's own kernel end as the posterior. All is in standard units.
        """
        spectrum, between = self.spectrum(kind), kernels(self.architecture, inputs, self.examples.x)
        responses = 1 / (spectrum.values + self.noise_sd**2) if responses is None else responses
        variance = kernels(self.architecture, inputs).prior
        return spectrum.predict(responses, getattr(between, kind), between.prior, variance)

    def posterior(self, inputs: ArrayLike) -> Normal:
        """The exact mean and sd of the curve at rows of inputs, in the data's own units."""
        return self._in_own_units("prior", inputs)

    def trained_limit(self, inputs: ArrayLike) -> Normal:
        """The same over infinitely wide networks, once all their layers are trained."""
        return self._in_own_units("tangent", inputs)

    def _in_own_units(self, kind: str, inputs: ArrayLike) -> Normal:
        examples, rows = self.examples, np.asarray(inputs, float)
        width = examples.x.shape[1]
        rows = rows.reshape(-1, 1) if width == 1 and rows.ndim < 2 else np.atleast_2d(rows)
        if rows.shape[1:] != (width,):
            raise InputError(
                f"Each row needs a value for {', '.join(examples.names[:-1])}, but the shape is {rows.shape}."
            )
        mean, sd = self.limit(kind, (rows - examples.centres[:-1]) / examples.spreads[:-1])
        return Normal(examples.as_response(mean), examples.spreads[-1] * sd)

    def line(self, count: int) -> Floats:
        """Standard values of the first input, across the data and a quarter of their span beyond."""
        low, high = self.examples.x[:, 0].min(), self.examples.x[:, 0].max()
        margin = (high - low) / 4 or 1.0
        return np.linspace(low - margin, high + margin, count)

    @property
    def reported(self) -> Floats:
        """The standard values of the first input at which predictions are reported."""
        if not self.at:
            return self.line(5)
        return (np.array(self.at, float) - self.examples.centres[0]) / self.examples.spreads[0]

    def check(self) -> None:
        if self.data is None and (self.columns or self.response):
            raise InputError("columns and response name columns of your own data, but no data were given.")
        if not all(isinstance(value, Real) for value in self.at or ()) or len(self.at or ()) > MOST_REPORTED:
            raise InputError(f"at must be a list of at most {MOST_REPORTED} numbers.")
        if not np.abs(self.reported).max() < FURTHEST:
            raise InputError(f"at must be within {FURTHEST:,.0f} standard deviations of the data.")
        _ = self._chosen

    def idle(self) -> tuple[str, ...]:
        return ("columns", "response", "most_rows") if self.data is None else ("points", "frequency", "data_seed")

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        return {"prediction": self.examples.as_response(points)}

    def label_of(self, name: str) -> str:
        if not name.startswith("prediction["):
            return name
        examples = self.examples
        place = examples.as_input(self.reported[int(name[len("prediction[") : -1])])
        digits = max(6, 3 + math.ceil(math.log10(1 + abs(place) / examples.spreads[0])))  # as for times since 1970
        return f"{examples.names[-1]} at {examples.names[0]} = {place:.{digits}g}"

    def exact(self) -> Exact:
        units = len(self.examples.y) * math.log(self.examples.spreads[-1])
        return Exact(self.spectrum("prior").log_evidence(self.noise_sd) - units, "of the Gaussian process")

    @property
    def observations(self) -> int:
        return len(self.examples.y)

    def explained(self) -> Explained:
        return Explained.of(self.examples.as_response(self.examples.y))

    def used_columns(self) -> tuple[str, ...]:
        return () if self.data is None else self.examples.names[:-1]

    def provenance(self) -> list[str]:
        if self.data is None:
            return [f"{self.points:,} simulated points of a sine."]
        *inputs, response = self.examples.names
        return [
            f"{self.data.name}: {response} from {', '.join(inputs)}, in {self.observations:,} rows.",
            *self.data.notes,
        ]

    def notes(self) -> list[str]:
        examples, notes = self.examples, list(self.examples.notes)
        if len(examples.names) > 2:
            notes.append(f"Predictions run along {examples.names[0]}, with the other inputs at their means.")
        if not self.gain and self.architecture.gain != GAINS[0]:
            notes.append(f"The gain is taken as {self.architecture.gain:g}, for {GAINS[0]:g} is too smooth a prior.")
        if self.data is not None and not self.noise:
            why = "its likeliest value."
            if self.noise_sd == NOISES[0]:
                why = "the least that is tried. The data look more precise, so the bands are too wide. Lower noise."
            notes.append(f"The noise's sd is taken as {self.noise_sd * examples.spreads[-1]:.3g}, {why}")
        return notes
