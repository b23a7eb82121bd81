"""One simulator for all the blocks of a model, so that they are called, saved and blamed like any other.

Each row that it is given holds theta, then a task and an entry. Task 2b simulates the summaries of block b, and task
2b + 1 gives those that they should match. It writes as many as the part has, and zeros for the rest of the row.
"""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

from numba import types

from explorer.simulators.problem import Simulator
from explorer.simulators.simulations import Simulations

TASK, ENTRY, TAGS = -2, -1, 2
#: ``simulate(rows, data, stream, out)``, for rows of one task and entry. It saves a call and a stream for each.
BATCH_SIGNATURE = types.float64(types.float64[:, ::1], types.float64[::1], types.uint64[::1], types.float64[:, ::1])


class BlockSimulations(Simulations):
    tags = TAGS
    number_cost = 0.1  # only the block's own numbers are drawn

    def _simulator(self) -> Simulator:
        return self.problem.block_simulator()
