"""A random step of one cluster's weight, mean and covariance, which a heavier cluster makes up for.

Given the labels, two clusters that overlap trade only about √rows in a sweep. With the labels summed out and their
joint moments held, they can trade a good share of all their rows at once.
"""

import math

from explorer.families.mixture.conditionals import log_density, log_prior, update
from explorer.families.mixture.counting.collapsed.anchored import Workspace
from explorer.families.mixture.counting.collapsed.births import choose_parent, log_terms
from explorer.families.mixture.counting.collapsed.seating import EMPTY, FIRST, Seating, Setting
from explorer.families.mixture.counting.moments import add_moments, from_moments, log_jacobian
from explorer.families.mixture.counting.summed import Summed, propose
from explorer.families.mixture.layout import LOG_WEIGHT
from explorer.numerics.acceptance import accept
from explorer.numerics.jit import kernel_pasted
from explorer.numerics.random import Stream, integer, normal, uniform
from explorer.numerics.vector import copy, log_add

#: The rows of a `family` are the child and its parent, and then the same after the step.
BEFORE, AFTER = 0, 2
#: Steps of many sizes are tried. The child is drawn as if it had seen its weight to a power in this range, and the
#: spread of the step in its log weight falls meanwhile from 1 to this.
LEAST_POWER, MOST_POWER, LEAST_STEP = 0.4, 1.0, 0.03
#: A cluster lighter than this × √rows changes quickly enough by other moves.
LIGHT = 0.3


@kernel_pasted
def reshape(setting: Setting, seating: Seating, stream: Stream, work: Workspace, summed: Summed) -> None:
    theta, family, model, count = work.theta, work.family, setting.model, seating.clusters[0]
    (columns, rows), moments, terms = setting.data.shape, seating.stats[FIRST:EMPTY], work.spare[0]
    child, caution = integer(stream, count), uniform(stream)
    step = LEAST_STEP**caution * normal(stream)
    log_midway = theta[child, LOG_WEIGHT] + step / 2  # which the step back shares
    if count < 2 or log_midway < math.log(LIGHT * math.sqrt(rows)):
        return
    parent, _, others = choose_parent(setting, stream, theta[:count], child, work.anchors[child], work.spare)
    if theta[child, LOG_WEIGHT] >= theta[parent, LOG_WEIGHT]:
        return
    copy(theta[child], family[BEFORE])
    copy(theta[parent], family[BEFORE + 1])
    log_seen, odds = (LEAST_POWER + caution * (MOST_POWER - LEAST_POWER)) * log_midway, 0.0
    moments[:] = 0.0
    joint, pseudo = moments[0], moments[1:2]
    for member in (BEFORE, BEFORE + 1):
        add_moments(family[member], columns, 1.0, joint)

    for start, end in ((BEFORE, AFTER), (AFTER, BEFORE)):
        pseudo[:] = 0.0
        add_moments(family[start], columns, math.exp(log_seen - family[start, LOG_WEIGHT]), pseudo[0])
        one, rest = family[end : end + 1], family[end + 1 : end + 2]
        if end == AFTER:
            update(stream, one, pseudo, len(one), 1.0, model)
            one[0, LOG_WEIGHT] = family[BEFORE, LOG_WEIGHT] + step
            add_moments(one[0], columns, -1.0, joint)
            from_moments(joint, columns, rest[0])
            if not one[0, LOG_WEIGHT] < rest[0, LOG_WEIGHT]:  # which refuses NaN too
                return
        # This end's density in the child's log weight and parameters and the joint moments, over that of reaching it.
        side = log_prior(one, model) + log_prior(rest, model) + log_jacobian(rest[0], columns)
        side -= log_density(one, one, pseudo, len(one), 1.0, model)
        for member, k in ((end, child), (end + 1, parent)):
            side += (setting.offset - 1) * math.log(math.exp(family[member, LOG_WEIGHT]) + work.slacks[k])
        log_terms(setting, rest, work.anchors[parent], terms)
        side += terms[0] - rest[0, LOG_WEIGHT]
        log_terms(setting, family[end : end + 2], work.anchors[child], terms)
        side += terms[0] + terms[1] - log_add(others, terms[1])  # the child's anchor, and the choice of its parent
        odds += side if end == AFTER else -side

    signs = work.spare[1]
    signs[:AFTER], signs[AFTER:] = -1.0, 1.0
    if math.isfinite(odds) and accept(stream, odds + propose(model, family, signs, count, summed)):
        copy(summed.proposed, summed.sums)
        copy(family[AFTER], theta[child])
        copy(family[AFTER + 1], theta[parent])
