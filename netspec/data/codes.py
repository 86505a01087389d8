"""Codes, which give each word a vector."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netspec.arrays import Array
from netspec.data.sources import numbers_of, read_grid
from netspec.errors import InputError, Position
from netspec.files import format_of, read_text
from netspec.limits import PATTERN_NUMBERS
from netspec.streams import stream
from netspec.words import NUMBER


@dataclass(frozen=True)
class Code:
    name: str
    words: Sequence[str]
    vectors: Array

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @property
    def size(self) -> int:
        return self.vectors.shape[1]


def localist_code(name: str, words: Sequence[str], at: Position | None) -> Code:
    PATTERN_NUMBERS.check(len(words) ** 2, f'code "{name}"', at)
    # Each row is a window on one array with a 1 in the middle, so 10,000 words take 20 kB and not 100 MB.
    line = np.arange(1 - len(words), len(words)) == 0
    return Code(name, words, sliding_window_view(line.astype(np.uint8), len(words))[::-1])


def random_code(name: str, words: Sequence[str], size: int, active: float, seed: int, at: Position | None) -> Code:
    PATTERN_NUMBERS.check(len(words) * size, f'code "{name}"', at)
    vectors = np.zeros((len(words), size), np.uint8)
    for vector, word in zip(vectors, words, strict=True):
        vector[stream(seed, "code", name, word).permutation(size)[: round(active * size)]] = 1
    return Code(name, words, vectors)


def file_code(name: str, path: Path, named_at: Position | None, sheet: str | None = None) -> Code:
    if format_of(path) in (".txt", ".vec") and (code := _embedding(name, path, named_at)):
        return code
    rows = read_grid(path, named_at, sheet)
    if len(rows[0].cells) < 2:
        raise InputError("each row of a code's file has a word and then its numbers, in separate cells.", rows[0].at)
    if len(rows) > 1 and _is_header(rows[0].cells):
        rows = rows[1:]
    return Code(name, _distinct_words((at, cells[0]) for at, cells in rows), numbers_of(rows, first_column=1))


def _embedding(name: str, path: Path, named_at: Position | None) -> Code | None:
    """Read word2vec's or GloVe's text format, which has spaces between cells and no quoting; None if it is not that."""
    lines = [
        (number, line.rstrip()) for number, line in enumerate(read_text(path, named_at).split("\n"), 1) if line.strip()
    ]
    if not lines or not re.fullmatch(rf"\S+( {NUMBER.pattern})+", lines[0][1]):
        return None
    if (
        re.fullmatch(r"\d+ \d+", lines[0][1])
        and len(lines) > 1
        and lines[1][1].count(" ") == int(lines[0][1].split()[1])
    ):
        if int(lines[0][1].split()[0]) != len(lines) - 1:
            raise InputError(
                f"the first line promises another number of words than the {len(lines) - 1} here.",
                Position(str(path), 1),
            )
        del lines[0]
    size = lines[0][1].count(" ")
    vectors, words = np.empty((len(lines), size)), []
    for vector, (number, line) in zip(vectors, lines, strict=True):
        word, *numbers = line.rsplit(" ", size)
        try:
            vector[:] = numbers if len(numbers) == size else np.nan
        except ValueError:
            vector[:] = np.nan
        if not np.isfinite(vector).all() or (" " in word and NUMBER.fullmatch(word.rpartition(" ")[2])):
            raise InputError(f"expected a word and {size} numbers, as on the first row.", Position(str(path), number))
        words.append((Position(str(path), number), word))
    return Code(name, _distinct_words(words), vectors)


def _distinct_words(words: Iterable[tuple[Position, str]]) -> list[str]:
    lines: dict[str, int | None] = {}
    for at, word in words:
        if lines.setdefault(word, at.line) != at.line:
            raise InputError(f'"{word}" is given twice; it is first given on line {lines[word]}.', at)
    return list(lines)


def _is_header(cells: list[str]) -> bool:
    return not cells[0] or not any(NUMBER.fullmatch(cell) for cell in cells[1:])
