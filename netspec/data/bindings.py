"""Bindings, which turn a table's cells into vectors for a layer."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from netspec.arrays import Array, distinct_rows, starts_of
from netspec.data.cache import recipe
from netspec.data.codes import Code
from netspec.data.derived import matching_rows
from netspec.data.lens_patterns import LensPatterns
from netspec.data.materials import Materials
from netspec.data.table import NOTHING, Column, Table
from netspec.errors import InputError, Position, Remarks, unknown
from netspec.limits import PATTERN_NUMBERS
from netspec.model.items import NONE
from netspec.spec.data import Binding
from netspec.spec.tree import NULL_WORDS, Text, parse, place

_DIGITS = re.compile(r"[-+.0-9][-+.0-9eE ]*")
HELD = 0  # in place of a sequence's length: one vector lasts for all the item's events


@dataclass(frozen=True)
class Sequences:
    """What a binding gives for each row of a table: a sequence of vectors, or one vector that is held."""

    column: Column  # whose cells the sequences follow
    vectors: Array  # [vector, unit]; NaN marks a unit without a value
    numbers: Array  # the cells' sequences end to end, as rows of `vectors`
    lengths: Array  # per cell

    def row_lengths(self) -> Array:
        return self.lengths[self.column.index]

    def at_events(self, row: Array, position: Array) -> Array:
        """Return the vector's number for events given by their row and their position in it."""
        cell = self.column.index[row]
        return self.numbers[starts_of(np.maximum(self.lengths, 1))[cell] + position * (self.lengths[cell] != HELD)]

    def one_for_each_row(self, subject: str) -> Array:
        """Return the number of each row's vector, where a row may not have a sequence of them."""
        if len(several := np.flatnonzero(self.lengths > 1)):
            self.column.fail(several[0], f"{subject} is one vector. Join its words with `as: set` or `as: slots`.")
        rows = np.arange(len(self.column.index))
        return self.at_events(rows, np.zeros_like(rows))

    def place_of(self, vector: int) -> Position | None:
        ends = np.cumsum(np.maximum(self.lengths, 1))
        return self.column.places[int(np.searchsorted(ends, np.argmax(self.numbers == vector), side="right"))]


class Receiver(NamedTuple):
    """The layer that a binding is for."""

    layer: str
    size: int
    groups: dict[str, int]  # the sizes of all the layers that read the same column, for a Lens file to be dealt among


def bind(materials: Materials, table: str, bindings: Mapping[str, Binding], layer: str) -> Sequences:
    """Bind one layer among a stage's inputs, or among its targets."""
    binding, layers = bindings[layer], materials.spec.layers
    groups = {
        name: layers[name].size for name in layers if name in bindings and bindings[name].column == binding.column
    }
    code = materials.code_recipe(binding.code) if binding.code else None
    receiver = Receiver(layer, layers[layer].size, groups)
    return materials.made(recipe(bound_where, materials.table_recipe(table), binding, code, receiver))


def bound_where(remarks: Remarks, table: Table, binding: Binding, code: Code | None, receiver: Receiver) -> Sequences:
    """Rows outside a binding's `where` are not read."""
    if not binding.where:
        return bound(table, binding, code, receiver, remarks)
    rows = matching_rows(table, binding.where, remarks, may_be_none=True)
    if not len(rows):
        column = Column(receiver.layer, [NOTHING], [None], np.zeros(len(table), int))
        return Sequences(column, np.zeros((0, receiver.size)), np.array([NONE]), np.array([HELD]))
    return _on_rows(bound(table.take(rows), binding, code, receiver, remarks), rows, len(table))


def natural_size(table: Table, binding: Binding, code: Code | None) -> int:
    """Return how many numbers a binding gives, where no layer says how many it should."""
    columns = [column.compact() for column in bound_columns(table, binding)]
    if not binding.column:
        return max(1, len(columns)) * (code.size if code else 1)
    if code is None:
        first = _as_list(columns[0], 0)
        return len(next((part for part in first if isinstance(part, list)), first))
    cells = [tokens_of(columns[0], cell, binding) for cell in range(len(columns[0].cells))]
    if binding.as_ == "spellings":
        return code.size * max(len(word) for words in cells for word in words)
    return code.size * (max(map(len, cells)) if binding.as_ == "slots" else 1)


