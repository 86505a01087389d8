"""Where each node is one moment, fetch error from the only row that can have sent it, and add nothing up.

Applies to batches that share no prefixes. A gather fuses with its reader, and needs no buffer zeroed first. A layer
that is scored at every moment needs neither: its loss is computed on the nodes themselves.
"""

from collections.abc import Sequence

import numpy as np

from netspec.arrays import Array, unpack
from netspec.model.items import Items
from netspec.program.ops import CHILD, ERROR_PARENT, NODES, QUERIES, Gather, Op, Rows, Scatter, row_of
from netspec.program.tape import Tape

_LEAST_SAVING = 0.05  # of the nodes; sharing costs about as much as that


def is_sharing_worthwhile(items: Items, prefix: Array, sample: Array) -> bool:
    item, tick = unpack(items.lengths[sample])
    return len(np.unique(prefix[items.first_moment[sample][item] + tick])) < (1 - _LEAST_SAVING) * len(item)


def gather_errors(tape: Tape, ops: Sequence[Op]) -> list[Op]:
    from_next_tick: list[Op] = []  # which go first, as the scatters that they replace came after their readers
    for op in ops:
        if (
            isinstance(op, Scatter)
            and op.out.rows == NODES
            and isinstance(op.index.rows, Rows)
            and op.index.rows != QUERIES
        ):
            none = tape.buffer(f"no {op.out.name}", (1, op.out.width))
            if op.index == ERROR_PARENT:
                from_next_tick.append(Gather(op.out, op.source, CHILD, none))
            else:
                tape.emit(Gather(op.out, op.source, row_of(op.index.rows), none))
        else:
            tape.emit(op)
    return from_next_tick + tape.take_ops()
