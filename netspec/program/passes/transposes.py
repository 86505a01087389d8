"""Transpose weights once per update (frozen ones once in all), not within every product that sends error back.

Applies unless the weights are too large for the cache and meet just one row, when it would double the work.
"""

from collections.abc import Sequence

from netspec.program.ops import Buffer, Op, Product, Transpose
from netspec.program.tape import Tape

_LARGEST_CACHED_MATRIX = 300_000  # elements


def is_bound_by_memory(op: Product, rows: float) -> bool:
    """Tell a product whose time goes on reading large weights once, for a batch of so many rows."""
    return rows < 2 and op.a.width * op.out.width > _LARGEST_CACHED_MATRIX


def transpose_once(tape: Tape, ops: Sequence[Op], rows: float) -> list[Op]:
    transposed: dict[Buffer, Buffer] = {}
    for op in ops:
        if isinstance(op, Product) and op.transpose_b and not is_bound_by_memory(op, rows):
            if op.b not in transposed:
                out = tape.buffer(f"{op.b.name}, transposed", (op.a.width, op.out.width))
                transposed[op.b] = tape.emit(Transpose(out, op.b))
            op = Product(op.out, op.a, transposed[op.b])
        tape.emit(op)
    return tape.take_ops()
