"""Which moments a measure looks at, and which of them are pooled into one value."""

from dataclasses import dataclass

import numpy as np

from netspec.analysis.series import BLANK
from netspec.arrays import Array, starts_of, unpack
from netspec.data.bindings import NONE
from netspec.data.items import Items
from netspec.errors import InputError
from netspec.formulas.measures import MEASURES
from netspec.spec.data import FromColumn
from netspec.spec.measure import Measure


@dataclass(frozen=True)
class Windows:
    moments: Array  # in order
    starts: Array  # where each window begins among them, and then the total
    item: Array  # per window, from 0
    event: Array  # per window, from 1, or BLANK
    tick: Array

    def __len__(self) -> int:
        return len(self.item)


def windows_of(measure: Measure, items: Items, subject: str) -> Windows:
    first, stop = _spans(measure, items, subject)
    if measure.at == "last":
        first = stop - 1
    elif isinstance(measure.at, tuple):
        if measure.at[1] > (longest := (stop - first).max()):
            raise InputError(
                f"{subject}: the window ends at tick {measure.at[1]}, and there are only {longest}.",
                measure.place("at"),
            )
        first, stop = first + measure.at[0] - 1, np.minimum(stop, first + measure.at[1])
    item, offset = unpack(np.maximum(stop - first, 0))
    moments = first[item] + offset
    kept = _has_value(measure, items)[moments]
    item, moments = item[kept], moments[kept]
    if not len(moments):
        raise InputError(
            f"{subject} has no value: none of its ticks has what it measures, such as a target.", measure.place()
        )
    is_pooled = measure.kind == "settle" or measure.at not in ("every", "last")
    starts = starts_of(np.unique(item, return_counts=True)[1]) if is_pooled else np.arange(len(moments) + 1)
    item, opening = item[starts[:-1]], moments[starts[:-1]]
    event, tick = items.event_of_moment[opening] - items.first_event[item] + 1, opening - items.first_moment[item] + 1
    blank = np.full(len(item), BLANK)
    return Windows(
        moments, starts, item, blank if is_pooled and measure.event is None else event, blank if is_pooled else tick
    )


def _spans(measure: Measure, items: Items, subject: str) -> tuple[Array, Array]:
    """Return the first moment, and the end, of what each item's `at` counts within."""
    if measure.event is None:
        return items.first_moment[:-1], items.first_moment[1:]
    if isinstance(measure.event, FromColumn):
        column = items.table.column(measure.event.column)
        wanted = column.numbers()
        if len(bad := np.flatnonzero((wanted < 1) | (wanted > items.events) | (wanted % 1 != 0))):
            column.fail(
                column.index[bad[0]],
                f"{wanted[bad[0]]:g} is not an event of this item, which has {items.events[bad[0]]}.",
            )
    else:
        wanted = items.events if measure.event == "last" else np.full(len(items), float(measure.event))
        if len(bad := np.flatnonzero(wanted > items.events)):
            message = f'{subject}: item "{items.table.item_names()[bad[0]]}" has only {items.events[bad[0]]} event(s).'
            raise InputError(message, measure.place("event"))
    event = items.first_event[:-1] + wanted.astype(np.int64) - 1
    return items.first_moment_of_event[event], items.first_moment_of_event[event + 1]


def _has_value(measure: Measure, items: Items) -> Array:
    if measure.kind == "error":
        return items.scored(measure.layer)
    if MEASURES[measure.kind].needs_target:
        return items.at_moments(items.targets[measure.layer]) != NONE
    has_value = np.full(items.first_moment[-1], measure.per == "tick")
    has_value[items.first_moment_of_event[1:] - 1] = True
    return has_value
