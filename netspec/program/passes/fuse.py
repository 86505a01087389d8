"""Join neighbouring operations of one shape into a single pass over memory.

Applies to everything but products and transposes, as long as each element needs only the same element of the
results before it in the group.
"""

from collections import Counter
from dataclasses import replace

from netspec.program.ops import Buffer, Fused, Gather, Map, Op, Reduce, Scatter, crosses_ticks, extent
from netspec.program.program import Program, Step, Walk

_ROW_OPS = (Map, Gather, Scatter, Reduce)


def fuse(program: Program) -> Program:
    uses = Counter(buffer for op in program.ops() for buffer in op.reads)
    uses.update([*program.observed.values(), *(op.source for op in program.ops() if isinstance(op, Gather))])

    def fused(step: Step) -> Step:
        return Step(step.walk, tuple(_as_work(group, uses) for group in _Grouping(step).groups()))

    return replace(
        program,
        setup=fused(program.setup),
        prepare=fused(program.prepare),
        batch=tuple(map(fused, program.batch)),
        finish=fused(program.finish),
    )


def _as_work(group: list[Op], uses: Counter[Buffer]) -> Op | Fused:
    ops = tuple(op for op in group if isinstance(op, _ROW_OPS))
    if len(ops) < 2:
        return group[0]
    own_uses = Counter(buffer for op in ops for buffer in op.reads)
    results = (op.out for op in ops if isinstance(op, Map | Gather))
    return Fused(ops, frozenset(buffer for buffer in results if uses[buffer] == own_uses[buffer]))


class _Grouping:
    def __init__(self, step: Step) -> None:
        self.waiting = _with_gathers_late(step.ops)
        self.before = _prerequisites(step)
        self.done: set[Op] = set()

    def groups(self) -> list[list[Op]]:
        groups = []
        while self.waiting:
            early = (op for op in self.waiting if self._goes_early(op) and self.before[op] <= self.done)
            group = [next(early, self.waiting[0])]
            if isinstance(group[0], _ROW_OPS):
                self._grow(group)
            self.done.update(group)
            self.waiting = [op for op in self.waiting if op not in self.done]
            groups.append(group)
        return groups

    def _goes_early(self, op: Op) -> bool:
        """Tell what cannot join its readers. Done first, it lets all the work on its result be one group."""
        if isinstance(op, Gather) and op.out.width == 1:
            return any(isinstance(o, Map) and o.out.width > 1 and op.out in o.reads for o in self.waiting)
        return not isinstance(op, _ROW_OPS)

    def _grow(self, group: list[Op]) -> None:
        shape = extent(group[0])
        for op in [op for op in self.waiting if isinstance(op, _ROW_OPS) and extent(op) == shape]:
            shared = {b for member in group for b in (member.out, *member.reads) if b.shape == shape}
            if op in group or not shared.intersection((op.out, *op.reads)):
                continue
            lookups = [other for other in self.waiting if other in self.before[op] and other not in group]
            can_wait = all(
                isinstance(o, Gather) and extent(o) == shape and self.before[o] <= self.done for o in lookups
            )
            if can_wait and all(_is_element_for_element(member, op) for member in group if member in self.before[op]):
                group += [*lookups, op]


def _is_element_for_element(earlier: Op, later: Op) -> bool:
    if isinstance(earlier, Scatter | Reduce) and earlier.out in later.reads:
        return False
    return not isinstance(later, Gather)


def _with_gathers_late(ops: list[Op]) -> list[Op]:
    """Move each gather to just before its first reader, which can then take its rows without storing them."""
    ordered: list[Op] = []
    for op in ops:
        unread = [
            o
            for o in ordered
            if isinstance(o, Gather) and o.out in op.reads and not any(o.out in p.reads for p in ordered)
        ]
        ordered = [*(other for other in ordered if other not in unread), *unread, op]
    return ordered


def _prerequisites(step: Step) -> dict[Op, set[Op]]:
    """Return what must run before each operation. On one tick, nothing waits for the rows of another."""
    by_tick = step.walk is not Walk.WHOLE
    writers: dict[Buffer, Op] = {}
    readers: dict[Buffer, list[Op]] = {}
    before = {}
    for op in step.ops:
        reads = () if by_tick and crosses_ticks(op) and isinstance(op, Gather) else op.reads
        before[op] = {writers[buffer] for buffer in reads if buffer in writers}
        if not (by_tick and crosses_ticks(op) and isinstance(op, Scatter)):
            before[op].update(readers.get(op.out, ()))
            writers[op.out] = op
        for buffer in reads:
            readers.setdefault(buffer, []).append(op)
    return before
