"""A look at every layer of a network on a few items, outside any test."""

from collections.abc import Iterable

import numpy as np

from netspec.arrays import Array
from netspec.backends.machine import Run
from netspec.formulas.parser import Reference
from netspec.model.network import OUTPUT, Connections
from netspec.model.procedure import Procedure
from netspec.program.compile import EVERY_MOMENT, Usage, compile_procedure
from netspec.program.ops import moment_of, node_of
from netspec.training.engine import Engine
from netspec.training.work import Work


def activations(
    procedure: Procedure, chosen: Iterable[int], connections: Connections, engine: Engine
) -> Work[tuple[Array, dict[str, Array]]]:
    """Return the chosen items' moments in order, and the activations at them of each layer that runs once.

    Nothing is learned, and there is no noise or forcing.
    """
    batch, network, items = np.array(list(chosen), np.int32), procedure.network, procedure.items
    layers = [name for name, layer in network.layers.items() if not layer.runs_per_query]
    recorded = {Reference(layer): (layer, OUTPUT) for layer in layers}
    quiet = Procedure(network, items, procedure.queries, procedure.reset, recorded=recorded)
    machine = engine.load(
        *compile_procedure(quiet, connections, Usage(len(batch), engine.passes)),
        len(batch),
        int(items.lengths[batch].sum()),
    )
    yield Run.once(machine, batch)
    moments, nodes = (machine.indices(index(EVERY_MOMENT)) for index in (moment_of, node_of))
    order = np.argsort(moments)
    return moments[order], {layer: machine.read(layer)[nodes[order]] for layer in layers}
