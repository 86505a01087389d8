"""Word vectors from a file: a table, or the text format of word2vec and GloVe."""

import re
from collections.abc import Sequence

import numpy as np

from netspec.arrays import Array
from netspec.data.codes import Code
from netspec.data.data_file import DataFile, Row
from netspec.data.grid import numbers_of, read_grid
from netspec.data.headers import counts_up, numbers_its_columns
from netspec.errors import InputError, Position
from netspec.files import WORKBOOK_SUFFIXES, format_of, read_text
from netspec.words import NUMBER, composed

Words = list[tuple[Position, str]]
_HEADINGS_OF_WORDS = ("word", "words", "name", "item", "token")


def file_code(name: str, file: DataFile) -> Code:
    file.refuse_binary()
    is_text = format_of(file.path) not in (".csv", *WORKBOOK_SUFFIXES)
    words, vectors = (is_text and _from_lines(file)) or _from_grid(file)
    lines: dict[str, int | None] = {}
    for at, word in words:
        if lines.setdefault(word, at.line) != at.line:
            raise InputError(f'"{word}" is given twice; it is first given on line {lines[word]}.', at)
    if file.is_legacy:
        return Code(name, list(lines), vectors)
    # Vectors from a corpus may list both Unicode forms of a word. The first is the commoner one.
    rows: dict[str, int] = {}
    for row, word in enumerate(lines):
        rows.setdefault(composed(word), row)
    return Code(name, list(rows), vectors if len(rows) == len(lines) else vectors[list(rows.values())])


def _from_grid(file: DataFile) -> tuple[Words, Array]:
    rows = read_grid(file)
    if len(rows[0].cells) == 2 and any(" " in row.cells[1] for row in rows[1:]):  # the numbers share a cell
        rows = [Row(at, [cells[0], *cells[1].split()]) for at, cells in rows]
        rows = rows[1:] if not NUMBER.fullmatch(rows[0].cells[-1]) else rows
        if uneven := [row for row in rows if len(row.cells) != len(rows[0].cells)]:
            raise InputError(f"expected {len(rows[0].cells) - 1} numbers, as on the first row.", uneven[0].at)
    if len(rows[0].cells) < 2:
        raise InputError("each row of a code's file has a word and then its numbers, in separate cells.", rows[0].at)
    body = rows[1:] or rows
    if all(cells[0].isdigit() for _, cells in body) and not all(NUMBER.fullmatch(cells[1]) for _, cells in body):
        rows = [Row(at, cells[1:]) for at, cells in rows] if len(rows[0].cells) > 2 else rows  # row numbers came first
    if len(rows) > 1 and _is_header(rows[0].cells, [cell for row in rows[1:100] for cell in row.cells[1:]], file):
        rows = rows[1:]
    return [(at, cells[0]) for at, cells in rows], numbers_of(rows, first_column=1)


def _is_header(cells: Sequence[str], numbers_below: Sequence[str], file: DataFile) -> bool:
    word, *headings = cells
    if not word or not any(map(NUMBER.fullmatch, headings)):
        return True
    is_numbered = numbers_its_columns(headings, numbers_below) or (
        word.lower() in _HEADINGS_OF_WORDS and counts_up(headings)
    )
    return is_numbered and not file.is_legacy


def _from_lines(file: DataFile) -> tuple[Words, Array] | None:
    """Read lines of a word and its numbers between spaces, with no quoting. Return None if the file is not that."""
    source, text = str(file.path), read_text(file.path, file.named_at)
    lines = [(number, line.rstrip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines or " " not in lines[0][1].strip():
        return None
    word, *numbers = _cells(lines[0][1])
    if re.fullmatch(r'".+"', word) or not numbers or not all(map(NUMBER.fullmatch, numbers)):
        return None
    first, *below = (_cells(line) for _, line in lines[:100])
    if len(first) == 2 and all(cell.isdigit() for cell in first) and below and len(below[0]) - 1 == int(first[1]):
        if int(first[0]) != len(lines) - 1:
            message = f"the first line promises another number of words than the {len(lines) - 1} here."
            raise InputError(message, Position(source, 1))
        del lines[0]
    elif below and _is_header(first, [cell for cells in below for cell in cells[1:]], file):
        del lines[0]
    size = len(_cells(lines[0][1])) - 1
    vectors, words = np.empty((len(lines), size)), []
    for vector, (number, line) in zip(vectors, lines, strict=True):
        cells = _cells(line)
        try:
            vector[:] = cells[-size:] if len(cells) > size else np.nan
        except ValueError:
            vector[:] = np.nan
        if not np.isfinite(vector).all() or (len(cells) > size + 1 and NUMBER.fullmatch(cells[-size - 1])):
            raise InputError(f"expected a word and {size} numbers, as on the first row.", Position(source, number))
        words.append((Position(source, number), " ".join(cells[:-size])))
    return words, vectors


def _cells(line: str) -> list[str]:
    """Split at spaces and tabs alone, since a word may be, or hold, another kind of blank."""
    return list(filter(None, line.replace("\t", " ").split(" ")))
