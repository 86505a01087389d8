"""Codes, which give each word a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netspec.arrays import Array, distinct_rows
from netspec.errors import Position
from netspec.limits import PATTERN_NUMBERS
from netspec.streams import stream


@dataclass(frozen=True)
class Code:
    name: str
    words: Sequence[str]
    vectors: Array

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def distinct_vectors(self) -> int:
        return len(distinct_rows(self.vectors)[0])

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
