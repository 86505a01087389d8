"""Each operation as calls of kernels, in pieces that threads can share without changing a bit of the result."""

import itertools
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netspec.arrays import Array
from netspec.backends.cpu import memory
from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.kernels.blas import blas_gemm, blas_kernel
from netspec.backends.cpu.kernels.dots import dots_kernel
from netspec.backends.cpu.kernels.products import panels, tiled_kernels
from netspec.backends.cpu.kernels.rowwise import rowwise_kernel
from netspec.backends.cpu.kernels.sparse import fixed_product_kernel, sparse_kernel, touched_rows_kernel
from netspec.backends.cpu.kernels.transposes import transpose_kernel
from netspec.backends.machine import Machine
from netspec.backends.signatures import is_repeated, signature_of
from netspec.program.ops import (
    Buffer,
    FixedProduct,
    Fused,
    Index,
    Op,
    Product,
    Reduce,
    Rows,
    Scatter,
    SparseProduct,
    Transpose,
    as_group,
    extent,
    sums_over_batch,
)
from netspec.program.passes.transposes import suits_blas
from netspec.program.program import Step

# An operation is divided among threads only into pieces of at least this many multiplications, some 10 microseconds.
_SMALLEST_PIECE = 1_200_000
_MULTIPLICATIONS_PER_ELEMENT = 8  # that take as long as one buffer of a row operation, for each of its elements
_ROWS_FOR_A_PIECE = 16  # with fewer, a product is divided by columns, so that each thread reads only its own weights
_BLAS_COLUMNS = 1024  # in a piece, for any number of threads, as BLAS may round differently for another width


class KernelCall(NamedTuple):
    kernel: int
    arguments: Sequence[int]
    rows: int | Rows
    share: int = 0  # of the rows
    shares: int = 1


Pieces = list[KernelCall]  # of one operation, which write to different places


def _by_rows(call: KernelCall, count: int) -> Pieces:
    return [call._replace(share=share, shares=count) for share in range(count)]


