"""Settings at their extremes for any lab, and what a page would do with them, without a browser."""

import time
import warnings
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import param

from explorer.core.plotting import plot_class
from explorer.core.running import start
from explorer.core.settings import Data, to_text
from explorer.core.stopping import OVERDUE, CutShort, holding
from explorer.errors import InputError, ModelError
from explorer.ui.content.readouts import readouts
from explorer.ui.parts.widgets import stops
from explorer.ui.running import limits
from explorer.ui.running.job import Job

#: A run is shown after about this much work, and again after the next if any plot is still waiting, as for a pilot.
RUN_SECONDS = 0.03, 0.6
#: Work that can be interrupted is given up after this long.
ABANDON_SECONDS = 2.0


def ends(lab, owner, name):
    """A number's least and greatest on a shared server, every option of a menu, and a list at its shortest."""
    parameter = owner.declared()[name]
    if isinstance(parameter, Data):
        values = list(owner.datasets) * (name == "data")
    elif isinstance(parameter, param.ListSelector):
        options = list(parameter.objects)
        values = [options, options[:1], options[-1:]]
    elif isinstance(parameter, param.Selector):
        values = list(parameter.objects)
    elif isinstance(parameter, param.Boolean):
        values = [False, True]
    elif isinstance(parameter, param.Number) and not name.endswith("seed"):
        low, high = limits.reach(lab, owner, parameter)
        values = [low, high, *(stops(parameter)[end] for end in (0, -1) if parameter.softbounds)]
    else:
        return []
    values += [None] if parameter.allow_None and name in lab.knobs else []
    return [each for place, each in enumerate(values) if each not in (*values[:place], owner.describe()[name])]


def sizes(lab, owners, end, names=None):
    """Every whole number with a slider, at its lower (0) or upper (1) end."""
    return {
        name: limits.reach(lab, owner, parameter)[end]
        for owner in owners
        for name, parameter in owner.declared().items()
        if isinstance(parameter, param.Integer) and parameter.softbounds and not name.endswith("seed")
        if names is None or name in names
    }


def cases(lab):
    """Each pair as it opens and with all its sizes at their ends, and each setting alone in a pair that has it."""
    found, moved = [], set()
    for problem in lab.problems:
        for method in lab.methods_for(problem):
            pair = problem, method
            changes = [{}, sizes(lab, pair, 0), sizes(lab, pair, 1, lab.knobs), sizes(lab, pair, 1)]
            for owner in pair:
                for name, parameter in owner.declared().items():
                    marks = {(parameter, each.key) for each in (pair if name in lab.knobs else ())} | {parameter}
                    if not marks <= moved:
                        moved |= marks
                        changes += [{name: value} for value in ends(lab, owner, name)]
            found += [{"problem": problem.key, "method": method.key} | each for each in changes]
    return {"&".join(f"{name}={to_text(value)}" for name, value in case.items()): case for case in found}


class Outcome(NamedTuple):
    """`stall` is the most processor time between two moments at which a page could have stopped the work."""

    refusal: str
    messages: list[str]
    steps: int
    stall: float
    stalled_in: str
    peak_bytes: int


def check_frame(name, frame, layers):
    for axis in (frame.x, frame.y, *(each for panel in frame.panels for each in (panel.x, panel.y))):
        low, high = axis.limits()
        assert np.isfinite([low, high]).all() and low != high, f"{name}: {axis.label!r} runs from {low} to {high}"
    assert set(frame.marks) <= set(layers), f"{name} has marks for no layer"
    filled = frame.filled(name for name in layers if name not in frame.scaffolding)
    assert any(map(_visible, filled.values())), f"{name} is blank, and does not say why"


def _visible(marks):
    lines = zip(marks["xs"], marks["ys"], strict=True) if "xs" in marks else [(marks["x"], marks["y"])]
    return any((np.isfinite(x) & np.isfinite(y)).any() for x, y in lines)


class Stopwatch:
    """Times each piece of work between the moments at which it offers to stop, and takes up the offer in the end."""

    def __init__(self):
        self.longest, self.spent = (0.0, ""), Counter()

    def __call__(self, what, work, *arguments, **options):
        began = last = time.thread_time()

        def overdue():
            nonlocal last
            before, last = last, time.thread_time()
            self.longest = max(self.longest, (last - before, what))
            return last - began > ABANDON_SECONDS

        try:
            with holding(OVERDUE, overdue):
                return work(*arguments, **options)
        finally:
            overdue()
            self.spent[what] += last - began


def _show(lab, run, timed):
    """Make all that a page shows, and give the words of any plots that have no picture."""
    result = timed("result", Job(run.problem, run.method, run.seed, run=run).thinned)
    timed("readouts", readouts, lab, result)
    messages = []
    for plot in (plot_class(name)() for name in lab.drawable(run.problem, run.method)):
        frame = timed(plot.title, plot.frame, result)
        check_frame(plot.title, frame, plot.all_layers)
        messages += frame.marks["message"]["text"] if frame.blank else []
    audit = timed("result", run.result)
    timed("verdict", lambda: (audit.verdict, audit.remarks, audit.view.notes(), audit._repr_html_()))
    return messages


def drive(lab, settings, budgets=RUN_SECONDS):
    """Start, take some steps, and show the run. A fault raises, and so does any of NumPy's warnings."""
    memory, timed, messages, run, refusal = limits.allowance(), Stopwatch(), [], None, ""
    with warnings.catch_warnings(), suppress(CutShort):
        warnings.simplefilter("error", RuntimeWarning)
        try:
            problem, method = timed("check", lambda: limits.admitted(lab, *lab.changed(settings, None)))
            with memory.charged():
                run = timed("start", start, problem, method, seed=1, threads=1)
                for seconds in budgets:
                    while not run.finished and (run.steps < 2 or timed.spent["step"] < seconds):
                        timed("step", run.advance, min(run.chunk(), run.steps or 1))
                    if not (messages := _show(lab, run, timed)) or run.finished:
                        break
        except ModelError:
            raise
        except InputError as error:
            refusal = str(error)
    return Outcome(refusal, messages, run.steps if run else 0, *timed.longest, memory.peak)
