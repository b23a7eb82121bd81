"""A run file, opened: as a result to view, and as a run to go on with."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from explorer.core.method import Method
from explorer.core.problem import Exact, Problem
from explorer.core.result import Estimate, Result, Work
from explorer.core.run import Resumable, Run
from explorer.core.running import start
from explorer.core.settings import checked_integer
from explorer.core.stopping import holding
from explorer.core.workers import WORKERS, Workers
from explorer.core.writing import Destination
from explorer.datasets.apart import apart
from explorer.datasets.limits import FILE_LIMITS, MB, TooLarge
from explorer.errors import InputError, StateError
from explorer.numerics.threads import CORES
from explorer.storage import data, matching, recipes, sealing
from explorer.storage.buffers import Buffer
from explorer.storage.netcdf import plain_arrays
from explorer.storage.packing import Memory, Unpacker
from explorer.storage.stand_ins import StoredMethod, StoredProblem
from explorer.storage.state import AT_THE_START, MALFORMED, MOST_BYTES, State, restored


class Traces(dict[str, Any]):
    """Those that this version could read."""

    def __missing__(self, name: str) -> NoReturn:
        raise InputError(f"That plot needs the run's {name}, which the file does not hold in a form known here.")


class Saved:
    """The bytes of a run file, checked and read. Bytes alone are taken for an upload, and nothing in them is trusted.

    Attributes
    ----------
    problem, method
        Each is a stand-in if it is not built in. `needs_model` says so of the problem.
    ours
        Whether this user's own installation wrote the file, so that its state is no forgery.
    """

    def __init__(self, content: bytes, name: str = "The file", *, on_disk: bool = False) -> None:
        self.name, self._on_disk = name, on_disk
        limits = FILE_LIMITS.get()
        self._most_bytes = MOST_BYTES if on_disk else limits.reader_bytes
        _check_size(name, len(content), MOST_BYTES if on_disk else limits.run_bytes)
        self.ours = sealing.check(content, name)
        with self._plainly():
            # Anyone can put a right checksum on a file that would crash HDF5.
            arrays = plain_arrays(content) if self.ours or on_disk else apart(partial(plain_arrays, content), name)
            if not on_disk:
                text_bytes = sum(arrays[data.INTERNALS, part].nbytes for part in ("record", "packed"))
                _check_size(f"The text in {name}", text_bytes, limits.run_text_bytes)
            self._read(lambda *place: arrays.pop(place))  # each only once, so that a few cannot be made into many

    @classmethod
    def at(cls, path: Destination) -> "Saved":
        file = Path(path).expanduser()
        try:
            if not file.is_file():
                raise InputError(f"There is no file {str(path)!r}.")
            _check_size(file.name, file.stat().st_size, MOST_BYTES)
            content = file.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        return cls(content, file.name, on_disk=True)

    @contextmanager
    def _plainly(self) -> Iterator[None]:
        try:
            yield
        except TooLarge:
            raise
        except (*MALFORMED, OSError, RuntimeError) as error:
            raise InputError(f"{self.name} is damaged: {type(error).__name__}: {error!s:.200}") from error

    def _read(self, read: data.Read) -> None:
        record, packed = (json.loads(read(data.INTERNALS, name).tobytes()) for name in ("record", "packed"))
        self.record, self._packed, problem = record, packed, record["problem"]
        self.seed, self.steps, self.finished = int(record["seed"]), int(record["steps"]), bool(record["finished"])
        self.steps_wanted = int(record["steps_wanted"] or 0)
        self.begun_with = dict(record["begun_with"])
        self.settings = problem["settings"] | record["method"]["settings"]

        self.points = np.ascontiguousarray(read(data.INTERNALS, "points"), float)
        self.log_likelihood = np.ascontiguousarray(read("sample_stats", "total_log_likelihood"), float)
        self.posterior = {name: read("posterior", stored) for name, stored in record["posterior"].items()}
        shapes = {each.shape[:2] for each in self.posterior.values()}
        if self.points.ndim != 3 or shapes - {self.log_likelihood.shape}:
            raise ValueError("the draws differ in shape")

        memory, ends = read(data.INTERNALS, "memory"), np.cumsum([0, *(used for _, used in packed["buffers"])])
        sizes = (int(size) for size, _ in packed["buffers"])
        self._buffers = tuple(Buffer(size, memory[ends[at] : ends[at + 1]]) for at, size in enumerate(sizes))
        self.state = State(dict(packed["state"]), self._buffers[: packed["state_buffers"]])

        self.tables = {name: data.stored_table(read, each, self._on_disk) for name, each in problem["tables"].items()}
        self.data = {name: data.read_values(read, each) for name, each in problem["data"].items()}
        names = list(record["summary"])[: self.points.shape[2]]
        self.problem = _built_in(problem, Problem, self.tables) or StoredProblem(problem, self.tables, read, names)
        self.method = _built_in(record["method"], Method, {}) or StoredMethod(record["method"])
        if self.method.gives_posterior and self.points.shape[:2] != self.log_likelihood.shape:
            raise ValueError("the points are not those of the draws")

    @property
    def needs_model(self) -> bool:
        return isinstance(self.problem, StoredProblem)

    def result(self, model: Any = None) -> Result:
        """What the run had found. Nothing is computed from the sampler's state, and no path in the file is opened.

        `model` is a problem, a dict of them or a Python file, of which one must be that of the run.
        """
        problem, same_reports = (self.problem, True) if model is None else matching.matched(self, model)
        with self._plainly():
            result = self._result(problem)
            if same_reports:
                self._recall(result)
            else:
                result.traces.pop("predictions", None)
        if self.method.reporting:  # only the run itself can report in another way
            result.reviser = partial(self._revised, model)
        return result

    def _result(self, problem: Problem) -> Result:
        record, memory = self.record, Memory(self._buffers, self._most_bytes)
        unpacked = {name: _unpacked(each, memory) for name, each in self._packed["traces"].items()}
        traces = Traces({name: each.value for name, each in unpacked.items() if each})
        if isinstance(problem, StoredProblem) and not problem.maps_normals:
            traces.pop("stages", None)  # so that the plot of traces shows the draws
        extras = _unpacked(self._packed["extras"], memory)
        return Result(
            problem=problem,
            method=self.method,
            seed=self.seed,
            points=self.points,
            log_likelihood=self.log_likelihood,
            finished=self.finished,
            steps=self.steps,
            work=Work(str(record["work"][0]), int(record["work"][1])),
            seconds=float(record["seconds"]),
            moment=float(record["moment"]),
            log_evidence=record["log_evidence"] and Estimate(*map(float, record["log_evidence"])),
            effective=None if record["effective"] is None else float(record["effective"]),
            evidence_of=_hashable(record["evidence_of"]),
            extras=dict(extras.value if extras else record["extras"]),
            traces=traces,
            doubts=list(map(str, record["doubts"])),
            remarks=list(map(str, record["remarks"])),
            advice=str(record["advice"]),
            targeted=str(record["targeted"]),
            evidence_name=str(record["evidence_name"]),
            assurance=str(record["assurance"]),
            resumable=Resumable(self, self.steps_wanted or None),
        )

    def _recall(self, result: Result) -> None:
        """What a result works out on first use is as it was, whatever this version would make of the draws."""
        record = self.record
        result.posterior, result._doubts = dict(self.posterior), list(map(str, record["all_doubts"]))
        result._summary = {name: {key: float(row[key]) for key in row} for name, row in record["summary"].items()}
        result.exact = record["exact"] and Exact(float(record["exact"][0]), str(record["exact"][1]))

    def _revised(self, model: Any, problem: Problem, method: Method) -> Result:
        result = self.restore(model).result()
        return result.reviser(problem, method) if result.reviser else result

    def restore(
        self, model: Any = None, *, threads: int | None = None, workers: Any = None, restart: bool = False
    ) -> Run:
        """The run as it stood. Its `steps` are fewer than the file's if its last step was abandoned.

        Kernels trust a state, so that of an upload is used only if it is `ours`. Where it cannot be used, this raises
        `StateError`, or with `restart` gives the same run at its first step.
        """
        if model is None and self.needs_model and self.record["problem"]["kind"]:
            raise InputError(f"{self.name} is a run of {self.problem!r}, which this version does not have.")
        if model is None and self.needs_model:
            raise InputError(
                f"{self.name} is a run of a model that is not built in, and holds none of its code. "
                "Give the model too, with model= or --model FILE."
            )
        if isinstance(self.method, StoredMethod):
            raise InputError(f"{self.name} is a run of {self.method!r}, which this version does not have.")
        problem, method = map(
            self._as_begun, (self.problem if model is None else matching.matched(self, model)[0], self.method)
        )
        threads = CORES if threads is None else checked_integer("threads", threads, 1)
        workers = Workers.of(workers)
        try:
            if self.state.packed != AT_THE_START:
                if not (self._on_disk or self.ours):
                    raise StateError("it was saved elsewhere, and the state in an upload is not trusted")
                with holding(WORKERS, workers):
                    return restored(self.state, problem, threads)
        except StateError as reason:
            if not restart:
                raise StateError(
                    f"{self.name} cannot go on from where it stood: {reason}. Its results still open, and "
                    "restart=True or --restart begins it again from its seed."
                ) from reason
        return start(problem, method, seed=self.seed, threads=threads, workers=workers)

    def _as_begun(self, owner: Any) -> Any:
        return owner.replace(**{name: self.begun_with[name] for name in self.revisions if name in owner.declared()})

    @property
    def revisions(self) -> dict[str, Any]:
        """The settings that were changed, by `Result.revise`, after the run began."""
        free = self.problem.reporting + self.method.reporting
        return {name: self.settings[name] for name in self.begun_with if name in free and name in self.settings}


def _check_size(subject: str, size: int, most: int) -> None:
    if size > most:
        raise TooLarge(f"{subject} is too large: it has {size:,} bytes, and the limit for a run is {most // MB:,} MB.")


def _built_in(recipe: Mapping[str, Any], kind: type, tables: Mapping[str, Any]) -> Any:
    with suppress(InputError):
        if isinstance(made := recipes.made(recipe, tables), kind):
            return made
    return None


def _unpacked(packed: dict[str, Any] | None, memory: Memory) -> Unpacker | None:
    with suppress(StateError):
        return Unpacker(packed, memory) if packed else None
    return None


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
