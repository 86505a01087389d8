"""What every backend offers: a program loaded with one network's contents, and a way to run many of those at once."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from netspec.arrays import Array
from netspec.program import forest, ops
from netspec.program.program import Contents, Program, Walk


class Run(NamedTuple):
    """Some updates of one network. It stops after a loss that is not finite, or is below `stop_below`."""

    machine: Machine
    batches: Array  # [update, item]
    feeds: Array  # [update, feed]
    stop_below: float = -np.inf

    @staticmethod
    def once(machine: Machine, items: Array) -> Run:
        """Return one batch for a program that takes no feeds."""
        return Run(machine, items[None], np.zeros((1, 0)))


class Device:
    """Where a backend keeps its arrays: here, on the host."""

    @staticmethod
    def to_device(array: Array) -> Array:
        """Return a NumPy array as one of the backend's own, on which NumPy's functions then run where it lies."""
        return array

    @staticmethod
    def to_host(array: Array) -> Array:
        return array


class Machine(Device, ABC):
    """A batch with more moments than `capacity` is run in parts. Given None, the backend chooses what is fastest."""

    def __init__(
        self, program: Program, contents: Contents, dtype: DTypeLike, batch: int, capacity: int | None, threads: int
    ) -> None:
        self.program, self.contents, self.dtype = program, contents, np.dtype(dtype)
        self.threads = threads  # of the host, at most; their number changes no bit
        self.longest = int(np.diff(contents.first_moment).max())
        self.most_moments = batch * self.longest  # in a batch
        self._most_queries = int(contents.queries[1].max(initial=1))  # on a moment
        if capacity is None:
            parts = math.ceil(batch / max(1, self.items_at_once(batch)))
            capacity = math.ceil(batch / parts) * self.longest
        self.capacity = max(self.longest, capacity)
        self.program = self.adapted(is_one_part=self.capacity >= self.most_moments)
        self.row_sets = [ops.NODES, *contents.selections]
        self.moments = self._moments()
        self.forest = forest.empty_forest(self.moments, self.capacity)
        fixed = {
            ops.PARENT: forest.PARENT,
            ops.ERROR_PARENT: forest.ERROR_PARENT,
            ops.CHILD: forest.CHILD,
            ops.SERIAL: forest.SERIAL,
            ops.LAST: forest.LAST,
        }
        of_sets = {
            index(rows): forest.FIRST_OF_SETS + forest.PER_SET * number + place
            for number, rows in enumerate(self.row_sets)
            for index, place in ((ops.moment_of, forest.MOMENT), (ops.node_of, forest.NODE), (ops.row_of, forest.ROW))
        }
        lookups = enumerate(contents.lookups, forest.FIRST_OF_SETS + forest.PER_SET * len(self.row_sets))
        self.index_numbers = fixed | of_sets | {index: number for number, index in lookups}
        self.arrays = self.allocate()
        for buffer, array in self.arrays.items():
            if buffer.name in contents.values:
                array[...] = self.to_device(contents.values[buffer.name])

    def _moments(self) -> forest.Moments:
        contents, count = self.contents, int(self.contents.first_moment[-1])
        lookups = np.zeros((len(contents.lookups), max(map(len, contents.lookups.values()), default=0)), np.int32)
        for row, entries in zip(lookups, contents.lookups.values(), strict=True):
            row[: len(entries)] = entries
        set_numbers: dict[int | ops.Rows, int] = {rows: number for number, rows in enumerate(self.row_sets)}
        lookup_sets = [(set_numbers[index.rows], index.lookup) for index in contents.lookups]
        return forest.Moments(
            first=contents.first_moment.astype(np.int64),
            prefix=np.zeros(0, np.int32) if contents.prefix is None else contents.prefix,
            selected=np.array(list(contents.selections.values()), bool).reshape(-1, count),
            lookups=lookups,
            lookup_sets=np.array(lookup_sets, np.int64).reshape(-1, 2),
            is_stream=contents.is_stream,
            query_set=set_numbers.get(ops.QUERIES, 0),
            queries=contents.queries,
        )

    def items_at_once(self, batch: int) -> int:
        """Return how many items one part may have. Rounding follows from it, so it must not depend on the hardware."""
        return batch

    def adapted(self, is_one_part: bool) -> Program:
        """Return the program to run, now that it is known whether a batch can be divided."""
        return self.program

    def most_turns(self, walk: Walk) -> int:
        if walk is Walk.WHOLE:
            return 1
        return self.capacity if walk is Walk.FORWARD and self.contents.is_stream else self.longest

    def most_rows(self, rows: int | ops.Rows) -> int:
        return rows if isinstance(rows, int) else self.capacity * self.rows_per_moment(rows)

    def rows_per_moment(self, rows: int | ops.Rows) -> int:
        """Return the most rows that a moment adds to a buffer."""
        if isinstance(rows, int):
            return 0
        return self._most_queries if rows == ops.QUERIES else 1

    def __getitem__(self, name: str) -> Array:
        """Return an observed buffer where it lies, as [row, unit]."""
        return self.arrays[self.program.observed[name]]

    def read(self, name: str) -> Array:
        return self.to_host(self[name].copy())

    def write(self, name: str, values: Array) -> None:
        """Set the first rows of an observed buffer, for the next run."""
        self[name][: len(values)] = self.to_device(values)

    def indices(self, index: ops.Index) -> Array:
        """Return an index as the last part of the last batch left it."""
        count = index.rows if isinstance(index.rows, int) else self.forest.rows[self.row_sets.index(index.rows)]
        return self.forest.indices[self.index_numbers[index], :count]

    @abstractmethod
    def allocate(self) -> dict[ops.Buffer, Array]:
        """Return zeroed memory for each stored buffer, as [row, unit]."""

    @staticmethod
    @abstractmethod
    def run(runs: Sequence[Run]) -> list[Array]:
        """Return each run's loss at each update that it made. What else runs beside it changes none of its bits."""
