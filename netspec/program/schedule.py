"""Where each operation runs: once, before each batch, within it, or after it."""

from collections.abc import Iterable, Sequence

from netspec.program.ops import NODES, Buffer, Op, extent, needs_batch, sums_over_batch
from netspec.program.program import Step, Walk


def needed(ops: Sequence[Op], results: Iterable[Buffer]) -> set[Op]:
    """Return the operations that the results depend on."""
    writers: dict[Buffer, list[Op]] = {}
    for op in ops:
        writers.setdefault(op.out, []).append(op)
    live: set[Op] = set()
    waiting = list(results)
    while waiting:
        for op in writers.pop(waiting.pop(), ()):
            live.add(op)
            waiting += op.reads
    return live


def schedule(
    forward: Sequence[Op],
    backward: Sequence[Op],
    carries: Sequence[Op],
    update: Sequence[Op],
    learning: Iterable[Buffer],
) -> tuple[Step, Step, tuple[Step, ...], Step]:
    """Return the blocks of a program in their plainest form, in which every node is computed tick by tick."""
    setup: list[Op] = []
    prepare: list[Op] = []
    finish: list[Op] = []
    changing, from_batch = set(learning), set[Buffer]()
    for op in (*forward, *backward):
        if needs_batch(op):
            from_batch.add(op.out)
        elif from_batch.intersection(op.reads):
            from_batch.add(op.out)
            finish.append(op)
        elif changing.intersection(op.reads):
            changing.add(op.out)
            prepare.append(op)
        else:
            setup.append(op)
    scores = [op for op in (*forward, *backward) if needs_batch(op) and extent(op)[0] != NODES]
    forward, backward = ([op for op in ops if extent(op)[0] == NODES] for ops in (forward, backward))
    batch = (
        Step(Walk.FORWARD, tuple(op for op in forward if not sums_over_batch(op))),
        Step(Walk.WHOLE, tuple(scores)),
        Step(Walk.BACKWARD, tuple(op for op in backward if not sums_over_batch(op))),
        Step(Walk.WHOLE, (*filter(sums_over_batch, (*forward, *backward)), *carries)),
    )
    return Step(Walk.WHOLE, tuple(setup)), Step(Walk.WHOLE, tuple(prepare)), batch, Step(Walk.WHOLE, (*finish, *update))
