"""When each buffer of batch rows is needed, so that those never needed together can share memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from netspec.program.ops import Buffer, Elementwise, Gather, ops_of
from netspec.program.program import Program, Step, Walk


class Liveness(NamedTuple):
    spans: dict[Buffer, range]  # of stretches. A buffer that has none is always needed.
    aliases: dict[Buffer, Buffer]  # for each result, the dead buffer that it is written over


def stretches(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield the work that goes through its rows together: each walk over ticks, and each other piece of work."""
    for step in steps:
        if step.walk is Walk.WHOLE:
            yield from (Step(Walk.WHOLE, (work,)) for work in step.work)
        else:
            yield step


def liveness_of(program: Program) -> Liveness:
    every = list(stretches(program.batch))
    spans: dict[Buffer, range] = {}
    for number, stretch in enumerate(every):
        for buffer in (buffer for op in stretch.ops for buffer in (*op.reads, op.out) if buffer.is_batched):
            spans[buffer] = range(spans[buffer].start if buffer in spans else number, number + 1)
    frozen = [op.out for step in program.batch[: program.frozen_steps] for op in step.ops]
    read_later = [buffer for op in program.finish.ops for buffer in op.reads]
    passing = set(program.stored_buffers()) - {*program.observed.values(), *frozen, *read_later}
    own_spans = {buffer: span for buffer, span in spans.items() if buffer in passing}
    spans, aliases = dict(own_spans), dict[Buffer, Buffer]()
    for number, stretch in enumerate(every):
        for result, dead in _overwritten(stretch, number, own_spans):
            owner = aliases[result] = aliases.get(dead, dead)
            spans[owner] = range(spans[owner].start, max(spans[owner].stop, spans[result].stop))
    return Liveness(spans, aliases)


def _overwritten(stretch: Step, number: int, spans: dict[Buffer, range]) -> list[tuple[Buffer, Buffer]]:
    """Pair results with buffers whose same row has just been read for the last time, and so is in cache."""
    each = list(map(ops_of, stretch.work))
    last_reads = {buffer: place for place, ops in enumerate(each) for op in ops for buffer in op.reads}
    gathered = {op.source for op in stretch.ops if isinstance(op, Gather)}
    dead = [b for b in last_reads if b in spans and spans[b].stop == number + 1 and b not in gathered]
    pairs = []
    for place, ops in enumerate(each):
        for result in (op.out for op in ops if isinstance(op, Elementwise | Gather) and op.out in spans):
            for buffer in dead:
                if buffer.shape == result.shape and last_reads[buffer] <= place:
                    pairs.append((result, buffer))
                    dead.remove(buffer)
                    break
    return pairs
