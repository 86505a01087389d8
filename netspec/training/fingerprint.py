"""What a stage's result depends on, as a digest. Two stages with the same one need be trained only once."""

import hashlib

import numpy as np

from netspec.graph.resolved import resolved_document
from netspec.program.forward import Connections
from netspec.spec.writing import written
from netspec.training.plan import Plan, StagePlan


def fingerprint(plan: Plan, stage: StagePlan, connections: Connections) -> str:
    network, scope, items = plan.network, stage.scope, stage.items
    facts = [
        plan.seed,
        stage.name,
        written(stage.stage),
        [
            (layer, network.initial(layer), written(network.layers[layer]), written(network.unit(layer)))
            for layer in scope.layers
        ],
        [(link.name, link.delay, written(link.weights)) for link in (*scope.links, *scope.weighted)],
    ]
    arrays = [
        items.events,
        items.ticks,
        items.grace,
        stage.order.frequencies,
        *items.scales.values(),
        *items.parameters.values(),
    ]
    for matrix in items.fixed_weights.values():
        arrays += [matrix.indptr, matrix.indices, matrix.data]
    for patterns in (*items.inputs.values(), *items.targets.values()):
        arrays += [patterns.vectors, patterns.of_event]
    for name in (*scope.layers, *(link.name for link in scope.weighted)):
        arrays += [held.get(name, np.zeros(0)) for held in (connections.weights, connections.present)]
    if any(test.test.runs_during_training and test.stage == stage.name for test in plan.tests):
        # Tests that run along the way are part of the result, and may involve any other part of the spec.
        facts.append(
            {key: section for key, section in resolved_document(plan.spec, network).items() if key != "claims"}
        )
    digest = hashlib.sha256(repr([facts, [(array.shape, array.dtype) for array in arrays]]).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
