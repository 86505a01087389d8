"""The loss on a target layer.

It has a row for each moment that is scored, not for each node: items that share a node still differ in their targets.
"""

import numpy as np

from netspec.arrays import Array, unpack
from netspec.formulas.expression import ONE, Expr, where, without_slope
from netspec.formulas.functions import clip, if_known
from netspec.formulas.losses import LOSSES, Output
from netspec.program.forward import ForwardPass
from netspec.program.ops import NODES, Buffer, Rows, node_of


def loss_by_unit(forward: ForwardPass, layer: str, counts: Array | None = None, is_unshared: bool = False) -> Buffer:
    """Return each scored unit's loss. With `counts`, an item's loss counts that many times."""
    tape, presentation, patterns = forward.tape, forward.presentation, forward.items.targets[layer]
    rows, scored = NODES, forward.items.scored(layer)
    if not (is_unshared and scored.all()):
        rows = Rows(f"scores of {layer}")
        tape.contents.selections[rows] = scored
    kind, scale = forward.network.loss(presentation, layer)
    function = LOSSES[kind]
    output = _output(forward, layer, rows, exact_logs=function.needs_probabilities)
    given = forward.patterns(f"target of {layer}", patterns, rows, has_gaps=False)
    target: Expr = given
    if presentation.target_radius:
        radius = tape.number("target radius", presentation.target_radius)
        target = without_slope(clip(output.y, given - radius, given + radius))
    loss = function.function(output, target)
    if function.offset and (presentation.target_radius or not patterns.is_binary):
        loss += function.offset(target)
    loss *= (
        _scale(forward, layer, rows) if isinstance(scale, str) else tape.number(f"scale of the loss on {layer}", scale)
    )
    loss *= times_counted(forward, rows, counts)
    no_error_within = tape.number("zero-error radius", max(presentation.zero_error_radius, presentation.target_radius))
    loss = where(abs(output.y - given) < no_error_within, 0, loss)
    if layer in forward.items.inputs and forward.items.inputs[layer].has_missing_units:
        loss = if_known(forward.patterns(f"input to {layer}", forward.items.inputs[layer], rows), 0, loss)
    return tape.map(f"loss on {layer}", if_known(given, loss, 0) if patterns.has_missing_units else loss)


def times_counted(forward: ForwardPass, rows: Rows, counts: Array | None) -> Expr:
    """Return how many times the item of each row counts."""
    if counts is None:
        return ONE
    item = forward.tape.lookup("item", rows, unpack(forward.items.lengths)[0])
    return forward.tape.gather("count", forward.tape.given("counts", counts[:, None]), item)


def _scale(forward: ForwardPass, layer: str, rows: Rows) -> Buffer:
    name, tape = f"scale of the loss on {layer}", forward.tape
    distinct, of_moment = np.unique(forward.items.scales[layer], return_inverse=True)
    return tape.gather(name, tape.given(f"table of {name}", distinct[:, None]), tape.lookup(name, rows, of_moment))


def _output(forward: ForwardPass, layer: str, rows: Rows, exact_logs: bool) -> Output:
    def scored(name: str, buffer: Buffer) -> Buffer:
        return buffer if rows == NODES else forward.tape.gather(f"scored {name}", buffer, node_of(rows))

    before = forward.pre_activation(layer)
    if not (exact_logs and before and before.function.log):
        return Output(scored(layer, forward.activations[layer]))
    net, activation = scored(f"net input to {layer}", before.net), before.function
    log_complement = activation.log_complement(net) if activation.log_complement else None
    return Output(activation.function(net), before.function.log(net), log_complement)
