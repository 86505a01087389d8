"""A stage's gradients beside finite differences of its loss, in float64."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from netspec.arrays import Array
from netspec.backends.machine import Run
from netspec.formulas.parser import parse_formula
from netspec.graph.network import Network
from netspec.graph.scope import scope_of
from netspec.program.compile import Task, compile_stage, gradient_name
from netspec.program.forward import Connections
from netspec.spec.model import Spec
from netspec.spec.procedure import Stage
from netspec.spec.unit import CONSTANT
from netspec.streams import stream
from netspec.training.engine import Engine
from netspec.training.noise import Noise
from netspec.training.plan import Plan, StagePlan
from netspec.training.weights import initial_connections

TOLERANCE = 1e-5
_ITEMS, _WEIGHTS = 20, 12  # how many of each are sampled
# A kink (a ReLU, the edge of a radius) within one step of a weight spoils that difference, and not a smaller one.
_STEPS = (1e-4, 1e-5, 1e-6, 1e-7)


@dataclass(frozen=True)
class Comparison:
    stage: str
    projection: str
    error: float  # the largest difference, relative to the largest gradient

    @property
    def agrees(self) -> bool:
        return self.error < TOLERANCE


def departures(spec: Spec, stage: Stage) -> list[str]:
    """Return the settings under which a stage deliberately follows something other than its gradient."""
    formulas = [formula for layer in spec.layers for formula in spec.unit_of(layer).formulas.values()]
    formulas += [parse_formula(str(text)) for text in stage.penalties.values()]
    found = {
        "flat_spot": any(layer.flat_spot for layer in spec.layers.values()),
        "constant()": any(formula.calls(CONSTANT) for formula in formulas),
        f"bptt: {stage.bptt}": stage.bptt != "full",
        "target_radius": stage.target_radius > 0,
        "reset: false": not stage.reset,
    }
    return [name for name, applies in found.items() if applies]


def compare_gradients(plan: Plan, engine: Engine) -> Iterator[Comparison]:
    """Check every stage at the initial weights, with its departures from the gradient switched off."""
    layers = {name: layer.model_copy(update={"flat_spot": 0.0}) for name, layer in plan.spec.layers.items()}
    network = Network(plan.spec.model_copy(update={"layers": layers}))
    connections = initial_connections(network, plan.seed, "float64")
    for stage in plan.stages.values():
        exact = stage.stage.model_copy(update={"bptt": "full", "target_radius": 0.0, "reset": True})
        scope = scope_of(network, exact, stage.name, stage.items.released())
        probe = LossProbe(
            replace(stage, stage=exact, scope=scope), connections, plan.seed, replace(engine, dtype="float64")
        )
        for link in scope.learning(exact):
            yield Comparison(stage.name, str(link.name), probe.error(link.name))


class LossProbe:
    """Evaluates one fixed batch at whatever weights it is given."""

    def __init__(self, plan: StagePlan, connections: Connections, seed: int, engine: Engine) -> None:
        self._connections, self._random = connections, stream(seed, "gradcheck", plan.name)
        is_scored = np.any([plan.items.scored(layer) for layer in plan.stage.targets], axis=0)
        scored_items = np.flatnonzero(np.add.reduceat(is_scored, plan.items.first_moment[:-1]))
        self._batch = self._random.permutation(scored_items)[:_ITEMS]
        moments = int(plan.items.lengths[self._batch].sum())
        task = Task(
            plan.scope,
            plan.items,
            connections,
            len(self._batch),
            plan.order.counts,
            moments,
            self._batch,
            passes_all_error=True,
        )
        self._machine = engine.load(
            *compile_stage(plan.stage, task, engine.passes, keeps_gradients=True), len(self._batch)
        )
        noise = Noise(plan.stage, plan.scope, seed, ("gradcheck",))
        noise.draw(self._machine, moments)
        noise.draw_for_weights(self._machine)
        self._learning = [link.name for link in plan.scope.learning(plan.stage)]
        self._at_rest = self._loss({})
        self._gradients = {name: self._machine.read(gradient_name(name)) for name in self._learning}

    def _loss(self, changed: dict[str, Array]) -> float:
        for name in self._learning:
            self._machine.write(name, changed.get(name, self._connections.weights[name]))
        return float(self._machine.run([Run(self._machine, self._batch[None], np.array([[0.0, 1.0]]))])[0][0])

    def error(self, projection: str) -> float:
        weights, gradient = self._connections.weights[projection], self._gradients[projection]
        sampled = {int(np.abs(gradient).argmax()), *self._random.permutation(weights.size)[:_WEIGHTS].tolist()}
        # Below this size a gradient is lost in the rounding of the loss itself.
        scale = max(float(np.abs(gradient).max()), 1e-5 * abs(self._at_rest), 1e-8)
        return float(np.max([self._miss(projection, place, gradient.flat[place], scale) for place in sampled]))

    def _miss(self, projection: str, place: int, gradient: float, scale: float) -> float:
        best = np.inf
        for step in _STEPS:
            nudge = np.zeros_like(self._connections.weights[projection])
            nudge.flat[place] = step
            above, below = (
                self._loss({projection: self._connections.weights[projection] + n}) for n in (nudge, -nudge)
            )
            # Exactly on a kink there is a slope on each side, and either one is right.
            slopes = np.array([(above - below) / 2, above - self._at_rest, self._at_rest - below]) / step
            best = np.minimum(best, np.abs(slopes - gradient).min() / scale)
            if best < TOLERANCE / 100:
                break
        return float(best)
