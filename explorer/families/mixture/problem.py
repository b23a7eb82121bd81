"""The Gaussian mixture problem."""

from typing import TYPE_CHECKING, Any

import numpy as np
import param

from explorer.core.problem import Exact, Explained, Problem
from explorer.core.settings import Count, Data, Positive
from explorer.errors import InputError
from explorer.families.mixture import exact, relabelling
from explorer.families.mixture.gibbs import MixtureGibbs
from explorer.families.mixture.layout import CONJUGATE, INDEPENDENT, LOG_WEIGHT, MEAN, SHARED, Model
from explorer.families.mixture.sample import Sample, lines_of, prepared
from explorer.families.mixture.tempered import tempered
from explorer.numerics.jit import Floats, Integers
from explorer.samplers.gibbs import Gibbs
from explorer.samplers.tempering import Tempered

if TYPE_CHECKING:
    from explorer.likelihoods.target import Target
    from explorer.samplers.criteria.family import Family

FORMS = {"conjugate": CONJUGATE, "independent": INDEPENDENT, "shared-variance": SHARED}
SPARSEST_FIXED = 1e-6  # of concentrations, for samplers that cannot split or merge clusters
FARTHEST_FROM_PRIOR = 1e6  # in prior units; beyond this, sums of squares lose the prior to rounding


