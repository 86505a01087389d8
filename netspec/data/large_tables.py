"""Large, plain files of people's data, read by pandas. Numbers stay numbers until their text is asked for."""

import contextlib
import itertools
import math
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from netspec.arrays import Array, starts_of_pieces
from netspec.data.data_file import DataFile, Row
from netspec.data.headers import MISSING, looks_like_data
from netspec.data.table import Column, Table
from netspec.errors import Position
from netspec.files import format_of, open_binary, read_pieces
from netspec.limits import TABLE_ROWS
from netspec.words import NUMBER, composed

_CELLS_TO_JUDGE_BY, _FEWEST_ROWS_TO_JUDGE_BY = 5000, 20
_CELLS_AT_ONCE = 2_000_000
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+,\d")
_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}


@dataclass(frozen=True)
class Numerals(Sequence[str]):
    """The cells of a column of measurements. NaN is an empty one, or else one of the `strays`, which hold text."""

    numbers: Array
    strays: dict[int, str] = field(default_factory=dict)

    @staticmethod
    def joined(pieces: Sequence["Numerals"]) -> "Numerals":
        starts = itertools.accumulate(map(len, pieces), initial=0)
        strays = {
            start + row: text for one, start in zip(pieces, starts, strict=False) for row, text in one.strays.items()
        }
        return Numerals(np.concatenate([one.numbers for one in pieces]), strays)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, cell: Any) -> Any:
        number = float(self.numbers[cell])
        return self.strays.get(cell, "") if math.isnan(number) else f"{number:.15g}"


@dataclass(frozen=True)
class Lines(Sequence[Position]):
    """The places of the rows of files that lie end to end, each under a header of one line."""

    paths: list[str]
    starts: Array

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, row: Any) -> Any:
        file = int(np.searchsorted(self.starts, row, side="right")) - 1
        return Position(self.paths[file], int(row - self.starts[file]) + 2)


def plain_table(name: str, file: DataFile) -> Table | None:
    """Read a file that has a header and then one whole row on each line. Any other is left to the careful reader."""
    if (delimiter := _DELIMITERS.get(format_of(file.path))) is None or (counts := _counts(file, delimiter)) is None:
        return None
    lines, delimiters = counts
    TABLE_ROWS.check(lines - 1, "the table", Position(str(file.path)))
    first_rows = max(_FEWEST_ROWS_TO_JUDGE_BY, _CELLS_TO_JUDGE_BY * lines // (lines + delimiters))
    try:
        with contextlib.closing(_frames(file, delimiter, first_rows, dtype=object)) as frames:
            top = [[cell.strip() for cell in row] for row in next(frames).to_numpy().tolist()]
        header = list(map(composed, top[0]))
        if not _is_header(header, [Row(Position(str(file.path)), row) for row in top]):
            return None
        cells = _cells(file, delimiter, [_are_measurements(column) for column in zip(*top[1:], strict=True)])
    except ValueError:
        return None
    labels = [column for column in cells if not isinstance(column, Numerals)]
    # pandas passes over empty lines, and fills up short rows. Either shows in the counts.
    quoted = sum(text.count(delimiter) * count for column in labels for text, count in column.value_counts().items())
    if len(cells[0]) != lines - 1 or delimiters - quoted != lines * (len(header) - 1):
        return None
    if delimiter != "," and any(_DECIMAL_COMMA.match(text) for column in labels for text in column.cat.categories):
        return None
    rows, places = np.arange(lines - 1, dtype=np.int32), Lines([str(file.path)], np.array([0, lines - 1]))
    columns = {
        key: Column(key, column, places, rows) if isinstance(column, Numerals) else _labels(key, column, file.path)
        for key, column in zip(header, cells, strict=True)
        if key
    }
    return Table(name, columns)


def _frames(file: DataFile, delimiter: str, rows: int, **options: Any) -> Generator[Any, None, None]:
    import pandas as pd

    with open_binary(file.path) as content:
        yield from pd.read_csv(
            content, sep=delimiter, header=None, keep_default_na=False, low_memory=False, chunksize=rows, **options
        )


def _cells(file: DataFile, delimiter: str, is_measured: list[bool]) -> list[Any]:
    """Return each column as Numerals, or else as a Series of categories, whose text is as it was typed."""
    import pandas as pd

    kinds = {number: object for number, measured in enumerate(is_measured) if not measured}
    gaps = {number: MISSING for number, measured in enumerate(is_measured) if measured}
    pieces: list[list[Any]] = [[] for _ in is_measured]
    for frame in _frames(file, delimiter, _CELLS_AT_ONCE // len(pieces), skiprows=1, dtype=kinds, na_values=gaps):
        for column, measured, (_, cells) in zip(pieces, is_measured, frame.items(), strict=True):
            column.append(_numerals(cells.to_numpy()) if measured else cells.astype("category"))
    return [
        Numerals.joined(column) if measured else pd.Series(pd.api.types.union_categoricals(column))
        for column, measured in zip(pieces, is_measured, strict=True)
    ]


def _counts(file: DataFile, delimiter: str) -> tuple[int, int] | None:
    """Count a file's lines, but for empty ones at its end, and its delimiters; unless it has nulls or blank rows."""
    breaks = delimiters = last_breaks = 0
    for piece in read_pieces(file.path, file.named_at):
        if "\0" in piece or f"\n{delimiter * 2}" in f"\n{piece}":
            return None
        breaks, delimiters = breaks + piece.count("\n"), delimiters + piece.count(delimiter)
        last_breaks = piece.count("\n", len(piece.rstrip("\r\n")))
    return breaks - last_breaks + 1, delimiters


def _is_header(header: list[str], top: list[Row]) -> bool:
    is_whole = len(header) > 1 and all(header[1:]) and len(set(header)) == len(header)
    return is_whole and len(top) > 1 and not any(";" in name for name in header) and not looks_like_data(top)


def _are_measurements(cells: Sequence[str]) -> bool:
    """Tell decimal numbers that seldom repeat. Anything else may be a label, and keeps its text."""
    distinct = set(cells).difference(MISSING)
    return (
        len(distinct) > len(cells) / 4
        and any("." in cell for cell in distinct)
        and all(map(NUMBER.fullmatch, distinct))
    )


def _labels(name: str, cells: Any, path: Path) -> Column:
    first, source = cells.cat.codes.drop_duplicates().sort_values().index.tolist(), str(path)
    texts = [composed(text.strip()) for text in cells.cat.categories.tolist()]
    return Column(name, texts, [Position(source, row + 2) for row in first], cells.cat.codes.to_numpy())


def _numerals(cells: Array) -> Numerals:
    import pandas as pd

    if cells.dtype.kind == "f" and not np.isinf(cells).any():
        return Numerals(cells)
    numbers = pd.to_numeric(cells, errors="coerce").astype(np.float64)
    strays = np.flatnonzero(~np.isfinite(numbers) & pd.notna(cells)).tolist()
    return Numerals(np.where(np.isfinite(numbers), numbers, np.nan), {row: str(cells[row]).strip() for row in strays})


def end_to_end(name: str, columns: Sequence[Column], paths: Sequence[Path]) -> Column:
    """Join one column of several files, and keep measurements as numbers."""
    pieces = [column.cells for column in columns if isinstance(column.cells, Numerals)]
    if len(pieces) < len(columns):
        return Column.joined(name, columns)
    places = Lines(list(map(str, paths)), starts_of_pieces(pieces))
    return Column(name, Numerals.joined(pieces), places, np.arange(len(places), dtype=np.int32))