def _spans(total: int, count: int, grain: int = 1) -> list[tuple[int, int]]:
    """Return the start, a multiple of the grain, and the length of at most `count` nearly equal spans."""
    starts = sorted({total * span // (count * grain) * grain for span in range(count)})
    return [(start, stop - start) for start, stop in itertools.pairwise([*starts, total])]


def _sums_rows(op: Op) -> bool:
    return isinstance(op, Scatter) or (isinstance(op, Reduce) and op.out.rows == 1)


def goes_to_blas(op: Op, rows: int) -> bool:
    return isinstance(op, Product) and suits_blas(op, rows)


class Calls:
    """Holds the arrays that the calls have the addresses of, so it must outlive every run."""

    def __init__(self, machine: Machine) -> None:
        # The machine holds this, and a cycle would keep its memory until the garbage collector came by.
        self._machine, self._dtype = weakref.proxy(machine), machine.dtype
        # Sizes choose among these, so all are made at once, and no change of size compiles.
        self._tiled, self._dots = tiled_kernels(self._dtype), dots_kernel(self._dtype)
        self._transpose = transpose_kernel(self._dtype)
        self._held: list[Array] = []
        self._turns = 1  # that the rows of the step in hand are spread over
        self.threads = 1  # as many as the largest operation so far can use

    def _usual(self, rows: int | Rows) -> float:
        return rows if isinstance(rows, int) else self._machine.most_rows(rows) / self._turns

    def _piece_count(self, rows: int | Rows, multiplications_per_row: float) -> int:
        count = max(1, min(self._machine.threads, int(self._usual(rows) * multiplications_per_row / _SMALLEST_PIECE)))
        self.threads = max(self.threads, count)
        return count

    def addresses(self, call: KernelCall) -> tuple[int, int]:
        """Return those of a call's kernel and of its arguments, by which the runner or another kernel makes it."""
        return call.kernel, self._hold(np.array(call.arguments, np.int64))

    def _hold(self, array: Array) -> int:
        self._held.append(array)
        return array.ctypes.data

    def _address(self, buffer: Buffer) -> int:
        return self._machine.arrays[buffer].ctypes.data

    def _stride(self, buffer: Buffer) -> int:
        return self._machine.arrays[buffer].strides[0]

    def _memory(self, buffer: Buffer) -> tuple[int, int]:
        return self._address(buffer), self._stride(buffer)

    def _index(self, index: Index) -> int:
        return self._machine.forest.indices[self._machine.index_numbers[index]].ctypes.data

    def of(self, step: Step) -> list[Pieces]:
        self._turns = self._machine.most_turns(step.walk)
        calls: list[Pieces] = []
        for work in step.work:
            match work:
                case Product():
                    calls += self._product(work)
                case SparseProduct():
                    calls.append(self._sparse_product(work))
                case FixedProduct():
                    calls.append(self._fixed_product(work))
                case Transpose():
                    arguments = (*self._memory(work.source), *self._memory(work.out), work.source.width)
                    call = KernelCall(self._transpose, arguments, work.source.rows)
                    count = self._piece_count(call.rows, work.source.width * 2 * _MULTIPLICATIONS_PER_ELEMENT)
                    calls.append(_by_rows(call, count))
                case Fused(only_rows_of=SparseProduct() as product):
                    given = [*self._table(product), *self.addresses(self._rowwise(work, threads=1)[0])]
                    calls.append([KernelCall(touched_rows_kernel(self._dtype), given, product.source.rows)])
                case _:
                    calls.append(self._rowwise(as_group(work), self._machine.threads))
        return calls

    def _rowwise(self, group: Fused, threads: int) -> Pieces:
        """A sum must stay in one piece, to keep its order. So a group that sums both ways is not divided."""
        shape, buffers, indices = signature_of(group)
        (rows, width), size = extent(group.ops[0]), self._dtype.itemsize

        def call(first: int, units: int) -> KernelCall:
            arguments = [units]
            for buffer in buffers:
                address = self._address(buffer) + (first * size if buffer.width > 1 else 0)
                arguments += [address, 0 if is_repeated(buffer, group) else self._stride(buffer)]
            arguments += map(self._index, indices)
            if product := group.gradient:
                count = self._machine.forest.rows[self._machine.row_sets.index(product.a.rows) :]
                arguments += [*self._memory(product.a), *self._memory(product.b), count.ctypes.data]
            return KernelCall(rowwise_kernel(shape, self._dtype), arguments, rows)

        sums_down = any(map(_sums_rows, group.ops))
        if threads == 1 or (sums_down and any(isinstance(op, Reduce) and op.out.width == 1 for op in group.ops)):
            return [call(0, width)]
        terms = self._machine.most_rows(group.gradient.a.rows) if group.gradient else 0
        count = self._piece_count(rows, width * (len(buffers) * _MULTIPLICATIONS_PER_ELEMENT + terms))
        if sums_down:
            return [call(*span) for span in _spans(width, count, memory.CACHE_LINE // size)]
        return _by_rows(call(0, width), count)

    def _product(self, op: Product) -> list[Pieces]:
        size, vector_bytes, rows = self._dtype.itemsize, jit.vector_registers()[0], extent(op)[0]
        a_steps = (size, self._stride(op.a)) if op.transpose_a else (self._stride(op.a), size)
        count = self._piece_count(rows, op.a.width * op.out.width)

        def arguments(column: int, a_units: tuple[int, int] = (0, op.a.width)) -> list[int]:
            """The units of `a` are divided only where it is transposed, and they are the rows of the result."""
            b = self._address(op.b) + column * (self._stride(op.b) if op.transpose_b else size)
            c = self._address(op.out) + column * size + a_units[0] * self._stride(op.out)
            a = self._address(op.a) + a_units[0] * size
            flags = op.transpose_a, sums_over_batch(op)
            return [a, *a_steps, b, self._stride(op.b), c, self._stride(op.out), a_units[1], *flags]

        if goes_to_blas(op, self._machine.most_moments):
            last = [*(self._stride(buffer) // size for buffer in (op.a, op.b, op.out)), blas_gemm(self._dtype)]
            kernel = blas_kernel(op.transpose_a, op.transpose_b, self._dtype)
            spans = _spans(op.out.width, -(-op.out.width // _BLAS_COLUMNS), memory.CACHE_LINE // size)
            return [[KernelCall(kernel, [*arguments(first), columns, *last], rows) for first, columns in spans]]
        usual_rows = self._usual(op.out.rows)
        if op.transpose_b:
            spans = _spans(op.out.width, count, memory.CACHE_LINE // size)
            return [[KernelCall(self._dots, [*arguments(first), columns], rows) for first, columns in spans]]
        pieces, column = [], 0
        for panel, many in panels(op.out.width * size, usual_rows):
            kernel, columns = self._tiled[panel], panel.vectors * vector_bytes // size
            if usual_rows < _ROWS_FOR_A_PIECE * count:
                spans = _spans(many, count)
                pieces += [KernelCall(kernel, [*arguments(column + first * columns), n], rows) for first, n in spans]
            elif op.transpose_a:
                pieces += [
                    KernelCall(kernel, [*arguments(column, span), many], rows) for span in _spans(op.a.width, count)
                ]
            else:
                pieces += _by_rows(KernelCall(kernel, [*arguments(column), many], rows), count)
            column += many * columns
        return [pieces] if count > 1 else [[piece] for piece in pieces]

    def _sparse(self, name: str) -> list[int]:
        starts, columns, values = self._machine.contents.sparse[name]
        return [*map(self._hold, (starts.astype(np.int64), columns.astype(np.int64), values.astype(self._dtype)))]

    def _table(self, op: SparseProduct) -> list[int]:
        return [*self._sparse(op.table), self._index(op.index)]

    def _fixed_product(self, op: FixedProduct) -> Pieces:
        arguments = [*self._sparse(op.table), *self._memory(op.source), *self._memory(op.out), op.out.width]
        terms = len(self._machine.contents.sparse[op.table].values) + op.out.width
        count = self._piece_count(op.out.rows, terms * 4 * _MULTIPLICATIONS_PER_ELEMENT)
        return _by_rows(KernelCall(fixed_product_kernel(self._dtype), arguments, op.out.rows), count)

    def _sparse_product(self, op: SparseProduct) -> Pieces:
        table, (starts, columns, _) = self._table(op), self._machine.contents.sparse[op.table]
        batch, weights = (op.source, op.out) if op.transposed else (op.out, op.source)
        count = self._piece_count(batch.rows, batch.width * len(columns) / len(starts) * _MULTIPLICATIONS_PER_ELEMENT)
        kernel, size = sparse_kernel(op.transposed, self._dtype), self._dtype.itemsize

        def call(first: int, units: int) -> KernelCall:
            both = [word for b in (batch, weights) for word in (self._address(b) + first * size, self._stride(b))]
            return KernelCall(kernel, [*table, *both, units], batch.rows)

        if op.transposed:
            return [call(*span) for span in _spans(batch.width, count, memory.CACHE_LINE // size)]
        return _by_rows(call(0, batch.width), count)
