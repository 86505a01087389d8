"""A group of row operations without its names and sizes, so that all groups alike share a kernel."""

from dataclasses import dataclass, replace
from functools import cache

from netspec.formulas.expression import Constant, parts, substitute, value_only
from netspec.program.ops import NODES, Buffer, Elementwise, Fused, Gather, Index, RowOp, Scatter

_MANY = 2  # stands for any width above 1


@dataclass(frozen=True)
class Signature:
    ops: tuple[RowOp, ...]
    stored: tuple[Buffer, ...]  # the arguments: the width, then each one's address and stride, then the indices
    indices: tuple[Index, ...]
    gradient: Buffer | None = None  # what the group's own product makes

    def __repr__(self) -> str:
        """Spell out all that a kernel depends on, since it is stored under this."""
        return repr(([_spelt(op) for op in self.ops], self.stored, self.indices, self.gradient))


def _spelt(op: RowOp) -> object:
    if not isinstance(op, Elementwise):
        return op
    numbers = {part: number for number, part in enumerate(parts(op.formula))}
    leaves = (part.value if isinstance(part, Constant) else part for part in numbers if not part.args)
    return op.out, *leaves, [(part.op, *map(numbers.get, part.args)) for part in numbers]


@cache
def _placeholder(number: int, has_rows: bool, has_units: bool) -> Buffer:
    return Buffer(
        f"buffer {number} of {has_rows} rows and {has_units} units", NODES if has_rows else 1, _MANY if has_units else 1
    )


def signature_of(group: Fused) -> tuple[Signature, list[Buffer], list[Index]]:
    """Return a group's signature, and the buffers and indices to call its kernel with."""
    buffers = list(dict.fromkeys(buffer for op in group.ops for buffer in (*op.reads, op.out)))
    # A wide buffer with one row is repeated by a stride of 0, and so needs no kernel of its own.
    names = {b: _placeholder(n, b.rows != 1 or b.width > 1, b.width > 1) for n, b in enumerate(buffers)}
    used = dict.fromkeys(op.index for op in group.ops if isinstance(op, Gather | Scatter))
    indices = {index: Index(f"index {number}", NODES) for number, index in enumerate(used)}

    def renamed(op: RowOp) -> RowOp:
        match op:
            case Elementwise():
                return Elementwise(names[op.out], substitute(value_only(op.formula), names))  # type: ignore[arg-type]
            case Gather():
                return Gather(
                    names[op.out], names[op.source], indices[op.index], None if op.fill is None else names[op.fill]
                )
            case Scatter():
                return Scatter(names[op.out], names[op.source], indices[op.index])
        return replace(op, out=names[op.out], source=names[op.source])

    stored = [buffer for buffer in buffers if buffer not in group.private]
    gradient = names[group.gradient.out] if group.gradient else None
    shape = Signature(
        tuple(map(renamed, group.ops)), tuple(names[b] for b in stored), tuple(indices.values()), gradient
    )
    return shape, stored, list(indices)


def is_repeated(buffer: Buffer, group: Fused) -> bool:
    """Tell the buffers whose one row stands for all, which a kernel is given with a stride of 0."""
    return buffer.rows == 1 and not any(isinstance(op, Scatter) and op.out is buffer for op in group.ops)
