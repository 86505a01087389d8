"""Multiply only by the inputs that are not zero. Applies to one-hot inputs, and to others that are mostly zeros."""

from collections.abc import Sequence

import numpy as np

from netspec.data.arrays import starts_of
from netspec.program.ops import Op, Product, SparseProduct
from netspec.program.passes.coded_inputs import table_reads
from netspec.program.program import SparseTable
from netspec.program.tape import Tape

# A dense product does about this many multiplications in the time that a sparse one takes for one.
_DENSE_ADVANTAGE = 6


def skip_zeros(tape: Tape, ops: Sequence[Op]) -> list[Op]:
    reads, contents = table_reads(tape, ops), tape.contents
    for op in ops:
        if isinstance(op, Product) and op.a in reads:
            name = reads[op.a].source.name
            table = contents.values[name]
            if np.count_nonzero(table) * _DENSE_ADVANTAGE < table.size:
                rows, columns = np.nonzero(table)
                starts = starts_of(np.bincount(rows, minlength=len(table)))
                contents.sparse[name] = SparseTable(starts, columns, table[rows, columns])
                op = SparseProduct(op.out, op.b, name, reads[op.a].index)
        tape.emit(op)
    return tape.take_ops()
