"""Array idioms for ragged and repeated data."""

from collections.abc import Iterable, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class SparseTable(NamedTuple):
    """Compressed rows: row r has values[starts[r]:starts[r + 1]], in those columns."""

    starts: Array
    columns: Array
    values: Array


def starts_of(lengths: Array) -> Array:
    """Return where each run begins when runs of these lengths lie end to end, and then their total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def starts_of_pieces(pieces: Iterable[Sized]) -> Array:
    return starts_of(np.array([len(piece) for piece in pieces], np.int64))


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def unpack(lengths: Array) -> tuple[Array, Array]:
    """Return, for each element of runs laid end to end, its run and its place in that run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - starts_of(lengths)[run]


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Return the distinct rows in order of first appearance, and which of them each row is."""
    rows = np.ascontiguousarray(rows + 0.0 if rows.dtype.kind == "f" else rows)  # adding 0 turns -0.0 into 0.0
    keys = rows.view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    rank = np.empty_like(first)
    rank[np.argsort(first)] = np.arange(len(first))
    return rows[np.sort(first)], rank[which]


def numbered(texts: Array) -> tuple[list[str], Array]:
    """Return the distinct texts in order of first appearance, and which of them each is."""
    levels: dict[str, int] = {}
    numbers = np.array([levels.setdefault(text, len(levels)) for text in texts.tolist()], dtype=np.int64)
    return list(levels), numbers


def means_by(group: Array, values: Array, groups: int = 0) -> Array:
    """Return the mean of each group's values, or NaN for a group that has none."""
    with np.errstate(invalid="ignore"):
        return np.bincount(group, values, groups) / np.bincount(group, minlength=groups)


def split_by(group: Array, values: Array, groups: int = 0) -> list[Array]:
    """Return each group's values, in their order."""
    return np.split(values[np.argsort(group, kind="stable")], starts_of(np.bincount(group, minlength=groups))[1:-1])
