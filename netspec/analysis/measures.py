"""Taking a measure from a recording, and pooling it over ticks. formulas/measures.py says what each kind is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from netspec.analysis.nearest import Candidates
from netspec.analysis.quantity import Quantity
from netspec.analysis.responses import Responses
from netspec.analysis.series import RESPONSE_COLUMN, WORD_COLUMN
from netspec.analysis.windows import Windows
from netspec.arrays import Array
from netspec.backends.machine import Device
from netspec.data.items import TableItems
from netspec.formulas.expression import Expr
from netspec.formulas.measures import IS_NEAREST, TARGET
from netspec.formulas.parser import PREVIOUS, Reference
from netspec.model.items import NONE, Patterns
from netspec.spec.measure import Measure

_POOLS: dict[str, np.ufunc] = {"mean": np.add, "sum": np.add, "max": np.maximum, "min": np.minimum}


class Recording(Protocol):
    """What a network did on some consecutive items. Values come as float64, one row per moment asked for.

    They lie on the backend's device, where NumPy's functions work on them but NumPy's own arrays cannot join them.
    """

    first: int
    stop: int

    def signal(self, reference: Reference, moments: Array) -> Array:
        """Return a layer's activations, a variable, a loss or an error. `previous` begins at its start."""


@dataclass(frozen=True)
class Instrument:
    """A measure, set up for one table."""

    measure: Measure
    items: TableItems
    windows: Windows
    quantity: Quantity
    among: Array | None = None  # the targets that `correct` chooses among, besides the item's own
    responses: Responses | None = None
    reference: Patterns | None = None  # what `representational_similarity` compares the layer with
    words: tuple[dict[str, list[str]], Array] | None = None  # a label, and each event's place in it
    device: type[Device] = Device

    @property
    def value_labels(self) -> dict[str, dict[str, list[str]]]:
        labels = {WORD_COLUMN: self.words and self.words[0], RESPONSE_COLUMN: self.responses and self.responses.labels}
        return {column: own for column, own in labels.items() if own and self.measure.average_by is None}

    @property
    def is_per_unit(self) -> bool:
        return self.measure.kind == "activation" or (self.measure.kind is None and self.quantity.width > 1)

    @cached_property
    def candidates(self) -> Candidates:
        own = self.items.targets[str(self.measure.layer)].vectors
        return Candidates(own if self.among is None else self.among, self.measure.metric or "cosine", self.device)

    def has_timed_out(self, values: Array, first: int) -> bool:
        """Tell whether a `settle` gave a window from `first` its last tick, as it must to one that never settles."""
        lengths = np.diff(self.windows.starts[first : first + len(values) + 1])
        return self.measure.kind == "settle" and bool((values[:, 0] == lengths).any())

    def read(self, recording: Recording, first: int, stop: int) -> Array:
        """Return the values of windows `first` to `stop`, as [window, unit]."""
        starts = self.windows.starts[first : stop + 1]
        moments, starts = self.windows.moments[starts[0] : starts[-1]], starts - starts[0]
        quantity, to_device = self.quantity, self.device.to_device
        given: dict[Expr, Array] = {
            symbol: to_device(values[moments, None]) for symbol, values in quantity.columns.items()
        }
        given |= {symbol: self._signal(recording, reference, moments) for reference, symbol in quantity.signals.items()}
        values = self.device.to_host(quantity.values(given))
        if self.measure.kind == "settle":
            return _ticks_to_settle(~(values[:, 0] <= self.measure.below), starts)[:, None]
        if self.measure.when:
            return self._first_ticks((values[:, 0] != 0) & ~np.isnan(values[:, 0]), moments, starts)[:, None]
        pooled = _POOLS[self.measure.pool].reduceat(values, starts[:-1])
        return pooled / np.diff(starts)[:, None] if self.measure.pool == "mean" else pooled

    def _signal(self, recording: Recording, reference: Reference, moments: Array) -> Array:
        layer, items = reference.layer, self.items
        if reference.lookup == TARGET and (source := items.layer_targets.get(layer)):
            return recording.signal(Reference(source.layer), items.later_moments(source.ahead)[moments])
        if reference.lookup == TARGET:
            return self.device.to_device(self._targets(layer, moments)).astype(np.float64)
        if reference.lookup == IS_NEAREST:
            with np.errstate(all="ignore"):  # the cosine with a silent layer is NaN, and is reported as that
                outputs = recording.signal(Reference(layer), moments)
                return self.candidates.own_is_nearest(outputs, self._targets(layer, moments)).reshape(-1, 1)
        if reference.lookup == PREVIOUS and self.measure.per == "event":
            moments = items.first_moment_of_event[items.event_of_moment[moments]]
        return recording.signal(reference, moments)

    def _targets(self, layer: str, moments: Array) -> Array:
        """Return the targets, with NaN on the units that have none or are clamped."""
        targets, clamps = self.items.targets[layer], self.items.inputs.get(layer)
        given = targets.vectors[targets.of_event[self.items.event_of_moment[moments]]]
        if clamps is None or not clamps.has_missing_units:
            return given
        numbers = self.items.at_moments(clamps)[moments]
        return np.where((numbers == NONE)[:, None] | np.isnan(clamps.vectors[numbers]), given, np.nan)

    def _first_ticks(self, holds: Array, moments: Array, starts: Array) -> Array:
        """Return each window's first tick that holds, counted within its item or its event, or NaN if none does."""
        openings = self.items.first_moment if self.measure.event is None else self.items.first_moment_of_event
        tick = 1 + moments - openings[np.searchsorted(openings, moments, side="right") - 1]
        return np.fmin.reduceat(np.where(holds, tick, np.nan), starts[:-1])


def _ticks_to_settle(is_moving: Array, starts: Array) -> Array:
    """Find the first still tick after movement began: a layer behind a delay is still before its input arrives."""
    lengths = np.diff(starts)
    tick = np.arange(len(is_moving)) - np.repeat(starts[:-1], lengths) + 1
    has_stopped = ~is_moving & np.roll(is_moving, 1) & (tick > 1)
    stopped_at = np.minimum.reduceat(np.where(has_stopped, tick, np.repeat(lengths, lengths)), starts[:-1])
    return np.where(np.logical_or.reduceat(is_moving, starts[:-1]), stopped_at, 1).astype(np.float64)
