"""Multiply a table of inputs by the weights once per update, and look rows up in the result.

Applies where the table has fewer rows than a batch: words from a small vocabulary, or an input held over many ticks.
"""

from collections.abc import Callable, Sequence

from netspec.program.ops import Buffer, Gather, Op, Product
from netspec.program.tape import Tape


def table_reads(tape: Tape, ops: Sequence[Op]) -> dict[Buffer, Gather]:
    """Return the buffers that are rows of a constant table, each with the operation that looks them up."""
    gathers = [op for op in ops if isinstance(op, Gather) and op.fill is None]
    return {op.out: op for op in gathers if op.source.name in tape.contents.values}


def multiply_codes_once(tape: Tape, ops: Sequence[Op], rows_of: Callable[[Op], float]) -> list[Op]:
    reads = table_reads(tape, ops)
    for op in ops:
        read = reads.get(op.a) if isinstance(op, Product) else None
        if (
            isinstance(op, Product)
            and read
            and not op.transpose_b
            and len(tape.contents.values[read.source.name]) < rows_of(op)
        ):
            tape.emit(Gather(op.out, tape.product(f"{op.out.name}, by code", read.source, op.b), read.index))
        else:
            tape.emit(op)
    return tape.take_ops()
