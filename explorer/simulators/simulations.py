"""A prior and a simulator, as one run sees them."""

import ctypes
from typing import Any

import numpy as np

from explorer.core.run import stop_if_overdue
from explorer.errors import ModelError
from explorer.likelihoods.faults import described
from explorer.likelihoods.target import LANES, PYTHON_COST, WORTH_SHARING, array_at
from explorer.numerics.generator import PythonGenerator
from explorer.numerics.jit import Floats
from explorer.numerics.random import STATE_WORDS, Stream, streams
from explorer.numerics.threads import for_each
from explorer.simulators.problem import Misshapen, Simulator, SimulatorProblem
from explorer.simulators.source import BATCH, CALLS, FAILURES, HEADER, POINT, REJECTS, TURN, take_turns

_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * 5)
ADVICE = 'Return NaN for a simulation that cannot finish, or set errors="reject" to count it as a rejection.'


class Simulations:
    """Each simulation's random numbers depend on the seed and its place in the run, never on chunks or threads."""

    def __init__(self, problem: SimulatorProblem, seed: int, threads: int, simulator: Simulator | None = None) -> None:
        self.prior, self.simulator, self.seed = problem.prior, simulator or problem.simulator(), seed
        self.dimension, self.width = self.prior.dimension, len(self.simulator.names)
        self.in_python = self.simulator.compiled is None
        self.threads = 1 if self.in_python else threads
        self.cost = (PYTHON_COST if self.in_python else self.simulator.cost) + 20 * self.dimension
        #: For a sampler's own decisions.
        self.stream: Stream = streams(seed, "parameters", 1)[0]
        self._to_points = problem.points
        self._raised: list[BaseException] = []
        self._callback = _CALLBACK(_python_route(self.simulator, self.dimension, self._raised))
        self._sources: list[Floats] = []
        self._lanes = [(self.source(), stream) for stream in streams(seed, "simulations", LANES)]
        self._dealt = 0

    @property
    def source_size(self) -> int:
        return HEADER + len(self.simulator.data)

    def source(self, room: Floats | None = None) -> Floats:
        """A new source, made in `room` if that is given."""
        source = np.zeros(self.source_size) if room is None else room
        if self.in_python:
            source[BATCH] = ctypes.cast(self._callback, ctypes.c_void_p).value
        else:
            source[POINT] = self.simulator.compiled.address
        source[REJECTS], source[HEADER:] = self.simulator.rejects, self.simulator.data
        self._sources.append(source)
        return source

    @property
    def calls(self) -> int:
        return int(sum(source[CALLS] for source in self._sources))

    @property
    def failure_rate(self) -> float:
        return float(sum(source[FAILURES] for source in self._sources)) / max(self.calls, 1)

    def fill(self, z: Floats, out: Floats) -> None:
        """Simulate the summaries at each row of standard normals."""
        mapped, place = self.prior.in_python, self._dealt
        rows = self.prior.from_normal(z) if mapped else z

        def take(turn: int) -> None:
            source, stream = self._lanes[(place // TURN + turn) % LANES]
            first = turn * TURN - place % TURN
            if (row := take_turns(source, stream, self.prior.transform, mapped, rows, out, first, LANES * TURN)) >= 0:
                self.fail(self.prior.from_normal(z[row]), stream)

        turns = min(LANES, -(-(len(z) + place % TURN) // TURN))
        for_each(take, turns, self.threads if len(z) * self.cost > WORTH_SHARING or turns < LANES else 1)
        self._dealt += len(z)

    def at(self, z: Floats, count: int) -> Floats:
        """The summaries of many simulations at one point."""
        self.fill(np.tile(z, (count, 1)), out := np.empty((count, self.width)))
        return out

    def fail(self, theta: Floats, stream: Stream) -> None:
        """Raise the error for a fault. Compiled code cannot name a line, so Python replays it from the same draws."""
        error = self._raised.pop() if self._raised else None
        if error is None and self.simulator.python:
            try:
                with PythonGenerator().drawing_from(stream.copy()) as rng, np.errstate(all="ignore"):
                    self.simulator.python(theta, rng)
            except Exception as replayed:
                error = replayed
        if error is not None and not isinstance(error, Exception):
            raise error
        raise ModelError(f"At {self.prior.describe(theta)}, {explained(error)}") from error

    def points(self, z: Floats) -> Floats:
        return self._to_points(self.prior.from_normal(z))

    def remarks(self) -> list[str]:
        failed = f"{100 * self.failure_rate:.3g}% of the {self.calls:,} simulations failed, and counted as rejections."
        return [failed] * bool(self.failure_rate) + list(self.simulator.remarks)


def explained(error: BaseException | None) -> str:
    if error is None:
        return "the compiled simulator failed, although Python's did not. Set compile=False to run it in Python."
    return str(error) if isinstance(error, Misshapen) else f"the simulator raised {described(error)}\n{ADVICE}"


def _python_route(simulator: Simulator, dimension: int, raised: list[BaseException]) -> Any:
    """Nothing can be raised through C, so a fault is kept in `raised`, and its row is returned."""
    function: Any = simulator.python
    width, lender = len(simulator.names), PythonGenerator() if simulator.compiled is None else None

    def callback(thetas_address: int, count: int, stream_address: int, out_address: int, rows: int) -> float:
        assert lender is not None
        row = 0
        try:
            thetas = array_at(thetas_address, count * dimension).reshape(count, dimension)
            out = array_at(out_address, rows * width).reshape(rows, width)
            stream: Any = array_at(stream_address, STATE_WORDS).view(np.uint64)
            with lender.drawing_from(stream) as rng, np.errstate(all="ignore"):
                for row in range(rows):
                    stop_if_overdue()
                    try:
                        out[row] = function(thetas[min(row, count - 1)], rng)
                    except Exception as error:
                        if isinstance(error, Misshapen) or not simulator.rejects:
                            raise
                        out[row] = np.nan
        except BaseException as error:
            raised[:] = [error]
            return row + 1
        return 0

    return callback
