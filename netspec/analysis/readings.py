"""A measure's values as they are read, some items at a time, and then averaged and laid out as rows."""

from typing import TypeAlias

import numpy as np

from netspec.analysis.geometry import representational_similarity, silhouettes
from netspec.analysis.measures import Instrument, Recording
from netspec.analysis.series import BLANK, RESPONSE_COLUMN, WORD_COLUMN, label_name
from netspec.arrays import Array, distinct_rows, numbered, split_by
from netspec.spec.measure import Measure

# The columns item, event, tick and value (as [row, unit]); and count, while values are sums on their way to a mean.
Reading: TypeAlias = dict[str, Array]


def read(instrument: Instrument, recording: Recording, place_of_item: Array) -> tuple[list[Reading], bool]:
    """Return what a recording holds for a measure, if anything, and whether any of it timed out."""
    windows = instrument.windows
    first, stop = np.searchsorted(windows.item, [recording.first, recording.stop])
    if first == stop:
        return [], False
    reading, values = layout(instrument, place_of_item, first, stop), instrument.read(recording, first, stop)
    has_timed_out, closing = (
        instrument.has_timed_out(values, first),
        windows.moments[windows.starts[first + 1 : stop + 1] - 1],
    )
    if instrument.responses:
        reading[RESPONSE_COLUMN], value = instrument.responses.of(values, closing)
        values = value[:, None]
    if reference := instrument.reference:  # it goes beside the layer's pattern, to be averaged alike
        values = np.hstack([values, reference.vectors[reference.of_event[instrument.items.event_of_moment[closing]]]])
    reading["value"] = values
    if instrument.measure.average_by is None:
        return [reading], has_timed_out
    return [_summed(reading | {"count": np.ones(len(values))})], has_timed_out


def layout(instrument: Instrument, place_of_item: Array, first: int, stop: int) -> Reading:
    """Return what each of some windows is about. Those that are alike in this will be averaged."""
    windows, measure, items = instrument.windows, instrument.measure, instrument.items
    item, event, tick = place_of_item[windows.item[first:stop]], windows.event[first:stop], windows.tick[first:stop]
    opening = windows.moments[windows.starts[first:stop]]
    if measure.average_by is None:
        words = {WORD_COLUMN: instrument.words[1][items.event_of_moment[opening]]} if instrument.words else {}
        return {"item": item, "event": event, "tick": tick, **words}
    # A time course is averaged tick by tick, or event by event; anything else has one value for each group.
    blank, by = np.full(len(item), BLANK), measure.per if measure.at == "every" else None
    if measure.event is not None:  # line the items up on that event
        tick = 1 + opening - items.first_moment_of_event[items.event_of_moment[opening]]
        by = "tick" if by == "tick" else None
    return {"item": item, "event": event if by == "event" else blank, "tick": tick if by == "tick" else blank}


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
        patterns, reading["value"] = reading["value"], np.zeros((len(groups), 1))
        for together in _simultaneous(reading, measure):
            reading["value"][together, 0] = silhouettes(patterns[together], groups[together])
    if instrument.reference:
        reading = _similarities(reading, instrument)
    values = reading.pop("value")
    rows, units = values.shape
    unit = np.tile(np.arange(units), rows) if instrument.is_per_unit else np.full(rows, BLANK)
    return {key: np.repeat(column, units) for key, column in reading.items()} | {"unit": unit, "value": values.ravel()}


def _simultaneous(reading: Reading, measure: Measure) -> list[Array]:
    """Return the rows that are compared with each other: those of each tick, for a time course, and otherwise all."""
    rows = np.arange(len(reading["item"]))
    if measure.at != "every":
        return [rows]
    return split_by(distinct_rows(np.column_stack([reading["event"], reading["tick"]]))[1], rows)


def _similarities(reading: Reading, instrument: Instrument) -> Reading:
    """Return one value for all the items together."""
    measure, sets = instrument.measure, _simultaneous(reading, instrument.measure)
    patterns, reference = np.hsplit(reading["value"], [instrument.quantity.width])
    values = [representational_similarity(patterns[rows], reference[rows], str(measure.metric)) for rows in sets]
    first = np.array([rows[0] for rows in sets])
    timing = {key: reading[key][first] if measure.at == "every" else np.array([BLANK]) for key in ("event", "tick")}
    return {"item": np.zeros(len(sets), int), **timing, "value": np.array(values)[:, None]}
