"""Codes, which give each word a vector."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netspec.arrays import Array, distinct_rows
from netspec.errors import InputError, Position
from netspec.limits import PATTERN_NUMBERS
from netspec.streams import stream


@dataclass(frozen=True)
class Code:
    name: str
    words: Sequence[str]
    vectors: Array
    units: Sequence[str] = ()  # their names, if they have any
    joiner: str | None = None

    @cached_property
    def unit_of(self) -> dict[str, int]:
        return {name: unit for unit, name in enumerate(self.units)}

    def with_compounds(self, tokens: Iterable[str]) -> "Code":
        """Return the code with a vector for each token that joins several of its words."""
        parts = {token: token.split(self.joiner) for token in tokens if token not in self.row_of}
        known = {token: words for token, words in parts.items() if all(word in self.row_of for word in words)}
        if not known:
            return self
        PATTERN_NUMBERS.check((len(self.words) + len(known)) * self.size, f'code "{self.name}"', None)
        vectors = [self.vectors[[self.row_of[word] for word in words]].max(axis=0) for words in known.values()]
        return replace(self, words=[*self.words, *known], vectors=np.concatenate([self.vectors, vectors]))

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
    return Code(name, words, sliding_window_view(line.astype(np.uint8), len(words))[::-1], words)


def feature_code(name: str, features: Mapping[str, set[str]], at: Position | None) -> Code:
    units = sorted(set[str]().union(*features.values()))
    if not units:
        raise InputError(f'code "{name}": its words have no features.', at)
    PATTERN_NUMBERS.check(len(features) * len(units), f'code "{name}"', at)
    code = Code(name, list(features), np.zeros((len(features), len(units)), np.uint8), units)
    for vector, own in zip(code.vectors, features.values(), strict=True):
        vector[[code.unit_of[feature] for feature in own]] = 1
    return code


def random_code(name: str, words: Sequence[str], size: int, active: float, seed: int, at: Position | None) -> Code:
    PATTERN_NUMBERS.check(len(words) * size, f'code "{name}"', at)
    vectors = np.zeros((len(words), size), np.uint8)
    for vector, word in zip(vectors, words, strict=True):
        vector[stream(seed, "code", name, word).permutation(size)[: round(active * size)]] = 1
    return Code(name, words, vectors)
