"""A prior and a likelihood, as one run of a general sampler sees them."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from explorer.core.lazy import lazy
from explorer.core.run import stop_if_overdue
from explorer.errors import ModelError
from explorer.likelihoods.faults import explained
from explorer.likelihoods.lanes import CALLS, FAULTY, NANS, Lane, evaluate
from explorer.numerics.jit import Floats
from explorer.numerics.random import Stream, streams
from explorer.numerics.threads import for_each
from explorer.priors.prior import Prior

LANES = 8
WORTH_SHARING = 5e5  # nanoseconds of work
PYTHON_COST = 5e4

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    """What a problem gives the general samplers.

    Attributes
    ----------
    compiled
        A `numba.cfunc` with `lanes.SIGNATURE`, which is handed `data`. Without one, `python` is called.
    python
        The same function of theta in plain Python. It also names the line at which the compiled one failed.
    cost
        Roughly the nanoseconds in a call. It is never timed, because it sets run lengths that a seed must repeat.
    points
        Turns parameters into the problem's own points, if those differ.
    """

    compiled: Any = None
    data: Floats = field(default_factory=lambda: np.zeros(1))
    python: Callable[[Floats], float] | None = None
    cost: float = 100.0
    nan_is_zero: bool = False
    points: Callable[[Floats], Floats] = lambda thetas: thetas
    remarks: tuple[str, ...] = ()
    #: Whatever `data` points into.
    keep_alive: Any = None


class Target:
    """Samplers move points z, on which the prior is standard normal. Each log-likelihood stays with its point."""

    #: Whether the likelihood is only an estimate.
    noisy = False

    def __init__(self, prior: Prior, likelihood: Likelihood, seed: int, threads: int) -> None:
        self.prior, self.likelihood, self.seed, self.dimension = prior, likelihood, seed, prior.dimension
        self.in_python = likelihood.compiled is None or prior.in_python
        self.threads = 1 if self.in_python else threads
        self.cost = max(likelihood.cost * self.noisy, PYTHON_COST) if self.in_python else likelihood.cost
        self.cost += 20 * self.dimension
        self._raised: list[BaseException] = []
        self._callbacks: list[Any] = []
        self._all_lanes: list[Lane] = []
        #: For a sampler's own decisions.
        self.stream: Stream = streams(seed, "sampler", 1)[0]

    @lazy
    def _shared(self) -> list[Lane]:
        return self.lanes("batches", LANES)

    def lanes(self, purpose: str, count: int) -> list[Lane]:
        lanes = [self._lane(stream) for stream in streams(self.seed, purpose, count)]
        self._all_lanes += lanes
        return lanes

    def _lane(self, stream: Stream) -> Lane:
        data, point, batch = self._lane_data(), 0, 0
        if self.in_python:
            self._callbacks.append(_CALLBACK(_python_route(self.prior, self._in_python(data, stream), self._raised)))
            batch = ctypes.cast(self._callbacks[-1], ctypes.c_void_p).value or 0
        else:
            point = self.likelihood.compiled.address
        tally = np.zeros(16, np.int64)  # padded, so that no two share a cache line
        nan_is_zero, fault = self.likelihood.nan_is_zero, np.zeros(self.dimension)
        return Lane(self.prior.transform, point, batch, data, nan_is_zero, stream, tally, fault)

    def _lane_data(self) -> Floats:
        return self.likelihood.data

    def _in_python(self, data: Floats, stream: Stream) -> Callable[[Floats], float] | None:
        return self.likelihood.python

    @property
    def calls(self) -> int:
        return sum(int(lane.tally[CALLS]) for lane in self._all_lanes)

    def call(self, kernel: Callable, lane: Lane, *arguments: Any) -> None:
        """Run a kernel that evaluates the likelihood. A failure names the parameters and the user's line."""
        try:
            kernel(lane, *arguments)
        except FloatingPointError:
            lane.tally[FAULTY] = 0
            raised = self._raised.pop() if self._raised else None
            if raised is not None and (not isinstance(raised, Exception) or not hasattr(raised, "theta")):
                raise raised from None
            theta = raised.theta if raised else self.prior.from_normal(lane.fault)  # type: ignore[attr-defined]
            self._fail(lane, theta, raised)

    def _fail(self, lane: Lane, theta: Floats, raised: BaseException | None) -> None:
        message, cause = explained(self.likelihood.python, theta, raised)
        raise ModelError(f"At {self.prior.describe(theta)}, {message}") from cause

    def share_out(self, rows: int, calls_each: int, task: Callable[[Lane, slice], None]) -> None:
        """Split rows among lanes. The split ignores the number of threads, so the draws do too."""
        shared = not self.in_python and rows * calls_each * self.cost > WORTH_SHARING
        edges = np.linspace(0, rows, 1 + (min(LANES, rows) if shared else 1)).astype(int).tolist()
        lanes = self._shared
        for_each(lambda part: task(lanes[part], slice(*edges[part : part + 2])), len(edges) - 1, self.threads)

    def log_likelihood(self, z: Floats) -> Floats:
        z, out = np.ascontiguousarray(z), np.empty(len(z))
        self.share_out(len(z), 1, lambda lane, rows: self.call(evaluate, lane, z[rows], out[rows]))
        return out

    def points(self, z: Floats) -> Floats:
        return self.likelihood.points(self.prior.from_normal(z))

    def remarks(self) -> list[str]:
        nans = sum(int(lane.tally[NANS]) for lane in self._all_lanes)
        counted = f"The log-likelihood was NaN in {nans:,} of {self.calls:,} calls, which counted as zero likelihood."
        return [counted] * bool(nans) + list(self.likelihood.remarks)


def array_at(address: int, size: int) -> Floats:
    return np.frombuffer(memoryview((ctypes.c_double * size).from_address(address)))


def _python_route(prior: Prior, function: Any, raised: list[BaseException]) -> Callable[[int, int, int], float]:
    """Nothing can be raised through C, so a failure is kept in `raised` and shows as +inf."""

    def callback(z_address: int, rows: int, out_address: int) -> float:
        out = array_at(out_address, rows)
        out[:], theta = np.inf, None
        try:
            z = array_at(z_address, rows * prior.dimension)
            with np.errstate(all="ignore"):
                for row, theta in enumerate(prior.from_normal(z.reshape(rows, prior.dimension))):
                    stop_if_overdue()
                    out[row] = function(theta)
                    if out[row] == np.inf:  # a fault, after which an estimate's stream must stay as it is
                        break
        except BaseException as error:
            if theta is not None:
                error.theta = theta  # type: ignore[attr-defined]
            raised[:] = [error]
        return 0.0

    return callback
