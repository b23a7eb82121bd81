"""Many moves of an anchored mixture with the labels summed out, which a large sample rehearses on `coarse` points."""

from explorer.families.mixture.counting.collapsed.anchored import Workspace
from explorer.families.mixture.counting.collapsed.births import birth_or_death, log_terms
from explorer.families.mixture.counting.collapsed.plan import Plan
from explorer.families.mixture.counting.collapsed.reshaping import reshape
from explorer.families.mixture.counting.collapsed.seating import Seating, Setting
from explorer.families.mixture.counting.summed import set_anchor, weigh
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import kernel_part, local_integers, local_matrix
from explorer.numerics.random import Stream, uniform
from explorer.numerics.vector import copy, log_sum


@kernel_part
def move_unlabelled(setting: Setting, seating: Seating, stream: Stream, plan: Plan, work: Workspace) -> None:
    """It leaves the `slacks` out of date."""
    model, theta, count, terms = setting.model, work.theta, seating.clusters[0], work.spare[0]
    rehearsed = uniform(stream) < plan.rehearsed
    summed, tries = (work.coarse, plan.rehearsals) if rehearsed else (work.exact, plan.births)
    before, anchors = local_matrix(count, theta.shape[1]), local_integers(count)
    copy(theta[:count], before)
    copy(work.anchors[:count], anchors)
    stand_in = weigh(model, before, summed)
    summed.counts[summed.size :] = 0.0
    for k in range(count):
        log_terms(setting, before, anchors[k], terms)
        set_anchor(setting.data, summed, k, anchors[k], log_sum(terms[:count]))
    for _ in range(tries):
        if uniform(stream) < plan.reshaped:
            reshape(setting, seating, stream, work, summed)
        else:
            birth_or_death(setting, seating, stream, work, summed)
    if rehearsed:
        after = theta[: seating.clusters[0]]
        gain = weigh(model, after, work.exact) - weigh(model, before, work.exact)
        if not accept(stream, gain - (weigh(model, after, summed) - stand_in)):
            seating.clusters[0] = count
            copy(before, theta)
            copy(anchors, work.anchors)
