"""Costs on activity and on weights, which a stage adds to its loss."""

from collections.abc import Iterator

import numpy as np

from netspec.arrays import Array
from netspec.formulas.expression import Expr, where
from netspec.formulas.parser import Formula, Meanings, parse_formula
from netspec.program.forward import ForwardPass
from netspec.program.ops import NODES, Buffer, Rows, node_of
from netspec.program.scoring import times_counted
from netspec.spec.procedure import Stage


def penalty_terms(forward: ForwardPass, stage: Stage, counts: Array | None) -> Iterator[Buffer]:
    """Yield buffers whose elements, all added up, are the stage's penalties."""
    for name, text in sorted(stage.penalties.items()):
        formula = parse_formula(str(text))
        if name in forward.network.layers:
            yield _on_activity(forward, str(name), formula, counts)
            continue
        for link in forward.network.weights_at(name):
            yield _on_weights(forward, link.name, formula)


def _on_activity(forward: ForwardPass, layer: str, formula: Formula, counts: Array | None) -> Buffer:
    """Give a row to each moment, as a node that several items share counts once for each."""
    tape, lowering, rows = forward.tape, forward.lowerings[layer], Rows(f"penalised moments of {layer}")
    tape.contents.selections[rows] = np.ones(forward.items.first_moment[-1], bool)
    cost = lowering.expression(formula)
    if layer in forward.connections.present:
        cost *= forward.units_left(layer)
    by_node = tape.reduce(
        f"summed penalty on {layer}", tape.map(f"penalty on {layer}", cost, lowering.shape), (NODES, 1)
    )
    by_moment: Expr = tape.gather(f"penalty on {layer} by moment", by_node, node_of(rows))
    return tape.map(f"counted penalty on {layer}", by_moment * times_counted(forward, rows, counts))


def _on_weights(forward: ForwardPass, name: str, formula: Formula) -> Buffer:
    tape, weights = forward.tape, forward.weights[name]
    cost = formula.expression(Meanings(lambda _: weights, number=lambda value: tape.number("a number", value)))
    if name in forward.connections.present:
        cost = where(tape.given(f"weights left in {name}", forward.connections.present[name]) > 0, cost, 0)
    return tape.map(f"penalty on {name}", cost, weights.shape)
