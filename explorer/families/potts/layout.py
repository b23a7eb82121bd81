"""How a lattice, its pixels and its states lie in memory.

A lattice is one flat row of sites. Padding and masked sites hold the label `OUTSIDE`, so no sweep has a special case
for an edge. Rows are an odd `stride` apart, which makes a site's colour on the chequerboard the parity of its place.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from explorer.numerics.bursts import fill_burst
from explorer.numerics.jit import Floats, kernel_inline
from explorer.numerics.random import Stream, fill_words

Bytes = NDArray[np.uint8]

MOST_LABELS, MOST_CHANNELS = 10, 3
OUTSIDE = MOST_LABELS
MOVES = ("both", "gibbs", "swendsen-wang")
BOTH, GIBBS, SWENDSEN_WANG = range(3)

# The data, and every state, begin with this many numbers.
HEADER = 128
LABELS, STRIDE, SITES, CHANNELS, MOVE, FROM_DATA, MEAN_PRECISION, NOISE_SHAPE, NOISE_SCALE, WORD_BY_WORD = range(10)
STATISTIC, TALLIED, TALLY_EVERY, UPDATES, MEANS = range(5)
PRECISION = MEANS + MOST_LABELS * MOST_CHANNELS
PATTERNS = PRECISION + MOST_CHANNELS**2


class Model(NamedTuple):
    """The data, opened. `blank` is 0 inside the lattice. `pixels` holds each channel's even sites, then its odd."""

    numbers: Floats
    labels: int
    stride: int
    channels: int
    blank: Bytes
    pixels: NDArray[np.float32]


@register_jitable(_nrt=False)
def opened(data: Bytes) -> Model:
    numbers = data[: 8 * HEADER].view(np.float64)
    channels, end = int(numbers[CHANNELS]), 8 * HEADER + int(numbers[SITES])
    pixels = data[end : end + 4 * channels * int(numbers[SITES])].view(np.float32)
    return Model(numbers, int(numbers[LABELS]), int(numbers[STRIDE]), channels, data[8 * HEADER : end], pixels)


@register_jitable(_nrt=False)
def parts(model: Model, state: Bytes) -> tuple[Floats, Bytes, Bytes]:
    """A state's numbers, its labels, and the rest: tallies in a hidden state, and clusters in an auxiliary one."""
    end = 8 * HEADER + len(model.blank)
    return state[: 8 * HEADER].view(np.float64), state[8 * HEADER : end], state[end:]


@kernel_inline
def fill_bits(model: Model, stream: Stream, out: Stream) -> None:
    """Simulated data go `WORD_BY_WORD`, since stored runs and homework name their lattice by its seed alone."""
    if model.numbers[WORD_BY_WORD]:
        fill_words(stream, out)
    else:
        fill_burst(stream, out)


class Lattice:
    """The sites that are `inside` a rectangle, each with one of `labels` labels and up to four neighbours."""

    def __init__(self, inside: np.ndarray, labels: int) -> None:
        self.inside, self.labels = inside, labels
        self.stride = (inside.shape[1] + 1) | 1
        self.size = 8 * ((len(inside) + 2) * self.stride // 8 + 2)
        self.sites = int(np.count_nonzero(inside))
        self.edges = self.agreements(np.zeros(inside.shape, np.uint8))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lattice) and self.labels == other.labels and np.array_equal(self.inside, other.inside)

    def __hash__(self) -> int:
        return hash((self.labels, self.inside.shape, self.edges))

    @classmethod
    def square(cls, side: int, labels: int) -> "Lattice":
        return cls(np.ones((side, side), bool), labels)

    @property
    def critical(self) -> float:
        """The beta at which an endless lattice orders."""
        return float(np.log1p(np.sqrt(self.labels)))

    def agreements(self, labels: np.ndarray) -> int:
        """S: the pairs of neighbours with one label."""
        pairs = ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1]))
        return sum(int(np.count_nonzero((labels[a] == labels[b]) & self.inside[a] & self.inside[b])) for a, b in pairs)

    def grid(self, flat: np.ndarray) -> np.ndarray:
        """A view (..., rows, columns) of values that are laid out as sites along their last axis."""
        rows, columns = self.inside.shape
        body = flat[..., self.stride + 1 : (rows + 1) * self.stride + 1]
        return body.reshape(*flat.shape[:-1], rows, self.stride)[..., :columns]

    def flat(self, values: np.ndarray | int, outside: float = OUTSIDE, dtype: type = np.uint8) -> np.ndarray:
        flat: np.ndarray = np.full(self.size, outside, dtype)
        np.copyto(self.grid(flat), values, "unsafe", self.inside)
        return flat

    def data(self, pixels: np.ndarray | None = None, numbers: dict[int, float] | None = None) -> Bytes:
        """What kernels are handed, for any `pixels` (channels, rows, columns) and further `numbers` by place."""
        planes = [] if pixels is None else [self.flat(each, 0, np.float32).reshape(-1, 2).T.ravel() for each in pixels]
        header = np.zeros(HEADER)
        header[[LABELS, STRIDE, SITES, CHANNELS]] = self.labels, self.stride, self.size, len(planes)
        for place, value in (numbers or {}).items():
            header[place] = value
        return np.concatenate([part.view(np.uint8) for part in (header, self.flat(0), *planes)])

    def state(self, labels: np.ndarray | int, further: int) -> Bytes:
        """With `further` bytes for each site."""
        state = np.zeros(8 * HEADER + self.size * (1 + further), np.uint8)
        state[8 * HEADER :][: self.size] = self.flat(labels)
        self.numbers(state)[STATISTIC] = self.agreements(self.labels_of(state))
        return state

    def auxiliary(self, labels: np.ndarray | int = 0) -> Bytes:
        return self.state(labels, 4)

    @staticmethod
    def numbers(state: Bytes) -> Floats:
        return state[: 8 * HEADER].view(np.float64)

    def labels_of(self, state: Bytes) -> Bytes:
        return self.grid(state[8 * HEADER :][: self.size])

    def tallies_of(self, state: Bytes) -> np.ndarray:
        return self.grid(state[8 * HEADER + self.size :].view(np.uint16).reshape(self.labels, self.size))
