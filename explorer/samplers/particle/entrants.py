"""One particle method among several that run side by side, and how it is faring."""

import copy
import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from explorer.numerics.jit import Floats
from explorer.numerics.ranks import ess_and_rhat
from explorer.numerics.weights import effective_size
from explorer.samplers.particle.em import MOST_SHOWN, ParticleEM
from explorer.samplers.particle.gibbs import ParticleGibbs
from explorer.samplers.particle.pmmh import PMMH, NoisyMCMC
from explorer.samplers.particle.scout import Scout

#: Two, so that a chain that is stuck far from the other cannot pass for a good one.
CHAINS = 2
ENDLESS, GIBBS_WARMUP = 10**12, 32
#: Effective draws are counted again whenever the work has grown by this factor.
REVIEW_RATIO, FEWEST_SWEEPS = 1.6, 32


class Entry(NamedTuple):
    """`euler_steps` is None for a problem that has none."""

    kind: str
    particles: int
    euler_steps: int | None = None


@dataclass(frozen=True)
class Standing:
    """What an entry has to show for its `work`, in particle-steps. The figures are of the watched parameter.

    `noise` is the standard deviation of the log-likelihood, and `longest_stay` is in sweeps.
    """

    kind: str
    particles: int
    euler_steps: int | None
    work: int = 0
    sweeps: int = 0
    noise: float = math.nan
    acceptance: float = math.nan
    longest_stay: float = math.nan
    effective: float = math.nan
    mean: float = math.nan
    sd: float = math.nan

    @property
    def efficiency(self) -> float:
        """Effective draws for each million particle-steps."""
        return 1e6 * self.effective / max(self.work, 1)


class Entrant:
    """Chains that start in the posterior. Neither the pilot nor their tuning counts as work."""

    def __init__(self, entry: Entry, run: Any, meter: Any, watched: int) -> None:
        """`meter` is whatever counts the run's particle-steps."""
        self.run, self.watched, self.standing = run, watched, Standing(*entry)
        self._meter, self._free_work, self._free_steps = meter, meter.work.count, run.steps

    @property
    def work(self) -> int:
        return self._meter.work.count - self._free_work

    def spend(self, work: float, last: bool) -> None:
        """Go on until this much has been spent in all."""
        while self.work < work and not self.run.finished:
            sweeps = self.run.steps - self._free_steps
            self.run.advance(math.ceil((work - self.work) * sweeps / self.work) if self.work else 1)
        if last or self.work >= REVIEW_RATIO * self.standing.work:
            self.standing = self._reviewed()

    def draws(self, most: int | None = None) -> Floats:
        """Of the watched parameter, as (chains, draws)."""
        z = self.run.history.draws(most)[0][..., : self.run.target.dimension]
        return self.run.target.points(z)[..., self.watched]

    def _reviewed(self) -> Standing:
        if (sweeps := self.run.history.steps) < FEWEST_SWEEPS:
            return self.standing
        draws = self.draws()
        stays = np.concatenate([np.diff(np.flatnonzero(np.r_[1, np.diff(chain), 1])) for chain in draws])
        # A chain that is stuck near the mean shows little autocorrelation. But each value that it held is at best
        # one independent draw, weighted by its stay.
        effective = np.fmin(ess_and_rhat(draws)[0], effective_size(np.log(stays)))
        return replace(
            self.standing,
            work=self.work,
            sweeps=sweeps,
            acceptance=float(self.run.result(1).extras.get("acceptance", math.nan)),
            longest_stay=int(stays.max()) * self.run.history.stride,
            effective=float(effective),
            mean=float(draws.mean()),
            sd=float(draws.std()),
        )


class Climber(Entrant):
    """EM. Its draws are its course, and its figures are those of its later half."""

    def course(self, most: int = MOST_SHOWN) -> tuple[Floats, Floats]:
        """Iterations, and the parameters at each as (chains, iterations, parameters)."""
        skip = -(-len(self.run.course) // most)
        points = self.run.paths.target.points(np.array(self.run.course[::skip]).swapaxes(0, 1))
        return skip * np.arange(points.shape[1]), points

    def draws(self, most: int | None = None) -> Floats:
        return self.course(most or MOST_SHOWN)[1][..., self.watched]

    def spend(self, work: float, last: bool) -> None:
        if self.work < work:
            self.run.extend()
        super().spend(work, last)

    def _reviewed(self) -> Standing:
        draws = self.draws()
        late = draws[:, draws.shape[1] // 2 :]
        return replace(
            self.standing, work=self.work, sweeps=self.run.steps, mean=float(late.mean()), sd=float(late.std())
        )


def marginal(entry: Entry, problem: Any, scout: Scout, watched: int, **settings: Any) -> Entrant:
    """PMMH or noisy MCMC. All take their proposal from the one pilot, so they differ only in the likelihood."""
    kind = NoisyMCMC if entry.kind == "noisy" else PMMH
    method = kind(particles=entry.particles, chains=CHAINS, warmup=0, sweeps=ENDLESS, **settings)
    estimates, pilot = method.estimates(problem, scout.run.seed, 1), copy.copy(scout.run)
    estimates.correlation, pilot.problem = settings.get("correlation", 0.0), problem
    if (size := (entry.particles, entry.euler_steps)) in scout.noises:
        target, estimates.noise = estimates.chain_target(estimates.pilot_target()), scout.noises[size]
    else:
        target, scout.noises[size] = estimates.tuned_target(estimates.pilot_target(), scout.centre), estimates.noise
    pilot.retarget(target)
    entrant = Entrant(entry, method.after(pilot), estimates, watched)
    entrant.standing = replace(entrant.standing, noise=estimates.noise)
    return entrant


def gibbs(entry: Entry, problem: Any, scout: Scout, watched: int, **settings: Any) -> Entrant:
    method = ParticleGibbs(particles=entry.particles, chains=CHAINS, warmup=GIBBS_WARMUP, sweeps=ENDLESS, **settings)
    run, found = method.begin(problem, scout.run.seed, 1), scout.run.states
    starts = found[np.linspace(0, len(found) - 1, CHAINS).astype(int), 1:]
    run.states = [run.paths.first_state(lane, z) for lane, z in zip(run.paths.lanes, starts, strict=True)]
    run.advance(GIBBS_WARMUP + 1)
    return Entrant(entry, run, run, watched)


def climber(entry: Entry, problem: Any, seed: int, watched: int, budget: float, **settings: Any) -> Climber:
    """EM must know its length beforehand, so one iteration is tried to find its cost."""
    settings |= {"particles": entry.particles, "chains": CHAINS}
    trial = Climber(entry, run := ParticleEM(**settings).begin(problem, seed, 1), run, watched)
    run.advance(1)
    iterations = int(np.clip(budget // trial.work + 1, 8, 10**6))
    return Climber(entry, run := ParticleEM(iterations=iterations, **settings).begin(problem, seed, 1), run, watched)
