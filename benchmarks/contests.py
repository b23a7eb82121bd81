"""What a suite declares for the tables in docs/performance.md: its `CONTESTS`, and its `HOT_KERNELS`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Contest:
    """One task, at equal accuracy on every side. Each function gives a cost in CPU time on one thread.

    A peer's gives None if it is not installed. `usual` is the peer that a Python user would pick.
    """

    family: str
    task: str
    unit: str
    ours: Callable[[], float]
    peers: dict[str, Callable[[], float | None]]
    usual: str | None = None


@dataclass(frozen=True)
class HotKernel:
    """A kernel's nanoseconds for each `item`, and the `machine.OPERATIONS` that an item cannot do without."""

    name: str
    item: str
    nanoseconds: Callable[[], float]
    needs: dict[str, float]