def tokens_of(column: Column, cell: int, binding: Binding) -> list[str]:
    return list("".join(column.words(cell))) if binding.split == "letters" else column.words(cell)


def _on_rows(sequences: Sequences, rows: Array, count: int) -> Sequences:
    """Spread what some rows give over a table of `count`. The others share one more cell, which holds nothing."""
    column = sequences.column
    index = np.full(count, len(column.cells))
    index[rows] = column.index
    wider = Column(column.name, [*column.cells, NOTHING], [*column.places, None], index)
    return Sequences(wider, sequences.vectors, np.append(sequences.numbers, NONE), np.append(sequences.lengths, HELD))


def bound(table: Table, binding: Binding, code: Code | None, receiver: Receiver, remarks: Remarks) -> Sequences:
    layer, size, groups = receiver
    if binding.constant is not None or binding.layer:
        # A layer's activity is not known yet. This stands in for it, and says when there is a target.
        value = 0.5 if binding.constant is None else binding.constant
        return _held(Column(layer, [""], [binding.place()], np.zeros(len(table), int)), np.full((1, size), value))
    columns = [column.compact() for column in bound_columns(table, binding)]
    if code is not None:
        if code.joiner:
            code = code.with_compounds(word for column in columns for word in sorted(column.all_words()))
        sequences = _coded(columns, code, binding, size)
    elif isinstance(columns[0].cells[0], LensPatterns):
        sequences = _lens_cells(columns[0], layer, groups, remarks)
    else:
        sequences = _numeric_cells(columns[0], layer, size) if binding.column else _numeric_columns(columns)
    if sequences.vectors.shape[1] != size:
        message = f'this binding gives {sequences.vectors.shape[1]} numbers, and layer "{layer}" has {size} units.'
        raise InputError(message, binding.place())
    if binding.only_active:
        sequences = replace(sequences, vectors=np.where(sequences.vectors == 0, np.nan, sequences.vectors))
    return _without_repeats(sequences)


def bound_columns(table: Table, binding: Binding) -> list[Column]:
    return [table.column(binding.column)] if binding.column else columns_named(table, binding.columns or [])


def columns_named(table: Table, names: str | list[str]) -> list[Column]:
    """Return one column, a list of them, or those of `first..last`."""
    if isinstance(names, str) and names not in table.columns and ".." in names:
        order = list(table.columns)
        first, last = (order.index(table.column(end.strip(), place(names)).name) for end in names.split("..", 1))
        if first > last:
            raise InputError(f'"{order[first]}" comes after "{order[last]}" in table "{table.name}".', place(names))
        names = order[first : last + 1]
    return [table.column(name) for name in ([names] if isinstance(names, str) else names)]


def numbers_per_event(column: Column) -> Sequences:
    """Read cells that hold one number for each event, or one for all of them."""
    column = column.compact()
    cells = [
        [column.number(i, part) for part in _as_list(column, i)] or column.fail(i, "the cell is empty.")
        for i in range(len(column.cells))
    ]
    values = np.array([[number] for numbers in cells for number in numbers])
    lengths = np.array([len(numbers) if len(numbers) > 1 else HELD for numbers in cells])
    return Sequences(column, values, np.arange(len(values)), lengths)


def _held(column: Column, vectors: Array) -> Sequences:
    return Sequences(column, vectors, np.arange(len(vectors)), np.full(len(vectors), HELD))


def _without_repeats(sequences: Sequences) -> Sequences:
    """Number only the distinct vectors that are used, so that equal inputs can be recognised as equal."""
    vectors, numbers = sequences.vectors, sequences.numbers
    used = np.unique(numbers[numbers != NONE])
    if vectors.dtype.kind == "f":
        used = used[~np.isnan(vectors[used]).all(axis=1)]
    distinct, which = distinct_rows(vectors[used])
    renumbered = np.full(len(vectors) + 1, NONE)
    renumbered[used] = which
    return replace(sequences, vectors=distinct, numbers=renumbered[numbers])


