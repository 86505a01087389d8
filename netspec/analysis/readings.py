"""A measure's values as they are read, some items at a time, and then averaged and laid out as rows."""

from typing import TypeAlias

import numpy as np

from netspec.analysis.measures import Instrument, Recording, silhouettes
from netspec.analysis.series import BLANK, label_name
from netspec.arrays import Array, distinct_rows, numbered

# The columns item, event, tick and value (as [row, unit]); and count, while values are sums on their way to a mean.
Reading: TypeAlias = dict[str, Array]


def read(instrument: Instrument, recording: Recording, place_of_item: Array) -> tuple[list[Reading], bool]:
    """Return what a recording holds for a measure, if anything, and whether any of it timed out."""
    windows, measure, items = instrument.windows, instrument.measure, instrument.items
    first, stop = np.searchsorted(windows.item, [recording.first, recording.stop])
    if first == stop:
        return [], False
    item, event, tick = place_of_item[windows.item[first:stop]], windows.event[first:stop], windows.tick[first:stop]
    reading = {"item": item, "event": event, "tick": tick, "value": instrument.read(recording, first, stop)}
    has_timed_out = instrument.has_timed_out(reading["value"], first)
    if measure.average_by is None:
        return [reading], has_timed_out
    # A time course is averaged tick by tick, or event by event; anything else has one value for each group.
    blank, by = np.full(len(item), BLANK), measure.per if measure.at == "every" else None
    if measure.event is not None:  # line the items up on that event
        opening = windows.moments[windows.starts[first:stop]]
        tick = 1 + opening - items.first_moment_of_event[items.event_of_moment[opening]]
        by = "tick" if by == "tick" else None
    timing = {"event": event if by == "event" else blank, "tick": tick if by == "tick" else blank}
    return [_summed(reading | timing | {"count": np.ones(len(item))})], has_timed_out


def _summed(reading: Reading) -> Reading:
    keys, group = distinct_rows(np.column_stack([reading["item"], reading["event"], reading["tick"]]))
    sums = np.zeros((len(keys), reading["value"].shape[1]))
    np.add.at(sums, group, reading["value"])
    order = np.lexsort(keys.T[::-1])
    summed = dict(zip(("item", "event", "tick"), keys.T, strict=True)) | {
        "value": sums,
        "count": np.bincount(group, reading["count"]),
    }
    return {key: column[order] for key, column in summed.items()}


def as_rows(instrument: Instrument, readings: list[Reading], labels: dict[str, list[str]]) -> dict[str, Array]:
    """Join the readings, and lay them out with one value to a row."""
    measure = instrument.measure
    reading = {key: np.concatenate([piece[key] for piece in readings]) for key in readings[0]}
    if "count" in reading:
        reading = _summed(reading)
        reading["value"] /= reading["count"][:, None]
    if measure.groups is not None:
        groups = numbered(np.array(labels[label_name(measure.groups)]))[1][reading["item"]]
        reading["value"] = _silhouettes(reading, groups, tick_by_tick=measure.at == "every")
    rows, units = reading["value"].shape
    unit = np.tile(np.arange(units), rows) if instrument.is_per_unit else np.full(rows, BLANK)
    repeated = {key: np.repeat(reading[key], units) for key in ("item", "event", "tick")}
    return repeated | {"unit": unit, "value": reading["value"].ravel()}


def _silhouettes(reading: Reading, groups: Array, tick_by_tick: bool) -> Array:
    when = distinct_rows(np.column_stack([reading["event"], reading["tick"]]))[1] * tick_by_tick
    values = np.zeros(len(groups))
    for together in (when == moment for moment in np.unique(when)):
        values[together] = silhouettes(reading["value"][together], groups[together])
    return values[:, None]
