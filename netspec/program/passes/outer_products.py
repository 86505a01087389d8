"""Make the gradient of a single row an elementwise formula, which the update then takes in without storing it.

Applies where every batch is one tick of one item, to matrices large enough that their trips to memory count.
"""

from collections.abc import Sequence

from netspec.program.ops import NODES, Buffer, Op, Product, Transpose
from netspec.program.tape import Tape

_SMALLEST_MATRIX = 4000  # elements


def multiply_elementwise(tape: Tape, ops: Sequence[Op]) -> list[Op]:
    def only_row(buffer: Buffer) -> Buffer:
        return tape.reduce(f"the row of {buffer.name}", buffer, (1, buffer.width))

    for op in ops:
        is_gradient = isinstance(op, Product) and op.transpose_a and op.a.rows == NODES
        if isinstance(op, Product) and is_gradient and op.a.width * op.b.width >= _SMALLEST_MATRIX:
            column = tape.emit(Transpose(tape.buffer(f"the column of {op.a.name}", (op.a.width, 1)), only_row(op.a)))
            tape.assign(op.out, column * only_row(op.b))
        else:
            tape.emit(op)
    return tape.take_ops()
