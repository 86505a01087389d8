"""What a stage's result depends on, as a digest. Two stages with the same one need be trained only once."""

from netspec.digests import digest
from netspec.graph.resolved import resolved_document
from netspec.model.network import Connections
from netspec.training.plan import Plan, StagePlan


def fingerprint(plan: Plan, stage: StagePlan, connections: Connections) -> str:
    network = stage.procedure.network
    in_use = [
        (connections.weights.get(name), connections.masks.get(name)) for name in (*network.layers, *network.matrices)
    ]
    along_the_way = None
    if any(test.test.runs_during_training and test.stage == stage.name for test in plan.tests):
        # Such tests are part of the result, and may involve any other part of the spec.
        along_the_way = resolved_document(plan.spec, plan.network) | {"claims": None}
    return digest((plan.seed, stage.name, stage.stage, stage.order.frequencies, stage.procedure, in_use, along_the_way))
