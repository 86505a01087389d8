"""Columns as a fit reads them. An empty cell is normal; text among numbers is not."""

from collections.abc import Sequence

import numpy as np

from netspec.arrays import Array
from netspec.data.headers import MISSING
from netspec.data.large_tables import Numerals
from netspec.data.table import Column
from netspec.words import NUMBER


def numbers_with_gaps(column: Column) -> Array:
    """Return each row's number, or NaN where it has none."""
    if isinstance(cells := column.cells, Numerals):
        for cell in column.index[np.isin(column.index, list(cells.strays))] if cells.strays else ():
            if cells[cell] not in MISSING:
                column.number(cell, cells[cell])
        return cells.numbers[column.index]
    used = column.compact()
    return np.array([np.nan if text in MISSING else used.number(n, text) for n, text in enumerate(used.cells)])[
        used.index
    ]


def levels_of(column: Column) -> tuple[list[str], Array]:
    """Return a column's distinct texts, and which of them each row has."""
    import pandas as pd

    if isinstance(cells := column.cells, Numerals) and not cells.strays:
        level, numbers = pd.factorize(cells.numbers[column.index], use_na_sentinel=False)
        return list(Numerals(numbers)), level.astype(np.int32)
    level, used = pd.factorize(column.index, size_hint=1024)
    of_cell, texts = pd.factorize(Column(column.name, column.cells, column.places, used).texts())
    return texts.tolist(), of_cell.astype(np.int32)[level]


def numbers_or_texts(column: Column) -> Array:
    """Return numbers if most rows hold one, and otherwise texts, with "" for none."""
    if isinstance(column.cells, Numerals):
        return numbers_with_gaps(column)
    texts, level = levels_of(column)
    counts, is_given = np.bincount(level), np.array([text not in MISSING for text in texts])
    is_number = np.array([bool(NUMBER.fullmatch(text.replace(",", "."))) for text in texts])
    if 2 * counts[is_number].sum() >= counts[is_given].sum():
        return numbers_with_gaps(column)
    return np.where(is_given, np.array(texts, object), "")[level]


def as_numbers(texts: Sequence[str]) -> Array | None:
    return np.array(texts, np.float64) if all(map(NUMBER.fullmatch, texts)) else None


def key_text(text: str) -> str:
    """Return what a cell is matched by. pandas writes 12 as 12.0 in a column that has an empty cell."""
    return text.removesuffix(".0") if NUMBER.fullmatch(text) else text


def grouped(levels: Sequence[Array], rows: int) -> tuple[Array, Array]:
    """Group the rows that agree in all these whole numbers. Return each group's first row, and each row's group."""
    import pandas as pd

    group = np.zeros(rows, np.int32)
    for level in levels:
        group = pd.factorize(group * np.int64(int(level.max()) + 1) + level, size_hint=1024)[0].astype(np.int32)
    is_first = np.concatenate([[True], group[1:] > np.maximum.accumulate(group)[:-1]])
    return np.flatnonzero(is_first), group
