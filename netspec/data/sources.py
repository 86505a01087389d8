"""Tables and matrices from the rows of a file or of the spec."""

import math
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from netspec.arrays import Array
from netspec.data import workbook
from netspec.data.delimited import Row, read_delimited
from netspec.data.lens_examples import read_examples
from netspec.data.mesh_files import read_set
from netspec.data.table import Column, Table
from netspec.errors import Fault, InputError, Position, listing, shown
from netspec.files import format_of
from netspec.spec.data import TableSpec
from netspec.spec.tree import Map, place
from netspec.words import NUMBER


def inline_table(name: str, rows: list[dict[str, Any]], at: Position | None) -> Table:
    names = list(dict.fromkeys(key for row in rows for key in row))
    if not names:
        raise InputError(f'table "{name}": its rows have no columns.', at)
    for row in rows:
        if missing := [key for key in names if key not in row]:
            raise InputError(
                f'table "{name}": this row lacks {listing(missing)}, which other rows have. Write null for no value.',
                place(next(iter(row), None)) or at,
            )
        for key, cell in row.items():
            if isinstance(cell, Map):
                raise InputError(f'column "{key}": a cell is a value or a list, not a mapping.', cell.at)
    cells = {str(key): [row[key] for row in rows] for key in names}
    return Table(name, {key: Column.of(key, column, [place(cell) for cell in column]) for key, column in cells.items()})


def file_table(name: str, spec: TableSpec, warn: Callable[[Fault], None]) -> Table:
    assert spec.file is not None
    path, named_at = spec.file, spec.place("file")
    if format_of(path) == ".set":
        return read_set(name, path, named_at, warn)
    if format_of(path) == ".ex":
        return read_examples(name, path, named_at, spec.ticks_per_interval, warn)
    header, *rows = read_grid(path, named_at, spec.sheet)
    if not rows:
        raise InputError(f'"{shown(path)}" has a header and no rows.', header.at)
    if repeated := [key for key, count in Counter(header.cells).items() if key and count > 1]:
        raise InputError(f"the header has {listing(repeated)} more than once.", header.at)
    places = [row.at for row in rows]
    columns = zip(header.cells, zip(*(row.cells for row in rows), strict=True), strict=True)
    # A column with no name, such as the row numbers that R and pandas write, cannot be referred to.
    return Table(name, {key: Column.of(key, cells, places) for key, cells in columns if key})


def read_grid(path: Path, named_at: Position | None, sheet: str | None = None) -> list[Row]:
    """Return a file's rows from the header on, all of one length, without titles above or empty columns beside."""
    is_workbook = path.suffix.lower() in workbook.SUFFIXES
    rows = workbook.read_sheet(path, named_at, sheet) if is_workbook else read_delimited(path, named_at)
    if not rows:
        raise InputError(f'"{shown(path)}" is empty.', named_at)
    rows = _without_titles(rows)
    header = rows[0].cells
    width = max(place for place, cell in enumerate(header) if cell) + 1
    for at, cells in rows:
        if len(cells) < width:
            raise InputError(
                f"this row has {len(cells)} of the {width} cells on line {rows[0].at.line}: it stops before the column "
                f'"{header[len(cells)]}".',
                at,
            )
        if len(cells) > width:
            if any(cells[width:]):
                raise InputError(
                    f"this row has more cells than the {width} on line {rows[0].at.line}. "
                    "Is there a decimal comma, or a comma in text that is not in quotes?",
                    at,
                )
            del cells[width:]
    while not any(row.cells[0] for row in rows):
        for row in rows:
            del row.cells[0]
    if _ends_with_totals(rows):
        raise InputError(
            "this row holds the totals of the rows above, and would count as an item. Remove it.", rows[-1].at
        )
    return rows


def _ends_with_totals(rows: list[Row]) -> bool:
    if len(rows) < 4 or not {"total", "totals", "sum"} & {cell.lower().rstrip(":") for cell in rows[-1].cells}:
        return False
    columns = (
        [float(cell) for cell in cells if NUMBER.fullmatch(cell)]
        for cells in zip(*(row.cells for row in rows), strict=True)
        if NUMBER.fullmatch(cells[-1])
    )
    return any(
        np.count_nonzero(numbers[:-1]) > 1 and math.isclose(sum(numbers[:-1]), numbers[-1]) for numbers in columns
    )


def _without_titles(rows: list[Row]) -> list[Row]:
    """Drop leading rows that hold one cell, if the rows below them hold several."""
    filled = [sum(map(bool, row.cells)) for row in rows[:40]]
    titles = next((number for number, count in enumerate(filled) if count > 1), 0)
    is_index_header = titles == 1 and not rows[0].cells[0] and filled[1] == 2
    return (
        rows[titles:]
        if 2 * sum(count > 1 for count in filled) >= len(filled) - titles + 1 > 2 and not is_index_header
        else rows
    )


def numbers_of(rows: list[Row], first_column: int = 0) -> Array:
    """Return the cells of a grid as a matrix."""
    places = [row.at for row in rows]
    cells = list(zip(*(row.cells for row in rows), strict=True))
    columns = [Column.of(str(number + 1), cells[number], places) for number in range(first_column, len(cells))]
    return np.column_stack([column.numbers() for column in columns])