class Mixture(Problem):
    """A mixture of Gaussians, for one column of data or several.

    The prior is stated for data measured from `prior_centre` in units of `prior_unit`. By default these are each
    column's mean and standard deviation, so that a change of units changes no conclusion. Where wide gaps inflate
    the standard deviation, the unit follows the spread between them, and `mean_spread` stretches to match.
    """

    key = "mixture"
    abilities = frozenset({"full conditionals", "tempered moves", "a likelihood", "Gaussian clusters", "nested sizes"})
    default_method = "gibbs"
    cites = (
        "diebolt1994, berkhof2003 if method=gibbs, "
        "stephens2000 if relabel=stephens, papastamoulis2010 if relabel=ecr, marin2005 if relabel=pivot"
    )
    plots = ("fit", "labels", "cloud", "modes")
    datasets = ("galaxy", "acidity", "enzyme", "faithful", "eight-points", "three-groups", "skewed-groups")
    reporting = ("relabel",)
    yielding = ("components", "concentration")
    generative = "explorer.families.mixture.generative:MixtureData"

    data = Data("galaxy", doc="A bundled data set, a file, an array or a data frame.")
    columns = param.List(None, item_type=str, doc="The columns to fit. By default, all that hold measurements.")
    components = param.Integer(3, bounds=(1, 30), softbounds=(1, 30), doc="The number of Gaussians, K.")
    temperature = Positive(
        1.0,
        bounds=(1, 100),
        softbounds=(1, 8),
        doc="Each component's density is raised to 1 / temperature. Heat blurs the groups; 1 gives the posterior.",
    )
    concentration = Positive(
        1.0,
        bounds=(1e-30, 1e4),
        softbounds=(0.01, 100),
        doc="The Dirichlet prior on the weights. Small values let components empty; large ones make them equal.",
    )
    mean_spread = Positive(
        10.0,
        bounds=(1e-3, 1e4),
        softbounds=(0.3, 100),
        doc="The prior standard deviation of a mean: in its component's own if conjugate, otherwise in prior units.",
    )
    variance_scale = Positive(
        0.1,
        bounds=(1e-8, 1e6),
        softbounds=(0.001, 3),
        doc="The scale b of the inverse gamma prior on variances, in squared prior units. Larger means wider.",
    )
    variance_shape = Positive(
        2.0,
        bounds=(0.1, 1e4),
        softbounds=(0.5, 50),
        doc="The shape a of the inverse gamma prior on variances, worth 2a observations.",
    )
    prior = param.Selector(
        default="conjugate",
        objects=list(FORMS),
        doc="Whether a mean's prior scales with its variance or is independent of it, or one variance is shared.",
    )
    prior_centre = param.Number(
        None, bounds=(-1e100, 1e100), doc="Where means are expected, in the data's units. By default, the data's mean."
    )
    prior_unit = param.Number(
        None,
        bounds=(1e-100, 1e100),
        doc="The prior's unit of length. By default, the data's standard deviation, or less if they have wide gaps.",
    )
    sample_size = Count(
        None,
        bounds=(1, 10**9),
        softbounds=(5, 10_000),
        doc=f"Use only this many rows, always the same ones. With {exact.MOST_OBSERVATIONS} or fewer, "
        "the evidence is known exactly.",
    )
    relabel = param.Selector(
        default="stephens",
        objects=list(relabelling.METHODS),
        label="Relabelling",
        doc="How draws are permuted so that a label means the same component throughout. It needs no new run.",
    )

    @property
    def sample(self) -> Sample:
        return prepared(self.data, self.columns, self.sample_size, self.prior_unit)

    def lines(self) -> Integers:
        """Where each row of the sample stands in the user's data."""
        return lines_of(self.data, self.columns, self.sample_size)

    @property
    def model(self) -> Model:
        sample = self.sample
        columns = len(sample.columns)
        centre = sample.location if self.prior_centre is None else self.prior_centre
        return Model(
            components=self.components,
            columns=columns,
            form=FORMS[self.prior],
            concentration=float(self.concentration),
            mean_precision=(self.mean_spread * sample.reach) ** -2.0,
            dof=2.0 * self.variance_shape + columns - 1,  # each variance is then inverse gamma (a, b)
            scale=2.0 * self.variance_scale,
            power=1 / self.temperature,
            log_jacobian=-sample.rows * float(np.log(sample.unit).sum()) / self.temperature,
            centre=(centre - sample.location) / sample.unit,
        )

    @property
    def cost(self) -> float:
        return self.model.cost(self.sample.rows)

    def admit(self, method: Any) -> None:
        if method.emulates and self.components > 1:
            raise InputError(f"{method.key} cannot learn a mixture's many modes from a few hundred calls. Use gibbs.")

    def check(self) -> None:
        sample = self.sample
        if max(np.abs(self.model.centre).max(), ((sample.high - sample.low) / sample.unit).max()) > FARTHEST_FROM_PRIOR:
            raise InputError(
                f"The data lie over {FARTHEST_FROM_PRIOR:,.0f} prior units from the prior's centre. "
                "Check prior_centre and prior_unit, or leave them to follow the data."
            )

    def _refuse_if_too_sparse(self) -> None:
        if self.concentration < SPARSEST_FIXED:
            raise InputError(
                f"Below concentration={SPARSEST_FIXED:g} this method could neither empty a component nor fill one. "
                "Use overfitted, or raise concentration."
            )

    def gibbs_run(self, method: Gibbs, seed: int, threads: int) -> MixtureGibbs:
        self._refuse_if_too_sparse()
        return MixtureGibbs(self, method, seed, threads)

    def tempered(self) -> Tempered:
        self._refuse_if_too_sparse()
        return tempered(self.model, self.sample.standardised, self.cost)

    def family(self, method: Any) -> "Family":
        from explorer.families.mixture.family import MixtureFamily

        return MixtureFamily(self, method)

    def target(self, seed: int, threads: int) -> "Target":
        from explorer.families.mixture.general import target  # its priors need scipy.stats, which is slow to import

        self._refuse_if_too_sparse()
        return target(self, seed, threads)

    @property
    def observations(self) -> int:
        return self.sample.rows

    def explained(self) -> Explained:
        return Explained.of(self.sample.values())

    def parameters(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """Weights (..., K), means (..., K, p) and covariances (..., K, p, p) of standardised data, as labelled."""
        model = self.model
        thetas, columns = model.thetas(points), model.columns
        whiteners = thetas[..., MEAN + columns :].reshape(*thetas.shape[:-1], columns, columns)
        roots = np.linalg.inv(whiteners) if columns > 1 else 1 / whiteners
        covariances = roots @ roots.swapaxes(-1, -2) if columns > 1 else roots**2
        return np.exp(thetas[..., LOG_WEIGHT]), thetas[..., MEAN : MEAN + columns], covariances

    def named(self, points: Floats) -> dict[str, Floats]:
        """Weights, means, standard deviations and any correlations in the user's units, as labelled."""
        sample = self.sample
        weights, means, covariances = self.parameters(points)
        sds = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
        named = {"weight": weights, "mean": sample.location + sample.unit * means, "sd": sample.unit * sds}
        if len(sample.columns) == 1:
            return {name: values.reshape(weights.shape) for name, values in named.items()}
        first, second = np.triu_indices(len(sample.columns), 1)
        return named | {"correlation": covariances[..., first, second] / (sds[..., first] * sds[..., second])}

    def relabelled(self, points: Floats, log_likelihood: Floats, seed: int) -> Floats:
        """The points after relabelling, with components in order of posterior mean in the first column."""
        model, data = self.model, self.sample.standardised
        thetas = model.thetas(points.reshape(-1, points.shape[-1]))
        order = relabelling.permutations(self.relabel, thetas, log_likelihood.ravel(), model, data, seed)
        thetas = thetas[np.arange(len(thetas))[:, None], order]
        return thetas[:, np.argsort(thetas[..., MEAN].sum(axis=0))].reshape(points.shape)

    def report(self, points: Floats, log_likelihood: Floats, seed: int) -> dict[str, Floats]:
        return self.named(self.relabelled(points, log_likelihood, seed))

    def monitored(self, points: Floats) -> Floats:
        return np.sort(self.model.thetas(points)[..., MEAN], axis=-1)

    def constants(self) -> tuple[str, ...]:
        return ("weight[0]",) if self.components == 1 else ()

    def exact(self) -> Exact | None:
        if self.prior != "conjugate" or (self.components > 1 and self.sample.rows > exact.MOST_OBSERVATIONS):
            return None
        how = "closed form" if self.components == 1 else "enumeration"
        return Exact(exact.log_evidence(self.model, self.sample.standardised), how)

    def used_columns(self) -> tuple[str, ...]:
        return self.sample.columns

    def provenance(self) -> list[str]:
        used = (
            f"{self.sample.rows:,} of {self.data.rows:,}"
            if self.sample.rows < self.data.rows
            else f"{self.data.rows:,}"
        )
        return [f"{self.data.name}: {used} rows of {', '.join(self.sample.columns)}.", *self.data.notes]

    def notes(self) -> list[str]:
        heated = f"At temperature {self.temperature:g} the draws and evidence are of a heated model, not the posterior."
        return [heated] * (self.temperature != 1) + list(self.sample.notes)
