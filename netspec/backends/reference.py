"""The plain NumPy evaluator. It is slow, and it defines what the operations mean."""

from collections.abc import Sequence

import numpy as np

from netspec.arrays import Array, unpack
from netspec.backends.machine import Machine, Run
from netspec.formulas.evaluate import evaluate
from netspec.program.forest import grow, rows_of_turn, turns
from netspec.program.ops import (
    Buffer,
    Elementwise,
    FixedProduct,
    Gather,
    Op,
    Product,
    Reduce,
    Rows,
    Scatter,
    SparseProduct,
    Transpose,
    extent,
    restarts_each_batch,
    sums_over_batch,
)
from netspec.program.program import Step, Walk


class ReferenceMachine(Machine):
    def allocate(self) -> dict[Buffer, Array]:
        buffers = {*self.program.stored_buffers(), *(op.out for op in self.program.ops())}
        return {b: np.zeros((self.most_rows(b.rows), b.width), self.dtype) for b in buffers}

    @staticmethod
    def run(runs: Sequence[Run]) -> list[Array]:
        with np.errstate(all="ignore"):
            return [_Evaluator(run.machine).run(run.batches, run.feeds, run.stop_below) for run in runs]


class _Evaluator:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.program, self.arrays, self.forest = machine, machine.program, machine.arrays, machine.forest
        self.ticks = 0

    def run(self, batches: Array, feeds: Array, stop_below: float) -> Array:
        program, losses, serial = self.program, [], 0
        self._walk(program.setup)
        for items, numbers in zip(batches, feeds, strict=True):
            for feed, number in zip(program.feeds, numbers, strict=True):
                self.arrays[feed][:] = number
            self._walk(program.prepare)
            for op in filter(restarts_each_batch, program.ops()):
                self.arrays[op.out][:] = 0
            start = 0
            while start < len(items):
                start, self.ticks, serial = grow(self.forest, self.machine.moments, items, start, serial)
                for step in program.batch:
                    self._walk(step)
            self._walk(program.finish)
            losses.append(0.0 if program.loss is None else float(self.arrays[program.loss][0, 0]))
            if not stop_below <= losses[-1] < np.inf:
                break
        return np.array(losses)

    def _walk(self, step: Step) -> None:
        for op in step.ops:
            if isinstance(op, Scatter) and op.out.is_batched:
                self.arrays[op.out][:] = 0
        if step.walk is Walk.WHOLE:
            for op in step.ops:
                rows = extent(op)[0]
                count = self.forest.rows[self.machine.row_sets.index(rows)] if isinstance(rows, Rows) else rows
                self._apply(op, slice(0, count))
            return
        walk = self.forest, self.ticks, step.walk is Walk.FORWARD
        for turn in range(turns(*walk)):
            for op in step.ops:
                self._apply(op, slice(*rows_of_turn(*walk, turn)))

    def _apply(self, op: Op, rows: slice) -> None:
        out = self.arrays[op.out]
        if isinstance(op, Scatter):
            index = self.machine.indices(op.index)[rows]
            np.add.at(out, index[index >= 0], self.arrays[op.source][rows][index >= 0])
        elif sums_over_batch(op):
            out += self._result(op, rows)
        else:
            out[rows if op.out.is_batched else slice(None)] = self._result(op, rows)

    def _result(self, op: Op, rows: slice) -> Array:
        values = {buffer: self.arrays[buffer][rows if buffer.is_batched else slice(None)] for buffer in op.reads}
        match op:
            case Elementwise():
                return evaluate(op.formula, values, self.machine.dtype)
            case Gather():
                index = self.machine.indices(op.index)[rows]
                found = self.arrays[op.source][index]
                return found if op.fill is None else np.where(index[:, None] >= 0, found, values[op.fill])
            case Reduce(kind="max"):
                return values[op.source].max(axis=1, keepdims=True)
            case Reduce():
                return values[op.source].sum(axis=tuple(a for a in (0, 1) if op.out.shape[a] == 1), keepdims=True)
            case Transpose():
                return values[op.source].T
            case Product():
                return (values[op.a].T if op.transpose_a else values[op.a]) @ (
                    values[op.b].T if op.transpose_b else values[op.b]
                )
            case SparseProduct():
                return self._sparse_rows(op, rows) @ values[op.source]
            case FixedProduct():
                starts, columns, weights = self.machine.contents.sparse[op.table]
                out = np.zeros((op.out.width, len(values[op.source])), self.machine.dtype)
                terms = values[op.source][:, columns] * weights.astype(out.dtype)
                np.add.at(out, unpack(np.diff(starts))[0], terms.T)
                return out.T
        raise TypeError(op)

    def _sparse_rows(self, op: SparseProduct, rows: slice) -> Array:
        starts, columns, values = self.machine.contents.sparse[op.table]
        index = self.machine.indices(op.index)[rows]
        weights = op.out if op.transposed else op.source
        dense = np.zeros((len(index), self.machine.most_rows(weights.rows)), self.machine.dtype)
        for row, entry in zip(dense, index, strict=True):
            row[columns[starts[entry] : starts[entry + 1]]] = values[starts[entry] : starts[entry + 1]]
        return dense.T if op.transposed else dense
