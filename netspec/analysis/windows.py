"""Which moments a measure looks at, and which of them are pooled into one value."""

from dataclasses import dataclass

import numpy as np

from netspec.analysis.series import BLANK
from netspec.arrays import Array, starts_of, unpack
from netspec.data.items import TableItems
from netspec.data.queries import AskedItems
from netspec.errors import Fault, InputError, Remarks
from netspec.formulas.measures import ERROR, IS_NEAREST, LOSS, TARGET
from netspec.model.items import NONE, Patterns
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


def windows_of(
    measure: Measure, items: TableItems, subject: str, remarks: Remarks, reference: Patterns | None = None
) -> Windows:
    first, stop = _spans(measure, items, subject)
    if measure.at == "last":
        first = stop - 1
    elif isinstance(measure.at, tuple):
        start, end = measure.at
        furthest = start if isinstance(end, str) else end
        if furthest > (longest := (stop - first).max()):
            message = f"{subject}: the window reaches tick {furthest}, and there are only {longest}."
            raise InputError(message, measure.place("at"))
        first, stop = first + start - 1, stop if isinstance(end, str) else np.minimum(stop, first + end)
    item, offset = unpack(np.maximum(stop - first, 0))
    moments, has_value = first[item] + offset, _has_value(measure, items)
    if reference:
        has_value &= items.at_moments(reference) != NONE
    _check_whole(measure, items, (item, moments), has_value, subject, remarks)
    item, moments = item[has_value[moments]], moments[has_value[moments]]
    if not len(moments):
        raise InputError(
            f"{subject} has no value: none of its ticks has what it measures, such as a target.", measure.place()
        )
    is_pooled = measure.counts_ticks or measure.at not in ("every", "last")
    starts = starts_of(np.unique(item, return_counts=True)[1]) if is_pooled else np.arange(len(moments) + 1)
    item, opening = item[starts[:-1]], moments[starts[:-1]]
    event, tick = items.event_of_moment[opening] - items.first_event[item] + 1, opening - items.first_moment[item] + 1
    blank = np.full(len(item), BLANK)
    return Windows(
        moments, starts, item, blank if is_pooled and measure.event is None else event, blank if is_pooled else tick
    )


def _check_whole(
    measure: Measure, items: TableItems, asked: tuple[Array, Array], has_value: Array, subject: str, remarks: Remarks
) -> None:
    """Find the items for which fewer ticks would count than were asked for. One with no target at all is not meant."""
    item, moments = asked
    is_meant = np.logical_or.reduceat(has_value, items.first_moment[:-1])

    def ticks_in(selected: Array) -> Array:
        return np.bincount(item[selected], minlength=len(items))

    def about(is_cut: Array, problem: str) -> Fault | None:
        if not len(cut := np.flatnonzero(is_cut & is_meant)):
            return None
        which = f'{len(cut):,} of the {len(items):,} items, such as "{items.item_names()[cut[0]]}"'
        return Fault(f"{subject}: for {which}, {problem}", measure.place("at"))

    counted, present = ticks_in(has_value[moments]), ticks_in(np.ones(len(item), bool))
    if measure.at == "last" and (fault := about(counted == 0, "the last tick has no target, so they are left out.")):
        remarks.warn(fault)
    if not isinstance(measure.at, tuple):
        return
    start, end = measure.at
    advice = "Use `last` as its end" if start != end else "Use `at: last`"
    faults = [
        about(
            present < (1 if isinstance(end, str) else end - start + 1),
            f"the window runs past the end. {advice}, or choose the items with `where`.",
        )
    ]
    if measure.looked_up(LOSS, ERROR) or isinstance(items, AskedItems):
        in_grace = ticks_in(~items.past_grace()[moments]) > 0
        faults.append(about(in_grace, "`grace` covers some of the window. Move it, or give the test `grace: 0`."))
    if measure.looked_up(TARGET, IS_NEAREST, LOSS, ERROR) and not isinstance(end, str):
        faults.append(about(counted < present, "some of the window has no target. Move it, or use `at: mean`."))
    faults.append(about(counted == 0, "no tick in the window has a value."))
    if fault := next(filter(None, faults), None):
        remarks.object_to(fault)


def _spans(measure: Measure, items: TableItems, subject: str) -> tuple[Array, Array]:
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
            message = f'{subject}: item "{items.item_names()[bad[0]]}" has only {items.events[bad[0]]} event(s).'
            raise InputError(message, measure.place("event"))
    event = items.first_event[:-1] + wanted.astype(np.int64) - 1
    return items.first_moment_of_event[event], items.first_moment_of_event[event + 1]


def _has_value(measure: Measure, items: TableItems) -> Array:
    has_value = np.full(items.first_moment[-1], measure.per == "tick")
    has_value[items.first_moment_of_event[1:] - 1] = True
    if isinstance(items, AskedItems):
        has_value &= items.past_grace()
    for layer in measure.looked_up(TARGET, IS_NEAREST):
        has_value &= items.targeted(layer)
    for layer in measure.looked_up(LOSS, ERROR):
        scored = [items.scored(name) for name in ([layer] if layer in items.targets else items.targets)]
        has_value &= np.any(scored, axis=0) if scored else items.past_grace()  # then the queries have the targets
    return has_value
