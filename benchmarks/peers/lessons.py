"""What a peer is given: netspec's own first weights, data and order of items, as plain arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netspec.spec.procedure import Stage
from netspec.training.plan import Plan
from netspec.training.weights import initial_connections


class Coded(NamedTuple):
    """What one layer is given."""

    vectors: np.ndarray
    rows: np.ndarray  # of `vectors`, as [item, event]; -1 where there is none

    def held(self):
        """Return each item's vector, where items have one event."""
        return self.vectors[self.rows[:, 0]]


class Data(NamedTuple):
    inputs: dict[str, Coded]
    targets: dict[str, Coded]
    counts: np.ndarray | None  # how many times each item's loss counts


@dataclass(frozen=True)
class Lesson:
    """One stage of one network."""

    stage: Stage
    batch: int
    updates: int  # in the whole stage, of which `batches` and `rates` may hold only the first
    limits: dict[str, tuple[float, float]]  # of each projection that learns
    data: Data
    batches: np.ndarray  # of items, as [update, item]; with no items if every update takes them all
    rates: np.ndarray  # per update

    def split(self, weights):
        """Return the weights that learn, and the others."""
        return {name: weights[name] for name in self.limits}, {
            name: values for name, values in weights.items() if name not in self.limits
        }


def lessons(spec, seed=0, cache=None, most=None):
    """Return a network's first weights, and a lesson for each stage. `most` cuts each short, at so many updates."""
    plan = Plan(spec, seed, cache)
    weights = initial_connections(plan.network, seed, "float32").weights
    return weights, [_lesson(stage, most) for stage in plan.stages.values()]


def _lesson(plan, most):
    items, order, optimizer = plan.items, plan.order, plan.stage.optimizer
    updates = min(order.updates, most or order.updates)
    rates = np.full(updates, optimizer.rate)
    if schedule := optimizer.schedule:
        rates *= schedule.factor ** (np.arange(updates) // schedule.period(order.updates))
    counts = None if order.counts is None else order.counts.astype("float32")
    return Lesson(
        plan.stage,
        order.batch,
        order.updates,
        {str(link.name): link.weights.limits for link in plan.scope.learning(plan.stage)},
        Data(_coded(items, items.inputs), _coded(items, items.targets), counts),
        np.empty((updates, 0), "int32") if plan.stage.batch == "all" else order.batches(0, updates),
        rates.astype("float32"),
    )


def _coded(items, by_layer):
    coded, exists = {}, np.arange(items.events.max()) < items.events[:, None]
    for layer, patterns in by_layer.items():
        rows = np.full(exists.shape, -1, "int32")
        rows[exists] = patterns.of_event
        coded[str(layer)] = Coded(patterns.vectors.astype("float32"), rows)
    return coded
