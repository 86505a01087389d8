"""Running a test: each item once, in order, on a state of its own."""

from dataclasses import replace

import numpy as np

from netspec.analysis.readings import Reading, as_rows, read
from netspec.analysis.series import BLANK, Series
from netspec.arrays import Array
from netspec.backends.machine import Machine, Run
from netspec.formulas.measures import ERROR
from netspec.formulas.parser import Reference
from netspec.program.compile import EVERY_MOMENT, Task, compile_probe, loss_name, signal_name
from netspec.program.forward import Connections
from netspec.program.ops import Rows, moment_of, node_of
from netspec.spec.unit import OUTPUT
from netspec.training.engine import Engine
from netspec.training.noise import Noise
from netspec.training.plan import TestPlan
from netspec.training.weights import damaged
from netspec.training.work import Work

_ACTIVATIONS_AT_ONCE = 1 << 21


def timeout_warning(test: str, measure: str) -> str:
    return f'in "{test}.{measure}", some items had not settled by their last tick, and count as that.'


class Tester:
    def __init__(self, plan: TestPlan, seed: int, engine: Engine) -> None:
        self.plan, self.seed, self.engine = plan, seed, engine
        units = sum(map(plan.scope.network.size, plan.scope.layers))
        moments, longest = int(plan.items.first_moment[-1]), int(plan.items.lengths.max())
        self._capacity = min(moments, max(longest, _ACTIVATIONS_AT_ONCE // units))
        self._instruments = {name: replace(one, device=engine.machine) for name, one in plan.instruments.items()}
        self._layers = list(dict.fromkeys(layer for layer, _ in plan.scope.network.measured(plan.test).values()))
        self._machine: Machine | None = None
        self._units_left = b""
        self.warnings: dict[str, None] = {}

    def run(self, connections: Connections, stage: int, update: int) -> Work[list[Series]]:
        plan, found = self.plan, []
        for number, severity, repeat in plan.trials():
            key = ("test", plan.name, repeat)
            tested = damaged(plan.scope.network, connections, plan.test.lesion, self.seed, key, number)
            readings = yield from self._readings(tested, key)
            is_repeated = plan.test.lesion or plan.test.repeats > 1
            occasion = {
                "stage": stage,
                "update": update,
                "severity": severity,
                "repeat": repeat if is_repeated else BLANK,
            }
            for name, instrument in plan.instruments.items():
                labels = plan.labels[name][0]
                rows = as_rows(instrument, readings[name], labels)
                found.append(Series.of(plan.name, name, labels, occasion | rows))
        return found

    def _readings(self, connections: Connections, key: tuple[str | int, ...]) -> Work[dict[str, list[Reading]]]:
        """Run the items, as many at a time as fit, and read each measure before the next are run."""
        plan, machine = self.plan, self.loaded(connections)
        readings: dict[str, list[Reading]] = {name: [] for name in plan.instruments}
        noise, first_moment = Noise(plan.test, plan.scope, self.seed, key), plan.items.first_moment
        noise.draw_for_weights(machine)
        network = plan.scope.network
        start = {
            layer: np.full(network.size(layer), network.initial(layer)) * connections.present.get(layer, np.ones(1))
            for layer in self._layers
        }
        start = {layer: machine.to_device(state) for layer, state in start.items()}
        first = 0
        while first < len(plan.items):
            stop = int(np.searchsorted(first_moment, first_moment[first] + self._capacity, side="right")) - 1
            noise.draw(machine, int(first_moment[stop] - first_moment[first]))
            yield Run.once(machine, np.arange(first, stop))
            recording = Recording(machine, plan, first, stop, start)
            for name, instrument in self._instruments.items():
                found, has_timed_out = read(instrument, recording, plan.labels[name][1])
                readings[name] += found
                self.warnings |= dict.fromkeys([timeout_warning(plan.name, name)] * has_timed_out)
            if not plan.test.reset:
                start = {layer: recording.activations(layer, first_moment[stop, None] - 1) for layer in start}
            first = stop
        return readings

    def loaded(self, connections: Connections) -> Machine:
        """Return the machine with these weights. It is compiled again only if other units have been removed."""
        plan = self.plan
        units_left = b"".join(
            connections.present[layer].tobytes() for layer in plan.scope.layers if layer in connections.present
        )
        if self._machine is None or units_left != self._units_left:
            batch = max(1, round(self._capacity / plan.items.lengths.mean()))
            task = Task(plan.scope, plan.items, connections, batch, noise_rows=self._capacity)
            program, contents = compile_probe(plan.test, task, self._layers, self.engine.passes)
            self._machine = self.engine.load(program, contents, batch, self._capacity)
            self._units_left = units_left
        machine = self._machine
        for name in machine.program.state:
            machine.write(name, machine.contents.values[name])
        for link in plan.scope.weighted:
            machine.write(link.name, connections.weights[link.name])
        return machine


class Recording:
    """What the network did on items `first` to `stop`."""

    def __init__(self, machine: Machine, plan: TestPlan, first: int, stop: int, start: dict[str, Array]) -> None:
        self._machine, self.first, self.stop, self._start = machine, first, stop, start
        self._offset, self._end = plan.items.first_moment[[first, stop]]
        self._node = self._row_of_moment(EVERY_MOMENT, machine.indices(node_of(EVERY_MOMENT)))
        self._is_opening = np.zeros(self._end - self._offset, bool)
        self._is_opening[plan.items.first_moment[first : stop if plan.test.reset else first + 1] - self._offset] = True

    def _row_of_moment(self, rows: Rows, numbers: Array | None = None) -> Array:
        moments = self._machine.indices(moment_of(rows))
        row = np.zeros(self._end - self._offset, np.int64)
        row[moments - self._offset] = np.arange(len(moments)) if numbers is None else numbers
        return row

    def _rows(self, name: str, rows: Array) -> Array:
        return self._machine[name][self._machine.to_device(rows)].astype(np.float64)

    def activations(self, layer: str, moments: Array) -> Array:
        return self._rows(layer, self._node[moments - self._offset])

    def signal(self, reference: Reference, moments: Array) -> Array:
        if reference.lookup == ERROR or reference.variable not in ("", OUTPUT):
            return self.activations(signal_name(reference), moments)
        return (self._before if reference.lookup else self.activations)(reference.layer, moments)

    def _before(self, layer: str, moments: Array) -> Array:
        earlier = self.activations(layer, np.maximum(moments - 1, self._offset))
        is_opening = self._machine.to_device(self._is_opening[moments - self._offset, None])
        return np.where(is_opening, self._start[layer], earlier)

    def losses(self, layer: str, moments: Array) -> Array:
        rows = self._machine.program.observed[loss_name(layer)].rows
        assert isinstance(rows, Rows)
        return self._rows(loss_name(layer), self._row_of_moment(rows)[moments - self._offset])
