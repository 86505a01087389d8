"""What a stage has left amiss: a criterion that was never met, or layers that are stuck whatever the item."""

import numpy as np

from netspec.model.network import Connections
from netspec.training.activations import activations
from netspec.training.engine import Engine
from netspec.training.plan import StagePlan, TestPlan
from netspec.training.work import Work

_ITEMS = 200
_ACTIVATIONS = 1 << 21
_NEAR = 1e-3
_OPENING = "after stage"  # warnings are stored as text alone, so this is how they are known again


def is_about_training(warning: str) -> bool:
    return warning.startswith(_OPENING)


def unmet_criterion(plan: StagePlan) -> str:
    return f'{_OPENING} "{plan.name}", the loss had not fallen below `stop_below` ({plan.stage.stop_below:g}).'


def unmet_test(plan: StagePlan, test: TestPlan) -> str:
    return f'{_OPENING} "{plan.name}", test "{test.name}" had not met its `stop_when` ({test.test.stop_when}).'


def stuck_layers(plan: StagePlan, connections: Connections, engine: Engine) -> Work[list[str]]:
    """Look at items spread evenly over the table, on the ticks that are scored."""
    network, items = plan.scope.network, plan.procedure.items
    per_item = int(items.lengths.max()) * sum(map(network.size, plan.scope.layers))
    chosen = np.linspace(0, len(items) - 1, max(1, min(len(items), _ITEMS, _ACTIVATIONS // per_item))).astype(int)
    moments, by_layer = yield from activations(plan.procedure, chosen, connections, engine)
    is_scored = np.any([items.scored(layer) for layer in items.targets] or [items.past_grace()], axis=0)[moments]
    warnings = []
    for layer, y in by_layer.items():
        if is_scored.sum() > 1 and layer not in plan.scope.clamped and network.role(layer) == "computed":
            low, high = network.activation_range(layer)
            is_low, is_high = (y[is_scored] < low + _NEAR).all(axis=0), (y[is_scored] > high - _NEAR).all(axis=0)
            if (is_low | is_high).all():
                state = "silent" if is_low.all() and low == 0 else "saturated"
                warnings.append(f'{_OPENING} "{plan.name}", layer "{layer}" is {state} for every item.')
    return warnings
