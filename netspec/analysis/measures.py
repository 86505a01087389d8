"""Taking a measure from a recording, and pooling it over ticks. formulas/measures.py says what each kind is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from netspec.analysis.nearest import Candidates
from netspec.analysis.windows import Windows
from netspec.arrays import Array
from netspec.backends.machine import Device
from netspec.data.bindings import NONE
from netspec.data.items import Items
from netspec.formulas.measures import MEASURES
from netspec.spec.measure import Measure


class Recording(Protocol):
    """What a network did on some consecutive items. Values come as float64, one row per moment asked for.

    They lie on the backend's device, where NumPy's functions work on them but NumPy's own arrays cannot join them.
    """

    first: int
    stop: int

    def activations(self, layer: str, moments: Array) -> Array: ...

    def before(self, layer: str, moments: Array) -> Array:
        """Return the activations one tick earlier, which on an item's first tick is the state it starts from."""

    def losses(self, layer: str, moments: Array) -> Array: ...


@dataclass(frozen=True)
class Instrument:
    """A measure, set up for one table."""

    measure: Measure
    items: Items
    windows: Windows
    among: Array | None = None  # the targets that `correct` chooses among, besides the item's own
    device: type[Device] = Device

    @cached_property
    def candidates(self) -> Candidates:
        own = self.items.targets[self.measure.layer].vectors
        return Candidates(own if self.among is None else self.among, self.measure.metric or "cosine", self.device)

    def has_timed_out(self, values: Array, first: int) -> bool:
        """Tell whether a `settle` gave a window from `first` its last tick, as it must to one that never settles."""
        lengths = np.diff(self.windows.starts[first : first + len(values) + 1])
        return self.measure.kind == "settle" and bool((values[:, 0] == lengths).any())

    def read(self, recording: Recording, first: int, stop: int) -> Array:
        """Return the values of windows `first` to `stop`, as [window, unit]."""
        starts = self.windows.starts[first : stop + 1]
        moments, starts = self.windows.moments[starts[0] : starts[-1]], starts - starts[0]
        with np.errstate(all="ignore"):  # the cosine with a silent layer is NaN, and is reported as that
            found = MEASURES[self.measure.kind].function(_Ticks(self, recording, moments))
        values = self.device.to_host(found).reshape(len(moments), -1)
        if self.measure.kind == "settle":
            return _ticks_to_settle(~(values[:, 0] <= self.measure.below), starts)[:, None]
        if self.measure.pool == "mean":
            return np.add.reduceat(values, starts[:-1]) / np.diff(starts)[:, None]
        return (np.maximum if self.measure.pool == "max" else np.minimum).reduceat(values, starts[:-1])


class _Ticks:
    def __init__(self, instrument: Instrument, recording: Recording, moments: Array) -> None:
        self._instrument, self._recording, self._moments = instrument, recording, moments
        self._items, self._layer = instrument.items, instrument.measure.layer

    def y(self) -> Array:
        return self._recording.activations(self._layer, self._moments)

    def before(self) -> Array:
        opening = self._items.first_moment_of_event[self._items.event_of_moment[self._moments]]
        return self._recording.before(
            self._layer, opening if self._instrument.measure.per == "event" else self._moments
        )

    def _given(self) -> Array:
        """Return the targets, with NaN on the units that have none or are clamped."""
        items, events = self._items, self._items.event_of_moment[self._moments]
        targets, clamps = items.targets[self._layer], items.inputs.get(self._layer)
        given = targets.vectors[targets.of_event[events]]
        if clamps is None or not clamps.has_missing_units:
            return given
        numbers = items.at_moments(clamps)[self._moments]
        return np.where((numbers == NONE)[:, None] | np.isnan(clamps.vectors[numbers]), given, np.nan)

    def target(self) -> Array:
        return self._instrument.device.to_device(self._given()).astype(np.float64)

    def loss(self) -> Array:
        return self._recording.losses(self._layer, self._moments)

    def is_nearest_to_target(self) -> Array:
        return self._instrument.candidates.own_is_nearest(self.y(), self._given())


def silhouettes(patterns: Array, groups: Array) -> Array:
    """Return (b - a) / max(a, b) for each pattern, or 0 for one that is alone in its group.

    a is its mean distance to the rest of its own group, and b that to the nearest other group.
    """
    from scipy.spatial.distance import cdist

    members = groups[:, None] == np.unique(groups)
    blocks = np.array_split(patterns, 1 + len(patterns) ** 2 // 2**22)
    sums, sizes = np.concatenate([cdist(block, patterns) @ members for block in blocks]), members.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        own = (sums / (sizes - 1))[members]
        other = np.where(members, np.inf, sums / sizes).min(axis=1)
        return np.where(members @ sizes > 1, (other - own) / np.maximum(own, other), 0)


def _ticks_to_settle(is_moving: Array, starts: Array) -> Array:
    """Find the first still tick after movement began: a layer behind a delay is still before its input arrives."""
    lengths = np.diff(starts)
    tick = np.arange(len(is_moving)) - np.repeat(starts[:-1], lengths) + 1
    has_stopped = ~is_moving & np.roll(is_moving, 1) & (tick > 1)
    stopped_at = np.minimum.reduceat(np.where(has_stopped, tick, np.repeat(lengths, lengths)), starts[:-1])
    return np.where(np.logical_or.reduceat(is_moving, starts[:-1]), stopped_at, 1).astype(np.float64)
