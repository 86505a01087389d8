"""What is presented to a network: items made of events, which last for ticks.

One tick of one item is called a moment. Events and moments are numbered over all the items.
"""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netspec.arrays import Array, distinct_rows, starts_of, unpack

NONE = -1  # in place of a vector's number: this event has no input, or no target


@dataclass(frozen=True)
class Patterns:
    """The vectors that one layer is given, and which of them each event has."""

    vectors: Array  # [vector, unit]; NaN marks a unit without a value
    of_event: Array
    during: Array | None = None  # [event, 2]: its first and last tick that have the vector, from 1

    @cached_property
    def has_missing_units(self) -> bool:
        return self.vectors.dtype.kind == "f" and bool(np.isnan(self.vectors).any())

    @property
    def is_complete(self) -> bool:
        return not self.has_missing_units and self.during is None and bool((self.of_event != NONE).all())

    @cached_property
    def is_binary(self) -> bool:
        return self.vectors.dtype.kind != "f" or not ((self.vectors > 0) & (self.vectors != 1)).any()


class LayerTarget(NamedTuple):
    """A target that is a layer's activity, so many events on."""

    layer: str
    ahead: int


@dataclass(frozen=True)
class Items:
    inputs: dict[str, Patterns]
    targets: dict[str, Patterns]
    events: Array  # per item, how many
    ticks: Array  # per event
    grace: Array  # per event
    _: KW_ONLY
    layer_targets: dict[str, LayerTarget] = field(default_factory=dict)  # their patterns say only when there is one
    restarts: Array | None = None  # the events, within items, that begin from the initial state
    phase_ends: dict[str, Array] = field(default_factory=dict)  # each phase's last event in each item

    def __len__(self) -> int:
        return len(self.events)

    @cached_property
    def first_event(self) -> Array:
        """Per item, and then the total."""
        return starts_of(self.events)

    @cached_property
    def first_moment_of_event(self) -> Array:
        return starts_of(self.ticks)

    @cached_property
    def first_moment(self) -> Array:
        return self.first_moment_of_event[self.first_event]

    @property
    def moments(self) -> int:
        return int(self.first_moment[-1])

    @cached_property
    def lengths(self) -> Array:
        """Per item, in ticks."""
        return np.diff(self.first_moment)

    @cached_property
    def event_of_moment(self) -> Array:
        return np.repeat(np.arange(len(self.ticks), dtype=np.int32), self.ticks)

    def at_moments(self, patterns: Patterns) -> Array:
        """Return the number of each moment's vector, or NONE."""
        numbers = patterns.of_event.astype(np.int32)[self.event_of_moment]
        if patterns.during is not None:
            tick, (first, last) = 1 + unpack(self.ticks)[1], patterns.during[self.event_of_moment].T
            numbers[(tick < first) | (tick > last)] = NONE
        return numbers

    def later_moments(self, events: int) -> Array:
        """Return for each moment the same tick so many events on, or that event's last tick if it is shorter."""
        event, tick = unpack(self.ticks)
        later = np.minimum(event + events, len(self.ticks) - 1)
        return self.first_moment_of_event[later] + np.minimum(tick, self.ticks[later] - 1)

    def targeted(self, layer: str) -> Array:
        """Return which moments have a target for some unit of a layer that is not clamped."""
        targets = self.at_moments(self.targets[layer])
        if layer not in self.inputs:
            return targets != NONE
        clamps = self.at_moments(self.inputs[layer])
        both = np.flatnonzero((targets != NONE) & (clamps != NONE))
        pairs, pair = distinct_rows(np.column_stack([clamps[both], targets[both]]))
        clamp, target = self.inputs[layer].vectors[pairs[:, 0]], self.targets[layer].vectors[pairs[:, 1]]
        has_target = targets != NONE
        has_target[both] = ((np.isnan(clamp) & ~np.isnan(target)).sum(axis=1) > 0)[pair]
        return has_target

    def past_grace(self) -> Array:
        """Return which moments come after their event's grace."""
        event = self.event_of_moment
        return np.arange(len(event)) >= (self.first_moment_of_event[:-1] + self.grace)[event]

    def scored(self, layer: str) -> Array:
        """Return which moments carry error on a layer: those with a target, once the grace is over."""
        return self.past_grace() & self.targeted(layer)

    def released(self) -> list[str]:
        """Return the clamped layers that some event leaves unclamped."""
        return [layer for layer, patterns in self.inputs.items() if not patterns.is_complete]


@dataclass(frozen=True)
class Queries:
    """Questions put to each item's state. They are items of one moment, and those for one item lie together."""

    items: Items
    first: Array  # per item that they are put to
    count: Array
    feedback: Array | None = None  # per query: the factor on the error that it sends to the layers that run once