def _combinations(columns: list[Column]) -> tuple[Column, Array]:
    """Return a column with a cell for each distinct combination of cells, and those combinations."""
    combinations, index = distinct_rows(np.column_stack([column.index for column in columns]))
    places = [columns[0].places[cell] for cell in combinations[:, 0].tolist()]
    name = columns[0].name if len(columns) == 1 else f"{columns[0].name}..{columns[-1].name}"
    return Column(name, [""] * len(places), places, index), combinations


def _is_missing(value: object) -> bool:
    """Tell a value that is deliberately absent. An empty cell in a file is more likely an accident."""
    return value in (NOTHING, *NULL_WORDS) and (value != "" or isinstance(value, Text))


def _number_or_nan(column: Column, cell: int, value: object) -> float:
    return np.nan if _is_missing(value) else column.number(cell, value)


def _numeric_columns(columns: list[Column]) -> Sequences:
    values = [
        np.array([_number_or_nan(column, i, cell) for i, cell in enumerate(column.cells)])[column.index]
        for column in columns
    ]
    first = columns[0]
    places = [first.places[cell] for cell in first.index.tolist()]
    rows = Column(f"{first.name}..{columns[-1].name}", [""] * len(places), places, np.arange(len(places)))
    return _held(rows, np.column_stack(values))


def _as_list(column: Column, cell: int) -> list[Any]:
    """Return a cell's parts. In a file they are written with spaces between, or in brackets as in YAML."""
    value = column.cells[cell]
    if isinstance(value, str) and value.startswith("["):
        try:
            return list(parse(value, str(column.places[cell]), numbered=False))
        except InputError:
            column.fail(cell, f'the list "{value[:40]}" cannot be read. Are its brackets closed?')
    return (value.split() or [value]) if isinstance(value, str) else value


def _lens_cells(column: Column, layer: str, groups: Mapping[str, int], remarks: Remarks) -> Sequences:
    lengths = np.array([len(cell) for cell in column.cells])
    PATTERN_NUMBERS.check(lengths.sum() * sum(groups.values()), f'the input or target of "{layer}"', column.places[0])
    vectors = [
        cell.vectors(layer, groups, remarks.warn)
        if isinstance(cell, LensPatterns)
        else column.fail(number, "Lens examples are mixed with other rows.")
        for number, cell in enumerate(column.cells)
    ]
    return Sequences(column, np.concatenate(vectors), np.arange(lengths.sum()), lengths)


def _plain_vectors(column: Column, size: int) -> Array | None:
    """Read the usual cells of a large file, one vector each, many times faster than cell by cell."""
    if not all(isinstance(cell, str) and _DIGITS.fullmatch(cell) for cell in column.cells):
        return None
    try:
        vectors = np.loadtxt(map(str, column.cells), ndmin=2)
    except ValueError:
        return None
    return vectors if vectors.shape == (len(column.cells), size) and (np.abs(vectors) < 3e38).all() else None


def _numeric_cells(column: Column, layer: str, size: int) -> Sequences:
    PATTERN_NUMBERS.check(len(column.cells) * size, f'the input or target of "{layer}"', column.places[0])
    if (plain := _plain_vectors(column, size)) is not None:
        return _held(column, plain)
    vectors: list[list[float]] = []
    lengths = []
    for cell, value in enumerate(column.cells):
        parts = _as_list(column, cell)
        all_missing = bool(parts) and all(map(_is_missing, parts))
        if _is_missing(value):
            events, length = [value], HELD
        elif any(isinstance(part, list) for part in parts) or (all_missing and len(parts) != size):
            events, length = list(parts), len(parts)
        else:
            events, length = [parts], HELD
        lengths.append(length)
        for event in events:
            if not isinstance(event, list) and not _is_missing(event):
                column.fail(cell, f'"{event}" stands among lists. Each event is a list of numbers, or null.')
            vector = (
                [_number_or_nan(column, cell, part) for part in event] if isinstance(event, list) else [np.nan] * size
            )
            if len(vector) != size:
                column.fail(cell, f'this gives {len(vector)} number(s), and layer "{layer}" has {size} unit(s).')
            vectors.append(vector)
    return Sequences(column, np.array(vectors), np.arange(len(vectors)), np.array(lengths))


