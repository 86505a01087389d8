"""A stage's gradients beside finite differences of its loss, in float64."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from netspec.arrays import Array
from netspec.backends.machine import Run
from netspec.formulas.parser import parse_formula
from netspec.model.network import CONSTANT, Connections, LayerModel
from netspec.model.procedure import Procedure
from netspec.program.compile import Usage, compile_procedure, gradient_name
from netspec.spec.model import Spec
from netspec.spec.procedure import Stage
from netspec.streams import stream
from netspec.training.engine import Engine
from netspec.training.noise import Noise
from netspec.training.plan import Plan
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
        "batch: event": stage.batch == "event",
        "feedback": bool(stage.queries and stage.queries.feedback),
        "a layer as a target": any(binding.layer for binding in stage.targets.values()),
    }
    return [name for name, applies in found.items() if applies]


def compare_gradients(plan: Plan, engine: Engine) -> Iterator[Comparison]:
    """Check every stage at the initial weights, with its departures from the gradient switched off."""
    connections = initial_connections(plan.network, plan.seed, "float64")
    for stage in plan.stages.values():
        exact = _following_its_gradient(stage.procedure)
        if exact.learning and exact.learning.learners:
            batch_loss = BatchLoss(exact, connections, stream(plan.seed, "gradcheck", stage.name), plan.seed, engine)
            for learner in exact.learning.learners:
                yield Comparison(stage.name, learner.matrix, batch_loss.error(learner.matrix))


def _following_its_gradient(procedure: Procedure) -> Procedure:
    """Weights with a local rule have no gradient to check. A layer that is a target gives way to a constant."""

    def without_flat_spot(layer: LayerModel) -> LayerModel:
        if layer.equations is None or layer.equations.squashing is None:
            return layer
        return replace(
            layer, equations=replace(layer.equations, squashing=replace(layer.equations.squashing, flat_spot=0.0))
        )

    learning, layers = procedure.learning, procedure.network.layers
    assert learning is not None
    learners = [learner for learner in learning.learners if learner.rule is None]
    objective = replace(learning.objective, target_radius=0.0)
    return replace(
        procedure,
        network=replace(procedure.network, layers={name: without_flat_spot(layer) for name, layer in layers.items()}),
        items=replace(procedure.items, layer_targets={}),
        reset=True,
        learning=replace(learning, learners=learners, objective=objective, bptt=None, is_by_event=False),
    )


class BatchLoss:
    """Evaluates one fixed batch at whatever weights it is given."""

    def __init__(
        self, procedure: Procedure, connections: Connections, random: np.random.Generator, seed: int, engine: Engine
    ) -> None:
        self._connections, self._random, items = connections, random, procedure.items
        assert procedure.learning is not None
        scored = [items.scored(layer) for layer in items.targets]
        if procedure.queries:
            scored.append(procedure.queries_by_moment > 0)
        is_scored = np.any(scored or [np.ones(items.moments, bool)], axis=0)
        self._batch = random.permutation(np.flatnonzero(np.add.reduceat(is_scored, items.first_moment[:-1])))[:_ITEMS]
        batch, moments = len(self._batch), int(items.lengths[self._batch].sum())
        usage = Usage(batch, engine.passes, moments, self._batch, keeps_gradients=True, passes_all_error=True)
        self._machine = replace(engine, dtype="float64").load(*compile_procedure(procedure, connections, usage), batch)
        noise = Noise(procedure, seed, ("gradcheck",))
        noise.draw(self._machine, moments)
        noise.draw_for_weights(self._machine)
        self._learning = [learner.matrix for learner in procedure.learning.learners]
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
