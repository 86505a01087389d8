"""Running a test: each item once, in order, on a state of its own."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from netspec.analysis.readings import Reading, as_rows, read
from netspec.analysis.series import BLANK, Series
from netspec.arrays import Array, starts_of
from netspec.backends.machine import Machine, Run
from netspec.digests import digest
from netspec.formulas.parser import Reference
from netspec.model.network import Connections
from netspec.program.compile import Usage, compile_procedure
from netspec.program.ops import Keep
from netspec.program.update import restored_name
from netspec.training.engine import Engine
from netspec.training.noise import Noise
from netspec.training.plan import TestPlan
from netspec.training.recording import MachineRecording
from netspec.training.weights import damaged
from netspec.training.work import Work

_ACTIVATIONS_AT_ONCE = 1 << 21
_MOMENTS_LEARNED_AT_ONCE = 2048  # on a GPU, each update of a test that learns goes through all that are recorded


def timeout_warning(test: str, measure: str) -> str:
    return f'in "{test}.{measure}", some items had not settled by their last tick, and count as that.'


class Tester:
    def __init__(self, plan: TestPlan, seed: int, engine: Engine) -> None:
        self.plan, self.seed, self.engine = plan, seed, engine
        procedure = plan.procedure
        queries = int(procedure.queries.count.max()) if procedure.queries else 1
        units = sum(
            layer.size * (queries if layer.runs_per_query else 1) for layer in procedure.network.layers.values()
        )
        at_once = min(_ACTIVATIONS_AT_ONCE // units, _MOMENTS_LEARNED_AT_ONCE if procedure.learning else np.inf)
        self._capacity = int(min(procedure.items.moments, max(procedure.lengths.max(), at_once)))
        self._instruments = {name: replace(one, device=engine.machine) for name, one in plan.instruments.items()}
        self._machine: Machine | None = None
        self._masks = ""
        self.warnings: dict[str, None] = {}

    def run(self, connections: Connections, stage: int, update: int) -> Work[list[Series]]:
        plan, found = self.plan, []
        for number, severity, repeat in plan.trials():
            key = ("test", plan.name, repeat)
            tested = damaged(plan.scope.network, connections, plan.lesion, self.seed, key, number)
            readings = yield from self._readings(tested, key)
            occasion = {
                "stage": stage,
                "update": update,
                "severity": severity,
                "repeat": repeat if plan.is_repeated else BLANK,
            }
            for name, instrument in plan.instruments.items():
                rows = as_rows(instrument, readings[name], plan.labels[name][0])
                found.append(plan.empty_series[name].filled(occasion | rows))
        return found

    def _readings(self, connections: Connections, key: tuple[str | int, ...]) -> Work[dict[str, list[Reading]]]:
        """Run the items, as many at a time as fit, and read each measure before the next are run."""
        plan, procedure, machine = self.plan, self.plan.procedure, self.loaded(connections)
        readings: dict[str, list[Reading]] = {name: [] for name in plan.instruments}
        noise, first_moment = Noise(procedure, self.seed, key), procedure.first_moment
        noise.draw_for_weights(machine)
        layers = {name: procedure.network.layers[name] for name, _ in procedure.recorded.values()}
        start = {
            name: machine.to_device(np.full(layer.size, layer.initial) * connections.masks.get(name, np.ones(1)))
            for name, layer in layers.items()
        }
        first = 0
        while first < len(procedure.items):
            stop = int(np.searchsorted(first_moment, first_moment[first] + self._capacity, side="right")) - 1
            noise.draw(machine, int(first_moment[stop] - first_moment[first]))
            yield self._run_of(machine, first, stop)
            recording = MachineRecording(machine, procedure, first, stop, start, self._capacity)
            for name, instrument in self._instruments.items():
                found, has_timed_out = read(instrument, recording.seen_as(instrument.items), plan.labels[name][1])
                readings[name] += found
                if has_timed_out:
                    self.warnings[timeout_warning(plan.name, name)] = None
            if not procedure.reset:
                running_on = (name for name, layer in layers.items() if not layer.runs_per_query)
                start = start | {
                    name: recording.signal(Reference(name), first_moment[stop, None] - 1) for name in running_on
                }
            first = stop
        return readings

    def _run_of(self, machine: Machine, first: int, stop: int) -> Run:
        """Return one batch of the items or, if the test learns, an update for each."""
        if self.plan.procedure.learning is None:
            return Run.once(machine, np.arange(first, stop))
        for op in machine.program.ops():
            if isinstance(op, Keep):
                machine.arrays[op.out][...] = 0
        return Run(machine, np.arange(first, stop)[:, None], self._feeds[first:stop])

    @cached_property
    def _feeds(self) -> Array:
        """Updates are counted from the last restoring, and only for the items that teach."""
        learning = self.plan.procedure.learning
        assert learning is not None and learning.gates is not None
        teaches, restores = learning.gates
        taught = starts_of(teaches)[:-1]
        done = taught - np.maximum.accumulate(np.where(np.roll(restores, 1), taught, 0))
        return np.column_stack([learning.descent.feeds(done), teaches, restores])

    def loaded(self, connections: Connections) -> Machine:
        """Return the machine with these weights. It is compiled again only if a mask that it reads has changed."""
        procedure, learning = self.plan.procedure, self.plan.procedure.learning
        learners = [learner.matrix for learner in learning.learners] if learning else []
        masked = (*procedure.network.layers, *procedure.weight_noise, *(procedure.network.matrices if learning else ()))
        masks = digest([connections.masks.get(name) for name in masked])
        if self._machine is None or masks != self._masks:
            batch = 1 if learning else max(1, round(self._capacity / procedure.lengths.mean()))
            program, contents = compile_procedure(
                procedure, connections, Usage(batch, self.engine.passes, self._capacity)
            )
            self._machine = self.engine.load(program, contents, batch, None if learning else self._capacity)
            self._masks = masks
        machine = self._machine
        for name in machine.program.state:
            machine.write(name, machine.contents.values.get(name, np.zeros(machine[name].shape)))
        for name in procedure.network.matrices:
            machine.write(name, connections.weights[name])
        for name in learners:
            machine.write(restored_name(name), connections.weights[name])
        return machine
