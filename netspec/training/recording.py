"""Reading what a machine did on some items of a test."""

import numpy as np

from netspec.analysis.measures import Recording
from netspec.arrays import Array
from netspec.backends.machine import Machine
from netspec.data.items import TableItems
from netspec.data.queries import AskedItems
from netspec.formulas.measures import ERROR, LOSS
from netspec.formulas.parser import Reference
from netspec.model.items import Items
from netspec.model.network import OUTPUT
from netspec.model.procedure import Procedure
from netspec.program.compile import EVERY_MOMENT, ring_places, signal_name
from netspec.program.ops import NODES, Rows, moment_of, node_of


class MachineRecording:
    """It covers items `first` to `stop`. `start` has each layer's activations on the tick before the first."""

    def __init__(
        self,
        machine: Machine,
        procedure: Procedure,
        first: int,
        stop: int,
        start: dict[str, Array],
        moments_per_run: int,
    ) -> None:
        self._machine, self._procedure, self.first, self.stop, self._start = machine, procedure, first, stop, start
        self._offset, self._end = procedure.first_moment[[first, stop]]
        self._moments_per_run = moments_per_run
        self._first_rows: dict[Rows | int, Array] = {}

    def seen_as(self, items: TableItems) -> Recording:
        return self if items is self._procedure.items else _View(self, self._procedure.items, items)

    def signal(self, reference: Reference, moments: Array, queries: Array | int = 0) -> Array:
        """`queries` says which of each moment's queries is meant, for a layer that runs once for each."""
        layer = reference.layer
        if reference.lookup in (ERROR, LOSS) or reference.variable not in ("", OUTPUT):
            return self._values(signal_name(reference), layer, moments, queries)
        if not reference.lookup:
            return self._values(layer, layer, moments, queries)
        resets = self._procedure.reset or self._procedure.network.layers[layer].runs_per_query
        is_opening = np.isin(moments, self._procedure.first_moment[self.first : self.stop] if resets else self._offset)
        earlier = self._values(layer, layer, np.where(is_opening, moments, moments - 1), queries)
        return np.where(self._machine.to_device(is_opening[:, None]), self._start[layer], earlier)

    def _values(self, name: str, layer: str, moments: Array, queries: Array | int) -> Array:
        is_by_query, kind = (
            self._procedure.network.layers[layer].runs_per_query,
            self._machine.program.observed[name].rows,
        )
        if isinstance(kind, int):
            rows = ring_places(self._procedure, self._moments_per_run, moments, is_by_query)[0]
        else:
            rows = self._first_row(kind)[moments - self._offset]
        return self._machine[name][self._machine.to_device(rows + queries if is_by_query else rows)].astype(np.float64)

    def _first_row(self, kind: Rows) -> Array:
        """Return each moment's first row, in a buffer that has this set of rows."""
        if kind not in self._first_rows:
            moments = self._machine.indices(moment_of(EVERY_MOMENT if kind == NODES else kind))
            rows = self._machine.indices(node_of(EVERY_MOMENT)) if kind == NODES else np.arange(len(moments))
            is_first = np.diff(moments, prepend=-1) != 0
            self._first_rows[kind] = np.zeros(self._end - self._offset, np.int64)
            self._first_rows[kind][moments[is_first] - self._offset] = rows[is_first]
        return self._first_rows[kind]


class _View:
    """A recording as a measure sees it: without the phases that follow the measuring, or once for each query."""

    def __init__(self, recording: MachineRecording, run: Items, seen: TableItems) -> None:
        self._recording, self._run, self._seen = recording, run, seen
        self._of_item = seen.of_item if isinstance(seen, AskedItems) else np.arange(len(seen))
        self.first, self.stop = np.searchsorted(self._of_item, [recording.first, recording.stop]).tolist()

    def signal(self, reference: Reference, moments: Array) -> Array:
        seen = self._seen
        item = np.searchsorted(seen.first_moment, moments, side="right") - 1
        as_run = self._run.first_moment[self._of_item[item]] + moments - seen.first_moment[item]
        return self._recording.signal(reference, as_run, seen.of_query[item] if isinstance(seen, AskedItems) else 0)
