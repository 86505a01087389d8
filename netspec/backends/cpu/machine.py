"""The CPU backend's machine."""

import contextlib
import math
from functools import cached_property

import numpy as np
from threadpoolctl import ThreadpoolController

from netspec.backends.cpu import memory
from netspec.backends.cpu.assembler import Assembly, goes_to_blas
from netspec.backends.cpu.runner import compiled_run
from netspec.backends.machine import Machine
from netspec.formulas.evaluate import Array
from netspec.program.ops import Buffer

# Fixed, not probed, so that where a batch is split (and so its rounding) is the same on every machine of a cluster.
_CACHE_BYTES = 4_000_000
_MOST_BYTES = 500_000_000
_FEWEST_ITEMS = 256  # smaller parts would share fewer prefixes, and their products wait longer for weights


class CpuMachine(Machine):
    def best_capacity(self, batch: int) -> int:
        """Run a batch in parts that stay in cache, unless reading the weights again for each would cost more."""
        sizes = {buffer: memory.row_bytes(buffer, self.dtype) for buffer in self.program.stored_buffers()}
        per_item = self.longest * sum(size for buffer, size in sizes.items() if buffer.is_batched)
        weights = sum(sizes[op.out] * self.most_rows(op.out) for op in self.program.finish.ops if op.out in sizes)
        items = max(_FEWEST_ITEMS, max(_CACHE_BYTES, 8 * weights) // per_item)
        items = max(1, min(items, _MOST_BYTES // per_item))
        return math.ceil(batch / math.ceil(batch / items)) * self.longest

    def allocate(self) -> dict[Buffer, Array]:
        rows = {buffer: self.most_rows(buffer) for buffer in self.program.stored_buffers()}
        return memory.allocate(self.program, rows, len(self.networks), self.dtype)

    @cached_property
    def _assemblies(self) -> list[Assembly]:
        return [Assembly(self, network) for network in range(len(self.networks))]

    @cached_property
    def _blas(self) -> ThreadpoolController | None:
        return ThreadpoolController() if any(goes_to_blas(op, self.capacity) for op in self.program.ops()) else None

    def run(self, batches: Array, feeds: Array, stop_below: float = -np.inf) -> list[Array]:
        run, assemblies, results = compiled_run(), self._assemblies, []
        batches, feeds = np.ascontiguousarray(batches, np.int32), np.ascontiguousarray(feeds, np.float64)
        # One thread, so that results are the same bits however many networks train side by side.
        with self._blas.limit(limits=1) if self._blas else contextlib.nullcontext():
            for n, assembly in enumerate(assemblies):
                losses = np.zeros(batches.shape[1])
                done = run(assembly.code, self.forests[n], self.moments[n], batches[n], feeds[n], stop_below, losses)
                results.append(losses[:done])
        return results
