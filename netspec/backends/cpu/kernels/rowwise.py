"""The kernel for a group of maps, gathers, scatters and reductions: one pass over rows, a patch at a time.

A patch is a few vectors from each of a few rows, joined and computed as one. Rows are padded to whole vectors. What the
padding holds is of no account, as only reductions look across units.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.kernels import jit
from netspec.backends.cpu.kernels.builder import NARROWEST, Int, Kernel, Variable, Vector
from netspec.backends.cpu.kernels.products import Panel, Tile
from netspec.backends.cpu.kernels.render import render
from netspec.backends.signatures import Signature
from netspec.formulas.expression import parts
from netspec.program.ops import Buffer, Elementwise, Gather, Op, Reduce, Scatter

_ROWS_AT_ONCE = 4


@jit.compiled
def rowwise_kernel(group: Signature, dtype: np.dtype[Any]) -> ir.Module:
    """If the group has a gradient, the arguments end with its two operands and the address of their number of rows."""
    return _RowwiseKernel(group, dtype).build()


def _patches(group: Signature, lanes: int, narrowest: int) -> dict[int, list[int]]:
    """Return the shapes of patch to use, largest first: for each number of rows, the numbers of units."""
    if group.gradient is not None:
        return {height: [2 * lanes, lanes] for height in (_ROWS_AT_ONCE, 1)}
    used = {part.op for op in group.ops if isinstance(op, Elementwise) for part in parts(op.formula)}
    reductions = [op.out for op in group.ops if isinstance(op, Reduce)]
    # An exponential is too long a chain for the processor to overlap with the next by itself.
    is_long = bool(used & {"exp", "expm1", "log"})
    alone = {1: [4 * lanes, lanes] if {"exp", "log1p_of_fraction"} <= used else [lanes]}
    if any(out.width == 1 and (out.rows != 1 or not is_long) for out in reductions):
        return alone
    return {_ROWS_AT_ONCE: sorted({lanes, narrowest}, reverse=True) if is_long else [lanes]} | alone


class _Row(NamedTuple):
    addresses: dict[Buffer | Op, Int]  # of this row of each buffer, and of the row that each index names
    numbers: dict[Buffer, Vector]  # the inputs that have one unit


class _RowwiseKernel:
    def __init__(self, group: Signature, dtype: np.dtype[Any]) -> None:
        self.group, self.ops = group, group.ops
        self.kernel = kernel = Kernel(dtype)
        self.lanes, self.width = kernel.lanes, kernel.argument()
        self.memory = {buffer: kernel.matrix_argument() for buffer in group.stored}
        self.indices = {index: kernel.address_argument() for index in group.indices}
        if group.gradient is not None:
            self.factors = kernel.matrix_argument(), kernel.matrix_argument(), kernel.address_argument().integer(0)
        elementwise = [b for op in group.ops if not isinstance(op, Gather) for b in op.reads]
        self.narrow_inputs = [b for b in dict.fromkeys(elementwise) if b.width == 1 and b in self.memory]
        self.numbers = {b: kernel.broadcast(self.memory[b].address) for b in self.narrow_inputs if b.rows == 1}
        self.across_units = [op for op in group.ops if isinstance(op, Reduce) and op.out.width == 1]
        self.partial: dict[Reduce, Variable] = {}

    def build(self) -> ir.Module:
        kernel, totals = self.kernel, [op for op in self.across_units if op.out.rows == 1]
        self._start(totals)
        row: Int | int = kernel.low
        for height, spans in _patches(self.group, self.lanes, NARROWEST // kernel.dtype.itemsize).items():
            with kernel.loop(row, kernel.high - (height - 1), height) as row:
                self._rows(row, height, spans)
        for op in totals:
            address = self.memory[op.out].address
            kernel.store(address, kernel.builder.fadd(kernel.load(address), self._across_lanes(op)))
        return kernel.finish()

    def _rows(self, first: Int, height: int, spans: list[int]) -> None:
        kernel, by_row = self.kernel, [op for op in self.across_units if op.out.rows != 1]
        rows = [self._row(first + i) for i in range(height)]
        self._start(by_row)
        unit: Int | int = 0
        for span, smaller in zip(spans, [*spans[1:], 0], strict=True):
            # A patch may end in padding, but not in a whole vector of it, nor where a narrower patch would do.
            left_to_narrower = smaller if smaller < self.lanes else 0
            with kernel.loop(unit, self.width - max(span - self.lanes, left_to_narrower), span) as unit:
                if self.group.gradient is None:
                    self._patch(rows, unit, span, {})
                else:
                    for row, sums in zip(rows, self._gradient(first, height, unit, span).sums, strict=True):
                        for at, total in zip(range(0, span, self.lanes), sums, strict=True):
                            self._patch([row], unit + at, self.lanes, {self.group.gradient: total.get()})
        for op in by_row:
            kernel.store(rows[0].addresses[op.out], self._across_lanes(op))

    def _row(self, number: Int) -> _Row:
        addresses: dict[Buffer | Op, Int] = {buffer: matrix.row(number) for buffer, matrix in self.memory.items()}
        addresses |= {op: self._indexed_row(op, number) for op in self.ops if isinstance(op, Gather | Scatter)}
        numbers = {b: self.kernel.broadcast(addresses[b]) for b in self.narrow_inputs if b.rows != 1}
        return _Row(addresses, self.numbers | numbers)

    def _indexed_row(self, op: Gather | Scatter, row: Int) -> Int:
        """Return the address of the row that an index names. A scatter to -1 lands in a spare row before the first."""
        index = self.indices[op.index].integer(row, bits=32)
        address = self.memory[op.source if isinstance(op, Gather) else op.out].row(index)
        if isinstance(op, Gather) and op.fill is not None:
            return index.compare("<", 0).choose(self.memory[op.fill].address, address)
        return address

    def _gradient(self, first: Int, height: int, unit: Int, span: int) -> Tile:
        kernel, (a, b, count), size = self.kernel, self.factors, self.kernel.dtype.itemsize
        tile = Tile(kernel, height, Panel(span // self.lanes))
        with kernel.loop(0, count) as k:
            tile.add([a.row(k) + first * size + i * size for i in range(height)], b.row(k) + unit * size)
        return tile

    def _patch(self, rows: list[_Row], unit: Int, span: int, values: dict[Buffer, Vector]) -> None:
        kernel, offset, terms = self.kernel, unit * self.kernel.dtype.itemsize, {}

        def places(key: Buffer | Op) -> list[Int]:
            return [row.addresses[key] + offset for row in rows]

        def value_of(buffer: Buffer) -> Vector:
            if buffer not in values and buffer in rows[0].numbers:
                values[buffer] = kernel.joined([kernel.pick(row.numbers[buffer], [0] * span) for row in rows])
            elif buffer not in values:
                values[buffer] = kernel.load_joined(places(buffer))
            return values[buffer]

        with kernel.with_lanes(len(rows) * span):
            for op in self.ops:
                if isinstance(op, Elementwise):
                    values[op.out] = render(kernel, op.formula, value_of)
                elif isinstance(op, Gather):
                    values[op.out] = kernel.load_joined(places(op))
                elif isinstance(op, Scatter):
                    for address, term in zip(places(op), kernel.split(value_of(op.source), len(rows)), strict=True):
                        self._add_to(address, [term])
                elif op in self.partial:
                    terms[op] = value_of(op.source)
                else:
                    self._add_to(places(op.out)[0], kernel.split(value_of(op.source), len(rows)))
            for op in self.ops:
                if isinstance(op, Elementwise | Gather) and op.out in self.memory:
                    kernel.store_split(places(op.out), values[op.out])
            for op, value in terms.items():
                is_real = kernel.lanes_below(self.width - unit, [*range(span)] * len(rows))
                terms[op] = kernel.builder.select(is_real, value, self._neutral(op))
        for op, value in terms.items():
            for part in kernel.split(value, value.type.count // self.lanes):
                self.partial[op].set(self._combine(op, self.partial[op].get(), part))

    def _add_to(self, address: Int, terms: list[Vector]) -> None:
        kernel = self.kernel
        kernel.store(address, reduce(kernel.builder.fadd, terms, kernel.load(address, terms[0].type.count)))

    def _start(self, reductions: list[Reduce]) -> None:
        self.partial |= {op: Variable(self.kernel, self._neutral(op)) for op in reductions}

    def _neutral(self, op: Reduce) -> Vector:
        return self.kernel.constant(0 if op.kind == "sum" else -np.inf)

    def _combine(self, op: Reduce, a: Vector, b: Vector) -> Vector:
        builder = self.kernel.builder
        return builder.fadd(a, b) if op.kind == "sum" else builder.select(builder.fcmp_ordered(">", a, b), a, b)

    def _across_lanes(self, op: Reduce) -> Vector:
        value, lanes = self.partial[op].get(), self.lanes
        for distance in (lanes >> level for level in range(1, lanes.bit_length())):
            value = self._combine(op, value, self.kernel.pick(value, (i ^ distance for i in range(lanes))))
        return value
