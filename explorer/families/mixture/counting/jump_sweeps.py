"""One sweep of Richardson and Green's (1997) reversible jump.

1. Allocate every observation to a component.
2. Redraw the parameters given the allocations, and the true values behind any rounded observations.
3. Try to split a component in two, or to merge two neighbours.
4. Try the birth or the death of an empty component.
"""

import math

from explorer.families.mixture import layout
from explorer.families.mixture.counting.jump_moves import BIRTH, DEATH, MERGE, SPLIT, birth, death, merge, split
from explorer.families.mixture.counting.jump_state import (
    LOG_WEIGHT,
    MEAN,
    SIZE,
    VARIANCE,
    Chain,
    JumpPrior,
    allocate,
    redraw,
    unround,
)
from explorer.families.mixture.counting.points import write_point
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, Integers, kernel, kernel_part, local, local_matrix
from explorer.numerics.ledger import Ledger, enter, is_kept
from explorer.numerics.random import uniform

TRIED, TAKEN = range(2)


@kernel_part
def _keep(chain: Chain, tape: Tape, step: int, log_likelihood: float) -> None:
    count, parts = chain.used[0], chain.parts
    point, sizes, theta = local(tape.points.shape[1] - 1), local(count), local_matrix(count, layout.theta_width(1))
    for k in range(count):
        whitener = 1 / math.sqrt(parts[k, VARIANCE])
        theta[k, layout.LOG_WEIGHT], theta[k, layout.MEAN] = parts[k, LOG_WEIGHT], parts[k, MEAN]
        theta[k, layout.LOG_DET], theta[k, layout.MEAN + 1] = math.log(whitener), whitener
        sizes[k] = chain.members[k, SIZE]
    write_point(point, count, sizes, theta)
    record(tape, step, point, log_likelihood, point[:0])


@kernel
def sweeps(
    chain: Chain,
    prior: JumpPrior,
    recorded: Floats,
    rounded_rows: Integers,
    rounding: float,
    log_jacobian: float,
    splits: int,
    births: int,
    tally: Integers,
    tape: Tape,
    ledger: Ledger,
    steps: int,
) -> None:
    """`tally` (move, 2) counts the moves tried and taken. A sweep makes `splits` + `births` attempts."""
    for step in range(steps):
        log_likelihood, clusters = allocate(chain, prior.power) + log_jacobian, 0
        for k in range(chain.used[0]):
            clusters += chain.members[k, SIZE] > 0
        enter(ledger, step, clusters, chain.used[0], chain.labels)
        if is_kept(tape, step):
            _keep(chain, tape, step, log_likelihood)
        redraw(chain, prior)
        unround(chain, recorded, rounded_rows, rounding, prior.power)
        for attempt in range(splits + births):
            up = uniform(chain.stream) < 0.5
            if chain.used[0] == (len(chain.parts) if up else 1):
                continue
            if attempt < splits:
                move, taken = (SPLIT, split(chain, prior)) if up else (MERGE, merge(chain, prior))
            else:
                move, taken = (BIRTH, birth(chain, prior)) if up else (DEATH, death(chain, prior))
            tally[move, TRIED] += 1
            tally[move, TAKEN] += taken
