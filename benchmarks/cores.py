"""What a second thread gains every method, in wall time. `python -m benchmarks.cores [NAME ...]` lists each.

A run is timed from its start to its result. A long one is timed for two spells and forecast from the second, so that
its start counts for as much as it does in the whole wait. That misses any later phase: `--whole` forecasts nothing.
"""

import argparse
import math
import threading
import time
from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import explorer as ex
from benchmarks.figures import Figure
from benchmarks.workloads import advanced, spread, uncollected, workloads
from explorer.core.running import SCRIPT_CHUNK_SECONDS
from explorer.numerics import threads as sharing
from explorer.numerics.jit import clock

TARGET = 1.7
#: On two threads: a spell, and the longest run that is timed to its end.
SPELL_SECONDS, WHOLE_SECONDS = 0.2, 0.8
#: A run that one thread ends sooner is hardly waited for. One that is shorter than the second figure is timed again.
NOTICED_SECONDS, NOISY_SECONDS = 0.25, 0.1


class Account(NamedTuple):
    """Of a whole run: its seconds, those in which work was shared, both threads' CPU in those, and their number."""

    seconds: float
    shared: float
    busy: float
    hand_overs: float


class Comparison(NamedTuple):
    one: Account
    two: Account

    @property
    def gain(self):
        return self.one.seconds / self.two.seconds

    def __str__(self):
        """A thread idles when shares are uneven, while it wakes, and while the other has the GIL.

        Waking one another and passing data between cores take CPU time that one thread does not need.
        """
        one, two = self
        if not two.hand_overs:
            return f"{one.seconds:.2g} s, all serial"
        serial, idle = min((two.seconds - two.shared) / one.seconds, 1), max(1 - two.busy / (2 * two.shared), 0)
        extra = (two.seconds - two.shared + two.busy) / one.seconds - 1
        shared = f"{two.hand_overs:,.0f} hand-overs, {idle:.0%} idle in them, {extra:+.0%} CPU"
        return f"{one.seconds:.2g} s, {serial:.0%} serial, {shared}"


@contextmanager
def metered():
    """Gives a function that reads the `Account` so far."""
    totals, outermost, with_helpers, began = np.zeros(3), threading.Lock(), sharing._with_helpers, clock()

    def timed(*arguments):
        if not outermost.acquire(blocking=False):
            return with_helpers(*arguments)
        clocked, wall, cpu = clock(), time.perf_counter(), time.process_time()
        with_helpers(*arguments)
        seconds = clock() - clocked  # which leaves out any loading of kernels
        totals[:] += seconds, (time.process_time() - cpu) * seconds / (time.perf_counter() - wall), 1
        return outermost.release()

    with patch.object(sharing, "_with_helpers", timed):
        yield lambda: np.r_[clock() - began, totals]


def spells(problem, method, threads, ends=(math.inf, math.inf), seconds=math.inf):
    """The account of each spell, the steps at which it ended, and the share of the run that is left."""
    readings, steps = [np.zeros(4)], []
    with metered() as read:
        run = ex.start(problem, method, seed=1, threads=threads)
        for end in ends:
            first, until = run.steps, run.seconds + seconds
            while not run.finished and run.steps < end:
                if run.steps > first and run.seconds > until and run.seconds * (1 + run.share_left()) > WHOLE_SECONDS:
                    break
                run.advance(min(run.chunk(SCRIPT_CHUNK_SECONDS), end - run.steps))
            steps.append(run.steps)
            readings.append(read())
        if run.finished:
            run.result()
            readings[-1] = read()
    return np.diff(readings, axis=0), steps, 0 if run.finished else run.share_left()


@uncollected()
def compared(problem, method, spell):
    """One seed gives both sides the same work. The first run only fills the problem's caches, for both alike."""
    spells(problem, method, 2, [1])
    sides = []
    while len(sides) < 3 and sum(two.sum(axis=0)[0] for _, two in sides) < NOISY_SECONDS:
        two, ends, left = spells(problem, method, 2, seconds=spell)
        sides.append((spells(problem, method, 1, ends)[0], two))
    weights = 1, 1 + (left and left * two[:, 0].sum() / two[1, 0])
    return Comparison(*(min(Account(*weights @ each) for each in side) for side in zip(*sides, strict=True)))


def by_default(workload, spell=SPELL_SECONDS):
    """The small case comes first, so that neither side is charged for what the method imports."""
    advanced(workload.small, workload.short).result()
    return compared(workload.problem, workload.method, spell)


def on_large_data(workload, spell=SPELL_SECONDS):
    """A short pilot leaves some of the time to the method itself."""
    pilot = {name: value for name, value in workload.short.given().items() if name == "pilot"}
    return compared(workload.of_size(workload.sizes.dear), workload.method.replace(**pilot), spell)


def figures(task, found):
    """The medians, and then every miss with its profile."""
    gains = {name: each.gain for name, each in found.items()}
    noticed = {name: gains[name] for name, each in found.items() if each.one.seconds > NOTICED_SECONDS}
    yield from spread(task, gains, "×", shown=0, least=TARGET)
    yield from spread(f"Of those, runs of over {NOTICED_SECONDS} s on one thread", noticed, "×", shown=0, least=TARGET)
    for name in sorted(gains, key=gains.get):
        if gains[name] < TARGET:
            yield Figure(f"… {name}: {found[name]}", gains[name], "×", least=TARGET)


def measure():
    every = workloads()
    yield from figures("Two threads against one, by default", {each.name: by_default(each) for each in every})
    yield from figures("The same on large data", {each.name: on_large_data(each) for each in every if each.sizes})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cores", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a method or a problem; default: all")
    parser.add_argument("--whole", dest="spell", action="store_const", const=math.inf, default=SPELL_SECONDS)
    options = parser.parse_args()
    for each in workloads(options.names):
        for size, compare in [("", by_default), (", large", on_large_data)][: 1 + bool(each.sizes)]:
            print(f"{each.name + size:55}{(found := compare(each, options.spell)).gain:5.2f}  {found}", flush=True)
