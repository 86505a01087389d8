"""Multiply only by the inputs that are not zero, and keep one-hot vectors as the number of their unit.

Applies to one-hot inputs and targets, and to other inputs that are mostly zeros.
"""

from collections.abc import Sequence

import numpy as np

from netspec.arrays import Array, SparseTable, starts_of
from netspec.formulas.expression import Expr, equal, substitute, where
from netspec.program.ops import Elementwise, Gather, Op, Product, SparseProduct
from netspec.program.passes.coded_inputs import table_reads
from netspec.program.tape import Tape

# A dense product does about this many multiplications in the time that a sparse one takes for one.
_DENSE_ADVANTAGE = 6


def skip_zeros(tape: Tape, ops: Sequence[Op]) -> list[Op]:
    reads, contents = table_reads(tape, ops), tape.contents
    one_hot: dict[Expr, Expr] = {}  # a formula compares for itself, which is quicker than reading the result
    for op in ops:
        if isinstance(op, Elementwise):
            op = Elementwise(op.out, substitute(op.formula, one_hot))
        if isinstance(op, Product) and op.a in reads and not op.transpose_b:
            name = reads[op.a].source.name
            table = contents.values[name]
            if np.count_nonzero(table) * _DENSE_ADVANTAGE < table.size:
                rows, columns = np.nonzero(table)
                starts = starts_of(np.bincount(rows, minlength=len(table)))
                contents.sparse[name] = SparseTable(starts, columns, table[rows, columns])
                op = SparseProduct(op.out, op.b, name, reads[op.a].index)
        if isinstance(op, Gather) and op.out in reads and _is_one_hot(contents.values[op.source.name]):
            one_hot[op.out] = _compared_with_units(tape, op)
            tape.assign(op.out, one_hot[op.out])
        else:
            tape.emit(op)
    return tape.take_ops()


def _is_one_hot(table: Array) -> bool:
    return table.shape[1] > _DENSE_ADVANTAGE and bool(
        ((np.count_nonzero(table, axis=1) == 1) & (table.max(axis=1) == 1)).all()
    )


def _compared_with_units(tape: Tape, op: Gather) -> Expr:
    hot = tape.given(f"hot unit in {op.source.name}", tape.contents.values[op.source.name].argmax(axis=1)[:, None])
    units = tape.given(f"units of {op.out.name}", np.arange(op.out.width)[None])
    return where(equal(units, tape.gather(f"hot unit of {op.out.name}", hot, op.index)), 1, 0)
