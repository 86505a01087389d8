"""Buffers, and the operations on them.

A buffer is [row, unit], and belongs to one network. Where a formula meets a buffer with one row or one unit, that is
repeated to fit.

Each operation prints as an equation, and gives its own adjoint: the operation that carries the error in its result back
to one operand. It raises for a case that it does not cover, so a new use is never differentiated wrongly.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from netspec.formulas.expression import Expr, Symbol, parts
from netspec.program.forest import BY_MOMENT


@dataclass(frozen=True)
class Rows:
    """A set of rows whose number depends on the batch."""

    name: str


NODES = Rows("nodes")
QUERIES = Rows("queries")  # the one set that can have several rows for a moment
Shape: TypeAlias = tuple[int | Rows, int]


class Buffer(Symbol):
    def __init__(self, name: str, rows: int | Rows, width: int) -> None:
        super().__init__(name)
        self.rows = rows
        self.width = width

    def __str__(self) -> str:
        return self.name if self.name.isidentifier() else f"`{self.name}`"

    @property
    def shape(self) -> Shape:
        return self.rows, self.width

    @property
    def is_batched(self) -> bool:
        return isinstance(self.rows, Rows)


@dataclass(frozen=True)
class Index:
    """For each of its rows, the number of a row elsewhere, or -1 for none. The batch's forest fills it."""

    name: str
    rows: int | Rows
    lookup: int = BY_MOMENT  # if the index is looked up in a table, how


PARENT = Index("parent", NODES)
ERROR_PARENT = Index("parent within the item", NODES)
CHILD = Index("child within the item", NODES)  # only where no node is shared
SERIAL = Index("serial number", NODES)
LAST = Index("last node", 1)


def moment_of(rows: Rows) -> Index:
    return Index("moment", rows)


def node_of(rows: Rows) -> Index:
    return Index("node", rows)


def row_of(rows: Rows) -> Index:
    """Return the inverse of `node_of`, which there is only where no node is shared."""
    return Index(f"row among the {rows.name}", NODES)


def buffers_in(expr: Expr) -> tuple[Buffer, ...]:
    return tuple(part for part in parts(expr) if isinstance(part, Buffer))


@dataclass(frozen=True)
class Elementwise:
    """out = formula, unit by unit."""

    out: Buffer
    formula: Expr

    @cached_property
    def reads(self) -> tuple[Buffer, ...]:
        return buffers_in(self.formula)

    def adjoint(self, operand: Buffer, error: Buffer, out: Buffer) -> Op:
        """Sum over what an operand was repeated along. The `error` has been multiplied by the derivative already."""
        return Reduce(out, error)

    def __str__(self) -> str:
        return f"{self.out} = {self.formula}"


@dataclass(frozen=True)
class Gather:
    """out[r] = source[index[r]], or the one row of `fill` where the index is -1."""

    out: Buffer
    source: Buffer
    index: Index
    fill: Buffer | None = None

    @property
    def reads(self) -> tuple[Buffer, ...]:
        return (self.source,) if self.fill is None else (self.source, self.fill)

    def adjoint(self, operand: Buffer, error: Buffer, out: Buffer) -> Op:
        if operand is self.fill:
            raise NotImplementedError(f"no error goes back to the fill of {self}; choose it in a formula instead")
        return Scatter(out, error, self.index)

    def __str__(self) -> str:
        found = f"{self.out} = {self.source}[{self.index.name}]"
        return found if self.fill is None else f"{found}, or else {self.fill}"


@dataclass(frozen=True)
class _OfSource:
    out: Buffer
    source: Buffer

    @property
    def reads(self) -> tuple[Buffer, ...]:
        return (self.source,)


@dataclass(frozen=True)
class Scatter(_OfSource):
    """out[i] = the sum of source[r] over the rows r whose index is i."""

    index: Index

    def adjoint(self, operand: Buffer, error: Buffer, out: Buffer) -> Op:
        raise NotImplementedError(f"{self} belongs to a backward pass")

    def __str__(self) -> str:
        return f"{self.out}[{self.index.name}] += {self.source}"


@dataclass(frozen=True)
class Keep(Scatter):
    """A scatter whose result is never zeroed, so that it holds the rows of many updates."""


