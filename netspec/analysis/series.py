"""All the values of one measure in one network."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netspec.arrays import Array, numbered
from netspec.data.items import TableItems
from netspec.data.table import Table

BLANK = -1  # in place of an event, a tick, a unit or a repeat that a value is not about
# The columns of measures.csv. A table's column with one of these names is written as data.NAME.
RESERVED = (
    "variant", "seed", "test", "stage", "update", "item",
    "severity", "repeat", "event", "tick", "unit", "measure", "value",
)  # fmt: skip
WORD_COLUMN, RESPONSE_COLUMN = "word number", "response number"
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
    columns: dict[str, Array]  # as COLUMN_TYPES, and the keys of `value_labels`; each has an entry per value
    # Labels that an item's values need not share, such as the word of an event, by the column that numbers them.
    value_labels: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns["value"])

    @property
    def all_labels(self) -> dict[str, tuple[list[str], str]]:
        """Return each label's texts, and the column that gives each value's place among them."""
        by_column = {"item": self.labels, **self.value_labels}
        return {name: (texts, column) for column, labels in by_column.items() for name, texts in labels.items()}

    def label(self, name: str) -> Array:
        """Return a label's text for each value."""
        texts, column = self.all_labels[name]
        return np.array(texts, dtype=object)[self.columns[column]]

    def take(self, rows: Array) -> Series:
        return replace(self, columns={key: column[rows] for key, column in self.columns.items()})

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

    def filled(self, columns: Mapping[str, Array | float]) -> Series:
        """Return the series with these columns, of which some may be one value for all."""
        shape, types = np.shape(columns["value"]), COLUMN_TYPES | dict.fromkeys(self.value_labels, np.int32)
        return replace(
            self, columns={key: np.broadcast_to(columns[key], shape).astype(kind) for key, kind in types.items()}
        )

    @staticmethod
    def joined(pieces: Sequence[Series]) -> Series:
        columns = {key: np.concatenate([piece.columns[key] for piece in pieces]) for key in pieces[0].columns}
        return replace(pieces[0], columns=columns)


def label_name(column: str) -> str:
    return f"data.{column}" if re.sub(r"^(data\.)+", "", column) in RESERVED else str(column)


def labels_of(table: Table, numeric: Container[str]) -> dict[str, Array]:
    """Return the text of each row in the columns that can be labels."""
    return {name: column.texts() for name, column in table.columns.items() if column.is_scalar and name not in numeric}


def item_labels(items: TableItems, average_by: str | None) -> tuple[dict[str, list[str]], Array]:
    """Return the labels of a measure's values, and each item's place in them.

    Items that are averaged together share a place, and keep the labels on which every such group agrees.
    """
    columns = {label_name(name): texts for name, texts in labels_of(items.table, items.numeric_columns).items()}
    if average_by is None:
        labels = {name: texts.tolist() for name, texts in columns.items()}
        return {"item": items.item_names(), **labels}, np.arange(len(items))
    levels, places = numbered(items.table.column(average_by).texts())
    first = np.unique(places, return_index=True)[1]
    shared = {name: texts[first].tolist() for name, texts in columns.items() if (texts == texts[first][places]).all()}
    return {"item": [""] * len(levels), label_name(average_by): levels} | shared, places
