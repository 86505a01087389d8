"""What every backend offers: a program loaded with the contents of one or more networks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from netspec.data import forest
from netspec.formulas.evaluate import Array
from netspec.program import ops
from netspec.program.program import Contents, Program


class Machine(ABC):
    """A batch with more moments than `capacity` is run in parts. By default the backend chooses what is fastest."""

    def __init__(
        self, program: Program, networks: Sequence[Contents], dtype: DTypeLike, batch: int, capacity: int | None = None
    ) -> None:
        self.program, self.networks, self.dtype = program, networks, np.dtype(dtype)
        self.longest = max(int(np.diff(contents.first_moment).max()) for contents in networks)
        self.capacity = max(self.longest, capacity or self.best_capacity(batch))
        self.row_sets = [ops.NODES, *networks[0].selections]
        self.moments = [self._moments(contents) for contents in networks]
        self.forests = [forest.empty_forest(moments, self.capacity) for moments in self.moments]
        fixed = {
            ops.PARENT: forest.PARENT,
            ops.ERROR_PARENT: forest.ERROR_PARENT,
            ops.SERIAL: forest.SERIAL,
            ops.LAST: forest.LAST,
        }
        others = [
            *(index(rows) for rows in self.row_sets for index in (ops.moment_of, ops.node_of)),
            *networks[0].lookups,
        ]
        self.index_numbers = fixed | {index: number for number, index in enumerate(others, forest.FIRST_OF_SETS)}
        self.arrays = self.allocate()
        for buffer, array in self.arrays.items():
            for values, contents in zip(array, networks, strict=True):
                if buffer.name in contents.values:
                    values[...] = contents.values[buffer.name]

    def _moments(self, contents: Contents) -> forest.Moments:
        count = int(contents.first_moment[-1])
        return forest.Moments(
            first=contents.first_moment.astype(np.int64),
            prefix=np.zeros(0, np.int32) if contents.prefix is None else contents.prefix,
            selected=np.array(list(contents.selections.values()), bool).reshape(-1, count),
            lookups=np.array(list(contents.lookups.values()), np.int32).reshape(-1, count),
            lookup_sets=np.array([self.row_sets.index(index.rows) for index in contents.lookups], np.int64),  # type: ignore[arg-type]
            is_stream=contents.is_stream,
        )

    def best_capacity(self, batch: int) -> int:
        return batch * self.longest

    def most_rows(self, buffer: ops.Buffer) -> int:
        return buffer.rows if isinstance(buffer.rows, int) else self.capacity

    def __getitem__(self, name: str) -> Array:
        """Return an observed buffer, as [network, row, unit]. Write to it to change it for the next run."""
        return self.arrays[self.program.observed[name]]

    def indices(self, index: ops.Index, network: int) -> Array:
        """Return an index as the last part of the last batch left it."""
        grown = self.forests[network]
        count = index.rows if isinstance(index.rows, int) else grown.rows[self.row_sets.index(index.rows)]
        return grown.indices[self.index_numbers[index], :count]

    @abstractmethod
    def allocate(self) -> dict[ops.Buffer, Array]:
        """Return zeroed memory for each stored buffer, as [network, row, unit]."""

    @abstractmethod
    def run(self, batches: Array, feeds: Array, stop_below: float = -np.inf) -> list[Array]:
        """Run the program on `batches` [network, update, item] with `feeds` [network, update, feed].

        Return each network's loss at each update. A network stops after a loss that is not finite, or is below
        `stop_below`; the others go on.
        """
