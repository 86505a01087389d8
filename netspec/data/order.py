"""Which items each update of a stage sees. Any update's batch can be had, whatever was asked for before it."""

import bisect
import math

import numpy as np

from netspec.arrays import Array, unpack
from netspec.data.items import TableItems
from netspec.data.table import Table
from netspec.errors import InputError
from netspec.limits import ITEMS_PER_BATCH, ITEMS_PER_PASS, UPDATES
from netspec.spec.procedure import Stage
from netspec.spec.tree import place
from netspec.streams import stream

# Items are drawn in blocks of about this many, each from its own stream. Changing it changes every seed's results.
_BLOCK = 1 << 16


class Order:
    """Under `batch: event`, each item in the order stands for its events, and those are what the batches hold."""

    def __init__(self, name: str, stage: Stage, items: TableItems, seed: int) -> None:
        self._key, table = (seed, "order", name), items.table
        self._split = items if stage.batch == "event" else None
        self._order = stage.order
        self.frequencies = _frequencies(stage, table)
        pass_length = len(table) if stage.order == "sampled" else int(self.frequencies.sum())
        # A batch of everything sums to the same gradient in any order, so each item is run once and counted.
        self._is_whole_set = (
            stage.batch in ("all", pass_length) and stage.order != "sampled" and stage.reset and not stage.noise
        )
        items_per_update = stage.batch if isinstance(stage.batch, int) else 1 if self._split else pass_length
        self.items_in_pass, self.items_per_update = pass_length, items_per_update
        self.pass_length = pass_length  # in what the batches hold
        if self._split:
            self.pass_length = round(pass_length * float(np.average(items.events, weights=self.frequencies)))
        self.updates = stage.updates or math.ceil(round((stage.passes or 0) * self.pass_length / items_per_update, 9))
        UPDATES.check(self.updates, f'stage "{name}"', stage.place("updates" if stage.updates else "passes"))
        self.batch = int(np.count_nonzero(self.frequencies)) if self._is_whole_set else items_per_update
        ITEMS_PER_BATCH.check(self.batch, f'stage "{name}"', stage.place("batch"))
        if not self._is_whole_set:
            ITEMS_PER_PASS.check(pass_length, f'stage "{name}"', stage.place("frequency"))
        self._block_length = _BLOCK if stage.order == "sampled" else pass_length * max(1, _BLOCK // pass_length)
        self._last_block: tuple[int, Array] | None = None
        self._block_starts = [0]  # in events, as far as they are known

    @property
    def counts(self) -> Array | None:
        """Return how many times each item's loss counts, unless its repeats are in the batches themselves."""
        return self.frequencies if self._is_whole_set and (self.frequencies > 1).any() else None

    @property
    def presented(self) -> Array:
        """Return which items can be in a batch at all."""
        return self.frequencies > 0

    def batches(self, first: int, count: int) -> Array:
        """Return the items of `count` updates from update `first` (counted from 0), as [update, item]."""
        if self._is_whole_set:
            return np.tile(np.flatnonzero(self.frequencies).astype(np.int32), (count, 1))
        start, stop = first * self.batch, (first + count) * self.batch
        pieces = []
        while start < stop:
            block, offset = self._locate(start)
            pieces.append(self._block(block)[offset : offset + stop - start])
            start += len(pieces[-1])
        return np.concatenate(pieces).reshape(count, self.batch)

    def _locate(self, position: int) -> tuple[int, int]:
        """Return the block that a place in the order lies in, and the place in that."""
        if self._split is None:
            return divmod(position, self._block_length)
        while self._block_starts[-1] <= position:
            self._block_starts.append(self._block_starts[-1] + len(self._block(len(self._block_starts) - 1)))
        block = bisect.bisect_right(self._block_starts, position) - 1
        return block, position - self._block_starts[block]

    def _block(self, block: int) -> Array:
        if self._last_block is None or self._last_block[0] != block:
            drawn = self._draw_block(block)
            if self._split:
                which, position = unpack(self._split.events[drawn])
                drawn = (self._split.first_event[drawn][which] + position).astype(np.int32)
            self._last_block = block, drawn
        return self._last_block[1]

    def _draw_block(self, block: int) -> Array:
        random, items = stream(*self._key, block), np.arange(len(self.frequencies), dtype=np.int32)
        if self._order == "sampled":
            return random.choice(items, self._block_length, p=self.frequencies / self.frequencies.sum())
        one_pass = np.repeat(items, self.frequencies.astype(np.int64))
        passes = np.tile(one_pass, (self._block_length // len(one_pass), 1))
        return (random.permuted(passes, axis=1) if self._order == "permuted" else passes).ravel()


def _frequencies(stage: Stage, table: Table) -> Array:
    if stage.frequency is None:
        return np.ones(len(table))
    column = table.column(stage.frequency)
    frequencies = column.numbers()
    if (frequencies < 0).any():
        column.fail(column.index[np.argmax(frequencies < 0)], "a frequency cannot be negative.")
    if stage.order != "sampled" and (frequencies % 1).any():
        problem = "a frequency is a whole count of repeats. For weights such as this one, use `order: sampled`."
        column.fail(column.index[np.argmax(frequencies % 1 > 0)], problem)
    if not frequencies.any():
        raise InputError(f'every frequency in column "{column.name}" is 0.', place(stage.frequency))
    return frequencies
