"""A program as calls, each with the rows that it is for, in phases whose calls need not wait for each other."""

from dataclasses import dataclass, replace
from functools import cached_property

from netspec.program.ops import (
    Buffer,
    Elementwise,
    FixedProduct,
    Fused,
    Gather,
    Op,
    Product,
    Reduce,
    RowOp,
    Rows,
    Scatter,
    SparseProduct,
    Transpose,
    as_group,
    crosses_ticks,
    extent,
    ops_of,
)
from netspec.program.program import Step, Walk


@dataclass(frozen=True)
class PhaseCall:
    """A group holds maps, gathers and reductions across units. A reduction on its own is across rows."""

    work: Fused | Reduce | Scatter | Product | SparseProduct | FixedProduct | Transpose

    @cached_property
    def ops(self) -> list[Op]:
        return ops_of(self.work)

    @property
    def rows(self) -> int | Rows:
        """Most calls go through the rows of their result. The others sum over those of an operand."""
        first = self.ops[0]
        return extent(first)[0] if isinstance(first, Reduce | Product) else first.out.rows

    @property
    def stored(self) -> list[Buffer]:
        private = self.work.private if isinstance(self.work, Fused) else ()
        return [buffer for op in self.ops for buffer in (*op.reads, op.out) if buffer not in private]


def phases_of(step: Step) -> list[list[PhaseCall]]:
    """Put each call in the first phase after all that write what it uses, or read what it writes."""
    by_tick = step.walk is not Walk.WHOLE
    calls = [call for work in step.work for call in _calls(work)]
    if by_tick:  # a tick first collects the error that the next one has left for it
        calls.sort(key=lambda call: not isinstance(call.work, Scatter))
    phases: list[list[PhaseCall]] = []
    written: dict[Buffer, int] = {}
    read: dict[Buffer, int] = {}
    for call in calls:
        reads = [buffer for op in call.ops if not (by_tick and crosses_ticks(op)) for buffer in op.reads]
        writes = [op.out for op in call.ops]
        phase = 1 + max([*(written.get(b, -1) for b in reads + writes), *(read.get(b, -1) for b in writes)])
        if phase == len(phases):
            phases.append([])
        phases[phase].append(call)
        written |= dict.fromkeys(writes, phase)
        read |= {buffer: max(phase, read.get(buffer, -1)) for buffer in reads}
    return phases


def _calls(work: Op | Fused) -> list[PhaseCall]:
    """Sums over rows leave their group: they have an order to keep, and the group's threads have none."""
    if not isinstance(work, Fused | Elementwise | Gather | Reduce):
        return [PhaseCall(work)]
    group = as_group(work)
    within: list[RowOp] = []
    after: list[Reduce | Scatter] = []
    for op in group.ops:
        if isinstance(op, Reduce) and op.out.rows == 1 != op.source.rows and op.out.width < op.source.width:
            by_row = Buffer(f"{op.out.name}, by row", op.source.rows, 1)
            within.append(replace(op, out=by_row))
            after.append(replace(op, source=by_row))
        elif isinstance(op, Scatter) or (isinstance(op, Reduce) and op.out.shape != (op.source.rows, 1)):
            after.append(op)
        else:
            within.append(op)
    rest = Fused(tuple(within), group.private - {op.source for op in after})
    sums = [PhaseCall(op) for op in after]
    return [PhaseCall(rest), *sums] if within else sums
