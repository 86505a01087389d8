"""Walk tick by tick only round the loops through time, and do everything else on all ticks at once.

Output layers, held inputs and the stretches between two recurrent layers then become one large operation each.
"""

from collections.abc import Iterator
from dataclasses import replace

import networkx as nx

from netspec.program.ops import NODES, Elementwise, Gather, Op, crosses_ticks, sums_over_batch
from netspec.program.program import Program, Step, Walk


def hoist(program: Program) -> Program:
    pieces = [piece for step in program.batch for piece in ([step] if step.walk is Walk.WHOLE else _split(step))]
    steps: list[Step] = []
    for piece in _with_sums_early(pieces):
        if steps and steps[-1].walk is piece.walk is Walk.WHOLE:
            piece = Step(Walk.WHOLE, steps.pop().work + piece.work)
        steps.append(piece)
    return replace(program, batch=tuple(steps))


def _with_sums_early(pieces: list[Step]) -> Iterator[Step]:
    """Take each sum over the batch as soon as its terms are made, while they are in cache or even in registers."""
    *others, last = pieces
    to_come, waiting = {op.out for piece in others for op in piece.ops}, last.ops
    for piece in others:
        yield piece
        to_come -= {op.out for op in piece.ops}
        ready = [op for op in waiting if sums_over_batch(op) and to_come.isdisjoint(op.reads)]
        waiting = [op for op in waiting if op not in ready]
        if ready:
            yield Step(Walk.WHOLE, tuple(ready))
    yield Step(Walk.WHOLE, tuple(waiting))


def _split(step: Step) -> list[Step]:
    ops = step.ops
    writers = {op.out: number for number, op in enumerate(ops)}
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(ops)))
    graph.add_edges_from((writers[b], number) for number, op in enumerate(ops) for b in op.reads if b in writers)
    for number, op in enumerate(ops):
        readers = list(graph.successors(number))
        if _is_lookup(op) and len(readers) == 1 and isinstance(ops[readers[0]], Elementwise):
            graph.add_edge(readers[0], number)  # keep it with its reader, where it fuses and costs nothing
    loops = nx.condensation(graph)
    pieces = []
    for loop in nx.lexicographical_topological_sort(loops, key=lambda loop: min(loops.nodes[loop]["members"])):
        members = [ops[number] for number in sorted(loops.nodes[loop]["members"])]
        is_recurrent = len(members) > 1 and any(map(crosses_ticks, members))
        pieces.append(Step(step.walk if is_recurrent else Walk.WHOLE, tuple(members)))
    return pieces


def _is_lookup(op: Op) -> bool:
    return isinstance(op, Gather) and op.source.rows != NODES
