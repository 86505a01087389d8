"""Layers that a stage has left stuck: silent, or saturated, whatever the item."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from netspec.program.compile import EVERY_MOMENT, Task, compile_probe
from netspec.program.forward import Connections
from netspec.program.ops import node_of
from netspec.training.engine import Engine
from netspec.training.plan import StagePlan

_ITEMS = 200
_ACTIVATIONS = 1 << 21
_NEAR = 1e-3


def stuck_layers(plan: StagePlan, connections: Connections, engine: Engine) -> Iterator[str]:
    """Look at items spread evenly over the table, on the ticks that are scored."""
    network, items = plan.scope.network, plan.items
    layers = [name for name in plan.scope.layers if plan.scope.incoming(name) and network.role(name) == "computed"]
    longest = int(items.lengths.max())
    count = max(1, min(len(items), _ITEMS, _ACTIVATIONS // (longest * sum(map(network.size, plan.scope.layers)))))
    batch = np.linspace(0, len(items) - 1, count).astype(np.int32)
    quiet = plan.stage.model_copy(update={"noise": {}})
    program, contents = compile_probe(quiet, Task(plan.scope, items, connections, count), layers, engine.passes)
    is_scored = np.any([items.scored(layer) for layer in plan.stage.targets], axis=0)
    machine = engine.load(program, replace(contents, selections={EVERY_MOMENT: is_scored}), count, count * longest)
    machine.run(batch[None, None], np.zeros((1, 1, 0)))
    nodes = machine.indices(node_of(EVERY_MOMENT), 0)
    for layer in layers if len(nodes) > 1 else ():
        y = machine[layer][0][nodes]
        low, high = network.activation_range(layer)
        is_low, is_high = (y < low + _NEAR).all(axis=0), (y > high - _NEAR).all(axis=0)
        if (is_low | is_high).all():
            state = "silent" if is_low.all() and low == 0 else "saturated"
            yield f'after stage "{plan.name}", layer "{layer}" is {state} for every item.'
