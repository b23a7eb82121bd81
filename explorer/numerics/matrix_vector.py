"""Double-precision products of a matrix and a vector. BLAS is made for long rows, and data mostly have short ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic

from explorer.numerics.jit import Floats, kernel_inline
from explorer.numerics.tiles import LANES, VectorCode

#: ``product(matrix, vector, out, rows, columns)``, of a matrix whose rows are contiguous.
SIGNATURE = types.void(*[types.CPointer(types.float64)] * 3, types.intp, types.intp)
#: The doubles in a vector, and the vectors across a strip of columns.
WIDTH, STRIP = LANES // 2, 2
#: Rows that keep sums of their own, so that no addition waits for the last; and rows that stay in the cache.
TURNS, BLOCK = 4, 64
#: In doubles: a matrix that the cache holds, how far ahead a larger one is fetched, and a line of the cache.
CACHED, AHEAD, LINE = 2**16, 1024, 8

_INDEX = ir.IntType(64)


def _piece(write: Callable[..., None]) -> Any:
    @intrinsic
    def piece(_: Any, matrix: Any, vector: Any, out: Any, first: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            arrays = (context.make_array(signature.args[i])(context, builder, values[i]) for i in range(3))
            write(VectorCode(builder, bits=64), *arrays, values[3])

        return types.void(matrix, vector, out, types.intp), generate

    return piece


def _store(code: VectorCode, value: Any, out: Any, first: Any) -> None:
    """It may overhang the end. Some processors are slow to store under a mask, so only then is there one."""
    start, fits = code.gep(out.data, [first]), code.icmp_signed("<=", code.add(first, _INDEX(WIDTH)), out.nitems)
    with code.if_else(fits) as (whole, part):
        with whole:
            code.write(value, start)
        with part:
            code.write(value, start, 0, code.mask(out, first))


def _dots(code: VectorCode, matrix: Any, vector: Any, out: Any, row: Any, overhanging: bool = False) -> None:
    """``out[row:] = matrix[row:] @ vector``, for `WIDTH` rows."""
    rows = code.rows_from(matrix, row, WIDTH) if overhanging else [code.add(row, _INDEX(i)) for i in range(WIDTH)]
    starts = [code.address(matrix, each, _INDEX(0)) for each in rows]
    sums = [code.new_sum() for _ in starts]

    def add_columns(column: Any, mask: Any = None) -> None:
        factors, *pieces = (code.read(code.gep(each, [column]), 0, mask) for each in (vector.data, *starts))
        for total, piece in zip(sums, pieces, strict=True):
            code.add_product(total, piece, factors)

    whole = code.and_(vector.nitems, _INDEX(-WIDTH))
    with cgutils.for_range_slice(code.builder, _INDEX(0), whole, _INDEX(WIDTH)) as (column, _):
        add_columns(column)
    add_columns(whole, code.mask(matrix, whole))
    lines = [code.load(total) for total in sums]
    halves = [ir.VectorType(ir.IntType(32), WIDTH)(list(range(first, 2 * WIDTH, 2))) for first in (0, 1)]
    while len(lines) > 1:  # adding neighbouring lanes packs two lines into one, until each row has a single lane
        pairs = zip(lines[::2], lines[1::2], strict=True)
        lines = [code.fadd(*(code.shuffle_vector(*pair, half) for half in halves)) for pair in pairs]
    _store(code, lines[0], out, row)


_dot_rows, _dot_last_rows = _piece(_dots), _piece(partial(_dots, overhanging=True))


@_piece
def _add_strip(code: VectorCode, matrix: Any, weights: Any, out: Any, column: Any) -> None:
    """``out[column:] += weights @ matrix[:, column:]``, for `STRIP` vectors."""
    firsts = [code.add(column, _INDEX(j * WIDTH)) for j in range(STRIP)]
    masks, sums = [code.mask(matrix, each) for each in firsts], [[code.new_sum() for _ in firsts] for _ in range(TURNS)]

    def add_row(row: Any, totals: list) -> None:
        weight, start = code.spread(code.load(code.gep(weights.data, [row]))), code.address(matrix, row, column)
        for j, total in enumerate(totals):
            code.add_product(total, weight, code.read(start, j, masks[j]))

    whole = code.and_(weights.nitems, _INDEX(-TURNS))
    with cgutils.for_range_slice(code.builder, _INDEX(0), whole, _INDEX(TURNS)) as (row, _):
        for turn, totals in enumerate(sums):
            add_row(code.add(row, _INDEX(turn)), totals)
    with cgutils.for_range(code.builder, weights.nitems, start=whole) as left_over:
        add_row(left_over.index, sums[0])
    for j, first in enumerate(firsts):
        value = code.read(code.gep(out.data, [first]), 0, masks[j])
        for totals in sums:
            value = code.fadd(value, code.load(totals[j]))
        _store(code, value, out, first)


@intrinsic
def _prefetch(_: Any, numbers: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for_reading, to_keep, as_data = map(ir.IntType(32), (0, 3, 1))
        address = builder.gep(values[0], [values[1]])
        VectorCode(builder).llvm("prefetch.p0", ir.VoidType(), address, for_reading, to_keep, as_data)

    return types.void(numbers, types.intp), generate


@kernel_inline
def _fetch_ahead(matrix: Any, size: int, first: int, count: int) -> None:
    """A processor does not foresee loads under a mask, which are most of those from a narrow matrix."""
    if size > CACHED:
        for place in range(first + AHEAD, min(first + AHEAD + count, size), LINE):
            _prefetch(matrix, place)


@kernel_inline
def _add_rows(matrix: Floats, weights: Floats, out: Floats) -> None:
    for column in range(0, len(out), STRIP * WIDTH):
        _add_strip(matrix, weights, out, column)


def matrix_times_vector(matrix: Any, vector: Any, out: Any, rows: int, columns: int) -> None:
    left, right, products = carray(matrix, (rows, columns)), carray(vector, columns), carray(out, rows)
    for block in range(rows // WIDTH):
        if columns < WIDTH:
            _fetch_ahead(matrix, rows * columns, block * WIDTH * columns, WIDTH * columns)
        _dot_rows(left, right, products, block * WIDTH)
    if rows % WIDTH:
        _dot_last_rows(left, right, products, rows - rows % WIDTH)


def vector_times_matrix(matrix: Any, vector: Any, out: Any, rows: int, columns: int) -> None:
    for column in range(columns):
        out[column] = 0.0
    for row in range(0, rows, BLOCK):
        _fetch_ahead(matrix, rows * columns, row * columns, BLOCK * columns)
        block = slice(row, row + BLOCK)
        _add_rows(carray(matrix, (rows, columns))[block], carray(vector, rows)[block], carray(out, columns))
