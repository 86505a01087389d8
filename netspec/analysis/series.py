"""All the values of one measure in one network."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netspec.arrays import Array, numbered
from netspec.data.items import Items
from netspec.spec.measure import Measure

BLANK = -1  # in place of an event, a tick, a unit or a repeat that a value is not about
# The columns of measures.csv. A table's column with one of these names is written as data.NAME.
RESERVED = (
    "variant", "seed", "test", "stage", "update", "item",
    "severity", "repeat", "event", "tick", "unit", "measure", "value",
)  # fmt: skip
COLUMN_TYPES = {
    "stage": np.int16,  # 0 for the start, then the stages from 1
    "update": np.int32,
    "severity": np.float64,  # NaN without a list of lesions
    "repeat": np.int32,
    "item": np.int32,  # a place in the labels
    "event": np.int32,
    "tick": np.int32,
    "unit": np.int32,
    "value": np.float64,
}


@dataclass(frozen=True)
class Series:
    test: str
    measure: str
    labels: dict[str, list[str]]  # "item", then the table's own columns; each has a text per item
    columns: dict[str, Array]  # as COLUMN_TYPES; each has an entry per value

    def __len__(self) -> int:
        return len(self.columns["value"])

    def label(self, name: str) -> Array:
        """Return a label's text for each value."""
        return np.array(self.labels[name], dtype=object)[self.columns["item"]]

    def take(self, rows: Array) -> Series:
        return Series(self.test, self.measure, self.labels, {key: column[rows] for key, column in self.columns.items()})

    def last_occasion(self, of_each_stage: bool = False) -> Series:
        """Return the values from the last time that the test ran."""
        stage, update = self.columns["stage"], self.columns["update"]
        last = np.zeros(stage.max() + 1, update.dtype)
        np.maximum.at(last, stage, update)
        return self.take((update == last[stage]) & (of_each_stage | (stage == stage.max())))

    def carried_forward(self, stage: int, schedule: Array) -> Series:
        """Return the series as if a stage that stopped early had gone on unchanged, and been tested on schedule."""
        in_stage, update = self.columns["stage"] == stage, self.columns["update"]
        if not in_stage.any():
            return self
        stop = update[in_stage].max()
        last, later = np.flatnonzero(in_stage & (update == stop)), schedule[schedule >= stop]
        rows = np.concatenate([np.arange(last[0]), np.tile(last, len(later)), np.arange(last[-1] + 1, len(self))])
        carried = self.take(rows)
        carried.columns["update"][last[0] : last[0] + len(last) * len(later)] = np.repeat(later, len(last))
        return carried

    @staticmethod
    def of(test: str, measure: str, labels: dict[str, list[str]], columns: Mapping[str, Array | float]) -> Series:
        """Build a series from columns, of which some may be one value for all."""
        shape = np.shape(columns["value"])
        filled = {key: np.broadcast_to(columns[key], shape).astype(kind) for key, kind in COLUMN_TYPES.items()}
        return Series(str(test), str(measure), labels, filled)

    @staticmethod
    def joined(pieces: Sequence[Series]) -> Series:
        columns = {key: np.concatenate([piece.columns[key] for piece in pieces]) for key in COLUMN_TYPES}
        return Series(pieces[0].test, pieces[0].measure, pieces[0].labels, columns)


def label_name(column: str) -> str:
    return f"data.{column}" if re.sub(r"^(data\.)+", "", column) in RESERVED else str(column)


def item_labels(items: Items, measure: Measure) -> tuple[dict[str, list[str]], Array]:
    """Return the labels of a measure's values, and each item's place in them.

    Items that are averaged together share a place, and keep the labels on which every such group agrees.
    """
    table = items.table
    columns = {
        label_name(name): column.texts()
        for name, column in table.columns.items()
        if column.is_scalar and name not in items.numeric_columns
    }
    if measure.average_by is None:
        return {"item": table.item_names(), **{name: texts.tolist() for name, texts in columns.items()}}, np.arange(
            len(table)
        )
    grouping = table.column(measure.average_by).texts()
    levels, places = numbered(grouping)
    first = np.unique(places, return_index=True)[1]
    shared = {name: texts[first].tolist() for name, texts in columns.items() if (texts == texts[first][places]).all()}
    return {"item": [""] * len(levels), label_name(measure.average_by): levels} | shared, places
