"""Pieces of single-precision products that stay in vector registers, as LLVM's instructions. See `products`.

Each takes matrices whose rows are contiguous, but for a tile's `left`. For double precision they compile to nothing.
"""

# Part of this file is compiled into @kernel code. Saying so makes an edit here recompile that code.

from collections.abc import Callable
from functools import cache
from operator import itemgetter
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_FEATURES = get_host_cpu_features().split(",")
#: Other processors cannot load or store part of a vector.
AVAILABLE = "+avx2" in _FEATURES
#: The floats in a vector, and the registers that a tile's sums may take. The rest hold its factors.
LANES, SUMS = (16, 24) if "+avx512f" in _FEATURES and not config.CPU_NAME else (8, 12)

_FLOAT, _INDEX, _SHORT = ir.FloatType(), ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_ZERO = _VECTOR(None)


class VectorCode:
    """LLVM's builder, with the few operations on vectors that products need."""

    def __init__(self, builder: Any, bits: int = 32) -> None:
        self.builder, self.lanes = builder, LANES * 32 // bits
        self.vector = ir.VectorType(_FLOAT if bits == 32 else ir.DoubleType(), self.lanes)
        self.suffix = f"v{self.lanes}f{bits}"

    def __getattr__(self, name: str) -> Any:
        return getattr(self.builder, name)

    def llvm(self, name: str, returns: Any, *arguments: Any, **options: Any) -> Any:
        kind = ir.FunctionType(returns, [each.type for each in arguments])
        return self.call(cgutils.get_or_insert_function(self.module, kind, f"llvm.{name}"), arguments, **options)

    def parts(self, whole: Any) -> list:
        return cgutils.unpack_tuple(self.builder, whole)

    def address(self, matrix: Any, row: Any, column: Any) -> Any:
        offset = self.add(*map(self.mul, (row, column), self.parts(matrix.strides)))
        return self.bitcast(self.gep(self.bitcast(matrix.data, cgutils.voidptr_t), [offset]), matrix.data.type)

    def rows_from(self, matrix: Any, first: Any, count: int) -> list:
        """Those past the end repeat the last."""
        last = self.sub(self.parts(matrix.shape)[0], _INDEX(1))
        return [self.llvm("smin.i64", _INDEX, self.add(first, _INDEX(i)), last) for i in range(count)]

    def spread(self, value: Any) -> Any:
        one = self.insert_element(ir.VectorType(value.type, self.lanes)(None), value, _INDEX(0))
        return self.shuffle_vector(one, one, ir.VectorType(_SHORT, self.lanes)(None))

    def mask(self, matrix: Any, column: Any) -> Any:
        """The lanes from this column on that lie within the matrix."""
        left = self.trunc(self.sub(self.parts(matrix.shape)[-1], column), _SHORT)
        return self.icmp_signed("<", ir.VectorType(_SHORT, self.lanes)(list(range(self.lanes))), self.spread(left))

    def read(self, start: Any, vector: int = 0, mask: Any = None) -> Any:
        pointer = self.gep(self.bitcast(start, self.vector.as_pointer()), [_INDEX(vector)])
        if mask is None:
            return self.load(pointer, align=4)
        return self.llvm(f"masked.load.{self.suffix}.p0", self.vector, pointer, _SHORT(4), mask, self.vector(None))

    def write(self, value: Any, start: Any, vector: int = 0, mask: Any = None) -> None:
        pointer = self.gep(self.bitcast(start, self.vector.as_pointer()), [_INDEX(vector)])
        if mask is None:
            self.store(value, pointer, align=4)
        else:
            self.llvm(f"masked.store.{self.suffix}.p0", ir.VoidType(), value, pointer, _SHORT(4), mask)

    def new_sum(self) -> Any:
        return cgutils.alloca_once_value(self.builder, self.vector(None))

    def add_product(self, total: Any, a: Any, b: Any) -> None:
        self.store(self.llvm(f"fmuladd.{self.suffix}", self.vector, a, b, self.load(total)), total)


