"""Walk tick by tick only round the loops through time, and do everything else on all ticks at once.

Output layers, held inputs and the stretches between two recurrent layers then become one large operation each.
"""

from dataclasses import replace

import networkx as nx

from netspec.program.ops import Gather, Map, Op, crosses_ticks
from netspec.program.program import Program, Step, Walk


def hoist(program: Program) -> Program:
    steps: list[Step] = []
    for step in program.batch:
        for piece in [step] if step.walk is Walk.WHOLE else _split(step):
            if steps and steps[-1].walk is piece.walk is Walk.WHOLE:
                piece = Step(Walk.WHOLE, steps.pop().work + piece.work)
            steps.append(piece)
    return replace(program, batch=tuple(steps))


def _split(step: Step) -> list[Step]:
    ops = step.ops
    writers = {op.out: number for number, op in enumerate(ops)}
    graph = nx.DiGraph()
    graph.add_nodes_from(range(len(ops)))
    graph.add_edges_from((writers[b], number) for number, op in enumerate(ops) for b in op.reads if b in writers)
    for number, op in enumerate(ops):
        readers = list(graph.successors(number))
        if _is_lookup(op) and len(readers) == 1 and isinstance(ops[readers[0]], Map):
            graph.add_edge(readers[0], number)  # keep it with its reader, where it fuses and costs nothing
    loops = nx.condensation(graph)
    pieces = []
    for loop in nx.lexicographical_topological_sort(loops, key=lambda loop: min(loops.nodes[loop]["members"])):
        members = [ops[number] for number in sorted(loops.nodes[loop]["members"])]
        is_recurrent = len(members) > 1 and any(map(crosses_ticks, members))
        pieces.append(Step(step.walk if is_recurrent else Walk.WHOLE, tuple(members)))
    return pieces


def _is_lookup(op: Op) -> bool:
    return isinstance(op, Gather) and not op.source.is_batched
