"""One network's program as the table of kernel calls that the runner walks."""

import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netspec.backends.cpu import jit, products
from netspec.backends.cpu.rowwise import rowwise_kernel
from netspec.backends.cpu.runner import FIXED_ROWS, Code
from netspec.backends.machine import Machine
from netspec.backends.outline import is_repeated, outline
from netspec.formulas.evaluate import Array
from netspec.formulas.expression import ZERO
from netspec.program.ops import (
    Buffer,
    Fused,
    Index,
    Map,
    Op,
    Product,
    Reduce,
    Rows,
    Scatter,
    SparseProduct,
    Transpose,
    extent,
    sums_over_batch,
)
from netspec.program.passes.transposes import suits_blas
from netspec.program.program import Step, Walk


class _Call(NamedTuple):
    kernel: int
    arguments: Sequence[int]
    rows: int | Rows


def goes_to_blas(op: Op, rows: int) -> bool:
    return isinstance(op, Product) and (op.transpose_b or suits_blas(op, rows))


def _adds_to_result(op: Op) -> bool:
    """Tell the kernels that add to what their result holds, which must then be zeroed first."""
    match op:
        case Reduce():
            return op.out.rows == 1
        case SparseProduct():
            return op.transposed
    return isinstance(op, Scatter)


class Assembly:
    """Holds the arrays that `code` has the addresses of, so it must outlive every run."""

    def __init__(self, machine: Machine) -> None:
        # The machine holds this, and a cycle would keep its memory until the garbage collector came by.
        self._machine, self._dtype = weakref.proxy(machine), machine.dtype
        self._held: list[Array] = []
        program = machine.program
        steps = [(Walk.WHOLE, self._with_zeroing(program.setup)), (Walk.WHOLE, self._with_zeroing(program.prepare))]
        steps[1][1].extend(self._zeroing(filter(sums_over_batch, program.ops())))
        for step in program.batch:
            steps.append((Walk.WHOLE, self._zeroing(op for op in step.ops if not sums_over_batch(op))))
            steps.append((step.walk, self._calls(step)))
        steps = [*steps[:2], *(step for step in steps[2:] if step[1]), (Walk.WHOLE, self._with_zeroing(program.finish))]
        ends = np.cumsum([len(calls) for _, calls in steps])
        self.code = Code(
            calls=np.array([self._encode(call) for _, calls in steps for call in calls], np.int64).reshape(-1, 4),
            steps=np.array(
                [(walk.value, end - len(calls), end) for (walk, calls), end in zip(steps, ends, strict=True)], np.int64
            ),
            feeds=np.array([self._address(feed) for feed in program.feeds], np.int64),
            loss=0 if program.loss is None else self._address(program.loss),
            is_single_precision=self._dtype.itemsize == 4,
        )

    def _encode(self, call: _Call) -> tuple[int, int, int, int]:
        arguments = self._hold(np.array(call.arguments, np.int64))
        if isinstance(call.rows, Rows):
            return call.kernel, arguments, self._machine.row_sets.index(call.rows), 0
        return call.kernel, arguments, FIXED_ROWS, call.rows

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

    def _with_zeroing(self, step: Step) -> list[_Call]:
        return self._zeroing(step.ops) + self._calls(step)

    def _zeroing(self, ops: Iterable[Op]) -> list[_Call]:
        return [self._rowwise(Fused((Map(op.out, ZERO),))) for op in ops if _adds_to_result(op)]

    def _calls(self, step: Step) -> list[_Call]:
        calls: list[_Call] = []
        for work in step.work:
            match work:
                case Product():
                    calls += self._product(work)
                case SparseProduct():
                    calls.append(self._sparse_product(work))
                case Transpose():
                    arguments = (*self._memory(work.source), *self._memory(work.out), work.source.width)
                    calls.append(_Call(products.transpose_kernel(self._dtype), arguments, work.source.rows))
                case _:
                    calls.append(self._rowwise(work if isinstance(work, Fused) else Fused((work,))))
        return calls

    def _rowwise(self, group: Fused) -> _Call:
        shape, buffers, indices = outline(group)
        rows, width = extent(group.ops[0])
        arguments = [width]
        for buffer in buffers:
            arguments += [self._address(buffer), 0 if is_repeated(buffer, group) else self._stride(buffer)]
        return _Call(rowwise_kernel(shape, self._dtype), [*arguments, *map(self._index, indices)], rows)

    def _product(self, op: Product) -> Iterator[_Call]:
        size, vector_bytes, rows = self._dtype.itemsize, jit.vector_registers()[0], extent(op)[0]
        a_steps = (size, self._stride(op.a)) if op.transpose_a else (self._stride(op.a), size)

        def arguments(offset: int) -> list[int]:
            b, c = ((self._address(buffer) + offset, self._stride(buffer)) for buffer in (op.b, op.out))
            return [self._address(op.a), *a_steps, *b, *c, op.a.width, op.transpose_a, sums_over_batch(op)]

        if goes_to_blas(op, self._machine.capacity):
            strides = [self._stride(buffer) // size for buffer in (op.a, op.b, op.out)]
            kernel = products.blas_kernel(op.transpose_a, op.transpose_b, self._dtype)
            yield _Call(kernel, [*arguments(0), op.out.width, *strides, products.blas_gemm(self._dtype)], rows)
            return
        offset = 0
        for width, count in products.panels(-(-op.out.width * size // vector_bytes)):
            yield _Call(products.tiled_kernels(self._dtype)[width], [*arguments(offset), count], rows)
            offset += width * count * vector_bytes

    def _sparse_product(self, op: SparseProduct) -> _Call:
        starts, columns, values = self._machine.contents.sparse[op.table]
        table = map(self._hold, (starts.astype(np.int64), columns.astype(np.int64), values.astype(self._dtype)))
        batch, weights = (op.source, op.out) if op.transposed else (op.out, op.source)
        arguments = [*table, self._index(op.index), *self._memory(batch), *self._memory(weights), batch.width]
        return _Call(products.sparse_kernel(op.transposed, self._dtype), arguments, batch.rows)
