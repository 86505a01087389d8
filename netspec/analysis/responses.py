"""What a network has said: the row of a table that its output is nearest to."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from netspec.analysis.series import labels_of
from netspec.arrays import Array
from netspec.data.bindings import bound_columns
from netspec.data.computed import TIMES, numbers_by_moment
from netspec.data.items import TableItems
from netspec.data.table import Table
from netspec.errors import InputError, unknown
from netspec.formulas.evaluate import evaluate
from netspec.formulas.expression import Expr, Symbol, lift
from netspec.formulas.measures import RESPONSE
from netspec.formulas.parser import Meanings, parse_formula
from netspec.model.items import NONE
from netspec.spec.data import Binding
from netspec.words import NUMBER

NO_RESPONSE, DISTANCE = "none", "distance"
_DISTANCES_AT_ONCE = 1 << 22
_FIRST_TEXT = 2.0**50  # texts are numbered from here, where no number of a table is likely to be


@dataclass(frozen=True)
class Responses:
    vectors: Array  # the distinct ones
    rows: Array  # the first of the table that has each
    metric: str
    limit: float | None
    gap: float | None
    labels: dict[str, list[str]]  # for each of the table's rows, and then for no response
    value: "ResponseValue"

    def of(self, patterns: Array, moments: Array) -> tuple[Array, Array]:
        """Return the row that each pattern names, or NONE, and the measure's value."""
        pieces = np.array_split(patterns, 1 + len(patterns) * len(self.vectors) // _DISTANCES_AT_ONCE)
        nearest, distance, lead = (np.concatenate(found) for found in zip(*map(self._nearest, pieces), strict=True))
        is_given = (distance <= (np.inf if self.limit is None else self.limit)) & (lead >= (self.gap or 0))
        row = np.where(is_given, self.rows[nearest], NONE)
        return row, np.where(np.isnan(patterns).any(axis=1), np.nan, self.value.of(row, distance, moments))

    def _nearest(self, patterns: Array) -> tuple[Array, Array, Array]:
        """Return the nearest vector, its distance, and how much further off the next one is."""
        from scipy.spatial.distance import cdist

        distances = cdist(patterns, self.vectors, self.metric)
        nearest = np.argmin(distances, axis=1)
        least = distances[np.arange(len(patterns)), nearest]
        distances[np.arange(len(patterns)), nearest] = np.inf
        return nearest, least, distances.min(axis=1) - least


class ResponseValue:
    """A formula in the response's columns and the item's. Text becomes numbers, so that it can be compared."""

    def __init__(self, text: str, labels: dict[str, list[str]], items: TableItems) -> None:
        self._formula, self._numbers = parse_formula(str(text)), dict[str, float]()
        self._of_response: dict[Symbol, Array] = {}
        self._of_moment: dict[Symbol, Array] = {}
        self._distance = Symbol(DISTANCE)
        symbols = {name: self._symbol(name, labels, items) for name in self._formula.names}
        self._expression = self._formula.expression(Meanings(symbols.__getitem__, text=self._quoted))

    def of(self, row: Array, distance: Array, moments: Array) -> Array:
        given = {symbol: values[row] for symbol, values in self._of_response.items()}
        given |= {symbol: values[moments] for symbol, values in self._of_moment.items()}
        return np.broadcast_to(evaluate(self._expression, given | {self._distance: distance}), len(row))

    def _symbol(self, name: str, labels: dict[str, list[str]], items: TableItems) -> Symbol:
        symbol, is_number = Symbol(name), name in self._formula.names_used_as_numbers
        if name == DISTANCE:
            return self._distance
        if name in labels and is_number:
            if strays := [text for text in labels[name][:-1] if not NUMBER.fullmatch(text)]:
                raise InputError(
                    f'"{name}" holds text, such as "{strays[0]}", which can only be compared with == or !=.'
                )
            self._of_response[symbol] = np.array([*labels[name][:-1], np.nan], float)
        elif name in labels:
            self._of_response[symbol] = self._numbered(labels[name])
        elif name not in (known := [DISTANCE, *labels, *TIMES, *items.table.columns]):
            raise InputError(unknown("column", name, known))
        elif is_number or name in TIMES:
            self._of_moment[symbol] = numbers_by_moment(name, items.table, items.events, items.ticks)
        else:
            self._of_moment[symbol] = np.repeat(self._numbered(items.table.column(name).texts()), items.lengths)
        return symbol

    def _numbered(self, texts: Iterable[str]) -> Array:
        def number(text: str) -> float:
            return float(text) if NUMBER.fullmatch(text) else _FIRST_TEXT + len(self._numbers)

        return np.array([self._numbers.setdefault(text, number(text)) for text in texts])

    def _quoted(self, text: str) -> Expr:
        if text not in self._numbers:
            raise InputError(f"in the columns that it reads, {unknown('value', text, self._numbers)}")
        return lift(self._numbers[text])


def response_labels(table: Table, binding: Binding, items: TableItems) -> dict[str, list[str]]:
    """A row is called by its `name`, or else by the cell that gives its vector."""
    numeric = [] if binding.code else [column.name for column in bound_columns(table, binding)]
    columns = {name: texts.tolist() for name, texts in labels_of(table, numeric).items()}
    names = columns.get("name") or columns.get(binding.column or "") or table.item_names()
    labels = {f"{RESPONSE}.{name}": texts for name, texts in columns.items()}
    labels = {f"{RESPONSE}.name" if RESPONSE in items.table.columns else RESPONSE: names} | labels
    return {name: [*texts, NO_RESPONSE] for name, texts in labels.items()}