def code_rows(column: Column, code: Code, tokens: Callable[[int], list[str]], blank: int) -> list[list[int]]:
    """Return each cell's words as rows of the code."""
    rows = code.row_of | {NOTHING: blank}
    cells = []
    for cell in range(len(column.cells)):
        try:
            cells.append([rows[token] for token in tokens(cell)])
        except KeyError as error:
            column.fail(cell, f'in code "{code.name}", {unknown("word", error.args[0], code.words)}')
        if not cells[-1]:
            column.fail(cell, f'the cell is empty. Write "{NOTHING}" to mean no word.')
    return cells


def _coded(columns: list[Column], code: Code, binding: Binding, size: int) -> Sequences:
    column = columns[0]
    tokens = partial(tokens_of, column, binding=binding)
    if binding.as_ == "spellings":
        return _spelt(column, code, binding, size)
    if binding.column and binding.as_ == "events":
        cells = code_rows(column, code, tokens, blank=NONE)
        numbers = np.array([row for rows in cells for row in rows])
        return Sequences(column, code.vectors, numbers, np.array([len(rows) for rows in cells]))
    # Within a held vector, "_" is an empty slot: all zeros, unless the code has a vector for it.
    padded = np.concatenate([code.vectors, np.zeros_like(code.vectors[:1])])
    blank = code.row_of.get(NOTHING, len(code.words))
    if binding.columns:
        return _side_by_side(columns, code, padded, blank)
    cells = code_rows(column, code, tokens, blank)
    PATTERN_NUMBERS.check(len(cells) * size, "this binding", binding.place())
    if binding.as_ == "set":
        return _held(column, np.array([padded[rows].max(axis=0) for rows in cells]))
    slots = max(1, size // code.size)
    for cell, rows in enumerate(cells):
        if len(rows) > slots:
            column.fail(
                cell,
                f'"{column.cells[cell]}" fills {len(rows)} slots: its layer needs {len(rows) * code.size} units.',
            )
    filled = np.array([rows + [blank] * (slots - len(rows)) for rows in cells])
    return _held(column, padded[filled].reshape(len(cells), -1))


def _side_by_side(columns: list[Column], code: Code, padded: Array, blank: int) -> Sequences:
    combined, combinations = _combinations(columns)
    PATTERN_NUMBERS.check(len(combinations) * len(columns) * code.size, "this binding", combined.places[0])
    slots = []
    for column, cells in zip(columns, combinations.T, strict=True):
        words = code_rows(column, code, column.words, blank)
        for cell, rows in enumerate(words):
            if len(rows) > 1:
                column.fail(cell, f'"{column.cells[cell]}" is several words; each of `columns` holds one.')
        slots.append(padded[np.array(words)[cells, 0]])
    return _held(combined, np.concatenate(slots, axis=1))


def _spelt(column: Column, code: Code, binding: Binding, size: int) -> Sequences:
    """Give each word an event, on which its letters lie in slots."""
    cells = [column.words(cell) or [""] for cell in range(len(column.cells))]
    first_cell = {word: cell for cell in reversed(range(len(cells))) for word in cells[cell] if word != NOTHING}
    places = [column.places[cell] for cell in first_cell.values()]
    words = Column(column.name, list(first_cell), places, np.arange(len(places)))
    in_slots = binding.model_copy(update={"as_": "slots", "split": "letters"})
    vectors = _coded([words], code, in_slots, size).vectors if places else np.zeros((0, size))
    number_of = {word: number for number, word in enumerate(first_cell)} | {NOTHING: NONE}
    numbers = np.array([number_of[word] for cell in cells for word in cell])
    return Sequences(column, vectors, numbers, np.array([len(cell) for cell in cells]))
