"""Costs on activity and on weights, which are added to the loss."""

from collections.abc import Iterator

import numpy as np

from netspec.arrays import Array
from netspec.formulas.expression import where
from netspec.formulas.parser import Formula, Meanings
from netspec.model.procedure import Objective
from netspec.program.forward import ForwardPass
from netspec.program.ops import NODES, Buffer


def penalty_terms(forward: ForwardPass, objective: Objective) -> Iterator[Buffer]:
    """Yield buffers whose elements, all added up, are the penalties."""
    for name, formula in objective.penalties:
        if name in forward.layers:
            yield _on_activity(forward, name, formula, objective.counts)
        else:
            yield _on_weights(forward, name, formula)


def _on_activity(forward: ForwardPass, layer: str, formula: Formula, counts: Array | None) -> Buffer:
    """Give a row to each moment, as a node that several items share counts once for each."""
    tape, lowering, rows = forward.tape, forward.lowerings[layer], forward.rows_of(layer)
    cost = lowering.expression(formula)
    if layer in forward.masks:
        cost *= forward.units_left(layer)
    summed = tape.reduce(f"summed penalty on {layer}", tape.map(f"penalty on {layer}", cost, lowering.shape), (rows, 1))
    if rows == NODES:
        rows = tape.select(f"penalised moments of {layer}", np.ones(forward.procedure.items.moments, bool))
    by_moment = forward.at_rows(f"penalty on {layer} by moment", summed, rows)
    return tape.map(f"counted penalty on {layer}", by_moment * forward.times_counted(rows, counts))


def _on_weights(forward: ForwardPass, name: str, formula: Formula) -> Buffer:
    tape, weights = forward.tape, forward.given.weights[name]
    cost = formula.expression(Meanings(lambda _: weights, number=lambda value: tape.number("a number", value)))
    if name in forward.masks:
        cost = where(tape.given(f"weights left in {name}", forward.masks[name]) > 0, cost, 0)
    return tape.map(f"penalty on {name}", cost, weights.shape)
