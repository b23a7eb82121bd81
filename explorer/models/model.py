"""`ex.Model`: a user's own prior, with a log-likelihood, a simulator or both."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from types import FunctionType
from typing import Any, ClassVar

import numpy as np
import param

from explorer.core.problem import Exact, Explained
from explorer.core.result import Result
from explorer.core.settings import Settings
from explorer.datasets import Table
from explorer.datasets.table import find_name
from explorer.errors import InputError
from explorer.likelihoods.lanes import UNSOLVED
from explorer.likelihoods.problem import LikelihoodProblem
from explorer.likelihoods.target import Likelihood
from explorer.models import blocks as blocking
from explorer.models import observed as observing
from explorer.models import simulating, timing
from explorer.models.auxiliary import Auxiliary, declared, indirect_of, try_out
from explorer.models.by_name import Header
from explorer.models.cloning import in_python, plain, with_helpers
from explorer.models.compiling import Compiled, compile_likelihood
from explorer.models.curves import pairing_of, predictions_of
from explorer.models.custom import EXAMPLES, Custom, own_knobs
from explorer.models.data import Columns, Named, check_cells, columns_of, sizes, snapshot
from explorer.models.definition import Definition, Function
from explorer.models.gradients import gradient_of
from explorer.models.known import EVIDENCE, density_of, known_answer
from explorer.models.other_data import left_behind
from explorer.models.predicting import Pairing, Prediction
from explorer.models.reading import explained_by, note_what_is_read
from explorer.models.solvers import forgiving
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream, streams
from explorer.priors.prior import Prior
from explorer.simulators.auxiliary.indirect import Indirect
from explorer.simulators.problem import Part, Simulator, SimulatorProblem, summaries_setting

#: Roughly the nanoseconds that `ex.solve_ode` takes.
SOLVE_COST = 10_000.0


class Model(Custom, LikelihoodProblem, SimulatorProblem):
    """Your own model.

    Parameters
    ----------
    prior
        A dict from names to frozen SciPy distributions. See `Prior` for vector, ordered and dependent ones.
    log_likelihood
        ``f(theta, data)``, giving one number. ``theta[0]`` is ``theta["rate"]``. It may leave `data` out, or take
        `settings` third. Each function is compiled if numba can, and runs as Python if not.
    gradient
        ``gradient(theta, data)``, giving the log-likelihood's derivative in each number of theta. It is checked against
        differences. It is seldom needed, since most functions that compile are differentiated automatically.
    simulate
        ``g(theta, rng)``, giving data like the observed, or NaN if it fails. It may take `data` and `settings` too.
    summary, summary_names
        ``h(observed or simulated data)``, giving a few numbers, and their names. By default, the data themselves.
    blocks
        For ``abc-gibbs``: a dict from a parameter's name, or a tuple of names, to the `Block` that updates it.
    data
        An array, a dict of arrays, a data frame, a table or a file. It is copied.
    observed
        The column that `simulate` imitates and `predict` predicts, if that is not plain from what they read.
    auxiliary
        A tractable model of the observed data: an `Auxiliary`, or the name of a ready-made one. It gives
        ``scientific-model`` its likelihood. With no `summary`, its estimates are the summaries.
    functionals
        Priors on what the model does in the long run: by name, a function of simulated data and a law for its mean.
    predict
        ``p(theta, data)``, giving the expected value of each observation, or a dict of them by column.
    derived
        Quantities to report for each draw: a dict of functions of theta, or one function that gives a dict.
    labels
        For parameters, derived quantities and columns, what tables and plots call them: text, or (text, unit).
    settings
        Named numbers, each with a slider, as every argument of the prior has.
    exact
        What you know without Monte Carlo: a dict from parameters' names to their posteriors, as frozen SciPy
        distributions, with any ``"log_evidence"``; or that number alone. It lapses when a setting changes, unless it
        is given by a function, ``exact(data, settings)`` or ``exact(model)``.
    """

    nan: str
    errors: str
    pairing: Pairing
    solving_cost: ClassVar[float] = 0.0
    #: Nothing is known of its shape, so SMC sends out scouts.
    may_hide_modes = True
    generative = "explorer.models.generative:ModelData"

    def __init__(
        self,
        prior: Prior | Mapping[str, Any],
        log_likelihood: Callable | None = None,
        *,
        gradient: Callable | None = None,
        simulate: Callable | None = None,
        summary: Callable | None = None,
        summary_names: Sequence[str] | None = None,
        blocks: Mapping[Any, blocking.Block] | None = None,
        data: Any = None,
        observed: str | None = None,
        auxiliary: Auxiliary | str | None = None,
        functionals: Mapping[str, tuple[Callable, Any]] | None = None,
        predict: Callable | None = None,
        derived: Callable | Mapping[str, Callable] | None = None,
        labels: Mapping[str, Any] | None = None,
        settings: Mapping[str, Any] | None = None,
        exact: float | Mapping[str, Any] | Callable | None = None,
        **values: Any,
    ) -> None:
        prior, settings = prior if isinstance(prior, Prior) else Prior(prior), dict(settings or {})
        data = snapshot(data)
        given = {name: value for name, value in locals().items() if name not in ("self", "values")}
        self._remake_by(Model.__init__, given)
        if log_likelihood is None and simulate is None:
            raise InputError("A model needs log_likelihood, simulate, or both.")
        if gradient is not None and log_likelihood is None:
            raise InputError("gradient is that of the log-likelihood, so give log_likelihood too.")
        if (simulate is None or data is None) and any((simulate, summary, summary_names, blocks)):
            raise InputError("To match simulations with data, a model needs both simulate and data.")
        roles = (
            ("log_likelihood", log_likelihood, ["theta"], 2 if settings else data is not None),
            ("simulate", simulate, ["theta", "rng"], 0),
            ("summary", summary, ["values"], 0),
        )
        functions: Any = [None if role[1] is None else Function.of(*role) for role in roles]
        definition = Definition(prior, functions[0], functions[1], functions[2], data, tuple(settings), exact)
        definition.predict = predict and Function.of("predict", predict, ["theta"], 2 if settings else 1)
        definition.gradient = None if gradient is None else Function.of("gradient", gradient, *roles[0][2:])
        definition.blocks = {} if blocks is None else blocking.declared(blocks, prior)
        knobs = own_knobs(Model, prior, settings)
        if auxiliary is not None or functionals:
            if simulate is None or data is None:
                raise InputError(
                    "An auxiliary model is fitted to simulations and data, so give both simulate and data."
                )
            definition.auxiliary = declared(auxiliary, functionals)
        self._become(definition=definition, **knobs, **_offered(definition))
        Settings.__init__(self, **{name: value for name, value in values.items() if name != "summaries"})
        if isinstance(definition.data, Table):
            definition.table, definition.data = definition.data, columns_of(definition.data)[0]
        if simulate and isinstance(definition.data, Named):
            definition.imitated = observing.observed_columns(
                definition.data, definition.table, observed, self._examples()
            )
            definition.covariates = frozenset(definition.data.read - set(definition.imitated or definition.data))
        elif observed is not None:
            if not isinstance(definition.data, Named):
                raise InputError("observed names a column, so data must be a table or a dict.")
            definition.imitated = [find_name("column", observed, definition.data)]
        if isinstance(definition.data, Named):
            note_what_is_read(self)
        if predict:
            self._become(pairing=pairing_of(self), plots=("prediction", "corner", "residuals", "marginals", "traces"))
        if any("solve_ode" in each.__code__.co_names for each in _users_functions(log_likelihood, simulate)):
            self._become(cites="dormand1980", solving_cost=SOLVE_COST)
        self._describe(derived, labels)
        check_cells(definition.table, getattr(definition.data, "read", ()))
        if definition.auxiliary:
            try_out(self)
        if simulate:
            own = definition.estimated
            count = len(own or self._observed_summaries())
            names = observing.names_for(count, summary_names or own or None, "summary" if summary else "data")
            self._become(summaries=summaries_setting(names))
        Settings.__init__(self, **values)
        self.declared_parts()  # so that a mistake in a block is found now
        self._known()  # likewise

    def _examples(self) -> list[Any]:
        assert self.definition.simulate
        simulate = self._with_theta(self.definition.simulate, plain(self.definition.simulate.code))
        pairs = zip(self.prior.draw(EXAMPLES), streams(0, "examples", EXAMPLES), strict=True)
        examples = [simulating.trial(simulate, theta, stream) for theta, stream in pairs]
        return [each for each in examples if not (isinstance(each, Exception) or simulating.all_nan(each))]

    def _modelled(self) -> Any:
        """The data of the likelihood and the simulator, to which a gap must never pass for a value."""
        data, unfit = self.definition.data, self.definition.unfit
        return data.withholding(unfit) if unfit else data

    def _on_other_data(self) -> Any:
        fresh, definition = super()._on_other_data(), self.definition.original or self.definition
        if self.data is not None:
            if not definition.simulate and not (definition.log_likelihood and definition.log_likelihood.extras):
                raise InputError(
                    "log_likelihood takes no data, so other data would change nothing. Give it (theta, data)."
                )
            roles = definition.log_likelihood, definition.simulate, definition.summary, definition.predict
            functions = _users_functions(*(each.code for each in (*roles, definition.gradient) if each))
            fresh.definition.notes += left_behind(functions, self.given_data, self.data)
        return fresh

    def call_seconds(self) -> float:
        if self.compile not in (timings := self.definition.timings):
            timings[self.compile] = timing.seconds_of_a_call(self)
        return timings[self.compile]

    def usual_method(self) -> tuple[str, dict[str, Any]]:
        if self.functional_names():
            return "scientific-model", {}
        if not self.definition.log_likelihood:
            if self.definition.blocks:
                return "abc-gibbs", {}
            return timing.for_simulator(self.call_seconds(), self.prior.dimension)
        return timing.for_likelihood(self.call_seconds(), self.prior.dimension, not self.likelihood().compiled)

    @property
    def default_method(self) -> str:  # type: ignore[override]
        return self.usual_method()[0]

    def predictions(self, result: Result) -> list[Prediction]:
        """The data beside what `predict` gives, and any simulations, at some of the draws."""
        return predictions_of(self, result)

    def _log_likelihood(self, code: Callable) -> Callable[[Floats], float]:
        assert self.definition.log_likelihood
        function = self._with_theta(self.definition.log_likelihood, code, self._modelled())

        def log_likelihood(theta: Floats) -> float:
            if isinstance(value := function(theta), float):
                return value
            if np.size(value) != 1 or np.asarray(value).dtype.kind not in "iuf":
                found = f"an array of shape {np.shape(value)}. Sum it" if np.size(value) != 1 else repr(value)
                raise TypeError(f"log_likelihood must return one number, not {found}.")
            return float(np.asarray(value).item())

        return forgiving(log_likelihood, UNSOLVED)

    def _compiled_arguments(self, count: int) -> list[Any]:
        data = self._modelled()
        return self._arguments(count, data.for_compiling() if isinstance(data, Columns) else data)

    def _prepared(self, role: str, functions: list[Function], python: Callable, compile: Callable) -> dict[str, Any]:
        """What a `Likelihood` and a `Simulator` both hold. `python` makes their Python form from the user's code."""
        codes = [each.code for each in functions]
        header = Header(self._compiled_arguments(max(each.extras for each in functions)))
        slow, compiled = python(*(in_python(code, fast_helpers=False) for code in codes)), Compiled(None)
        if self.compile:
            compiled = self.definition.compiled(role, codes, partial(compile, functions, slow, self.prior, header))
        return {
            "compiled": compiled.function,
            "data": header.words,
            "python": python(*compiled.fallbacks) if compiled.fallbacks else slow,
            "remarks": (compiled.notice,) if compiled.notice else (),
            "keep_alive": header,
        }

    def likelihood(self) -> Likelihood:
        assert self.definition.log_likelihood
        functions = [self.definition.log_likelihood]
        prepared = self._prepared("likelihood", functions, self._log_likelihood, compile_likelihood)
        return Likelihood(
            gradient=cache(partial(gradient_of, self, bool(prepared["compiled"]))),
            cost=self.solving_cost + 60 + 3 * sizes(self.definition.data)[1],
            nan_is_zero=self.nan == "zero",
            **prepared,
        )

    def _summary(self, code: Callable) -> Callable:
        assert self.definition.summary
        extras = self._arguments(self.definition.summary.extras)
        return lambda values: code(values, *extras)

    def _observed_summaries(self) -> Floats:
        summary = self.definition.summary and self._summary(in_python(self.definition.summary.code, fast_helpers=False))
        return observing.observed_summaries(self.definition.observed, summary)

    def simulator(self) -> Simulator:
        names = tuple(self.declared()["summaries"].objects)
        if self.definition.estimated:
            return replace(indirect_of(self).summarised(), names=names)
        if len(observed := self._observed_summaries()) != len(names):
            raise InputError(f"summary gave {len(names)} numbers at first, and now {len(observed)}. Make a new model.")
        return self._simulator("simulator", names, observed, self.definition.summary)

    def sampler(self, observed: Floats) -> Simulator:
        """Of whole data sets."""
        return self._simulator("simulator of whole data sets", ("value",) * len(observed), observed, None)

    def indirect(self) -> Indirect | None:
        return indirect_of(self) if self.definition.auxiliary else None

    def functional_names(self) -> tuple[str, ...]:
        return tuple(self.definition.auxiliary.functionals) if self.definition.auxiliary else ()

    def _simulator(self, role: str, names: tuple[str, ...], observed: Floats, summary: Function | None) -> Simulator:
        definition, functions = self.definition, [self.definition.simulate, summary]

        def python(simulate: Callable, summary: Callable | None = None) -> Callable:
            assert definition.simulate
            summary = summary and self._summary(summary)
            return simulating.in_python(
                self._with_theta(definition.simulate, simulate, self._modelled()), summary, len(names)
            )

        compile = partial(simulating.compile_simulator, width=len(names))
        prepared = self._prepared(role, [each for each in functions if each], python, compile)
        prepared["remarks"] += self.remember("size", self._other_size) if summary else ()
        return Simulator(
            names=names,
            observed=observed,
            cost=self.solving_cost + 300 + 10 * sizes(definition.data)[1],
            rejects=self.errors == "reject",
            **prepared,
        )

    def declared_parts(self) -> tuple[Part, ...]:
        return self.remember("parts", partial(blocking.parts_of, self)) if self.definition.blocks else ()

    def block_simulator(self) -> Simulator:
        return blocking.simulator_of(self)

    def _other_size(self) -> tuple[str, ...]:
        """A summary hides it, but the posterior is then that of a sample of the simulated size."""
        made, observed = (
            [np.size(each) for each in self._examples() if isinstance(each, np.ndarray)],
            np.size(self.observed_data()),
        )
        if len(made) < EXAMPLES or set(made) == {observed} or len(set(made)) > 1:
            return ()
        return (f"simulate makes {made[0]:,} values, but the data have {observed:,}. They should be as many.",)

    def observed_data(self) -> Floats:
        return simulating.as_columns(self.definition.observed)

    def simulation(self, theta: Floats, stream: Stream) -> Any:
        """What `simulate` returns or raises."""
        assert self.definition.simulate
        return simulating.trial(self._on_draws(self.definition.simulate), theta, stream)

    def simulated_data(self, theta: Floats, stream: Stream) -> Floats:
        made = self.simulation(theta, stream)
        return np.full(1, np.nan) if isinstance(made, Exception) else simulating.as_columns(made)

    @property
    def observations(self) -> int | None:
        return sizes(self.definition.data)[0]

    def explained(self) -> Explained:
        return explained_by(self)

    def exact(self) -> Exact | None:
        known = self._known()
        return Exact(float(known[EVIDENCE]), "as given") if EVIDENCE in known else None

    def exact_density(self, index: int, values: Floats) -> Floats | None:
        law = self._known().get(self.prior.names[index])
        return None if law is None else density_of(law, values)

    def _known(self) -> dict[str, Any]:
        return {} if self.definition.exact is None else self.remember("known", partial(known_answer, self))

    def provenance(self) -> list[str]:
        table, imitated = self.definition.table, self.definition.imitated
        simulated = f", simulating {', '.join(imitated)}" if imitated and self.definition.simulate else ""
        return (
            [f"{table.name}: {self.observations:,} rows{simulated}.", *table.notes] if table else super().provenance()
        )


def _users_functions(*given: Any) -> list[FunctionType]:
    return [each for code in map(plain, given) if isinstance(code, FunctionType) for each in with_helpers(code)]


def _offered(definition: Definition) -> dict[str, Any]:
    """The abilities and settings that go with the functions given."""
    offered: dict[str, Any] = {"abilities": frozenset()}
    if definition.log_likelihood:
        offered["abilities"] |= LikelihoodProblem.abilities
        doc = "Stop at a NaN, or count it as zero likelihood."
        offered["nan"] = param.Selector(default="error", objects=["error", "zero"], label="NaN", doc=doc)
    if definition.simulate:
        offered["abilities"] |= SimulatorProblem.abilities
        doc = "When the simulator raises an exception, stop or count it as a rejection."
        offered["errors"] = param.Selector(default="stop", objects=["stop", "reject"], doc=doc)
    return offered
