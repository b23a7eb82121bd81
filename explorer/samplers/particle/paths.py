"""What particle Gibbs and particle EM share: lanes that each hold a path of the hidden state."""

from typing import Any

import numpy as np
import param

from explorer.core.method import Method
from explorer.core.settings import Count
from explorer.errors import InputError
from explorer.filters.coherence import density_doubts
from explorer.filters.conditional import path_target, renew_path
from explorer.filters.filtering import Filtering
from explorer.filters.problem import DENSITY, HIDDEN_STATE
from explorer.filters.source import FAULT, HEADER
from explorer.likelihoods.lanes import Lane, evaluate
from explorer.numerics.gaussian import normals
from explorer.numerics.jit import Floats, kernel, kernel_part
from explorer.numerics.vector import copy

FIRST_TRIES = 200


class PathMethod(Method):
    needs = frozenset({HIDDEN_STATE, DENSITY})

    particles = Count(20, bounds=(2, 10**6), softbounds=(2, 2000), doc="Particles in each conditional filter.")
    ancestor_sampling = param.Boolean(
        True, doc="Let the kept path choose a new parent at each time. Without this its early part freezes."
    )


class Paths:
    def __init__(self, problem: Any, method: PathMethod, seed: int, threads: int, count: int) -> None:
        self.filtering = filtering = Filtering(problem, seed, threads)
        self.target = path_target(filtering, method.particles, method.ancestor_sampling)
        self.lanes = self.target.lanes("paths", count)
        #: Which coordinate to tally, and how far from the end of a lane's data a fault is noted.
        self.places = problem.shown % filtering.width, HEADER + filtering.length + len(filtering.dynamics.data) - FAULT
        self.cost, self.doubts = 2.5 * filtering.cost(method.particles), density_doubts(filtering)

    def renew(self, lane: Lane, state: Floats, conditional: bool) -> None:
        """Draw a new path. `state` is the log density, which is brought up to date, and then z."""
        self.target.call(renew, lane, state, conditional, self.places)

    def first_state(self, lane: Lane, z: Floats) -> Floats:
        """At z if a filter can get through the data there, and otherwise at a draw from the prior."""
        for tries in range(FIRST_TRIES):
            self.renew(lane, state := np.r_[0.0, z if tries < 10 else normals(lane.stream, len(z))], False)
            if state[0] > -np.inf:
                return state
        raise InputError(
            f"In {FIRST_TRIES} filters, no path could have made the data. Check that log_transition agrees with "
            "transition, or raise particles."
        )


@kernel_part
def take_density(lane: Lane, state: Floats) -> None:
    evaluate(lane, state[1:].reshape(1, -1), state[:1])


@kernel
def renew(lane: Lane, state: Floats, conditional: bool, places: tuple[int, int]) -> None:
    take_density(lane, state)  # which tells the lane its parameters
    renew_path(lane.data, conditional, places[0], lane.stream)
    if lane.data[len(lane.data) - places[1]]:
        copy(state[1:], lane.fault)
        raise FloatingPointError
    take_density(lane, state)
