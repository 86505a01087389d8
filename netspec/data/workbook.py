"""One sheet of a spreadsheet, as rows of text."""

import datetime
import io
from typing import Any

from netspec.data.data_file import DataFile, Row
from netspec.errors import InputError, Position, listing, shown, unknown
from netspec.files import read_bytes
from netspec.limits import TABLE_ROWS
from netspec.spec.tree import place


def read_sheet(file: DataFile) -> list[Row]:
    """Return the rows that are not empty. A cell that is merged downwards has its value in each of those rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    path, named_at, name = file.path, file.named_at, file.sheet
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path, named_at)))
        if name is not None and name not in book.sheet_names:
            raise InputError(f'in "{shown(path)}", {unknown("sheet", name, book.sheet_names)}', place(name))
        names, has_merges = [str(name)] if name else book.sheet_names, path.suffix.lower() != ".ods"
        sheets = [book.get_sheet_by_name(one, load_merged_cells=has_merges) for one in names]
    except CalamineError as error:
        raise InputError(f'"{shown(path)}" cannot be read as a spreadsheet ({error}).', named_at) from None
    if len(sheets := [sheet for sheet in sheets if sheet.height]) > 1:
        message = (
            f'"{shown(path)}" has several sheets, {listing(sheet.name for sheet in sheets)}. Choose one with `sheet`.'
        )
        raise InputError(message, named_at)
    if not sheets:
        return []
    TABLE_ROWS.check(sheets[0].total_height, "the table", named_at)
    grid = [list(map(_text, cells)) for cells in sheets[0].to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in (has_merges and sheets[0].merged_cell_ranges) or ():
        for cells in grid[top + 1 : bottom + 1]:  # downwards only: a cell merged across is a title
            cells[left : left + 1] = grid[top][left : left + 1]
    return [Row(Position(str(path), line), cells) for line, cells in enumerate(grid, 1) if any(cells)]


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()  # as the spreadsheet shows it
    if isinstance(value, float):
        return f"{value:.15g}"  # all the digits that a spreadsheet keeps, and 3 for 3.0
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value).strip()
