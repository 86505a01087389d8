"""Transpose weights once per update (frozen ones once in all), not within every product that sends error back.

Applies to weights small enough to stay in cache. BLAS multiplies larger ones, and repacks them itself.
"""

from collections.abc import Sequence

from netspec.program.ops import Buffer, Op, Product, Transpose
from netspec.program.tape import Tape

LARGEST_CACHED_MATRIX = 300_000  # elements


def transpose_once(tape: Tape, ops: Sequence[Op]) -> list[Op]:
    transposed: dict[Buffer, Buffer] = {}
    for op in ops:
        if isinstance(op, Product) and op.transpose_b and op.a.width * op.out.width <= LARGEST_CACHED_MATRIX:
            if op.b not in transposed:
                out = tape.buffer(f"{op.b.name}, transposed", (op.a.width, op.out.width))
                transposed[op.b] = tape.emit(Transpose(out, op.b))
            op = Product(op.out, op.a, transposed[op.b])
        tape.emit(op)
    return tape.take_ops()
