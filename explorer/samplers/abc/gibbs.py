"""ABC-Gibbs (Clarté, Robert, Ryder and Stoehr, 2021): ABC on one block of parameters at a time."""

import math
from typing import Any

import numpy as np
import param
from scipy.stats import rankdata

from explorer.core.result import Result, Work
from explorer.core.settings import Count
from explorer.datasets.phrases import counted
from explorer.errors import InputError
from explorer.numerics.batch_means import RunningEstimate, relative_error
from explorer.numerics.gaussian import normals
from explorer.numerics.history import History
from explorer.numerics.jit import Floats
from explorer.numerics.random import streams
from explorer.priors.transform import LOC_FROM, SCALE_FROM
from explorer.samplers.abc.tuning import (
    GRAVE_BLUR,
    MOST_WHITENED,
    NOTABLE_BLUR,
    Gaps,
    has_settled,
    rounds_of,
    windows_around,
)
from explorer.samplers.abc.updates import PAIRS_MADE, TALLIES, TRIED, Chain, Scheme, sweep
from explorer.samplers.chains import MEAN_PRECISION, MOST_COST, ChainMethod, ChainRun
from explorer.simulators.blocks import BlockSimulations
from explorer.simulators.problem import Part
from explorer.simulators.simulations import Simulations

USUAL_WARMUP = FIRST_TRY = 500
#: Candidates that are simulated at once: if an update may stop early, and at most if it may not.
BATCH, MOST_AT_ONCE = 16, 64
#: By default an update may have this many candidates, and more while a chain's sweep costs under these nanoseconds.
ALWAYS_AFFORDED, SWEEP_COST = 128, 2.5e6
#: A window is set from at least this many draws.
WINDOW_DRAWS = 100
#: Correlations differ if they are this far apart, and this many standard errors.
LEAST_DISCORD, SIGMAS = 0.05, 4.5


class ABCGibbs(ChainMethod):
    """ABC on one block of parameters at a time, each keeping the nearest of its own candidates."""

    key = "abc-gibbs"
    label = "ABC-Gibbs"
    cites = "clarte2021"
    needs = frozenset({"a simulator"})

    warmup = Count(
        None,
        bounds=(0, 10**9),
        label="Warm-up",
        doc="Sweeps that tune the updates, and are thrown away. By default 500, or fewer if they settle sooner.",
    )
    candidates = Count(
        None,
        bounds=(1, 10**7),
        softbounds=(1, 300),
        doc="Candidates for each update. By default it draws until one is well within the simulator's noise.",
    )
    narrow = param.Boolean(
        None,
        doc="Draw no candidates far outside the range of the draws so far. By default, unless you chose candidates.",
    )
    scan = param.Selector(
        default="both",
        objects=["both", "forward", "backward"],
        doc="The order of the blocks in a sweep. With both, every second chain goes backward, as a check.",
    )

    def goes_backward(self, chain: int) -> bool:
        return self.scan == "backward" or (self.scan == "both" and chain % 2 == 1)

    def begin(self, problem: Any, seed: int, threads: int) -> Any:
        return ABCGibbsRun(problem, self, seed, threads)


