"""The household likelihood. No peer fits this model, so the baselines are the same sums in NumPy."""

from functools import cache, partial
from itertools import product

import numpy as np

import explorer as ex
from benchmarks.contests import Contest, HotKernel
from benchmarks.figures import Figure, least_cpu, timed
from explorer.families.household.epidemic import Rates
from explorer.families.household.imputation import ImputedTarget
from explorer.families.household.layout import FIXED, by_kind
from explorer.labs.missing_data import LAB

IMPUTATIONS = 16


class NumPyKind:
    """All the households of one kind at once. Whatever does not depend on the rates is worked out beforehand."""

    def __init__(self, members, table, groups):
        self.members, self.size = members, len(members)
        visits = table.reshape(np.sum(table[:, 0] == 0), -1, 3).transpose(1, 0, 2)  # every household has every visit
        self.gaps, bit = visits[:, 0, 0], np.arange(self.size)
        self.positive, self.unseen = ((visits[..., column, None] >> bit) & 1 > 0 for column in (1, 2))
        self.in_group = np.eye(groups)[members]
        if self.size <= 10:
            states = np.arange(2**self.size)
            self.bits = (states[:, None] >> bit) & 1
            self.carriers, self.both = self.bits @ self.in_group, np.vstack([self.bits.T, 1 - self.bits.T]) * 1.0
            self.agree = (states & ~visits[..., 2:] == visits[..., 1:2]).astype(float)
        # For each visit, household and member: the next swab's result, the steps to it, and whether there is one.
        self.wanted, self.until, self.known = self.positive * 1.0, np.zeros(self.positive.shape), ~self.unseen
        for visit in range(len(visits) - 2, -1, -1):
            skip = self.unseen[visit]
            self.wanted[visit][skip], self.known[visit][skip] = (
                self.wanted[visit + 1][skip],
                self.known[visit + 1][skip],
            )
            self.until[visit][skip] = self.until[visit + 1][skip] + self.gaps[visit + 1]

    def _rates(self, rates):
        contact = rates.transmission[:, self.members] / (self.size - 1) ** rates.crowding
        return rates.community[self.members], contact, np.exp(-rates.clearance[self.members])

    def forward(self, rates):
        community, contact, staying = self._rates(rates)
        chances = np.where(self.bits, staying, -np.expm1(-community - self.carriers @ contact))
        matrix = np.exp(np.log(np.hstack([chances, 1 - chances])) @ self.both)
        power, first = np.linalg.matrix_power(matrix, self.gaps[1]), rates.prevalence[self.members]
        weights = np.exp(np.log(np.concatenate([first, 1 - first])) @ self.both) * self.agree[0]
        for agree in self.agree[1:]:  # too few visits to need rescaling
            weights = weights @ power * agree
        return np.log(weights.sum(axis=1)).sum()

    def impute(self, rates, rng):
        """Arrays are (imputations, households, members)."""
        community, contact, staying = self._rates(rates)
        contact, first, homes = self.in_group @ contact, rates.prevalence[self.members], np.arange(len(self.known[0]))
        state, promise, result = np.zeros((IMPUTATIONS, *self.known[0].shape), bool), 1.0, 0.0
        for gap, wanted, until, known in zip(self.gaps, self.wanted, self.until, self.known, strict=True):
            caught = -np.expm1(-community - np.where(known, wanted, first) @ (contact - np.diag(np.diag(contact))))
            settled, weights = caught / (1 + caught - staying), 1.0
            for left in range(max(gap, 1) - 1, -1, -1):
                fading = (staying - caught) ** (until + left)
                clear = settled * (1 - fading)
                hopes = np.where(known, np.where(wanted, [clear, clear + fading], [1 - clear, 1 - clear - fading]), 1)
                chance = np.where(state, staying, -np.expm1(-community - state @ contact)) if gap else first
                carrying = chance * hopes[1]
                either = carrying + (1 - chance) * hopes[0]
                state = rng.random(state.shape) * either < carrying
                weights = weights * either.prod(axis=-1) / promise
                promise = np.where(state, hopes[1], hopes[0]).prod(axis=-1)
            sums = np.broadcast_to(weights, promise.shape).cumsum(axis=0)
            result += np.log(sums[-1] / IMPUTATIONS).sum()
            marks = (np.arange(IMPUTATIONS)[:, None] + rng.random(len(homes))) / IMPUTATIONS * sums[-1]
            parents = (sums[:-1, None] < marks).sum(axis=0)
            state, promise = state[parents, homes], promise[parents, homes]
        return result


