"""The kernel for a group of maps, gathers, scatters and reductions: one pass over rows, a vector at a time.

Rows are padded to whole vectors. What the padding holds is of no account, as only reductions look across units.
"""

import itertools
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.builder import I32, I64, KERNEL, Int, Kernel, Variable, Vector
from netspec.backends.cpu.render import render
from netspec.backends.outline import Outline
from netspec.formulas.expression import parts
from netspec.program.ops import Buffer, Gather, Map, Reduce, Scatter


@cache
def rowwise_kernel(group: Outline, dtype: np.dtype[Any]) -> int:
    return _RowwiseKernel(group, dtype).build()


@cache
def chain_kernel() -> int:
    """For each row, call other kernels on it in turn. The arguments are their number, then each with its arguments."""
    kernel = Kernel(np.dtype(np.float64))
    links = kernel.argument()
    with kernel.loop(kernel.low, kernel.high) as row, kernel.loop(0, links) as link:
        address, arguments = (kernel.arguments.integer(link * 2 + place) for place in (1, 2))
        given = [arguments.as_address().value, row.value, (row + 1).value, I64(1)]
        kernel.builder.call(kernel.builder.inttoptr(address.value, KERNEL.as_pointer()), given)
    return kernel.finish()


class _RowwiseKernel:
    def __init__(self, group: Outline, dtype: np.dtype[Any]) -> None:
        self.ops = group.ops
        self.kernel = kernel = Kernel(dtype)
        self.width = kernel.argument()
        self.memory = {buffer: (kernel.address_argument(), kernel.argument()) for buffer in group.stored}
        self.indices = {index: kernel.address_argument() for index in group.indices}
        elementwise = [b for op in group.ops if not isinstance(op, Gather) for b in op.reads]
        self.narrow_inputs = [b for b in dict.fromkeys(elementwise) if b.width == 1 and b in self.memory]
        self.across_units = [op for op in group.ops if isinstance(op, Reduce) and op.out.width == 1]
        # A logarithm after an exponential is too long a chain for the processor to overlap with the next by itself.
        used = {part.op for op in group.ops if isinstance(op, Map) for part in parts(op.formula)}
        self.at_once = (4, 1) if {"exp", "log1p_of_fraction"} <= used else (1,)
        self.partial: dict[Reduce, Variable] = {}

    def build(self) -> int:
        kernel = self.kernel
        numbers = {b: kernel.broadcast(self.memory[b][0]) for b in self.narrow_inputs if b.rows == 1}
        self._start([op for op in self.across_units if op.out.rows == 1])
        with kernel.loop(kernel.low, kernel.high) as row:
            rows = {buffer: address + row * stride for buffer, (address, stride) in self.memory.items()}
            indexed = {op: self._indexed_row(op, row) for op in self.ops if isinstance(op, Gather | Scatter)}
            per_row = {b: kernel.broadcast(rows[b]) for b in self.narrow_inputs if b.rows != 1}
            self._start([op for op in self.across_units if op.out.rows != 1])
            self._row(rows, indexed, numbers | per_row)
            for op in self.across_units:
                if op.out.rows != 1:
                    kernel.store(rows[op.out], self._across_lanes(op))
        for op in self.across_units:
            if op.out.rows == 1:
                address = self.memory[op.out][0]
                kernel.store(address, kernel.builder.fadd(kernel.load(address), self._across_lanes(op)))
        return kernel.finish()

    def _row(self, rows: dict[Buffer, Int], indexed: dict[Any, Int], narrow: dict[Buffer, Vector]) -> None:
        """Sums take in their terms one register after another, so how many are done at once changes no bit."""
        kernel, lanes = self.kernel, self.kernel.lanes
        done: Int | int = 0
        for count in self.at_once:
            end = (self.width + (lanes - 1)) & -(count * lanes)
            with kernel.loop(done, end, count * lanes) as unit:
                with kernel.several_at_once(count):
                    values = {buffer: kernel.shuffle(x, x, [*range(lanes)] * count) for buffer, x in narrow.items()}
                    terms = self._vector(unit, rows, indexed, values)
                for (op, value), first in itertools.product(terms.items(), range(0, count * lanes, lanes)):
                    part = kernel.shuffle(value, value, [*range(first, first + lanes)])
                    counted = kernel.builder.select(self._real_lanes(unit + first), part, self._neutral(op))
                    self.partial[op].set(self._combine(op, self.partial[op].get(), counted))
            done = end

    def _indexed_row(self, op: Gather | Scatter, row: Int) -> Int:
        """Return the address of the row that an index names. A scatter to -1 lands in a spare row before the first."""
        index = self.indices[op.index].integer(row, bits=32)
        address, stride = self.memory[op.source if isinstance(op, Gather) else op.out]
        if isinstance(op, Gather) and op.fill is not None:
            return index.compare("<", 0).choose(self.memory[op.fill][0], address + index * stride)
        return address + index * stride

    def _vector(
        self, unit: Int, rows: dict[Buffer, Int], indexed: dict[Any, Int], values: dict[Buffer, Vector]
    ) -> dict[Reduce, Vector]:
        """Return the terms of the reductions across units."""
        terms = {}
        kernel, offset = self.kernel, unit * self.kernel.dtype.itemsize

        def value_of(buffer: Buffer) -> Vector:
            if buffer not in values:
                values[buffer] = kernel.load(rows[buffer] + offset)
            return values[buffer]

        for op in self.ops:
            if isinstance(op, Map):
                values[op.out] = render(kernel, op.formula, value_of)
            elif isinstance(op, Gather):
                values[op.out] = kernel.load(indexed[op] + offset)
            elif isinstance(op, Reduce) and op in self.partial:
                terms[op] = value_of(op.source)
            else:
                address = (indexed[op] if isinstance(op, Scatter) else rows[op.out]) + offset
                kernel.store(address, kernel.builder.fadd(kernel.load(address), value_of(op.source)))
        for op in self.ops:
            if isinstance(op, Map | Gather) and op.out in rows:
                kernel.store(rows[op.out] + offset, values[op.out])
        return terms

    def _real_lanes(self, unit: Int) -> Vector:
        kernel = self.kernel
        left = kernel.splat(kernel.builder.trunc((self.width - unit).value, I32))
        return kernel.builder.icmp_signed("<", ir.Constant(left.type, list(range(kernel.lanes))), left)

    def _start(self, reductions: list[Reduce]) -> None:
        self.partial |= {op: Variable(self.kernel, self._neutral(op)) for op in reductions}

    def _neutral(self, op: Reduce) -> Vector:
        return self.kernel.constant(0 if op.kind == "total" else -np.inf)

    def _combine(self, op: Reduce, a: Vector, b: Vector) -> Vector:
        builder = self.kernel.builder
        return builder.fadd(a, b) if op.kind == "total" else builder.select(builder.fcmp_ordered(">", a, b), a, b)

    def _across_lanes(self, op: Reduce) -> Vector:
        value, lanes = self.partial[op].get(), self.kernel.lanes
        for distance in (lanes >> level for level in range(1, lanes.bit_length())):
            value = self._combine(op, value, self.kernel.shuffle(value, value, [i ^ distance for i in range(lanes)]))
        return value
