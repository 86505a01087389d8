"""Running many networks in the same launches. source/runner.cu has the layout of jobs and their I/O buffers."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import numpy as np

from netspec.arrays import Array, starts_of_pieces
from netspec.backends.cuda import device, tables
from netspec.backends.cuda.call_table import CudaCallTable
from netspec.backends.cuda.render import THREADS
from netspec.backends.machine import Run

_JOB_WORDS = 16
_TABLE_WORDS = 1 << 25  # at most, in one launch, unless single updates take more


class LaunchEntry:
    """One network's run, as the host prepares it and reads it back."""

    def __init__(self, run: Run, code: CudaCallTable, most_blocks: int) -> None:
        self.run, self.code, self.most_blocks = run, code, most_blocks
        machine, self._batches = run.machine, np.ascontiguousarray(run.batches, np.int32)
        self.repeats = not code.has_noise and bool((self._batches == self._batches[0]).all())  # one table serves all
        parts = math.ceil(self._batches.shape[1] / (machine.capacity // machine.longest))
        if len(self._batches) == 1:  # a test's batch is cut to fit by moments, so counting items would overstate it
            moments = np.diff(machine.moments.first)[self._batches[0]].sum()
            parts = 1 if moments <= machine.capacity else parts
        self.words_per_update = parts * tables.most_words(code.index_tables, machine.forest)
        self._index_tables = np.array(code.index_tables, np.int64).reshape(-1, len(tables.IndexTable._fields))
        self._serial, self._lay_out = np.zeros(1, np.int64), tables.compiled_lay_out()

    def io_buffer(self) -> Array:
        entries = np.column_stack([self.run.feeds, np.full(len(self._batches), np.nan)])
        return np.append(self.run.stop_below, entries)

    def losses(self, io_buffer: Array) -> Array:
        losses = io_buffer[1:].reshape(len(self._batches), -1)[:, -1]
        stops = np.flatnonzero(~(np.isfinite(losses) & (losses >= self.run.stop_below)))
        return losses[: stops[0] + 1 if len(stops) else None].copy()

    def tables(self, first: int, most: int) -> Array:
        """Return the index tables of up to `most` updates from `first`."""
        machine, batches = self.run.machine, self._batches[first : first + most][: 1 if self.repeats else None]
        words = np.empty(len(batches) * self.words_per_update, np.int32)
        given = machine.forest, machine.moments, batches, self._index_tables, self.code.sparse, self._serial, words
        return words[: self._lay_out(*given)]


def run_together(source: str, entries: Sequence[LaunchEntry], threads: int) -> list[Array]:
    """The host grows the next launch's forests while the GPU works, and reads nothing back until the end."""
    kernel, resident = device.kernel(source, THREADS)
    team = max(1, min(resident // len(entries), max(entry.most_blocks for entry in entries)))
    blocks = team * min(len(entries), resident // team)
    pieces = [entry.io_buffer() for entry in entries]
    starts = starts_of_pieces(pieces)
    io_buffers = device.to_device(np.concatenate(pieces))

    updates = max(len(entry.run.batches) for entry in entries)
    at_once = _TABLE_WORDS // max(1, sum(entry.words_per_update for entry in entries if not entry.repeats))
    at_once = min(updates, max(1, at_once))
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, updates, at_once):
            each = pool.map if at_once > 1 and threads > 1 else map
            words = list(each(LaunchEntry.tables, entries, repeat(first), repeat(at_once)))
            jobs = np.zeros((len(entries), _JOB_WORDS), np.int64)
            for job, entry, io_buffer, offset in zip(jobs, entries, starts, starts_of_pieces(words), strict=False):
                count = len(entry.run.batches[first : first + at_once])
                job[:6] = (
                    device.address(entry.code.table),
                    io_buffer,
                    offset,
                    entry.repeats,
                    first if count else 0,
                    count,
                )
            joined = np.concatenate(words)
            device.wait()  # or the tables of many launches would pile up in memory
            given = device.to_device(jobs), io_buffers, device.to_device(joined), np.int64(len(entries)), np.int64(team)
            kernel((blocks,), (THREADS,), given)
    filled = np.split(device.to_host(io_buffers), starts[1:-1])
    return [entry.losses(io_buffer) for entry, io_buffer in zip(entries, filled, strict=True)]
