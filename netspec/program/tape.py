"""The list that operations are written to while a program is being derived."""

from typing import Literal

import numpy as np

from netspec.arrays import Array
from netspec.formulas.expression import REDUCTIONS, Expr, parts, substitute
from netspec.program.forest import BY_MOMENT
from netspec.program.ops import Buffer, Elementwise, Gather, Index, Op, Product, Reduce, Rows, Shape, buffers_in
from netspec.program.program import Contents


class Tape:
    """Each buffer is written by one operation, except for the state that an update changes in place."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.ops: list[Op] = []
        self.takes_no_error: set[tuple[Buffer, Buffer]] = set()  # a result, and an operand that it sends none back to
        self._uses: dict[str, int] = {}

    def take_ops(self) -> list[Op]:
        ops, self.ops = self.ops, []
        return ops

    def buffer(self, name: str, shape: Shape) -> Buffer:
        self._uses[name] = self._uses.get(name, 0) + 1
        return Buffer(name if self._uses[name] == 1 else f"{name} #{self._uses[name]}", *shape)

    def given(self, name: str, values: Array) -> Buffer:
        """Return a buffer that starts with these values."""
        buffer = self.buffer(name, (values.shape[0], values.shape[1]))
        self.contents.values[buffer.name] = values
        return buffer

    def number(self, name: str, value: float) -> Buffer:
        """Return a number from the spec as a buffer, so that changing it changes no kernel."""
        return self.given(name, np.full((1, 1), float(value)))

    def lookup(self, name: str, rows: Rows, entries: Array, how: int = BY_MOMENT) -> Index:
        self.contents.lookups[Index(name, rows, how)] = entries
        return Index(name, rows, how)

    def select(self, name: str, moments: Array) -> Rows:
        """Return a set with a row for each of the chosen moments."""
        self.contents.selections[Rows(name)] = moments
        return Rows(name)

    def emit(self, op: Op) -> Buffer:
        self.ops.append(op)
        return op.out

    def gather(self, name: str, source: Buffer, index: Index, fill: Buffer | None = None) -> Buffer:
        return self.emit(Gather(self.buffer(name, (index.rows, source.width)), source, index, fill))

    def product(self, name: str, a: Buffer, b: Buffer, transpose_b: bool = False) -> Buffer:
        width = b.rows if transpose_b else b.width
        assert isinstance(width, int)
        return self.emit(Product(self.buffer(name, (a.rows, width)), a, b, transpose_b=transpose_b))

    def reduce(self, name: str, source: Buffer, shape: Shape, kind: Literal["sum", "max"] = "sum") -> Buffer:
        return self.emit(Reduce(self.buffer(name, shape), source, kind))

    def map(self, name: str, formula: Expr, shape: Shape | None = None) -> Buffer:
        """Return a buffer that holds a formula's value: by default, in the shape of its largest operands."""
        operands = buffers_in(formula)
        shape = shape or (next((b.rows for b in operands if b.rows != 1), 1), max(b.width for b in operands))
        if isinstance(formula, Buffer) and formula.shape == shape:
            return formula
        return self.assign(self.buffer(name, shape), formula)

    def assign(self, out: Buffer, formula: Expr) -> Buffer:
        """Write a formula to a buffer. Whatever it takes across units becomes an operation of its own first."""
        while (across := next((part for part in parts(formula) if part.op in REDUCTIONS), None)) is not None:
            terms = self.map(f"terms of {out.name}", across.args[0])
            kind: Literal["sum", "max"] = "sum" if across.op == "sum" else "max"
            reduced = self.reduce(f"{kind} of {out.name}", terms, (terms.rows, 1), kind)
            formula = substitute(formula, {across: reduced, across.args[0]: terms})
        return self.emit(Elementwise(out, formula))
