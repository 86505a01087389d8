"""Training one network through one stage."""

from typing import Any

import numpy as np

from netspec.arrays import Array
from netspec.backends.machine import Run
from netspec.errors import DivergenceError
from netspec.model.network import Connections
from netspec.program.compile import Usage, compile_procedure, gradient_name
from netspec.training.criterion import Criterion
from netspec.training.engine import Engine
from netspec.training.noise import Noise
from netspec.training.plan import StagePlan
from netspec.training.work import RunResult, Work

_NUMBERS_AHEAD = 1 << 20  # how many item numbers, or noise values, are drawn for one call into the backend
_LOSSES_OF_PASS = "losses of this pass"


class Trainer:
    """The result is the same however the updates are divided among calls to `advance`."""

    def __init__(
        self, plan: StagePlan, connections: Connections, seed: int, engine: Engine, keeps_gradients: bool = False
    ) -> None:
        self.plan, self._before = plan, connections
        self.update = 0
        self.has_stopped_early = False
        procedure, learning = plan.procedure, plan.procedure.learning
        assert learning is not None
        self._noise, self._descent = Noise(procedure, seed, ("stage", plan.name)), learning.descent
        batch, moments = plan.order.batch, plan.order.batch * int(procedure.lengths.max())
        self._most_at_once = max(1, _NUMBERS_AHEAD // max(batch, moments * self._noise.per_moment))
        if self._noise.on_weights:  # which is drawn anew for each update
            self._most_at_once = 1
        usage = Usage(batch, engine.passes, self._most_at_once * moments, plan.order.batches(0, 1)[0], keeps_gradients)
        self.machine = engine.load(*compile_procedure(procedure, connections, usage), batch)
        self._learning = [learner.matrix for learner in learning.learners]
        below = plan.stage.stop_below
        self._criterion = None if below is None else Criterion(plan, below, connections, engine)
        self._losses_of_pass = np.zeros(0)  # the one that is under way
        self._look_ahead = self._most_at_once  # less after a false alarm, as what is run past one is thrown away

    @property
    def is_finished(self) -> bool:
        return self.has_stopped_early or self.update == self.plan.order.updates

    def advance(self, most: int) -> Work[RunResult]:
        """Make up to `most` updates. Call `check` next."""
        count = min(most, self._most_at_once, self.plan.order.updates - self.update)
        if self._criterion is None:
            return (yield from self._run(count, -np.inf))
        return (yield from self._run_to_criterion(min(count, self._look_ahead), self._criterion))

    def _run_to_criterion(self, count: int, criterion: Criterion) -> Work[RunResult]:
        before = self.save()
        result = yield from self._run(count, criterion.batch_below)
        losses = np.concatenate([self._losses_of_pass, result.losses])
        candidate = criterion.first_candidate(losses)
        if candidate is None:
            self._losses_of_pass = losses[len(losses) - len(losses) % criterion.updates :]
            self._look_ahead = min(2 * self._look_ahead, self._most_at_once)
            return result
        # Keep the weights that met it, by going over the stretch again without the last step.
        made = candidate - len(self._losses_of_pass)
        self.restore(*before)
        if made:
            yield from self._run(made, -np.inf)
        if not criterion.needs_confirming or (yield from criterion.is_met(self.connections().weights)):
            self.update += 1
            self.has_stopped_early = True
        else:
            yield from self._run(1, -np.inf)
        self._losses_of_pass, self._look_ahead = np.zeros(0), 2 * (made + 1)
        return result._replace(losses=result.losses[: made + 1])

    def _run(self, count: int, stop_below: float) -> Work[RunResult]:
        batches = self.plan.order.batches(self.update, count)
        self._noise.draw_for_weights(self.machine)
        if self._noise.per_moment:
            self._noise.draw(self.machine, int(self.plan.procedure.lengths[batches].sum()))
        feeds = self._descent.feeds(np.arange(self.update, self.update + count))
        result = yield Run(self.machine, batches, feeds, stop_below)
        self.update += len(result.losses)
        return result

    def check(self, losses: Array) -> None:
        if not np.isfinite(losses[-1]):
            problem = "the loss is"
        elif self.is_finished and (broken := [n for n in self._learning if not np.isfinite(self.machine[n]).all()]):
            problem = f'the weights of "{broken[0]}" are'
        else:
            return
        raise DivergenceError(
            f'training diverged in stage "{self.plan.name}": at update {self.update} {problem} not finite. '
            "Try a lower rate."
        )

    def connections(self) -> Connections:
        learned = {name: self.machine.read(name) for name in self._learning}
        return Connections(self._before.weights | learned, self._before.masks)

    def gradient(self, projection: str) -> Array:
        """Return the gradient that the last update used, if gradients are kept."""
        return self.machine.read(gradient_name(projection))

    def save(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return all that `restore` needs to go on with the same bits."""
        state = {name: self.machine.read(name) for name in self.machine.program.state}
        if len(self._losses_of_pass):
            state[_LOSSES_OF_PASS] = self._losses_of_pass
        return {"update": self.update, "noise": self._noise.state}, state

    def restore(self, facts: dict[str, Any], state: dict[str, Array]) -> None:
        self.update, self._noise.state = facts["update"], facts["noise"]
        self._losses_of_pass = state.get(_LOSSES_OF_PASS, np.zeros(0))
        for name in self.machine.program.state:
            self.machine.write(name, state[name])
