"""A table's rows, bound to layers and laid out in time."""

from dataclasses import dataclass, field, replace

import numpy as np

from netspec.arrays import Array, numbered, unpack
from netspec.data.bindings import HELD, Sequences, bind, bound_columns, numbers_per_event, tokens_of
from netspec.data.materials import Materials
from netspec.data.table import Table
from netspec.errors import InputError
from netspec.limits import ITEM_ACTIVATIONS, TICKS
from netspec.model.items import NONE, Items, LayerTarget, Patterns
from netspec.spec.data import Binding, FromColumn
from netspec.spec.procedure import Presentation, Stage
from netspec.spec.tree import place

INPUTS, TARGETS = "inputs", "targets"


@dataclass(frozen=True)
class TableItems(Items):
    """Items, with where they came from, for labels and messages."""

    table: Table = field(compare=False)
    sources: dict[tuple[str, str], Sequences] = field(compare=False)  # by role and layer
    numeric_columns: frozenset[str] = field(compare=False)  # those that a binding reads as numbers
    is_in_one_stream: bool = field(compare=False)

    def so_many_on(self, of_event: Array, ahead: int, is_within_item: bool = False) -> Array:
        """Return what each event has so many events later, or NONE where that is past the end."""
        if not ahead:
            return of_event
        (row, position), ahead = unpack(self.events), min(ahead, len(of_event))
        later = np.minimum(np.arange(len(row)) + ahead, len(row))
        exists = (
            later < len(row) if self.is_in_one_stream and not is_within_item else position + ahead < self.events[row]
        )
        return np.where(exists, np.append(of_event, NONE)[later], NONE)

    def item_names(self) -> list[str]:
        return self.table.item_names()

    def words(self, role: str, layer: str, binding: Binding) -> tuple[list[str], Array]:
        """Return the words of a binding that has one for each event, and each event's number among them, or NONE."""
        source = self.sources[role, layer]
        cells = (tokens_of(source.column, cell, binding) for cell in range(len(source.column.cells)))
        words, numbers = numbered(np.array([token for tokens in cells for token in tokens], object))
        return words, self.so_many_on(replace(source, numbers=numbers).at_events(*unpack(self.events)), binding.ahead)


def present(materials: Materials, presentation: Presentation) -> TableItems:
    """Bind a presentation's own inputs and targets. Those of its phases and queries are each presented in turn."""
    table, layers = materials.table(presentation.data), materials.spec.layers
    roles = {INPUTS: presentation.inputs, TARGETS: presentation.targets}
    bound = {(role, layer): bind(materials, table.name, roles[role], layer) for role in roles for layer in roles[role]}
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
    bindings = [binding for role in roles.values() for binding in role.values()]
    numeric = frozenset(column.name for b in bindings if b.code is None for column in bound_columns(table, b))
    layer_targets = {
        str(name): LayerTarget(str(b.layer), b.ahead) for name, b in presentation.targets.items() if b.layer
    }
    inputs: dict[str, Patterns] = {}
    targets: dict[str, Patterns] = {}
    items = TableItems(
        inputs, targets, events, ticks, grace, table, bound, numeric, in_one_stream, layer_targets=layer_targets
    )
    for (role, layer), sequences in bound.items():
        binding = roles[role][layer]
        if binding.during and binding.during[1] > ticks.max():
            message = f"`during` reaches tick {binding.during[1]}, and no event has more than {ticks.max()}."
            raise InputError(message, binding.place("during"))
        of_event = items.so_many_on(
            sequences.at_events(row, position), binding.ahead, is_within_item=bool(binding.layer)
        )
        during = None if binding.during is None else np.broadcast_to(binding.during, (len(row), 2))
        (inputs if role == INPUTS else targets)[layer] = Patterns(sequences.vectors, of_event, during)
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