def _instructions(write: Callable[..., Any], returns: Any, *kinds: Any) -> tuple:
    """An intrinsic's signature and generator. `write` is given its arrays and tuples taken apart."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def opened(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return list(map(opened, kind, cgutils.unpack_tuple(builder, value)))
            return context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value

        if AVAILABLE and kinds[0].dtype == types.float32:
            return write(VectorCode(builder), *map(opened, signature.args, values))
        return context.get_constant_null(returns)

    return returns(*(types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds)), generate


def tile(rows: int, vectors: int) -> Any:
    """``out[row:, column:] = left[row:] @ right``, with its `Finish`, as far as the tile reaches. It gives `rows`.

    It may overhang the last row. Only if it is one vector wide may it overhang the last column.
    """

    def write(code: Any, left: Any, right: Any, out: Any, row: Any, column: Any, finish: Any) -> Any:
        downs, mask = code.rows_from(out, row, rows), code.mask(out, column) if vectors == 1 else None
        sums = {(i, j): code.new_sum() for i in range(rows) for j in range(vectors)}
        with cgutils.for_range(code.builder, code.parts(right.shape)[0]) as term:
            # Each is loaded at its first use, and the longer side is the outer loop, which spares registers.
            factor = cache(lambda i: code.spread(code.load(code.address(left, downs[i], term.index))))
            piece = cache(lambda j: code.read(code.address(right, term.index, _INDEX(0)), j, mask))
            for i, j in sorted(sums, key=itemgetter(rows < vectors)):
                code.add_product(sums[i, j], factor(i), piece(j))

        *factors, biases, gates = finish
        scale, bias_scale, leak = (code.spread(code.fptrunc(each, _FLOAT)) for each in factors)
        shifts = [code.new_sum() for _ in range(vectors)]
        with code.if_then(code.icmp_signed(">", biases.nitems, _INDEX(0))):
            for j, shift in enumerate(shifts):
                code.add_product(shift, bias_scale, code.read(code.gep(biases.data, [column]), j, mask))
        gated = code.icmp_signed(">", gates.nitems, _INDEX(0))
        gates = code.select(gated, gates.data, out.data)  # somewhere safe to read, if there are none
        for (i, j), total in sums.items():
            place = code.add(code.mul(downs[i], code.parts(out.shape)[1]), column)
            value = code.llvm(f"fmuladd.v{LANES}f32", _VECTOR, scale, code.load(total), code.load(shifts[j]))
            gate = code.select(gated, code.read(code.gep(gates, [place]), j, mask), value)
            value = code.select(code.fcmp_ordered(">", gate, _ZERO), value, code.fmul(leak, value))
            code.write(value, code.gep(out.data, [place]), j, mask)
        return _INDEX(rows)

    return intrinsic(
        lambda _, left, right, out, row, column, finish: _instructions(
            write, types.int64, left, right, out, row, column, finish
        )
    )


@intrinsic
def transpose_square(_: Any, source: Any, row: Any, column: Any, target: Any, down: Any, across: Any) -> Any:
    """``target[down:, across:] = source[row:, column:].T``, for `LANES` of each. The square may overhang `source`."""

    def write(code: Any, source: Any, row: Any, column: Any, target: Any, down: Any, across: Any) -> None:
        mask, half = code.mask(source, column), LANES // 2
        lines = [code.read(code.address(source, each, column), 0, mask) for each in code.rows_from(source, row, LANES)]
        riffles = [
            ir.VectorType(_SHORT, LANES)([first + lane // 2 + LANES * (lane % 2) for lane in range(LANES)])
            for first in (0, half)
        ]
        for _ in range(half.bit_length()):  # each riffle moves one bit of a row's number into the column's
            lines = [code.shuffle_vector(lines[i], lines[half + i], each) for i in range(half) for each in riffles]
        for i, line in enumerate(lines):
            code.write(line, code.address(target, code.add(down, _INDEX(i)), across))

    return _instructions(write, types.void, source, row, column, target, down, across)


@intrinsic
def dot_rows(_: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """``left[i] @ right[j]``. The compiler's own loop is made for longer rows, and takes three times as long."""

    def write(code: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
        total, terms = code.new_sum(), code.parts(left.shape)[1]
        with cgutils.for_range_slice(code.builder, _INDEX(0), terms, _INDEX(LANES)) as (term, _):
            starts = code.address(left, i, term), code.address(right, j, term)
            code.add_product(total, *(code.read(start, 0, code.mask(left, term)) for start in starts))
        return code.llvm(
            f"vector.reduce.fadd.v{LANES}f32", _FLOAT, _FLOAT(-0.0), code.load(total), fastmath=["reassoc"]
        )

    return _instructions(write, left.dtype, left, i, right, j)
