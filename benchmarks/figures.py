"""What a benchmark reports, and how it times things."""

import math
import statistics
import time
from dataclasses import dataclass

import explorer as ex


def rounded(value, digits=3):
    return f"{float(f'{value:.{digits}g}'):,.10g}"


@dataclass(frozen=True)
class Figure:
    """A measurement, with the bounds that it should lie within."""

    task: str
    value: float
    unit: str
    least: float = -math.inf
    most: float = math.inf

    def row(self):
        target = ""
        if math.isfinite(bound := min(abs(self.least), self.most)):
            side = "at most" if math.isfinite(self.most) else "at least"
            target = f"{side} {rounded(bound)}: {'met' if self.least <= self.value <= self.most else 'MISSED'}"
        return f"| {self.task} | {rounded(self.value)} {self.unit} | | {target} |"


@dataclass(frozen=True)
class Race:
    """Our cost and a peer's for one task, where less is better. `theirs` is None if the peer is not installed."""

    task: str
    ours: float
    peer: str
    theirs: float | None
    unit: str
    target: float | None = None

    def row(self):
        start = f"| {self.task} | {rounded(self.ours)} {self.unit} | {self.peer}"
        if self.theirs is None:
            return f"{start} is not installed | |"
        ratio = self.theirs / self.ours
        verdict = f", target {self.target:g}×: {'met' if ratio >= self.target else 'MISSED'}" if self.target else ""
        return f"{start}: {rounded(self.theirs)} {self.unit} | **{rounded(ratio)}×**{verdict} |"


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def on_cpu(action):
    """Its value, and the CPU seconds that it took."""
    began = time.process_time()
    return action(), time.process_time() - began


def least_cpu(action, repeats=5):
    """The CPU seconds of its quickest call, so neither compiling nor other work on the machine counts."""
    return min(on_cpu(action)[1] for _ in range(repeats))


def timed(problem, method=None, **options):
    """A run on one thread, with its CPU seconds."""
    return on_cpu(lambda: ex.run(problem, method, threads=1, progress=False, **{"seed": 1} | options))


def median_seconds(action, repeats=5):
    """After one call that is not timed, which loads the kernels."""
    action()
    return statistics.median(seconds(action) for _ in range(repeats))
