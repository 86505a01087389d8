"""When each buffer of batch rows is needed, so that those never needed together can share memory."""

from typing import NamedTuple

from netspec.backends.cpu.stretches import Stretch, stretches
from netspec.program.ops import Buffer, Gather, Map, ops_of
from netspec.program.program import Program


class Lives(NamedTuple):
    spans: dict[Buffer, range]  # of stretches. A buffer that has none is always needed.
    in_one_chain: set[Buffer]  # of which only one row is needed at a time
    hosts: dict[Buffer, Buffer]  # for each result that is written over a buffer that is no longer needed


def lives_of(program: Program) -> Lives:
    every = [stretch for step in program.batch for stretch in stretches(step)]
    spans: dict[Buffer, range] = {}
    for number, stretch in enumerate(every):
        for buffer in (buffer for op in stretch.step.ops for buffer in (*op.reads, op.out) if buffer.is_batched):
            spans[buffer] = range(spans[buffer].start if buffer in spans else number, number + 1)
    frozen = [op.out for step in program.batch[: program.frozen_steps] for op in step.ops]
    read_later = [buffer for op in program.finish.ops for buffer in op.reads]
    passing = set(program.stored_buffers()) - {*program.observed.values(), *frozen, *read_later}
    spans = {buffer: span for buffer, span in spans.items() if buffer in passing}
    in_one_chain = {buffer for buffer, span in spans.items() if len(span) == 1 and every[span.start].is_chain}
    whole = {buffer: span for buffer, span in spans.items() if buffer not in in_one_chain}
    hosts: dict[Buffer, Buffer] = {}
    for number, stretch in enumerate(every):
        for result, spent in _overwritten(stretch, number, whole):
            host = hosts[result] = hosts.get(spent, spent)
            spans[host] = range(spans[host].start, max(spans[host].stop, spans[result].stop))
    return Lives(spans, in_one_chain, hosts)


def _overwritten(stretch: Stretch, number: int, spans: dict[Buffer, range]) -> list[tuple[Buffer, Buffer]]:
    """Pair results with buffers whose same row has just been read for the last time, and so is in cache."""
    each = list(map(ops_of, stretch.step.work))
    last_reads = {buffer: place for place, ops in enumerate(each) for op in ops for buffer in op.reads}
    gathered = {op.source for op in stretch.step.ops if isinstance(op, Gather)}
    spent = [b for b in last_reads if b in spans and spans[b].stop == number + 1 and b not in gathered]
    pairs = []
    for place, ops in enumerate(each):
        for result in (op.out for op in ops if isinstance(op, Map | Gather) and op.out in spans):
            for buffer in spent:
                if buffer.shape == result.shape and last_reads[buffer] <= place:
                    pairs.append((result, buffer))
                    spent.remove(buffer)
                    break
    return pairs
