"""The loss on a target layer.

It has a row for each moment that is scored, not for each node: items that share a node still differ in their targets.
"""

import numpy as np

from netspec.formulas.expression import Expr, stop_gradient, where
from netspec.formulas.functions import clip, if_known
from netspec.formulas.losses import LOSSES, Output
from netspec.model.procedure import LossTerm, Objective
from netspec.program.forest import BY_MOMENT, BY_QUERY
from netspec.program.forward import ForwardPass
from netspec.program.ops import NODES, QUERIES, Buffer, Rows


def loss_by_unit(forward: ForwardPass, objective: Objective, layer: str, may_use_nodes: bool = False) -> Buffer:
    """Return each scored unit's loss. Where no node is shared and all are scored, those may serve as its rows."""
    tape, items, term = forward.tape, forward.procedure.items_of(layer), objective.losses[layer]
    patterns, function, rows = items.targets[layer], LOSSES[term.kind], forward.rows_of(layer)
    if rows == NODES and not (may_use_nodes and items.scored(layer).all() and layer not in items.layer_targets):
        rows = tape.select(f"scores of {layer}", items.scored(layer))
    has_gaps = rows == QUERIES and not items.targeted(layer).all()
    output = _output(forward, layer, rows, exact_logs=function.needs_probabilities)
    if layer in items.layer_targets:
        given = _activity_as_target(forward, layer, rows)
    else:
        given = forward.patterns(f"target of {layer}", patterns, rows, has_gaps)
    target: Expr = given
    if objective.target_radius:
        radius = tape.number("target radius", objective.target_radius)
        target = stop_gradient(clip(output.y, given - radius, given + radius))
    loss = function.function(output, target)
    if function.offset and (objective.target_radius or not patterns.is_binary):
        loss += function.offset(target)
    loss *= _scale(forward, f"scale of the loss on {layer}", term, rows)
    loss *= forward.times_counted(rows, objective.counts)
    no_error_within = tape.number("zero-error radius", max(objective.zero_error_radius, objective.target_radius))
    loss = where(abs(output.y - given) < no_error_within, 0, loss)
    if layer in items.inputs and items.inputs[layer].has_missing_units:
        loss = if_known(forward.patterns(f"input to {layer}", items.inputs[layer], rows), 0, loss)
    return tape.map(f"loss on {layer}", if_known(given, loss, 0) if patterns.has_missing_units or has_gaps else loss)


def _activity_as_target(forward: ForwardPass, layer: str, rows: Rows) -> Buffer:
    items = forward.procedure.items
    source, ahead = items.layer_targets[layer]
    ticks_on = items.later_moments(ahead) - np.arange(items.moments)
    target = forward.at_rows(f"target of {layer}", forward.activations[source], rows, ticks_on)
    forward.tape.takes_no_error.add((target, forward.activations[source]))
    return target


def _scale(forward: ForwardPass, name: str, term: LossTerm, rows: Rows) -> Buffer:
    if isinstance(term.scale, np.ndarray):
        return forward.numbers(name, rows, term.scale, BY_QUERY if term.is_scaled_by_query else BY_MOMENT)
    return forward.tape.number(name, term.scale)


def _output(forward: ForwardPass, layer: str, rows: Rows, exact_logs: bool) -> Output:
    before = forward.pre_activation(layer)
    if not (exact_logs and before and before.function.log):
        return Output(forward.at_rows(f"scored {layer}", forward.activations[layer], rows))
    net, activation = forward.at_rows(f"scored net input to {layer}", before.net, rows), before.function
    log_complement = activation.log_complement(net) if activation.log_complement else None
    return Output(activation.function(net), before.function.log(net), log_complement)