@cache
def study(households):
    return ex.HouseholdEpidemic(households=households)


@cache
def baseline_of(households):
    problem = study(households)
    swabs, (fixed, places) = problem.swabs, problem.slots()
    kinds = []
    for members, table in by_kind(swabs, swabs.group):
        rows = []  # put back the visits at which nobody was swabbed
        for household in np.split(table, np.flatnonzero(table[:, 0] == 0)[1:]):
            whole = np.tile([problem.interval, 0, 2 ** len(members) - 1], (problem.visits, 1))
            whole[household[:, 0].cumsum() // problem.interval, 1:], whole[0, 0] = household[:, 1:], 0
            rows.append(whole)
        kinds.append(NumPyKind(members, np.concatenate(rows), problem.groups))
    z = np.random.default_rng(1).normal(-0.7, 0.1, (200, problem.prior.dimension))
    thetas = problem.prior.from_normal(z)
    return kinds, z, [Rates.of(np.where(places == FIXED, fixed, each.take(places, mode="clip")), 2) for each in thetas]


def target_of(households, imputing):
    problem = study(households)
    return ImputedTarget(problem, 0, IMPUTATIONS, 1, 1) if imputing else problem.target(1, 1)


@cache
def microseconds(households, imputing):
    target, z = target_of(households, imputing), baseline_of(households)[1][: 20 if imputing else None]
    return 1e6 * least_cpu(lambda: target.log_likelihood(z), 9) / len(z)


def numpy_microseconds(households, imputing):
    (kinds, z, rates), rng, calls = baseline_of(households), np.random.default_rng(1), 8 if imputing else 50

    def log_likelihoods():
        return [sum(kind.impute(at, rng) if imputing else kind.forward(at) for kind in kinds) for at in rates[:calls]]

    gaps = log_likelihoods() - target_of(households, imputing).log_likelihood(z[:calls])
    assert abs(gaps.mean()) < 1e-6 + imputing * 5 * gaps.std() / np.sqrt(calls), "the two must find the same thing"
    return 1e6 * least_cpu(log_likelihoods) / calls


def imputation_nanoseconds(households=400):
    steps = sum(kind.size * len(kind.known[0]) * np.maximum(kind.gaps, 1).sum() for kind in baseline_of(households)[0])
    return 1e3 * microseconds(households, True) / (IMPUTATIONS * steps)


CONTESTS = [
    Contest(
        "Household epidemics",
        f"{households} households, {f'{IMPUTATIONS} imputations' if imputing else 'the forward algorithm'}",
        "µs",
        partial(microseconds, households, imputing),
        {"vectorised NumPy": partial(numpy_microseconds, households, imputing)},
    )
    for households, imputing in ((40, False), (400, False), (400, True))
]
HOT_KERNELS = [
    HotKernel(
        "Imputing a household's carriers",
        "person, step and imputation",
        imputation_nanoseconds,
        {"uniform": 0.5, "multiply-add": 8},
    )
]


def first_picture(lab):
    problem, method = lab.setup({"missing": 0.31})
    ex.start(problem, method, seed=1, threads=1).advance(1)


def measure():
    for households, imputing in product((40, 400), (False, True)):
        task = f"{households} households: the stated cost of {'imputing' if imputing else 'summing'} against its time"
        yield Figure(task, target_of(households, imputing).cost / 1e3 / microseconds(households, imputing), "×")
    for name, settings in {
        "40 households": {},
        "400 households": {"households": 400},
        "10 households of 3 to 12": {"households": 10, "largest": 12},
    }.items():
        result, seconds = timed(ex.HouseholdEpidemic(**settings))
        yield Figure(f"{name}: a default run, to ± {result.log_evidence.se:.3f}", seconds, "s")
    yield Figure("the lab's default run", timed(*LAB.opening())[1], "s", most=10)
    yield Figure("the lab: from settings to the first step", 1e3 * least_cpu(lambda: first_picture(LAB)), "ms")
