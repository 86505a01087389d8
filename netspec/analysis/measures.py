"""The measures. To add one, write its function here and name it in spec/measure.py."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from netspec.analysis.nearest import Candidates
from netspec.analysis.windows import Windows
from netspec.backends.machine import Device
from netspec.data.items import Items
from netspec.formulas.evaluate import Array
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

    def targets(self, moments: Array) -> Array:
        patterns = self.items.targets[self.measure.layer]
        return patterns.vectors[patterns.of_event[self.items.event_of_moment[moments]]]

    def read(self, recording: Recording, first: int, stop: int) -> Array:
        """Return the values of windows `first` to `stop`, as [window, unit]."""
        starts = self.windows.starts[first : stop + 1]
        moments, starts = self.windows.moments[starts[0] : starts[-1]], starts - starts[0]
        with np.errstate(all="ignore"):  # the cosine with a silent layer is NaN, and is reported as that
            values = self.device.to_host(MEASURES[self.measure.kind](self, recording, moments)).reshape(
                len(moments), -1
            )
        if self.measure.kind == "settle":
            return _ticks_to_settle(values[:, 0], starts)[:, None]
        if self.measure.pool == "mean":
            return np.add.reduceat(values, starts[:-1]) / np.diff(starts)[:, None]
        return (np.maximum if self.measure.pool == "max" else np.minimum).reduceat(values, starts[:-1])


def cosine(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b) / np.sqrt(np.einsum("ij,ij->i", a, a) * np.einsum("ij,ij->i", b, b))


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


def _activation(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    return recording.activations(instrument.measure.layer, moments)


def _target(instrument: Instrument, moments: Array) -> Array:
    return instrument.device.to_device(instrument.targets(moments)).astype(np.float64)


def _mean(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    return _activation(instrument, recording, moments).mean(axis=1)


def _change(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    items, measure = instrument.items, instrument.measure
    since = items.first_moment_of_event[items.event_of_moment[moments]] if measure.per == "event" else moments
    return 1 - cosine(_activation(instrument, recording, moments), recording.before(measure.layer, since))


def _error(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    return recording.losses(instrument.measure.layer, moments)


def _similarity(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    target = _target(instrument, moments)
    return cosine(np.where(np.isnan(target), 0, _activation(instrument, recording, moments)), np.nan_to_num(target))


def _correct(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    return instrument.candidates.own_is_nearest(
        _activation(instrument, recording, moments), instrument.targets(moments)
    )


def _surprisal(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    return -np.log2(np.nansum(_activation(instrument, recording, moments) * _target(instrument, moments), axis=1))


def _entropy(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    y = _activation(instrument, recording, moments)
    return -np.where(y == 0, 0, y * np.log2(y)).sum(axis=1)


def _is_moving(instrument: Instrument, recording: Recording, moments: Array) -> Array:
    movement = _activation(instrument, recording, moments) - recording.before(instrument.measure.layer, moments)
    return ~(np.abs(movement).max(axis=1) <= instrument.measure.below)


def _ticks_to_settle(is_moving: Array, starts: Array) -> Array:
    """Find the first still tick after movement began: a layer behind a delay is still before its input arrives."""
    lengths = np.diff(starts)
    tick = np.arange(len(is_moving)) - np.repeat(starts[:-1], lengths) + 1
    has_stopped = ~is_moving & np.roll(is_moving, 1) & (tick > 1)
    stopped_at = np.minimum.reduceat(np.where(has_stopped, tick, np.repeat(lengths, lengths)), starts[:-1])
    return np.where(np.logical_or.reduceat(is_moving, starts[:-1]), stopped_at, 1).astype(np.float64)


MEASURES: dict[str, Callable[[Instrument, Recording, Array], Array]] = {
    "activation": _activation,
    "mean": _mean,
    "change": _change,
    "error": _error,
    "similarity": _similarity,
    "correct": _correct,
    "surprisal": _surprisal,
    "entropy": _entropy,
    "settle": _is_moving,
    "silhouette": _activation,  # the patterns are compared once all have been read
}
