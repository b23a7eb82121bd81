"""Double-precision products of a matrix and a vector. BLAS is made for long rows, and data mostly have short ones."""

from collections.abc import Callable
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


@_piece
def _dot_rows(code: VectorCode, matrix: Any, vector: Any, out: Any, row: Any) -> None:
    """``out[row:] = matrix[row:] @ vector``, for `WIDTH` rows."""
    starts = [code.address(matrix, each, _INDEX(0)) for each in code.rows_from(matrix, row, WIDTH)]
    sums = [code.new_sum() for _ in starts]
    with cgutils.for_range_slice(code.builder, _INDEX(0), vector.nitems, _INDEX(WIDTH)) as (column, _):
        mask = code.mask(matrix, column)
        factors, *pieces = (code.read(code.gep(each, [column]), 0, mask) for each in (vector.data, *starts))
        for total, piece in zip(sums, pieces, strict=True):
            code.add_product(total, piece, factors)
    lines = [code.load(total) for total in sums]
    halves = [ir.VectorType(ir.IntType(32), WIDTH)(list(range(first, 2 * WIDTH, 2))) for first in (0, 1)]
    while len(lines) > 1:  # adding neighbouring lanes packs two lines into one, until each row has a single lane
        pairs = zip(lines[::2], lines[1::2], strict=True)
        lines = [code.fadd(*(code.shuffle_vector(*pair, half) for half in halves)) for pair in pairs]
    _store(code, lines[0], out, row)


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


@kernel_inline
def _add_rows(matrix: Floats, weights: Floats, out: Floats) -> None:
    for column in range(0, len(out), STRIP * WIDTH):
        _add_strip(matrix, weights, out, column)


def matrix_times_vector(matrix: Any, vector: Any, out: Any, rows: int, columns: int) -> None:
    for row in range(0, rows, WIDTH):
        _dot_rows(carray(matrix, (rows, columns)), carray(vector, columns), carray(out, rows), row)


def vector_times_matrix(matrix: Any, vector: Any, out: Any, rows: int, columns: int) -> None:
    for column in range(columns):
        out[column] = 0.0
    for row in range(0, rows, BLOCK):
        block = slice(row, row + BLOCK)
        _add_rows(carray(matrix, (rows, columns))[block], carray(vector, rows)[block], carray(out, columns))
