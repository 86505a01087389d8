"""A table whose cells are text, and remember where they came from."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np

from netspec.arrays import Array, starts_of_pieces
from netspec.errors import Fault, InputError, Position, unknown
from netspec.spec.fields import described
from netspec.spec.tree import place
from netspec.words import NUMBER, composed

Cell: TypeAlias = str | list[Any]

NOTHING = "_"  # the word that stands for no input or no target


class RowNumber(str):
    """The name that a reader gives to an item that has none. It says nothing about which item that is."""


@dataclass(frozen=True)
class Column:
    """Rows point into a list of cells, so work on cells is done once for all the rows that repeat one."""

    name: str
    cells: Sequence[Cell]
    places: Sequence[Position | None]
    index: Array
    fault: Fault | None = None  # why it cannot be used, which matters only if it is
    vocabulary: frozenset[str] = frozenset()  # the words that it could have held, if it was drawn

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
            next(filter(None, (column.fault for column in columns)), None),
            frozenset[str]().union(*(column.vocabulary for column in columns)),
        )

    def take(self, rows: Array, name: str | None = None) -> Column:
        return replace(self, name=name or self.name, index=self.index[rows])

    def compact(self) -> Column:
        """Forget the cells that no row uses, so that a fault in a row that was filtered out is no fault."""
        used = np.zeros(len(self.cells), bool)
        used[self.index] = True
        kept = np.flatnonzero(used).tolist()
        index = (np.cumsum(used) - 1)[self.index]
        return replace(self, cells=[self.cells[i] for i in kept], places=[self.places[i] for i in kept], index=index)

    def composed(self) -> Column:
        """Return the column with its text in one Unicode form."""
        cells = [cell if not isinstance(cell, str) or cell.isascii() else composed(cell) for cell in self.cells]
        return replace(self, name=composed(self.name), cells=cells)

    def fail(self, cell: int, problem: str) -> NoReturn:
        raise InputError(f'column "{self.name}": {problem}', self.places[cell])

    @cached_property
    def is_scalar(self) -> bool:
        return self.fault is None and all(isinstance(cell, str) for cell in self.compact().cells)

    def texts(self) -> Array:
        """Return each row's text."""
        column = self.compact()
        for number, cell in enumerate(column.cells):
            if not isinstance(cell, str):
                column.fail(number, "expected one value, not a list.")
        return np.array([str(cell) for cell in column.cells], dtype=object)[column.index]

    def known_texts(self) -> dict[str, None]:
        """Return every text in the column's source, even in rows that a `where` or a `sample` has since left out."""
        return dict.fromkeys([*(cell for cell in self.cells if isinstance(cell, str)), *sorted(self.vocabulary)])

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

    def all_words(self) -> set[str]:
        """Return the words in its rows, with those that another draw could have given."""
        used = self.compact()
        return {word for cell in range(len(used.cells)) for word in used.words(cell)}.union(self.vocabulary) - {NOTHING}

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
    may_lack_header: bool = False  # its columns are named after a file's first row, which could be an item

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).index)

    def column(self, name: str, at: Position | None = None) -> Column:
        if name not in self.columns:
            message = f'table "{self.name}": {unknown("column", name, self.columns)}'
            if len(self.columns) == 1 and name in next(iter(self.columns)).split():
                message += " Spaces separate cells only in a file that is not a .csv, and where every row has as many."
            elif self.may_lack_header and "Did you mean" not in message:
                message += " If that is an item, and the file has no header, name its columns with `columns: [a, b]`."
            raise InputError(message, at or place(name))
        if fault := self.columns[name].fault:
            raise InputError(*fault)
        return self.columns[name]

    def composed(self) -> Table:
        return replace(self, columns={composed(name): column.composed() for name, column in self.columns.items()})

    def take(self, rows: Array) -> Table:
        return replace(self, columns={name: column.take(rows) for name, column in self.columns.items()})

    @cached_property
    def row_keys(self) -> Array:
        """Return a number for each row that is equal for rows with the same cells, in any table of this process."""
        keys = np.zeros(len(self), np.int64)
        for name, column in self.columns.items():
            used = column.compact()
            texts = (cell if isinstance(cell, str) else repr(cell) for cell in used.cells)
            keys ^= np.array([hash((name, text)) for text in texts])[used.index]
        return keys

    @property
    def has_names(self) -> bool:
        names = self.columns.get("name")
        return names is not None and names.is_scalar and not any(isinstance(cell, RowNumber) for cell in names.cells)

    def item_names(self) -> list[str]:
        if "name" in self.columns and self.columns["name"].is_scalar:
            return self.columns["name"].texts().tolist()
        return [str(number) for number in range(1, len(self) + 1)]
