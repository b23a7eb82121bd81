"""Non-reversible parallel tempering with stepping-stone evidence, for any problem with a likelihood.

Each rung samples prior × likelihood^β. Neighbours swap states, the even pairs and the odd pairs in turn, so that
fresh draws from the prior travel straight down the ladder instead of diffusing. The evidence is the product over
rungs of the mean of likelihood^(next β - β) (Xie, Lewis, Fan, Kuo and Chen 2011).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import param

from explorer.core.linked import Linked
from explorer.core.result import Result
from explorer.core.run import Run
from explorer.numerics.batch_means import BATCHES, RunningEstimate, log_product_of_means
from explorer.numerics.history import History
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream, streams
from explorer.samplers.chains import ChainMethod, ChainRun, doubling_rounds, final
from explorer.samplers.general import LikelihoodMethod, pilot_setting
from explorer.samplers.heat import Heat
from explorer.samplers.ladder import MOST_RUNGS, adapted_ladder, given_ladder, power_ladder
from explorer.samplers.swaps import Replicas, compiled_sweeps

FIRST_RUNGS = 16
FEWEST_ROUND_TRIPS = 20
POOR_SWAP_RATE = 0.05


class Tempered(NamedTuple):
    """What a problem's ``tempered()`` gives this method."""

    move: Callable  # a kernel with the signature `swaps.MOVE`
    data: Floats
    settings: Floats
    start: Callable[[Stream], Floats]  # a state from which to begin
    width: int  # of a point
    moves: int  # in a sweep of one rung, each calling the likelihood once
    cost: float  # of one move, roughly in nanoseconds


class Tempering(ChainMethod, LikelihoodMethod):
    """Non-reversible parallel tempering, with the stepping-stone estimate of the evidence."""

    key = "tempering"
    cites = "syed2022, xie2011, dau2022 unless tempered moves"
    plots = ("evidence", "ladder", "heat")
    versions = ("explorer.families.planets.tempered:PlanetTempering",)

    chains = param.Integer(2, bounds=(1, 64), softbounds=(1, 8), doc="Independent ladders, compared by R-hat.")
    rungs = param.Integer(
        None,
        bounds=(2, MOST_RUNGS),
        softbounds=(2, 40),
        doc="Temperatures on the ladder, prior and posterior included. By default, as many as swaps need.",
    )
    ladder = param.Selector(
        default="adaptive",
        objects=["adaptive", "power"],
        doc="Space the rungs to equalise swap rates during warm-up, or keep them at (j / J) ^ ladder_power.",
    )
    ladder_power = param.Number(
        5.0, bounds=(1, 30), softbounds=(1, 10), doc="How tightly a power ladder crowds its rungs towards the prior."
    )
    betas = param.List(
        None, item_type=(int, float), doc="A ladder set by hand, as inverse temperatures. It overrides the others."
    )
    swaps = param.Selector(
        default="alternating",
        objects=["alternating", "random"],
        doc="Whether even and odd pairs take turns to swap, which is non-reversible, or are chosen at random.",
    )

    pilot = pilot_setting()

    def begin(self, problem: Any, seed: int, threads: int) -> Run:
        if "tempered moves" in problem.abilities:
            return OwnMovesRun(problem, self, seed, threads)
        from explorer.samplers.pilot import piloted  # kernels that the problem's own moves never need

        self.fixed_ladder()  # so that a bad one is refused before the pilot runs
        return piloted(problem, self, seed, threads)

    def after(self, pilot: Any) -> Run:
        from explorer.samplers.general_ladder import GeneralLadderRun

        return GeneralLadderRun(self, pilot)

    def fixed_ladder(self) -> Floats | None:
        """The rungs that the user has set, if they are not to adapt."""
        if self.betas:
            return given_ladder(self.betas)
        return power_ladder(self.rungs or FIRST_RUNGS, self.ladder_power) if self.ladder == "power" else None

    def evidence(self, history: History, betas: Floats, quick: bool, threads: int = 1) -> dict[str, RunningEstimate]:
        return {"stepping stone": log_product_of_means(history.log_means(), history.stride)}


