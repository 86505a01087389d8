"""A look at every layer of a network on a few items, outside any test."""

from collections.abc import Iterable

import numpy as np

from netspec.arrays import Array
from netspec.backends.machine import Run
from netspec.data.items import Items
from netspec.graph.scope import Scope
from netspec.program.compile import EVERY_MOMENT, Task, compile_probe
from netspec.program.forward import Connections
from netspec.program.ops import moment_of, node_of
from netspec.spec.procedure import Presentation
from netspec.training.engine import Engine
from netspec.training.work import Work


def activations(
    presentation: Presentation,
    scope: Scope,
    items: Items,
    chosen: Iterable[int],
    connections: Connections,
    engine: Engine,
) -> Work[tuple[Array, dict[str, Array]]]:
    """Return the chosen items' moments in order, and each layer's activations at them, without noise or forcing."""
    batch = np.array(list(chosen), np.int32)
    quiet = presentation.model_copy(update={"noise": {}, "force": [], "measures": {}})
    program, contents = compile_probe(quiet, Task(scope, items, connections, len(batch)), scope.layers, engine.passes)
    machine = engine.load(program, contents, len(batch), int(items.lengths[batch].sum()))
    yield Run.once(machine, batch)
    moments, nodes = (machine.indices(index(EVERY_MOMENT)) for index in (moment_of, node_of))
    order = np.argsort(moments)
    return moments[order], {layer: machine.read(layer)[nodes[order]] for layer in scope.layers}
