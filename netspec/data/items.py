"""A table as a stage or test presents it: items made of events, which last for ticks.

One tick of one item is called a moment. Events and moments are numbered over the whole table.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from netspec.arrays import Array, distinct_rows, starts_of, unpack
from netspec.data.bindings import HELD, NONE, Sequences, bind, bound_columns, numbers_per_event
from netspec.data.computed import parameter_columns, scale_by_moment
from netspec.data.fixed_weights import fixed_weights
from netspec.data.materials import Materials
from netspec.data.table import Table
from netspec.errors import InputError
from netspec.limits import ITEM_ACTIVATIONS, TICKS
from netspec.spec.data import FromColumn
from netspec.spec.procedure import Presentation, Stage
from netspec.spec.tree import place


@dataclass(frozen=True)
class Patterns:
    """The vectors that one layer is given, and which of them each event has."""

    source: Sequences
    of_event: Array
    during: tuple[int, int] | None = None  # the ticks of each event, from 1, outside which there is no vector

    @property
    def vectors(self) -> Array:
        return self.source.vectors

    @cached_property
    def has_missing_units(self) -> bool:
        return self.vectors.dtype.kind == "f" and bool(np.isnan(self.vectors).any())

    @property
    def is_complete(self) -> bool:
        return not (self.has_missing_units or self.during) and bool((self.of_event != NONE).all())

    @cached_property
    def is_binary(self) -> bool:
        return self.vectors.dtype.kind != "f" or not ((self.vectors > 0) & (self.vectors != 1)).any()


@dataclass(frozen=True)
class Items:
    table: Table
    inputs: dict[str, Patterns]
    targets: dict[str, Patterns]
    events: Array  # per item, how many
    ticks: Array  # per event
    grace: Array  # per event
    numeric_columns: frozenset[str]  # those that a binding reads as numbers
    parameters: dict[tuple[str, str], Array]  # by layer and `table.column`
    fixed_weights: dict[str, Any]  # SciPy's sparse matrices, by projection
    scales: dict[str, Array]  # per moment, for each target layer whose loss has a formula for its scale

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
        if patterns.during:
            tick = 1 + unpack(self.ticks)[1]
            numbers[(tick < patterns.during[0]) | (tick > patterns.during[1])] = NONE
        return numbers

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


def present(materials: Materials, presentation: Presentation) -> Items:
    table, layers = materials.table(presentation.data), materials.spec.layers
    roles = {"inputs": presentation.inputs, "targets": presentation.targets}
    bound = {(role, layer): bind(materials, table, roles[role], layer) for role in roles for layer in roles[role]}
    timing = {
        key: numbers_per_event(table.column(value.column))
        for key in ("ticks", "grace")
        if isinstance(value := getattr(presentation, key), FromColumn)
    }
    events = _count_events(len(table), [*bound.values(), *timing.values()])
    TICKS.check(events.sum(), f'table "{table.name}"', presentation.place("data"))
    row, position = unpack(events)
    ticks, grace = (_durations(presentation, key, timing.get(key), row, position) for key in ("ticks", "grace"))
    TICKS.check(ticks.sum(dtype=float), f'table "{table.name}"', presentation.place("ticks"))
    in_one_stream = not presentation.reset and (not isinstance(presentation, Stage) or presentation.order == "ordered")
    patterns: dict[str, dict[str, Patterns]] = {role: {} for role in roles}
    for (role, layer), sequences in bound.items():
        binding, of_event = roles[role][layer], sequences.at_events(row, position)
        if binding.during and binding.during[1] > ticks.max():
            message = f"`during` reaches tick {binding.during[1]}, and no event has more than {ticks.max()}."
            raise InputError(message, binding.place("during"))
        if ahead := binding.ahead:
            later = np.minimum(np.arange(len(row)) + min(ahead, len(row)), len(row))
            exists = later < len(row) if in_one_stream else position + min(ahead, len(row)) < events[row]
            of_event = np.where(exists, np.append(of_event, NONE)[later], NONE)
        patterns[role][layer] = Patterns(sequences, of_event, binding.during)
    bindings = [binding for role in roles.values() for binding in role.values()]
    numeric = [column.name for b in bindings if b.code is None for column in bound_columns(table, b)]
    inputs, targets = patterns.values()
    scales = {
        layer: scale_by_moment(loss.scale, table, events, ticks)
        for layer in presentation.targets
        if (loss := presentation.loss_of(layer)) and isinstance(loss.scale, str)
    }
    items = Items(
        table,
        inputs,
        targets,
        events,
        ticks,
        grace,
        frozenset(numeric),
        parameter_columns(materials),
        fixed_weights(materials),
        scales,
    )
    units = sum(layer.size for layer in layers.values())
    ITEM_ACTIVATIONS.check(int(items.lengths.max()) * units, f'table "{table.name}"', presentation.place("ticks"))
    if unscored := [layer for layer in targets if layer in inputs and not items.targeted(layer).any()]:
        raise InputError(
            f'"{unscored[0]}" is clamped wherever it has a target, and a clamped unit is not scored. Narrow its '
            "input with `during` or `where`. Or, to score it and have its readers see the target, keep it only under "
            "`targets` and list it under a stage's `force`.",
            place(unscored[0]),
        )
    return items


def _count_events(rows: int, all_sequences: list[Sequences]) -> Array:
    events = np.max([np.ones(rows, int), *(sequences.row_lengths() for sequences in all_sequences)], axis=0)
    for sequences in all_sequences:
        lengths = sequences.row_lengths()
        if len(short := np.flatnonzero((lengths != HELD) & (lengths != events))):
            row = short[0]
            longest = next(other for other in all_sequences if other.row_lengths()[row] == events[row])
            sequences.column.fail(
                sequences.column.index[row],
                f'this gives {lengths[row]} event(s), and column "{longest.column.name}" gives {events[row]} in the '
                'same row. Write "_" or null for an event with nothing; to hold one word, bind it with `columns`.',
            )
    return events


def _durations(presentation: Presentation, key: str, sequences: Sequences | None, row: Array, position: Array) -> Array:
    if sequences is None:
        return np.full(len(row), min(getattr(presentation, key), TICKS.most + 1))
    values, least = sequences.vectors[:, 0], 1 if key == "ticks" else 0
    if len(bad := np.flatnonzero((values < least) | (values % 1 != 0))):
        message = f'column "{sequences.column.name}": {key} is a whole number from {least}, not {values[bad[0]]:g}.'
        raise InputError(message, sequences.place_of(bad[0]))
    return np.minimum(values, TICKS.most + 1).astype(np.int64)[sequences.at_events(row, position)]