class LadderRun(ChainRun):
    """The history holds each point of the coldest rung, followed by the log-likelihood on every rung."""

    work_unit = "likelihood calls"
    replicas: list[Replicas]
    width: int  # of a point

    def __init__(self, problem: Any, method: Tempering, seed: int, threads: int, first_betas: Floats) -> None:
        fixed = method.fixed_ladder()
        self.adaptive, self.betas = fixed is None, first_betas if fixed is None else fixed
        super().__init__(problem, method, seed, threads, doubling_rounds(method.warmup))

    def _new_history(self) -> History:
        return History(self.method.chains, self.method.keep, self.width + len(self.betas), len(self.betas) - 1)

    def _points(self, stored: Floats) -> Floats:
        return stored[..., : self.width]

    def _rejection(self) -> Floats:
        return np.mean([chain.rejection for chain in self.replicas], axis=0) / max(self.history.steps, 1)

    def _adapt(self) -> None:
        old = self.betas
        if self.adaptive:
            self.betas = adapted_ladder(old, self._rejection(), self.method.rungs)
        next_colder = np.searchsorted(old, self.betas)
        self.replicas = [Replicas.of(chain.states[chain.on_rung[next_colder]]) for chain in self.replicas]

    def _evidence(self, quick: bool) -> dict[str, RunningEstimate]:
        return self.method.evidence(self.history, self.betas, quick, self.threads)

    def _by_products(self, result: Result) -> None:
        values = self.history.points[:, : self.history.filled, -len(self.betas) :]
        stones = final(Tempering.evidence(self.method, self.history, self.betas, quick=True)["stepping stone"])
        length = values.shape[0] * values.shape[1] // BATCHES
        if not stones or not length:
            return
        draws = list(values.reshape(-1, len(self.betas))[: BATCHES * length].T.reshape(-1, BATCHES, length))
        valid = draws[0] > -np.inf
        if not valid.any():
            return
        draws[0] = draws[0][valid][:, None]
        heat = Heat(self.betas, draws, valid.size)
        result.traces["heat"] = heat.betas, heat.means
        result.extras.update(heat.extras(stones, self.problem.observations))

    def _annotate(self, result: Result) -> None:
        swap_rates = 1 - self._rejection()
        round_trips = sum(int(chain.round_trips[0]) for chain in self.replicas)
        result.extras.update(betas=self.betas, swap_rates=swap_rates, round_trips=round_trips)
        result.traces["replica rungs"] = self.replicas[0].travels(self.history.steps)
        result.advice = "Raise sweeps."
        self._by_products(result)
        if self.warming_up:
            return
        if swap_rates.min() < POOR_SWAP_RATE:
            pair = int(swap_rates.argmin())
            result.advice = "Add rungs, or let the ladder adapt." if self.method.warmup else "Allow some warm-up."
            result.doubts.append(
                f"Only {swap_rates[pair]:.1%} of swaps succeed between β = {self.betas[pair]:.2g} and "
                f"{self.betas[pair + 1]:.2g}, so the evidence and its error may both be wrong. {result.advice}"
            )
        elif round_trips < FEWEST_ROUND_TRIPS:
            result.doubts.append(
                f"Only {round_trips} round trips have joined the prior to the posterior, so modes may be missing. "
                + result.advice
            )


class OwnMovesRun(LadderRun, Linked):
    """A ladder for a problem that knows how to move at a temperature."""

    live = ("target", "_kernel")

    def __init__(self, problem: Any, method: Tempering, seed: int, threads: int) -> None:
        self.problem = problem
        self.relink()
        self.width = self.target.width
        super().__init__(problem, method, seed, threads, power_ladder(method.rungs or FIRST_RUNGS, method.ladder_power))
        self.streams = streams(seed, "tempering", method.chains)
        self.replicas = [
            Replicas.of(np.tile(self.target.start(stream), (len(self.betas), 1))) for stream in self.streams
        ]

    def relink(self) -> None:
        self.target: Tempered = self.problem.tempered()
        self._kernel = compiled_sweeps()

    def _sweep(self, chain: int, count: int) -> None:
        target, history = self.target, self.history
        self._kernel(
            *(target.move, target.moves, target.data, target.settings),
            *(self.betas, self.method.swaps == "alternating", self.replicas[chain], self.streams[chain]),
            *(history.tape(chain), count),
        )

    def _sweep_cost(self) -> tuple[int, float]:
        calls = 1 + self.target.moves * (len(self.betas) - 1)
        return calls, calls * self.target.cost
