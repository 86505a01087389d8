"""Whether a file's first row names its columns, or is one of its items."""

import itertools
from collections.abc import Sequence

from netspec.data.data_file import Row
from netspec.words import NUMBER

_ROWS_TO_JUDGE_BY = 1000
MISSING = ("", "_", "-", ".", "#N/A", "NA", "N/A", "n/a", "NaN", "nan", "null")


def _is_numbers(cell: str) -> bool:
    parts = cell.strip("[]").replace(",", " ").split()
    return bool(parts) and all(map(NUMBER.fullmatch, parts))


def _columns(rows: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Return each column's first cell, and those below it that have a value."""
    columns = zip(*(row.cells for row in rows[:_ROWS_TO_JUDGE_BY]), strict=True)
    return [(first, [cell for cell in below if cell not in MISSING]) for first, *below in columns]


def looks_like_header(rows: Sequence[Row]) -> bool:
    """Tell a first row that has text above a column of numbers."""
    return any(
        first not in MISSING and not _is_numbers(first) and below and all(map(_is_numbers, below))
        for first, below in _columns(rows)
    )


def looks_like_data(rows: Sequence[Row]) -> bool:
    """Tell a first row that has numbers above numbers, or a label that its column goes on to use for items."""
    if not rows[0].cells[0] or looks_like_header(rows):
        return False
    columns = _columns(rows)
    numeric = [(first, below) for first, below in columns if _is_numbers(first)]
    if numeric:
        return not numbers_its_columns([first for first, _ in numeric], [c for _, below in numeric for c in below])
    return any(first in below and len(set(below)) <= len(below) / 2 + 1 for first, below in columns if len(columns) > 1)


def numbers_its_columns(first: Sequence[str], below: Sequence[str]) -> bool:
    """Tell headings that count the columns, or years or times at even steps, from data that happen to."""
    if len(first) < 3 or not all(cell.removeprefix("-").isdecimal() for cell in first):
        return False
    steps = {int(later) - int(earlier) for earlier, later in itertools.pairwise(first)}
    if not all(cell.removeprefix("-").isdecimal() for cell in below):
        return counts_up(first) or (len(first) > 3 and len(steps) == 1 and min(steps) > 0)
    return counts_up(first) and max(map(int, below), default=0) <= 1


def counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(start + place) for place in range(len(cells))] for start in (0, 1))
