"""A table whose cells are text, and remember where they came from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np

from netspec.arrays import Array, starts_of_pieces
from netspec.errors import InputError, Position, unknown
from netspec.spec.fields import described
from netspec.spec.tree import place
from netspec.words import NUMBER

Cell: TypeAlias = str | list[Any]

NOTHING = "_"  # the word that stands for no input or no target


@dataclass(frozen=True)
class Column:
    """Rows point into a list of cells, so work on cells is done once for all the rows that repeat one."""

    name: str
    cells: Sequence[Cell]
    places: Sequence[Position | None]
    index: Array

    @staticmethod
    def of(name: str, cells: Sequence[Cell], places: Sequence[Position | None]) -> Column:
        """Build a column from one cell per row."""
        first_rows: dict[object, int] = {}
        rows = [first_rows.setdefault(cell if isinstance(cell, str) else row, row) for row, cell in enumerate(cells)]
        return Column(name, cells, places, np.array(rows, dtype=np.int64)).compact()

    @staticmethod
    def joined(name: str, columns: Sequence[Column]) -> Column:
        starts = starts_of_pieces(column.cells for column in columns)
        return Column(
            name,
            [cell for column in columns for cell in column.cells],
            [at for column in columns for at in column.places],
            np.concatenate([column.index + start for column, start in zip(columns, starts, strict=False)]),
        )

    def take(self, rows: Array, name: str | None = None) -> Column:
        return Column(name or self.name, self.cells, self.places, self.index[rows])

    def compact(self) -> Column:
        """Forget the cells that no row uses, so that a fault in a row that was filtered out is no fault."""
        used = np.zeros(len(self.cells), bool)
        used[self.index] = True
        kept = np.flatnonzero(used).tolist()
        index = (np.cumsum(used) - 1)[self.index]
        return Column(self.name, [self.cells[i] for i in kept], [self.places[i] for i in kept], index)

    def fail(self, cell: int, problem: str) -> NoReturn:
        raise InputError(f'column "{self.name}": {problem}', self.places[cell])

    @cached_property
    def is_scalar(self) -> bool:
        return all(isinstance(cell, str) for cell in self.compact().cells)

    def texts(self) -> Array:
        """Return each row's text."""
        column = self.compact()
        for number, cell in enumerate(column.cells):
            if not isinstance(cell, str):
                column.fail(number, "expected one value, not a list.")
        return np.array([str(cell) for cell in column.cells], dtype=object)[column.index]

    def numbers(self) -> Array:
        """Return each row's one number."""
        column = self.compact()
        return np.array([column.number(i, cell) for i, cell in enumerate(column.cells)])[column.index]

    def number(self, cell: int, text: object) -> float:
        if isinstance(text, float):  # a reader has parsed it already
            return text
        typed = text.replace("\N{MINUS SIGN}", "-") if isinstance(text, str) else ""
        if NUMBER.fullmatch(typed) and abs(number := float(typed)) < 3e38:
            return number
        hint = " Write a decimal point, and no thousands separator." if re.fullmatch(r"[-+]?\d[\d,.\s]+", typed) else ""
        shown = "an empty cell" if text == "" else f'"{text}"' if isinstance(text, str) else described(text)
        raise InputError(
            f'column "{self.name}": expected a number, not {shown}.{hint}',
            (place(text) if isinstance(self.cells[cell], list) else None) or self.places[cell],
        )

    def words(self, cell: int) -> list[str]:
        value = self.cells[cell]
        if isinstance(value, str):
            return value.split()
        if not all(isinstance(word, str) for word in value):
            self.fail(cell, "expected words, not a list of lists.")
        return [str(word) for word in value]


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, Column]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).index)

    def column(self, name: str, at: Position | None = None) -> Column:
        if name not in self.columns:
            raise InputError(f'table "{self.name}": {unknown("column", name, self.columns)}', at or place(name))
        return self.columns[name]

    def take(self, rows: Array) -> Table:
        return Table(self.name, {name: column.take(rows) for name, column in self.columns.items()})

    def item_names(self) -> list[str]:
        if "name" in self.columns and self.columns["name"].is_scalar:
            return self.columns["name"].texts().tolist()
        return [str(number) for number in range(1, len(self) + 1)]