@dataclass(frozen=True)
class Reduce(_OfSource):
    """out = source, summed along whichever axes are 1 in `out`. A maximum is only taken along units."""

    kind: Literal["sum", "max"] = "sum"

    def adjoint(self, operand: Buffer, error: Buffer, out: Buffer) -> Op:
        if self.kind == "max":
            raise NotImplementedError(f"no error goes back through {self}; `formulas.reductions.largest` sends it")
        return Elementwise(out, error)

    def __str__(self) -> str:
        return f"{self.out} = {self.kind}({self.source})"


@dataclass(frozen=True)
class Transpose(_OfSource):
    """out = source, with rows and units exchanged."""

    def adjoint(self, operand: Buffer, error: Buffer, out: Buffer) -> Op:
        return Transpose(out, error)

    def __str__(self) -> str:
        return f"{self.out} = {self.source}.T"


@dataclass(frozen=True)
class Product:
    """out = a @ b, with either one transposed first."""

    out: Buffer
    a: Buffer
    b: Buffer
    transpose_a: bool = False
    transpose_b: bool = False

    @property
    def reads(self) -> tuple[Buffer, ...]:
        return self.a, self.b

    def adjoint(self, operand: Buffer, error: Buffer, out: Buffer) -> Op:
        if self.transpose_a or self.a is self.b:
            raise NotImplementedError(f"{self} does not occur in a forward pass")
        if operand is self.a:
            return Product(out, error, self.b, transpose_b=not self.transpose_b)
        return Product(out, *((error, self.a) if self.transpose_b else (self.a, error)), transpose_a=True)

    def __str__(self) -> str:
        return f"{self.out} = {self.a}{'.T' if self.transpose_a else ''} @ {self.b}{'.T' if self.transpose_b else ''}"


@dataclass(frozen=True)
class SparseProduct(_OfSource):
    """out = table[index] @ source, or table[index].T @ source, for a constant table that is mostly zeros."""

    table: str
    index: Index
    transposed: bool = False

    def adjoint(self, operand: Buffer, error: Buffer, out: Buffer) -> Op:
        return SparseProduct(out, error, self.table, self.index, transposed=not self.transposed)

    def __str__(self) -> str:
        return f"{self.out} = `{self.table}`[{self.index.name}]{'.T' if self.transposed else ''} @ {self.source}"


@dataclass(frozen=True)
class FixedProduct(_OfSource):
    """out = source @ table.T, for constant weights that are mostly zeros. The table has a row per unit of `out`."""

    table: str
    transposed_table: str

    def adjoint(self, operand: Buffer, error: Buffer, out: Buffer) -> Op:
        return FixedProduct(out, error, self.transposed_table, self.table)

    def __str__(self) -> str:
        return f"{self.out} = {self.source} @ `{self.table}`.T"


Op: TypeAlias = Elementwise | Gather | Scatter | Reduce | Transpose | Product | SparseProduct | FixedProduct
RowOp: TypeAlias = Elementwise | Gather | Scatter | Reduce


@dataclass(frozen=True)
class Fused:
    """Operations of one shape that may be done together, element by element."""

    ops: tuple[RowOp, ...]
    private: frozenset[Buffer] = frozenset()  # used nowhere else, so they need never reach memory
    gradient: Product | None = None  # comes first, and is summed over the batch for each element as it is needed
    only_rows_of: SparseProduct | None = None  # which has added to the only rows that would change


def as_group(work: RowOp | Fused) -> Fused:
    return work if isinstance(work, Fused) else Fused((work,))


def ops_of(work: Op | Fused) -> list[Op]:
    if not isinstance(work, Fused):
        return [work]
    return [*work.ops] if work.gradient is None else [work.gradient, *work.ops]


def extent(op: Op) -> Shape:
    """Return the rows that an operation walks through, and their width."""
    match op:
        case Scatter() | Reduce() | Transpose() | SparseProduct(transposed=True):
            return op.source.shape
        case Product(transpose_a=True):
            return op.b.shape
    return op.out.shape


def needs_batch(op: Op) -> bool:
    return op.out.is_batched or any(buffer.is_batched for buffer in op.reads)


def sums_over_batch(op: Op) -> bool:
    """Tell the operations whose result adds up over all the parts that a large batch is run in."""
    return isinstance(extent(op)[0], Rows) and not op.out.is_batched


def restarts_each_batch(op: Op) -> bool:
    """Tell the sums that begin again from 0 with each batch."""
    return sums_over_batch(op) and not isinstance(op, Keep)


def crosses_ticks(op: Op) -> bool:
    return isinstance(op, Gather | Scatter) and op.index in (PARENT, ERROR_PARENT, CHILD)
