"""Dealing out a study's parts, to this process and to any workers."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from explorer.core.stopping import OVERDUE, SEAT, CutShort, holding, seated
from explorer.core.workers import TASK_SECONDS, Parcel, Task, Workers
from explorer.errors import WorkerError
from explorer.numerics.jit import clock
from explorer.numerics.threads import CORES

#: Processes are started unasked only with this much work left. Each takes about half of it to start.
WORTH_STARTING_SECONDS = 4.0
#: The first part also imports things, so this much of it says nothing of the others.
IMPORT_SECONDS = 1.0
TICK_SECONDS = 0.1


class Sharing:
    """The calling thread performs parts if this machine is to do the work. Another thread keeps the workers busy."""

    def __init__(self, perform: Callable[[int], Any], workers: Any) -> None:
        self._parcel, self._unasked = Parcel(partial(_timed, perform)), workers is None
        self._workers = Workers.of(CORES if workers is None else workers)
        self._here = self._workers is None or self._workers.own
        if self._workers and self._here:
            self._workers = Workers.local(self._workers.count - 1)
        self._tasks: dict[Task, list[int]] = {}
        self._stopped, self._keeping = threading.Event(), threading.Lock()
        self._error: BaseException | None = None
        self._ended, self._spent, self._first_ended, self._last_ended = 0, 0.0, 0.0, 0.0
        self._engaged = self._answered = False
        self._seat = SEAT.get()

    def plan(self, numbers: Iterable[int], keep: Callable[[Mapping[int, Any]], None]) -> None:
        """`keep` is given each part's outcome once, and by one thread at a time."""
        self._waiting, self._keep = deque(numbers), keep
        self._left = set(self._waiting)

    def stop(self) -> None:
        self._stopped.set()

    def seconds_left(self) -> float | None:
        if self._ended < 2 + (self._workers.count if self._workers and self._engaged else 0):
            return None
        pace = (self._last_ended - self._first_ended) / (self._ended - 1)
        return max(pace * len(self._left) - min(time.perf_counter() - self._last_ended, pace), 0)

    def work(self, tick: Callable[[], None]) -> None:
        """Until every part has ended, or `stop`. `tick` is called several times a second, from another thread."""
        self._began = clock()
        if not self._unasked:
            self._deal()
        dealer = threading.Thread(target=self._manage, args=(tick,), name="explorer-dealer", daemon=True)
        dealer.start()
        try:
            with seated(self._seat):
                while self._left and not self._stopped.is_set():
                    if self._here and (numbers := self._take(1) or self._held_up()):
                        self._perform(numbers[0])
                    else:
                        self._stopped.wait(TICK_SECONDS)
        finally:
            self.stop()
            dealer.join()
        if self._error:
            raise self._error

    def _take(self, most: int) -> list[int]:
        numbers: list[int] = []
        with suppress(IndexError):
            while len(numbers) < most:
                numbers.append(self._waiting.popleft())
        return numbers

    def _held_up(self) -> list[int]:
        """Short parts do not wait for a process that nobody asked for, and that is still starting or compiling."""
        impatient = self._unasked and not self._answered and self._part_seconds() < WORTH_STARTING_SECONDS
        return sorted(self._left.copy()) if impatient else []

    def _perform(self, number: int) -> None:
        needless = lambda: self._stopped.is_set() or number not in self._left  # noqa: E731
        with suppress(CutShort), holding(OVERDUE, needless), np.errstate(all="ignore"):
            self._note({number: self._parcel.function(number)})

    def _note(self, timed: Mapping[int, tuple[Any, float]]) -> None:
        with self._keeping:
            fresh = {number: outcome for number, (outcome, _) in timed.items() if number in self._left}
            self._keep(fresh)
            self._left.difference_update(fresh)
            for number in fresh:
                seconds = timed[number][1]
                self._spent += seconds if self._ended else max(seconds - IMPORT_SECONDS, 0)
                self._ended += 1
            self._last_ended = time.perf_counter()
            self._first_ended = self._first_ended or self._last_ended
            if not self._left:
                self.stop()

    def _part_seconds(self) -> float:
        return self._spent / self._ended if self._ended else 0.0

    def _manage(self, tick: Callable[[], None]) -> None:
        try:
            while not self._stopped.is_set():
                try:
                    self._collect()
                    self._deal()
                except WorkerError:
                    if not self._unasked:
                        raise
                    self._dismiss()  # the model cannot travel, but it can still run here
                tick()
                if self._tasks:
                    wait([task.future for task in self._tasks], TICK_SECONDS, "FIRST_COMPLETED")
                else:
                    self._stopped.wait(TICK_SECONDS)
            with suppress(WorkerError):
                self._collect()
        except BaseException as error:
            self._error = error
        finally:
            self.stop()
            self._dismiss()

    def _collect(self) -> None:
        for task in list(self._tasks):
            if task.done():
                self._answered = True
                self._note(dict(zip(self._tasks[task], task.values(), strict=True)))
                del self._tasks[task]

    def _deal(self) -> None:
        if not (workers := self._workers):
            return
        seconds = self._part_seconds()
        if self._unasked and not self._engaged:
            so_far = (clock() - self._began - IMPORT_SECONDS) / (self._ended + 1)  # a long part counts before it ends
            if max(seconds, so_far) * len(self._waiting) < WORTH_STARTING_SECONDS:
                return
        self._engaged = True
        workers.recount()
        # Short parts go in batches, with a second one queued so that no worker waits. Long ones are dealt one by one.
        short = self._answered and seconds < TASK_SECONDS
        while len(self._tasks) < workers.count * (1 + short):
            fair = len(self._waiting) // (3 * (workers.count + self._here))
            size = min(int(TASK_SECONDS / max(seconds, 1e-6)), self._ended, fair) if short else 1
            if not (numbers := self._take(max(size, 1))):
                return
            try:
                self._tasks[workers.submit(self._parcel, [(number,) for number in numbers])] = numbers
            except WorkerError:
                self._waiting.extendleft(numbers)
                raise

    def _dismiss(self) -> None:
        if self._workers:
            self._workers.abandon(self._tasks)
        self._waiting.extendleft(number for numbers in self._tasks.values() for number in numbers)
        self._workers, self._tasks = None, {}


def _timed(perform: Callable[[int], Any], number: int) -> tuple[Any, float]:
    began = clock()
    return perform(number), clock() - began
