"""Lay out each product's operands in the way that is quickest for its shape.

Weights are transposed once per update (frozen ones once in all), not within every product that sends error back. With
`dots`, a product with few rows or very few columns is instead taken as dot products of rows, each of which ends in a
sum across lanes. A gradient whose columns would fill vectors better than its rows is computed on its side. Products
that are left to BLAS stay as they are, since it reads any layout.
"""

import math
from collections.abc import Callable, Container, Sequence

from netspec.program.ops import Buffer, Op, Product, Transpose
from netspec.program.tape import Tape

_LARGEST_REREAD = 50_000  # elements of the left operand, which dots go through again for every few columns
_LANES = 16
# The costs of other work, in multiplications of one vector.
_SUM_ACROSS_LANES, _TRANSPOSING_A_VECTOR = 2, 6
_DOTS_AT_ONCE = 4


def suits_blas(op: Product, rows: float) -> bool:
    """Tell a product so large every way that BLAS's repacking pays."""
    return rows >= 512 and min(op.a.width, op.out.width) >= 1500


def _vectors(height: int, width: int) -> int:
    return height * math.ceil(width / _LANES)


def _is_better_on_its_side(op: Product, rows: float) -> bool:
    upright, sideways = _vectors(op.a.width, op.b.width), _vectors(op.b.width, op.a.width)
    return op.a.is_batched and (upright - sideways) * rows > 2 * _LANES * upright


def _suits_dots(op: Product, rows: float, learns: bool) -> bool:
    inner, columns = op.a.width, max(op.out.width, _DOTS_AT_ONCE)
    if columns > _DOTS_AT_ONCE and (not op.transpose_b or rows * inner > _LARGEST_REREAD):
        return False
    saving = rows * (_vectors(inner, columns) - _vectors(columns, inner) - columns * _SUM_ACROSS_LANES)
    transposing = learns * _TRANSPOSING_A_VECTOR * _vectors(max(inner, _LANES), columns)
    return saving >= -transposing if op.transpose_b else saving > transposing


def transpose_once(
    tape: Tape, phases: Sequence[list[Op]], rows_of: Callable[[Op], float], learning: Container[Buffer], dots: bool
) -> list[list[Op]]:
    transposed: dict[Buffer, Buffer] = {}

    def laid_out(op: Op) -> Op:
        if not isinstance(op, Product):
            return op
        rows = rows_of(op)
        if op.transpose_a and _is_better_on_its_side(op, rows):
            sideways = tape.buffer(f"{op.out.name}, on its side", (op.b.width, op.a.width))
            return Transpose(op.out, tape.emit(Product(sideways, op.b, op.a, transpose_a=True)))
        if (
            op.transpose_a
            or suits_blas(op, rows)
            or op.transpose_b == (dots and _suits_dots(op, rows, op.b in learning))
        ):
            return op
        if op.b not in transposed:
            shape = (op.a.width, op.out.width) if op.transpose_b else (op.out.width, op.a.width)
            transposed[op.b] = tape.emit(Transpose(tape.buffer(f"{op.b.name}, transposed", shape), op.b))
        return Product(op.out, op.a, transposed[op.b], transpose_b=not op.transpose_b)

    results = []
    for ops in phases:
        for op in ops:
            tape.emit(laid_out(op))
        results.append(tape.take_ops())
    return results
