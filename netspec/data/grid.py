"""A file's rows as a rectangle: without the titles above it, or the notes beside it."""

import math

import numpy as np

from netspec.arrays import Array
from netspec.data import workbook
from netspec.data.data_file import DataFile, Row
from netspec.data.delimited import read_delimited
from netspec.data.table import Column
from netspec.errors import InputError, shown
from netspec.files import WORKBOOK_SUFFIXES, format_of
from netspec.words import NUMBER, plural


def read_rows(file: DataFile, may_use_spaces: bool = True) -> list[Row]:
    """Return a file's rows that are not empty, as they are."""
    is_workbook = file.path.suffix.lower() in WORKBOOK_SUFFIXES
    rows = workbook.read_sheet(file) if is_workbook else read_delimited(file, may_use_spaces)
    if not rows:
        raise InputError(f'"{shown(file.path)}" is empty.', file.named_at)
    return rows


def read_grid(file: DataFile) -> list[Row]:
    """Return rows in which every cell counts, such as those of a matrix."""
    return rectangle(without_titles(read_rows(file)))


def rectangle(rows: list[Row], width: int | None = None) -> list[Row]:
    """Cut the rows to one length, which by default is the first one's, and drop any empty columns on their left."""
    first = rows[0]
    expected = f"the {width} under `columns`" if width else f"the {_filled_width(first)} on line {first.at.line}"
    margin = min(next(place for place, cell in enumerate(row.cells) if cell) for row in rows[:1000])
    if margin and (any(any(row.cells[:margin]) for row in rows) or len(first.cells) < margin + (width or 0)):
        margin = 0
    width = margin + width if width else _filled_width(first)
    for at, cells in rows:
        if len(cells) < width:
            lacking = f': it stops before the column "{first.cells[len(cells)]}"' if len(first.cells) >= width else ""
            raise InputError(f"this row has {plural(len(cells), 'cell')}, not {expected}{lacking}.", at)
        if len(cells) > width:
            if any(cells[width:]):
                raise InputError(
                    f"this row has more cells than {expected}. Is a heading missing, or is there a decimal comma, or "
                    "a comma in text that is not in quotes?",
                    at,
                )
            del cells[width:]
        if margin:
            del cells[:margin]
    if _ends_with_totals(rows):
        message = "this row holds the totals of the rows above, and would count as an item. Remove it."
        raise InputError(message, rows[-1].at)
    return rows


def _filled_width(row: Row) -> int:
    return max(place for place, cell in enumerate(row.cells) if cell) + 1


def without_notes(rows: list[Row], file: DataFile) -> list[Row]:
    """Drop what is written to the right of the last heading, unless it may be a cell that has slipped there."""
    header, *body = rows
    width = _filled_width(header)
    noted = [row for row in body if len(row.cells) > width and any(row.cells[width:])]
    is_shifted = len(noted) == len(body) and all(row.cells[0] == str(n) for n, row in enumerate(body, 1))
    if not noted or is_shifted:  # row numbers have pushed every cell to the right of its heading
        return rows
    has_commas = file.path.suffix.lower() not in WORKBOOK_SUFFIXES and format_of(file.path) != ".tsv"
    for _, cells in noted:
        last, beside = cells[width - 1], cells[width]
        is_split_number = has_commas and last.lstrip("-").isdigit() and beside.isdigit()
        is_within_sheet = len(cells) <= len(header.cells)  # a spreadsheet makes all rows as long as the longest
        is_remark = not NUMBER.fullmatch(beside) and bool(
            not beside or NUMBER.fullmatch(last) or not any(cells[:width])
        )
        if not is_split_number and (
            is_within_sheet or is_remark or (not has_commas and len(noted) < len(body) and last)
        ):
            del cells[width:]
    return [row for row in rows if any(row.cells)]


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


def without_titles(rows: list[Row]) -> list[Row]:
    """Drop leading rows that hold one cell, if the rows below them hold several."""
    filled = [sum(map(bool, row.cells)) for row in rows[:40]]
    titles = next((number for number, count in enumerate(filled) if count > 1), 0)
    is_index_header = titles == 1 and not rows[0].cells[0] and filled[1] == 2
    are_titles = 2 * sum(count > 1 for count in filled) >= len(filled) - titles + 1 > 2 and not is_index_header
    return rows[titles:] if are_titles else rows


def numbers_of(rows: list[Row], first_column: int = 0) -> Array:
    """Return the cells of a grid as a matrix."""
    places = [row.at for row in rows]
    cells = list(zip(*(row.cells for row in rows), strict=True))
    columns = [Column.of(str(number + 1), cells[number], places) for number in range(first_column, len(cells))]
    return np.column_stack([column.numbers() for column in columns])
