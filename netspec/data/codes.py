"""Codes, which give each word a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from netspec.data.sources import numbers_of, read_grid
from netspec.errors import InputError, Position
from netspec.formulas.evaluate import Array
from netspec.limits import PATTERN_NUMBERS
from netspec.spec.fields import NUMBER
from netspec.streams import stream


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
    return Code(name, words, np.eye(len(words), dtype=np.uint8))


def random_code(name: str, words: Sequence[str], size: int, active: float, seed: int, at: Position | None) -> Code:
    PATTERN_NUMBERS.check(len(words) * size, f'code "{name}"', at)
    vectors = np.zeros((len(words), size), np.uint8)
    for vector, word in zip(vectors, words, strict=True):
        vector[stream(seed, "code", name, word).permutation(size)[: round(active * size)]] = 1
    return Code(name, words, vectors)


def file_code(name: str, path: Path, named_at: Position | None) -> Code:
    rows = read_grid(path, named_at)
    if len(rows[0].cells) < 2:
        raise InputError("each row of a code's file has a word and then its numbers, in separate cells.", rows[0].at)
    if len(rows) > 1 and _is_header(rows[0].cells):
        rows = rows[1:]
    lines: dict[str, int | None] = {}
    for at, cells in rows:
        if lines.setdefault(cells[0], at.line) != at.line:
            raise InputError(f'"{cells[0]}" is given twice; it is first given on line {lines[cells[0]]}.', at)
    return Code(name, list(lines), numbers_of(rows, first_column=1))


def _is_header(cells: list[str]) -> bool:
    return not cells[0] or not any(NUMBER.fullmatch(cell) for cell in cells[1:])
