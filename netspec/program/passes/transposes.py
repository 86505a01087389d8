"""Transpose weights once per update (frozen ones once in all), not within every product that sends error back.

Applies to all but the products that are left to BLAS, which reads either layout. A gradient whose columns would fill
vectors better than its rows is computed on its side, and transposed afterwards.
"""

import math
from collections.abc import Sequence

from netspec.program.ops import Buffer, Op, Product, Transpose
from netspec.program.tape import Tape

_LARGEST_CACHED_MATRIX = 300_000  # elements
_LANES = 16


def suits_blas(op: Product, rows: float) -> bool:
    """Tell a single row times a large matrix, which BLAS reads just once, and a product so large every way that
    BLAS's repacking pays."""
    sides = op.a.width, op.out.width
    return (rows < 2 and sides[0] * sides[1] > _LARGEST_CACHED_MATRIX) or (rows >= 512 and min(sides) >= 1500)


def _is_better_on_its_side(op: Product, rows: float) -> bool:
    def vectors(height: int, width: int) -> int:
        return height * math.ceil(width / _LANES)

    upright, sideways = vectors(op.a.width, op.b.width), vectors(op.b.width, op.a.width)
    return op.a.is_batched and (upright - sideways) * rows > 2 * _LANES * upright


def transpose_once(tape: Tape, ops: Sequence[Op], rows: float) -> list[Op]:
    transposed: dict[Buffer, Buffer] = {}
    for op in ops:
        if isinstance(op, Product) and op.transpose_b and not suits_blas(op, rows):
            if op.b not in transposed:
                out = tape.buffer(f"{op.b.name}, transposed", (op.a.width, op.out.width))
                transposed[op.b] = tape.emit(Transpose(out, op.b))
            op = Product(op.out, op.a, transposed[op.b])
        elif isinstance(op, Product) and op.transpose_a and _is_better_on_its_side(op, rows):
            sideways = tape.buffer(f"{op.out.name}, on its side", (op.b.width, op.a.width))
            op = Transpose(op.out, tape.emit(Product(sideways, op.b, op.a, transpose_a=True)))
        tape.emit(op)
    return tape.take_ops()