class ABCGibbsRun(ChainRun):
    """A model that declares no blocks has a part for each number, which matches all the summaries."""

    most_cost = 2 * MOST_COST

    def __init__(self, problem: Any, method: ABCGibbs, seed: int, threads: int) -> None:
        prior, chosen, declared = problem.prior, problem.chosen(), problem.declared_parts()
        if prior.in_python:
            raise InputError(
                "abc-gibbs cannot draw from a prior that is a Python function. Name its loc or scale instead, as in "
                'ex.Given(stats.norm, loc="mu"), or use abc-smc.'
            )
        self.parts = declared or tuple(Part(name, (i,), width=len(chosen)) for i, name in enumerate(prior.names))
        self.simulations = (
            BlockSimulations(problem, seed, threads, problem.block_simulator())
            if declared
            else Simulations(problem, seed, threads)
        )
        columns = np.arange(self.simulations.width) if declared else np.array(chosen, np.int64)
        count, whitened = len(self.parts), len(columns) * (1 < len(columns) <= MOST_WHITENED)
        ends = np.cumsum([len(part.places) for part in self.parts])
        self.scheme = Scheme(
            bool(declared),
            self.simulations.simulator.batched,
            np.array([(p.block, p.entry, end - len(p.places), end) for p, end in zip(self.parts, ends, strict=True)]),
            np.concatenate([part.places for part in self.parts]),
            columns,
            method.candidates or ALWAYS_AFFORDED,
            enough=np.zeros(count),
            factors=np.full((count, len(columns)), float(not whitened)),  # with 0, no pair is outlying yet
            whiteners=np.tile(np.eye(whitened), (count, 1, 1)),
            widening=False,
        )
        self.earlier_work = 0
        batch = min(max(int(method.candidates or 0), BATCH), MOST_AT_ONCE)
        self.chains = [self._new_chain(stream, batch) for stream in streams(seed, "sampler", method.chains)]
        self.warmup: int = USUAL_WARMUP if method.warmup is None else method.warmup
        super().__init__(problem, method, seed, self.simulations.threads, rounds_of(self.warmup))

    def _new_chain(self, stream: Any, batch: int) -> Chain:
        simulations = self.simulations
        dimension, width, z = simulations.dimension, simulations.width, normals(stream, simulations.dimension)
        return Chain(
            state=simulations.prior.from_normal(z) if self.scheme.declared else z,
            rows=np.zeros((batch, dimension + simulations.tags)),
            out=np.zeros((batch, width)),
            wanted=np.array(simulations.simulator.observed, float),
            nearest=np.zeros(width),
            windows=np.tile([-np.inf, np.inf], (dimension, 1)),
            reach=np.zeros((dimension, 3)),
            tallies=np.zeros((*self.scheme.factors.shape, TALLIES)),
            products=np.zeros((len(self.parts), 2, *self.scheme.whiteners.shape[1:])),
            leads=np.zeros(dimension),
            source=simulations.source(),
            stream=stream,
        )

    def _new_history(self) -> History:
        length = self.rounds[0] - self.steps if self.rounds else self.method.keep
        return History(self.method.chains, min(length + 1, self.method.keep), self.simulations.dimension, 0)

    def _plan(self) -> None:
        self.planned = self.warmup + (self.method.sweeps or FIRST_TRY)

    def _settled(self) -> bool:
        """The usual rule forgives a run as short as the first try here, as though few draws could be kept."""
        precision = max(MEAN_PRECISION, 2 / math.sqrt(self.method.chains * self.method.keep))
        return relative_error(self._monitored(self._points(self.history.draws()[0]))) <= precision

    def _sweep(self, chain: int, count: int) -> None:
        own, prior, backward = self.chains[chain], self.simulations.prior, self.method.goes_backward(chain)
        if (row := sweep(self.scheme, prior.transform, own, backward, self.history.tape(chain), count)) >= 0:
            self.simulations.fail(
                own.rows[row] if self.scheme.declared else prior.from_normal(own.rows[row]), own.stream
            )

    def _sweep_cost(self) -> tuple[int, float]:
        """It varies, so `work` is counted instead."""
        return 0, self._calls().sum() * self.simulations.cost / (self.history.steps * self.method.chains)

    def _calls(self) -> Floats:
        """Of each part in this round: its candidates, and the pairs that measure the noise."""
        tallies = np.sum([chain.tallies[:, 0] for chain in self.chains], axis=0)
        return tallies[:, TRIED] + 2 * tallies[:, PAIRS_MADE]

    @property
    def work(self) -> Work:
        return Work("simulations", self.earlier_work + round(self._calls() @ [part.share for part in self.parts]))

    def _points(self, stored: Floats) -> Floats:
        return self.problem.points(stored) if self.scheme.declared else self.simulations.points(stored)

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return {}

    def _gaps(self) -> Gaps:
        tallies = np.sum([own.tallies for own in self.chains], axis=0)
        products = np.sum([own.products for own in self.chains], axis=0)
        return Gaps.of(tallies, products, np.asarray(self.simulations.simulator.observed)[self.scheme.columns])

    def _adapt(self) -> None:
        method, scheme, gaps = self.method, self.scheme, self._gaps()
        scheme.factors[:], scheme.whiteners[:] = 1 / gaps.noise, gaps.whiteners
        if method.candidates is None:
            scheme.enough[:] = gaps.enough([part.width for part in self.parts])
            most = min(scheme.candidates * SWEEP_COST / self._sweep_cost()[1], SWEEP_COST / self.simulations.cost)
            self.scheme = scheme._replace(candidates=max(int(min(most, 4 * scheme.candidates)), ALWAYS_AFFORDED))
        states = self.history.draws()[0].reshape(-1, self.simulations.dimension)
        if (method.candidates is None if method.narrow is None else method.narrow) and len(states) >= WINDOW_DRAWS:
            heading, free = np.sign(np.sum([chain.leads for chain in self.chains], axis=0)), self._can_narrow()
            heading[scheme.places] *= np.repeat(gaps.short, [len(part.places) for part in self.parts])
            windows = windows_around(states, self.chains[0].windows, heading)
            for chain in self.chains:
                chain.windows[free] = windows[free]
        if method.warmup is None and len(self.rounds) > 2 and has_settled(gaps, self.history.draws()[0]):
            self.warmup = self.rounds[1]
            self.rounds = [self.warmup]
        self.scheme = self.scheme._replace(widening=not self.warming_up)
        self.earlier_work = self.work.count
        for chain in self.chains:
            chain.tallies[:] = chain.products[:] = chain.leads[:] = 0

    def _can_narrow(self) -> np.ndarray:
        """A window on a number would change the prior of a parent that is drawn with it."""
        prior = self.simulations.prior
        free = ~(prior.discrete & self.scheme.declared)
        for places in (list(part.places) for part in self.parts if len(part.places) > 1):
            free[places] &= ~np.isin(prior.transform.codes[places][:, [LOC_FROM, SCALE_FROM]], places).any(axis=1)
        return free

    def _annotate(self, result: Result) -> None:
        gaps = self._gaps()
        counts = (gaps.tried / max(self.history.steps * self.method.chains, 1)).tolist()
        result.targeted = "the posterior given each block's summaries, matched by its nearest candidate"
        result.advice = "Raise sweeps, or put parameters that move together in one block."
        result.extras.update(
            candidates={part.label: count for part, count in zip(self.parts, counts, strict=True)},
            blur=float(gaps.blur.max()),
            failure_rate=self.simulations.failure_rate,
        )
        result.remarks += self.simulations.remarks()
        if self.history.steps and not self.warming_up:
            self._judge_gaps(result, gaps)
            result.doubts += self._discord(result.points)
        self.problem.conclude(result)

    def _judge_gaps(self, result: Result, gaps: Gaps) -> None:
        if (missed := 1 - gaps.wins.min() / (self.history.steps * self.method.chains)) > 0.01:
            label = self.parts[gaps.wins.argmin()].label
            result.doubts.append(
                f"Every candidate for {label} failed in {missed:.0%} of its updates. Raise candidates."
            )
        if (blur := gaps.blur.max()) <= NOTABLE_BLUR:
            return
        count, remedy = self.scheme.candidates, "Raise candidates"
        if self.method.candidates is None:
            remedy = "Set more candidates, with narrow on, or match fewer summaries"
            remedy += " at a time, with ex.Model(blocks=...)" * (not self.scheme.declared and len(self.parts) > 1)
        (result.doubts if blur > GRAVE_BLUR else result.remarks).append(
            f"With {counted(count, 'candidate')}, the nearest for {self.parts[gaps.blur.argmax()].label} misses by "
            f"{math.sqrt(blur):.2g} times the simulator's noise, which blurs it towards its prior. {remedy}."
        )

    def _discord(self, points: Floats) -> list[str]:
        """Conditionals of one joint law give it in either order. Others can share their margins, and fool R-hat."""
        named, backward = self.simulations.prior.layout, list(map(self.method.goes_backward, range(len(points))))
        if len(set(backward)) < 2 or len(named) < 2 or points.shape[1] < FIRST_TRY / 5:
            return []
        means = np.stack([np.atleast_3d(points[..., place]).mean(axis=2) for place in named.values()], axis=2)
        ranks = rankdata(means.reshape(-1, len(named)), axis=0).reshape(means.shape)
        with np.errstate(all="ignore"):  # a number that never moves has no correlation
            one, other = (np.corrcoef(ranks[np.equal(backward, way)].reshape(-1, len(named)).T) for way in (0, 1))
        pair = np.unravel_index(np.triu(np.nan_to_num(np.abs(one - other))).argmax(), one.shape)
        error = 2 * max(relative_error(ranks), points[..., 0].size ** -0.5)
        if not abs(one[pair] - other[pair]) > max(LEAST_DISCORD, SIGMAS * error):
            return []
        first, second = (list(named)[each] for each in pair)
        return [
            f"The order of the blocks changes the answer: {first} and {second} have a correlation of {one[pair]:.2f} "
            f"going forward and {other[pair]:.2f} going backward. So the updates fit no joint posterior. Each block "
            "needs enough candidates, and must match all that depends on it."
        ]
