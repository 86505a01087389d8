"""Running a test: each item once, in order, on a state of its own."""

from collections.abc import Iterator

import numpy as np

from netspec.analysis.measures import Instrument, silhouettes
from netspec.analysis.series import BLANK, Series, label_name
from netspec.backends.machine import Machine
from netspec.data.arrays import distinct_rows, numbered
from netspec.formulas.evaluate import Array
from netspec.program.compile import EVERY_MOMENT, Task, compile_probe, loss_name
from netspec.program.forward import Connections
from netspec.program.ops import Rows, moment_of, node_of
from netspec.training.engine import Engine
from netspec.training.noise import Noise
from netspec.training.plan import TestPlan
from netspec.training.weights import damaged

_ACTIVATIONS_AT_ONCE = 1 << 21


class Tester:
    def __init__(self, plan: TestPlan, seed: int, engine: Engine) -> None:
        self.plan, self.seed, self.engine = plan, seed, engine
        units = sum(map(plan.scope.network.size, plan.scope.layers))
        moments, longest = int(plan.items.first_moment[-1]), int(plan.items.lengths.max())
        self._capacity = min(moments, max(longest, _ACTIVATIONS_AT_ONCE // units))
        self._machine: Machine | None = None
        self._units_left = b""
        self.warnings: dict[str, None] = {}

    def run(self, connections: Connections, stage: int, update: int) -> list[Series]:
        plan, found = self.plan, []
        for number, severity, repeat in plan.trials():
            key = ("test", plan.name, repeat)
            tested = damaged(plan.scope.network, connections, plan.test.lesion, self.seed, key, number)
            readings: dict[str, list[dict[str, Array]]] = {name: [] for name in plan.instruments}
            for recording in self.recordings(tested, key):
                for name, instrument in plan.instruments.items():
                    readings[name] += _read(instrument, recording, plan.labels[name][1])
            is_repeated = plan.test.lesion or plan.test.repeats > 1
            occasion = {
                "stage": stage,
                "update": update,
                "severity": severity,
                "repeat": repeat if is_repeated else BLANK,
            }
            for name, instrument in plan.instruments.items():
                found.append(
                    Series.of(
                        plan.name,
                        name,
                        plan.labels[name][0],
                        occasion | _by_unit(instrument, readings[name], plan.labels[name][0]),
                    )
                )
                if instrument.has_timed_out(found[-1].columns["value"]):
                    self.warnings[
                        f'in "{plan.name}.{name}", some items had not settled by their last tick, and count as that.'
                    ] = None
        return found

    def recordings(self, connections: Connections, key: tuple[str | int, ...]) -> Iterator["Recording"]:
        """Run the items, as many at a time as fit. Each recording is good until the next is asked for."""
        plan, machine = self.plan, self._loaded(connections)
        noise, first_moment = Noise(plan.test, plan.scope, self.seed, key), plan.items.first_moment
        network = plan.scope.network
        start = {
            layer: np.full(network.size(layer), network.initial(layer)) * connections.present.get(layer, np.ones(1))
            for layer in (measure.layer for measure in plan.test.measures.values())
        }
        first = 0
        while first < len(plan.items):
            stop = int(np.searchsorted(first_moment, first_moment[first] + self._capacity, side="right")) - 1
            noise.draw(machine, int(first_moment[stop] - first_moment[first]))
            machine.run(np.arange(first, stop)[None, None], np.zeros((1, 1, 0)))
            recording = Recording(machine, plan, first, stop, start)
            yield recording
            if not plan.test.reset:
                start = {layer: recording.activations(layer, first_moment[stop, None] - 1) for layer in start}
            first = stop

    def _loaded(self, connections: Connections) -> Machine:
        """Return the machine with these weights. It is compiled again only if other units have been removed."""
        plan = self.plan
        units_left = b"".join(
            connections.present[layer].tobytes() for layer in plan.scope.layers if layer in connections.present
        )
        if self._machine is None or units_left != self._units_left:
            batch = max(1, round(self._capacity / plan.items.lengths.mean()))
            task = Task(plan.scope, plan.items, connections, batch, noise_rows=self._capacity)
            layers = [measure.layer for measure in plan.test.measures.values()]
            program, contents = compile_probe(plan.test, task, layers, self.engine.passes, plan.test.scored_layers)
            self._machine = self.engine.load(program, contents, batch, self._capacity)
            self._units_left = units_left
        machine = self._machine
        for name in machine.program.state:
            machine[name][0] = machine.networks[0].values[name]
        for link in plan.scope.links:
            if link.is_weighted:
                machine[link.name][0] = connections.weights[link.name]
        return machine


class Recording:
    """What the network did on items `first` to `stop`."""

    def __init__(self, machine: Machine, plan: TestPlan, first: int, stop: int, start: dict[str, Array]) -> None:
        self._machine, self.first, self.stop, self._start = machine, first, stop, start
        self._offset, self._end = plan.items.first_moment[[first, stop]]
        self._node = self._row_of_moment(EVERY_MOMENT, machine.indices(node_of(EVERY_MOMENT), 0))
        self._is_opening = np.zeros(self._end - self._offset, bool)
        self._is_opening[plan.items.first_moment[first : stop if plan.test.reset else first + 1] - self._offset] = True

    def _row_of_moment(self, rows: Rows, numbers: Array | None = None) -> Array:
        moments = self._machine.indices(moment_of(rows), 0)
        row = np.zeros(self._end - self._offset, np.int64)
        row[moments - self._offset] = np.arange(len(moments)) if numbers is None else numbers
        return row

    def activations(self, layer: str, moments: Array) -> Array:
        return self._machine[layer][0][self._node[moments - self._offset]].astype(np.float64)

    def before(self, layer: str, moments: Array) -> Array:
        earlier = self.activations(layer, np.maximum(moments - 1, self._offset))
        return np.where(self._is_opening[moments - self._offset, None], self._start[layer], earlier)

    def losses(self, layer: str, moments: Array) -> Array:
        rows = self._machine.program.observed[loss_name(layer)].rows
        assert isinstance(rows, Rows)
        return self._machine[loss_name(layer)][0][self._row_of_moment(rows)[moments - self._offset]].astype(np.float64)


def _read(instrument: Instrument, recording: Recording, place_of_item: Array) -> list[dict[str, Array]]:
    windows, measure = instrument.windows, instrument.measure
    first, stop = np.searchsorted(windows.item, [recording.first, recording.stop])
    if first == stop:
        return []
    item, event, tick = place_of_item[windows.item[first:stop]], windows.event[first:stop], windows.tick[first:stop]
    reading = {"item": item, "event": event, "tick": tick, "value": instrument.read(recording, first, stop)}
    if measure.average_by is None:
        return [reading]
    # A time course is averaged tick by tick, or event by event; anything else has one value for each group.
    blank, by = np.full(len(item), BLANK), measure.per if measure.at == "every" else None
    if measure.event is not None:  # line the items up on that event
        items = instrument.items
        tick = (
            1
            + (opening := windows.moments[windows.starts[first:stop]])
            - items.first_moment_of_event[items.event_of_moment[opening]]
        )
        by = "tick" if by == "tick" else None
    timing = {"event": event if by == "event" else blank, "tick": tick if by == "tick" else blank}
    return [_summed(reading | timing | {"count": np.ones(len(item))})]


def _summed(reading: dict[str, Array]) -> dict[str, Array]:
    keys, group = distinct_rows(np.column_stack([reading["item"], reading["event"], reading["tick"]]))
    sums = np.zeros((len(keys), reading["value"].shape[1]))
    np.add.at(sums, group, reading["value"])
    order = np.lexsort(keys.T[::-1])
    summed = dict(zip(("item", "event", "tick"), keys.T, strict=True)) | {
        "value": sums,
        "count": np.bincount(group, reading["count"]),
    }
    return {key: column[order] for key, column in summed.items()}


def _by_unit(
    instrument: Instrument, readings: list[dict[str, Array]], labels: dict[str, list[str]]
) -> dict[str, Array]:
    """Join the readings, and lay them out with one value to a row."""
    reading = {key: np.concatenate([piece[key] for piece in readings]) for key in readings[0]}
    if "count" in reading:
        reading = _summed(reading)
        reading["value"] /= reading["count"][:, None]
    if (column := instrument.measure.groups) is not None:
        groups, values = (
            numbered(np.array(labels[label_name(column)]))[1][reading["item"]],
            np.zeros(len(reading["item"])),
        )
        when = distinct_rows(np.column_stack([reading["event"], reading["tick"]]))[1] * (
            instrument.measure.at == "every"
        )
        for together in (when == moment for moment in np.unique(when)):
            values[together] = silhouettes(reading["value"][together], groups[together])
        reading["value"] = values[:, None]
    rows, units = reading["value"].shape
    unit = np.tile(np.arange(units), rows) if instrument.measure.kind == "activation" else np.full(rows, BLANK)
    return {key: np.repeat(reading[key], units) for key in ("item", "event", "tick")} | {
        "unit": unit,
        "value": reading["value"].ravel(),
    }
