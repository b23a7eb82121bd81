"""A study is many runs that answer one question."""

import hashlib
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, Self

from explorer.core import tables
from explorer.core.answer import Answer, Printout, Verdict
from explorer.core.citations import Citations
from explorer.core.plotting import make_plot
from explorer.core.progress import Bar, duration, expected_finish
from explorer.core.result import strict
from explorer.core.running import deferred_interrupt
from explorer.core.settings import checked_integer, checked_seed
from explorer.core.writing import Destination
from explorer.errors import InputError, ModelError
from explorer.likelihoods.faults import described
from explorer.studies.journal import Journal
from explorer.studies.sharing import Sharing

if TYPE_CHECKING:
    import pandas as pd

    from explorer.plots.picture import Picture

#: Numbers, text, None, small arrays, and lists and dicts of those.
Record = dict[str, Any]

MOST_PARTS = 1_000_000


class Study(Answer):
    """Numbered parts, each a pure function of the study's definition and its number.

    Making a study checks its arguments and runs nothing. `run` works to the end, and `start` does so in the
    background. Tables and plots can be asked for at any time, and show the parts that are done.

    A subclass calls ``super().__init__(count, seed, threads)`` and says:

    - `perform`: one part, as a small `Record`. It takes its seed from `seed_of`, and its runs from `runs.finished`,
      which answers to Stop. It may happen in another process, on a pickled copy, so it changes nothing.
    - `definition`: all that a part depends on, but for the seed. A study with more repeats must only add parts.
    - `tabulate`, `summary`, `heading`, `script`, `plots`, and any `doubts`, `remarks`, `assurance` and `citations`.
      These read `records`, which may be empty or have gaps.

    Attributes
    ----------
    count
        The number of parts.
    seconds
        How long the study has worked, by the wall clock.
    error
        What ended a study in the background, such as the loss of its workers.
    guard
        Surrounds each part that is done in this process. An `InputError` from it fails the part.
    """

    key: ClassVar[str]
    #: By name, the "module:Class" of each `Plot` whose `frame` takes this study. The most telling is first.
    plots: Mapping[str, str]
    #: What a part is called.
    unit: ClassVar[str] = "runs"

    def __init__(self, count: int, seed: int | None, threads: int | None = None) -> None:
        if count > MOST_PARTS:
            raise InputError(f"A study can have at most {MOST_PARTS:,} {self.unit}, not {count:,}.")
        self.count, self.seconds = count, 0.0
        self.seed = checked_seed(seed)
        #: For each run. Parts share out the cores better than a run's threads do.
        self.threads = 1 if threads is None else checked_integer("threads", threads, 1)
        self.error: Exception | None = None
        self.guard: Callable[[], AbstractContextManager] = nullcontext
        self._seed_is_free = seed is None
        self._records: dict[int, Record] = {}
        self._failures: dict[int, str] = {}
        self._caches: dict[str, dict[Any, Any]] = {}
        self._sharing: Sharing | None = None
        self._thread: threading.Thread | None = None

    # What a subclass says.

    def perform(self, number: int) -> Record:
        raise NotImplementedError

    def definition(self) -> dict[str, Any]:
        """By name, values that JSON holds, problems and methods. A journal continues only the same definition."""
        raise NotImplementedError

    def name_of(self, number: int) -> str:
        """Which part this is, for a message."""
        return f"number {number + 1}"

    def tabulate(self, records: Mapping[int, Record]) -> "pd.DataFrame":
        raise NotImplementedError

    def summary(self) -> "pd.DataFrame":
        """The table to read or publish."""
        raise NotImplementedError

    def for_readers(self) -> "pd.DataFrame":
        """The summary as it is printed, if four significant digits would not do for every column."""
        return self.summary()

    def heading(self) -> list[str]:
        """A title, and then any lines that the summary needs above it."""
        raise NotImplementedError

    def script(self) -> str:
        """Python that repeats the study."""
        raise NotImplementedError

    def doubts(self) -> list[str]:
        """Reasons for distrust, the gravest first."""
        return []

    def remarks(self) -> list[str]:
        """Things merely worth knowing."""
        return []

    def assurance(self) -> str:
        """The verdict, when there is no doubt."""
        return "Every run passes its checks."

    def findings(self) -> dict[str, Any]:
        """Further entries for `to_dict`."""
        return {}

    @property
    def citations(self) -> Citations:
        return Citations()

    # Working.

    def seed_of(self, *place: int | str) -> int:
        """A seed for `ex.run` that depends on the study's seed and on this place in it, such as a part's number."""
        return int.from_bytes(hashlib.blake2b(repr((self.seed, *place)).encode(), digest_size=6).digest())

    def cache(self, name: str) -> dict[Any, Any]:
        """A place for what parts would otherwise work out again and again. Each process has its own."""
        return self._caches.setdefault(name, {})

    def run(self, workers: Any = None, out: Destination | None = None, progress: bool = True) -> Self:
        """Do the parts that are left. Ctrl-C stops, and keeps those that are done.

        Parameters
        ----------
        workers
            A number of processes, counting this one; a `concurrent.futures` executor; a Dask client or its scheduler's
            address. By default, every core, once the study proves long enough to repay starting processes.
        out
            A journal, to which each part is added as it ends. If it exists, the study continues from it.
        progress
            Show a bar and the expected finish on standard error.
        """
        with ExitStack() as stack:
            sharing = self._prepare(stack, workers, out)
            interrupted = stack.enter_context(deferred_interrupt())
            bar = stack.enter_context(Bar(self.key, self, self._progress, progress))
            self._work(sharing, lambda: sharing.stop() if interrupted else bar.show())
        return self

    def start(self, workers: Any = 1, out: Destination | None = None) -> Self:
        """As `run`, but in a thread, and by default with no other process. See `running`, `stop` and `error`."""
        stack = ExitStack()
        sharing = self._prepare(stack, workers, out)

        def work() -> None:
            try:
                with stack:
                    self._work(sharing, lambda: None)
            except Exception as error:
                self.error = error

        self._thread = threading.Thread(target=work, name=f"explorer-{self.key}", daemon=True)
        self._thread.start()
        return self

    def stop(self) -> None:
        """Abandon the parts under way, without waiting. `run` or `start` would go on from there."""
        if sharing := self._sharing:
            sharing.stop()

    def wait(self, seconds: float | None = None) -> Self:
        """For a study in the background to end or stop."""
        if self._thread:
            self._thread.join(seconds)
        return self

    def _prepare(self, stack: ExitStack, workers: Any, out: Destination | None) -> Sharing:
        if self.running:
            raise InputError(f"This {self.key} is running already.")
        sharing, journal = Sharing(self._attempt, workers), None
        if out is not None:
            seed = None if self._seed_is_free else self.seed
            journal = stack.enter_context(Journal(out, self.key, self.definition(), seed, self.seed))
            journal.add({number: each for number, each in self._records.items() if number not in journal.records})
            self.seed = journal.seed
            self._records |= {number: each for number, each in journal.records.items() if number < self.count}

        def keep(outcomes: Mapping[int, Record | str]) -> None:
            records = {number: each for number, each in outcomes.items() if not isinstance(each, str)}
            if journal:
                journal.add(records)
            self._records |= records
            self._failures |= {number: each for number, each in outcomes.items() if isinstance(each, str)}

        self.error, self._seed_is_free, self._failures = None, False, {}
        sharing.plan([number for number in range(self.count) if number not in self._records], keep)
        self._sharing = sharing
        stack.callback(setattr, self, "_sharing", None)
        return sharing

    def _work(self, sharing: Sharing, tick: Callable[[], None]) -> None:
        began = time.perf_counter() - self.seconds

        def ticking() -> None:
            self.seconds = time.perf_counter() - began
            tick()

        try:
            sharing.work(ticking)
            if len(self._failures) == self.count:
                raise ModelError(f"All {self.count:,} {self.unit} failed. {self._failures[0]}")
        except ModelError as error:
            error.result = self
            raise
        finally:
            self.seconds = time.perf_counter() - began

    def _progress(self) -> tuple[float, str]:
        done = self.done
        return done / self.count, f"{done:,} of {self.count:,} {self.unit}, {expected_finish(self.seconds_left)}"

    def _attempt(self, number: int) -> Record | str:
        try:
            with self.guard():
                return self.perform(number)
        except Exception as error:
            return str(error) if isinstance(error, InputError) else described(error)

    def __getstate__(self) -> dict[str, Any]:
        """Workers need only the definition, and they know it again if it is the same."""
        idle = dict.fromkeys(("_sharing", "_thread", "error")) | {"guard": nullcontext}
        return vars(self) | idle | {"_records": {}, "_failures": {}, "_caches": {}, "seconds": 0.0}

    # Looking.

    @property
    def running(self) -> bool:
        return self._sharing is not None

    @property
    def done(self) -> int:
        """The number of parts that have ended, well or badly."""
        return len(self._records) + len(self._failures)

    @property
    def finished(self) -> bool:
        return self.done == self.count

    @property
    def seconds_left(self) -> float | None:
        """A rough forecast, or None if there is none."""
        sharing = self._sharing
        return 0.0 if self.finished else sharing.seconds_left() if sharing else None

    @property
    def records(self) -> dict[int, Record]:
        """Those of the parts that have succeeded, in order of number. It is a copy, so it will not grow."""
        return dict(sorted(self._records.copy().items()))

    @property
    def failures(self) -> dict[int, str]:
        """The message of each part that failed."""
        return dict(sorted(self._failures.copy().items()))

    def snapshot(self) -> Self:
        """The study as it stands, for reading several things that must agree while it goes on."""
        still = object.__new__(type(self))
        vars(still).update(vars(self), _records=self._records.copy(), _failures=self._failures.copy())
        return still

    @property
    def table(self) -> "pd.DataFrame":
        """Everything recorded, as a tidy table."""
        return self.tabulate(self.records)

    def _doubts(self) -> list[str]:
        doubts = []
        if failures := self.failures:
            number, message = next(iter(failures.items()))
            doubts.append(
                f"{len(failures):,} of {self.count:,} {self.unit} failed, and what is left may not be typical. "
                f"The first was {self.name_of(number)}: {message}"
            )
        if not self.finished:
            doubts.append(f"Only {self.done:,} of {self.count:,} {self.unit} are done.")
        return doubts + (self.doubts() if self._records else [])

    @property
    def warnings(self) -> list[str]:
        """Everything to know before reporting this study, the gravest first."""
        still = self.snapshot()
        return still._doubts() + (still.remarks() if still._records else [])

    @property
    def verdict(self) -> Verdict:
        """One line on whether to trust the study."""
        still = self.snapshot()
        return Verdict(False, doubts[0]) if (doubts := still._doubts()) else Verdict(True, still.assurance())

    def make_plot(self, name: str | None = None, **options: Any) -> Any:
        """The `Plot` of this name, for a page that draws it again and again."""
        return make_plot(self.plots, name, options)

    def plot(self, name: str | None = None, **options: Any) -> "Picture":
        """A plot by name, or the most telling one. It shows itself in a notebook, and has `save` and `figure`."""
        return self.make_plot(name, **options).draw(self.snapshot())

    def to_dict(self) -> dict[str, Any]:
        """The study as strict JSON holds it, with None for what is undefined."""
        still = self.snapshot()
        return strict(
            {
                "study": self.key,
                **still.findings(),
                "seed": self.seed,
                "finished": still.finished,
                "summary": tables.flattened(still.summary()).to_dict("records"),
                "table": tables.flattened(still.table).to_dict("records"),
                "failures": [{"part": self.name_of(number), "error": text} for number, text in still.failures.items()],
                "seconds": self.seconds,
                "warnings": still.warnings,
            }
        )

    def to_latex(self) -> str:
        """The summary as a booktabs table, with any warnings beneath it."""
        return tables.to_latex(self.for_readers(), self.warnings, self.heading()[1:])

    def table_csv(self) -> str:
        """The whole table, with every digit."""
        return tables.to_csv(self.table, self.warnings)

    def report(self, path: Destination | None = None) -> str:
        """One self-contained HTML page about the study, which is also written to any path."""
        from explorer.studies.study_report import study_report

        return study_report(self.snapshot()).save(path)

    def effort(self) -> str:
        return f"{self.done:,} {self.unit} in {duration(self.seconds)}, with seed {self.seed}"

    def _printout(self) -> Printout:
        import pandas as pd

        still = self.snapshot()
        title, *lines = still.heading()
        headings, rows, _ = tables.in_words(still.for_readers())
        table = pd.DataFrame(rows, columns=headings)
        return Printout([title, still.effort(), *lines], [table], still.verdict, still.warnings)
