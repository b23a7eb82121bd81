"""Reading the labs whose methods run side by side, without paying for the entries that a claim is not about."""

from functools import cache
from types import SimpleNamespace

import numpy as np

from explorer.core.registry import LABS
from explorer.core.running import start

#: One run's count of effective draws is good to about a third, so claims are about the mean of several.
SEEDS = range(1, 7)
FIGURES = "noise", "acceptance", "longest_stay", "effective", "mean", "sd", "sweeps"


def settings_of(lab, title):
    return next(each.settings for each in LABS[lab].experiments if each.title == title) if title else {}


def entrant(lab, kind, seed, settings):
    """A featured entry, just as it ends on the page."""
    run = start(*LABS[lab].setup(settings), seed=seed, threads=1)
    run.advance(1)
    chosen = run.entrants[run.featured[run.kinds.index(kind)]]
    chosen.spend(run.budget, last=True)
    return chosen


@cache
def _typical(lab, kind, settings):
    standings = [entrant(lab, kind, seed, dict(settings)).standing for seed in SEEDS]
    figures = {name: np.array([getattr(each, name) for each in standings]) for name in FIGURES}
    return SimpleNamespace(**{name: values.mean() for name, values in figures.items()}, each=SimpleNamespace(**figures))


def typical(lab, kind, title=None, **changes):
    """The mean of each figure over the seeds. `each` holds them one by one."""
    return _typical(lab, kind, tuple(sorted((settings_of(lab, title) | changes).items())))


def assert_centred(values, truth):
    """By Student's t with five degrees of freedom, so that a right answer fails once in a thousand."""
    assert abs(values.mean() - truth) < 6.9 * values.std(ddof=1) / np.sqrt(len(values))
