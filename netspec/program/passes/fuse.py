"""Join neighbouring operations of one shape into a single pass over memory.

Applies to everything but products and transposes, as long as each element needs only the same element of the
results before it in the group.
"""

from collections import Counter
from dataclasses import replace

from netspec.program.ops import Buffer, Elementwise, Fused, Gather, Op, Reduce, Scatter, Shape, crosses_ticks, extent
from netspec.program.program import Program, Step, Walk

_ROW_OPS = (Elementwise, Gather, Scatter, Reduce)
_MOST_IN_A_GROUP = 64  # the time to compile a kernel grows faster than its length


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
    results = (op.out for op in ops if isinstance(op, Elementwise | Gather))
    return Fused(ops, frozenset(buffer for buffer in results if uses[buffer] == own_uses[buffer]))


class _Grouping:
    """Operations are known by their place in the order. A long `bptt` has thousands, so nothing here scans them all."""

    def __init__(self, step: Step) -> None:
        self.ops = _with_gathers_late(step.ops)
        place = {op: number for number, op in enumerate(self.ops)}
        prerequisites = _prerequisites(step)
        self.before = [{place[other] for other in prerequisites[op]} for op in self.ops]
        self.users: dict[Buffer, list[int]] = {}
        for number, op in enumerate(self.ops):
            for buffer in {op.out, *op.reads}:
                self.users.setdefault(buffer, []).append(number)
        self.done: set[int] = set()

    def groups(self) -> list[list[Op]]:
        groups = []
        early = [number for number, op in enumerate(self.ops) if self._goes_early(op)]
        in_order = (number for number in range(len(self.ops)) if number not in self.done)
        while len(self.done) < len(self.ops):
            ready = next((number for number in early if self.before[number] <= self.done), None)
            group = [next(in_order) if ready is None else ready]
            if isinstance(self.ops[group[0]], _ROW_OPS):
                self._grow(group)
            self.done.update(group)
            for number in set(group).intersection(early):
                early.remove(number)
            groups.append([self.ops[number] for number in group])
        return groups

    def _goes_early(self, op: Op) -> bool:
        """Tell an operation to run as soon as it can. It cannot be fused with its readers, and would split them."""
        if isinstance(op, Gather) and op.out.width == 1:
            readers = (self.ops[number] for number in self.users[op.out])
            return any(isinstance(reader, Elementwise) and reader.out.width > 1 for reader in readers)
        return not isinstance(op, _ROW_OPS)

    def _grow(self, group: list[int]) -> None:
        """Go once through the operations in order, and add each that shares a buffer with the group and can join it."""
        shape, last = extent(self.ops[group[0]]), -1
        while len(group) < _MOST_IN_A_GROUP:
            members = [self.ops[number] for number in group]
            shared = {buffer for op in members for buffer in (op.out, *op.reads) if buffer.shape == shape}
            neighbours = {number for buffer in shared for number in self.users[buffer] if number > last}
            for last in sorted(neighbours - self.done - set(group)):
                if (lookups := self._lookups_to_join_with(last, group, shape)) is not None:
                    group += [*lookups, last]
                    break
            else:
                return

    def _lookups_to_join_with(self, number: int, group: list[int], shape: Shape) -> list[int] | None:
        """Return the gathers that an operation would bring into a group, or None if it cannot join."""
        op, before = self.ops[number], self.before[number]
        if not isinstance(op, _ROW_OPS) or extent(op) != shape:
            return None
        lookups = sorted(before - self.done - set(group))
        can_wait = all(
            isinstance(self.ops[n], Gather) and extent(self.ops[n]) == shape and self.before[n] <= self.done
            for n in lookups
        )
        follows = all(_is_element_for_element(self.ops[member], op) for member in before.intersection(group))
        return lookups if can_wait and follows else None


def _is_element_for_element(earlier: Op, later: Op) -> bool:
    if isinstance(earlier, Scatter | Reduce) and earlier.out in later.reads:
        return False
    return not isinstance(later, Gather)


def _with_gathers_late(ops: list[Op]) -> list[Op]:
    """Move each gather to just before its first reader, which can then take its rows without storing them."""
    ordered: dict[Op, None] = {}
    unread: dict[Buffer, Op] = {}  # gathers, by their result
    read: set[Buffer] = set()
    for op in ops:
        for gather in [gather for buffer, gather in unread.items() if buffer in op.reads]:
            del unread[gather.out], ordered[gather]
            ordered[gather] = None
        ordered[op] = None
        read.update(op.reads)
        if isinstance(op, Gather) and op.out not in read:
            unread[op.out] = op
    return list(ordered)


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
