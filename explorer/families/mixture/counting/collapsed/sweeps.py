"""One sweep over partitions, with the clusters' parameters integrated out.

1. Reseat rows one at a time, each given all the others (Neal 2000).
2. Try splits and merges of whole clusters, by sequential allocation (Dahl and Newcomb 2022).
3. If the plan has births, turn the partition into an anchored mixture, bear, kill and reshape clusters there, and
   reallocate.

The Dirichlet process and the mixture of finite mixtures (Miller and Harrison 2018) share it. They differ only in the
partition's prior, which is `log_v` and `offset` in the `Setting`.
"""

import math

from explorer.families.mixture.conditionals import update
from explorer.families.mixture.counting.collapsed.anchored import Workspace, anchor, reallocate
from explorer.families.mixture.counting.collapsed.plan import Plan
from explorer.families.mixture.counting.collapsed.seating import Seating, Setting, reseat
from explorer.families.mixture.counting.collapsed.split_merge import split_or_merge
from explorer.families.mixture.counting.collapsed.unlabelled import move_unlabelled
from explorer.families.mixture.counting.points import write_point
from explorer.families.mixture.counting.summed import weigh
from explorer.families.mixture.layout import COUNT, LOG_WEIGHT
from explorer.numerics.history import Tape, record
from explorer.numerics.jit import Floats, kernel, kernel_pasted, local
from explorer.numerics.ledger import Ledger, enter, is_kept
from explorer.numerics.random import Stream, categorical, integer


@kernel_pasted
def _predictive(setting: Setting, seating: Seating, stream: Stream, theta: Floats, opening: float) -> None:
    """A mixture whose mean over draws is the predictive density. Its last component stands for every new cluster."""
    count = len(theta) - 1
    seating.stats[count] = 0.0
    update(stream, theta, seating.stats, len(theta), 1.0, setting.model)
    scale = math.log(len(seating.labels) + count * setting.offset + math.exp(opening))
    for k in range(count):
        theta[k, LOG_WEIGHT] = math.log(seating.stats[k, COUNT] + setting.offset) - scale
    theta[count, LOG_WEIGHT] = opening - scale


@kernel
def sweeps(
    setting: Setting,
    seating: Seating,
    stream: Stream,
    plan: Plan,
    work: Workspace,
    openings: Floats,
    components: Floats,
    tape: Tape,
    ledger: Ledger,
    steps: int,
) -> None:
    point, sizes = local(tape.points.shape[1] - 1), local(len(work.theta))
    for step in range(steps):
        reseat(setting, seating, stream, integer(stream, len(seating.labels)), plan.reseated)
        for _ in range(plan.splits):
            split_or_merge(setting, seating, stream, plan.split_budget, work.members)
        if plan.births:
            anchor(setting, seating, stream, work)
            move_unlabelled(setting, seating, stream, plan, work)
            reallocate(setting, seating, stream, work)
        count = seating.clusters[0]
        enter(ledger, step, count, 0, seating.labels)
        if is_kept(tape, step):
            theta = work.theta[: count + 1]
            _predictive(setting, seating, stream, theta, openings[count])
            for k in range(count + 1):
                sizes[k] = seating.stats[k, COUNT]
            write_point(point, categorical(stream, components[count]), sizes, theta)
            record(tape, step, point, weigh(setting.model, theta, work.exact) + setting.model.log_jacobian, point[:0])
