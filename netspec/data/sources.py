"""Tables from the rows of a file or of the spec."""

from collections import Counter
from dataclasses import replace
from typing import Any

from netspec.data.data_file import DataFile, Row
from netspec.data.grid import read_rows, rectangle, without_notes, without_titles
from netspec.data.headers import looks_like_data, looks_like_header
from netspec.data.lens_examples import read_examples
from netspec.data.mesh_files import read_set
from netspec.data.table import Column, Table
from netspec.errors import Fault, InputError, Position, Remarks, listing, shown
from netspec.files import format_of
from netspec.spec.data import TableSpec
from netspec.spec.tree import Map, place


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


def file_table(name: str, spec: TableSpec, remarks: Remarks) -> Table:
    file = DataFile.of(spec)
    file.refuse_binary()
    if format_of(file.path) == ".set":
        table = read_set(name, file.path, file.named_at, remarks.warn)
    elif format_of(file.path) == ".ex":
        table = read_examples(name, file.path, file.named_at, spec.ticks_per_interval, remarks.warn)
    else:
        table = _table_of_cells(name, *(_named_in_spec if spec.columns else _named_in_file)(file, spec, remarks))
    return table if file.is_legacy else table.composed()


def _named_in_file(file: DataFile, spec: TableSpec, remarks: Remarks) -> tuple[Row, list[Row]]:
    """Return a file's header, and its other rows."""
    may_use_spaces = len(spec.columns) > 1 if spec.columns else format_of(file.path) != ".csv"
    header, *rows = grid = rectangle(without_notes(without_titles(read_rows(file, may_use_spaces)), file))
    if not rows:
        raise InputError(f'"{shown(file.path)}" has a header and no rows.', header.at)
    if spec.header is None and looks_like_data(grid):
        message = (
            "this first row looks like an item, and would be taken for the header. If the file has none, name its "
            "columns in the spec, as `columns: [a, b]`. If this is the header, add `header: true`."
        )
        if not file.is_legacy:
            raise InputError(message, header.at)
        remarks.warn(Fault(message, header.at))
    return header, rows


def _named_in_spec(file: DataFile, spec: TableSpec, remarks: Remarks) -> tuple[Row, list[Row]]:
    """Return the names under `columns` as a header, and the file's items."""
    names = list(map(str, spec.columns))
    if spec.header:
        header, rows = _named_in_file(file, spec, remarks)
        if len(header.cells) != len(names):
            message = f"`columns` has {len(names)} names, and the file has {len(header.cells)} columns."
            raise InputError(message, spec.place("columns"))
        return Row(header.at, names), rows
    rows = rectangle(read_rows(file, may_use_spaces=len(names) > 1), len(names))
    if spec.header is None and (rows[0].cells == names or looks_like_header(rows)):
        raise InputError(
            "this first row looks like a header, and would be taken for an item. Add `header: true` for `columns` to "
            "replace it, or `header: false` if it is an item.",
            rows[0].at,
        )
    return Row(rows[0].at, names), rows


def _table_of_cells(name: str, header: Row, rows: list[Row]) -> Table:
    places, uses = [row.at for row in rows], Counter(header.cells)
    columns = {}
    for key, cells in zip(header.cells, zip(*(row.cells for row in rows), strict=True), strict=True):
        if key:  # a column with no name, such as the row numbers that R and pandas write, cannot be referred to
            fault = Fault(f'the header has "{key}" more than once, so it is unclear which is meant.', header.at)
            columns[key] = replace(Column.of(key, cells, places), fault=fault if uses[key] > 1 else None)
    return Table(name, columns, may_lack_header=not looks_like_header([header, *rows[:100]]))
