"""The CPU backend's machine."""

import contextlib
from collections.abc import Sequence
from functools import cached_property, partial
from threading import Thread
from typing import cast

import numpy as np
from threadpoolctl import ThreadpoolController

from netspec.backends.cpu import memory
from netspec.backends.cpu.assembler import Assembly
from netspec.backends.cpu.calls import goes_to_blas
from netspec.backends.cpu.runner import BOARD_WORDS, IS_OVER, compiled_run
from netspec.backends.machine import Machine, Run
from netspec.formulas.evaluate import Array
from netspec.program.ops import Buffer

# Fixed, not probed, so that where a batch is split (and so its rounding) is the same on every machine of a cluster.
_CACHE_BYTES = 4_000_000
_MOST_BYTES = 500_000_000
_FEWEST_ITEMS = 256  # smaller parts would share fewer prefixes, and their products wait longer for weights


class CpuMachine(Machine):
    def items_at_once(self, batch: int) -> int:
        """Run a batch in parts that stay in cache, unless reading the weights again for each would cost more."""
        sizes = {buffer: memory.row_bytes(buffer, self.dtype) for buffer in self.program.stored_buffers()}
        per_item = self.longest * sum(size for buffer, size in sizes.items() if buffer.is_batched)
        weights = sum(sizes[op.out] * self.most_rows(op.out.rows) for op in self.program.finish.ops if op.out in sizes)
        return min(max(_FEWEST_ITEMS, max(_CACHE_BYTES, 8 * weights) // per_item), _MOST_BYTES // per_item)

    def allocate(self) -> dict[Buffer, Array]:
        rows = {buffer: self.most_rows(buffer.rows) for buffer in self.program.stored_buffers()}
        return memory.allocate(self.program, rows, self.dtype)

    @cached_property
    def _assembly(self) -> Assembly:
        return Assembly(self)

    @cached_property
    def _blas(self) -> ThreadpoolController | None:
        return ThreadpoolController() if any(goes_to_blas(op, self.capacity) for op in self.program.ops()) else None

    @staticmethod
    def run(runs: Sequence[Run]) -> list[Array]:
        return [cast(CpuMachine, run.machine)._run(run) for run in runs]

    def _run(self, run: Run) -> Array:
        assembly, losses, board = self._assembly, np.zeros(len(run.batches)), np.zeros(BOARD_WORDS, np.int64)
        batches, feeds = np.ascontiguousarray(run.batches, np.int32), np.ascontiguousarray(run.feeds, np.float64)
        given = self.forest, self.moments, batches, assembly.code, feeds, run.stop_below, losses, board
        runner = partial(compiled_run(), *given)
        helpers = [Thread(target=runner, args=(True,), daemon=True) for _ in range(assembly.threads - 1)]
        # BLAS's own threads would make the rounding depend on their number.
        with self._blas.limit(limits=1) if self._blas else contextlib.nullcontext():
            try:
                for helper in helpers:
                    helper.start()
                return losses[: runner(False)]
            finally:
                board[IS_OVER] = 1
