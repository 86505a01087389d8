"""The CPU backend's machine."""

import contextlib
import time
from collections.abc import Sequence
from functools import cached_property, partial
from threading import Thread
from typing import cast

import numpy as np
from threadpoolctl import ThreadpoolController

from netspec.arrays import Array
from netspec.backends.cpu import memory
from netspec.backends.cpu.assembler import Assembly
from netspec.backends.cpu.calls import goes_to_blas
from netspec.backends.cpu.runner import BOARD_WORDS, IS_OVER, compiled_run
from netspec.backends.cpu.updates import with_leaner_updates
from netspec.backends.machine import Machine, Run
from netspec.program.ops import Buffer
from netspec.program.program import Program

# Fixed, not probed, so that where a batch is split (and so its rounding) is the same on every machine of a cluster.
_CACHE_BYTES = 1_000_000
_MOST_BYTES = 500_000_000
_FEWEST_ITEMS = 96  # in a part; the products of smaller ones would wait longer for weights
_FEWEST_SHARING_ITEMS = 256  # smaller parts would share fewer prefixes


class _Trials:
    """Chooses how many threads to use by trying them, which it may because their number changes no bit.

    More can be slower: passing weights between cores costs more than a small batch's work on some processors.
    """

    def __init__(self, most: int) -> None:
        self.seconds = dict.fromkeys((most, *(count for count in (16, 4, 1) if count < most)), 0.0)  # per item
        self._runs = 0

    def choose(self) -> int:
        """Return the fastest so far, but ever more rarely another, since the machine's load changes."""
        self._runs += 1
        best, *others = sorted(self.seconds, key=self.seconds.__getitem__)
        is_retrial = self._runs >= 4 and self._runs.bit_count() == 1
        return others[self._runs.bit_length() % len(others)] if others and is_retrial else best


class CpuMachine(Machine):
    def items_at_once(self, batch: int) -> int:
        """Run a batch in parts that stay in cache, unless reading the weights again for each would cost more."""
        sizes = {buffer: memory.row_bytes(buffer, self.dtype) for buffer in self.program.stored_buffers()}
        per_item = self.longest * max(1, sum(size * self.rows_per_moment(b.rows) for b, size in sizes.items()))
        weights = sum(sizes[op.out] * self.most_rows(op.out.rows) for op in self.program.finish.ops if op.out in sizes)
        fewest = _FEWEST_ITEMS if self.contents.prefix is None else _FEWEST_SHARING_ITEMS
        return min(max(fewest, max(_CACHE_BYTES, 2 * weights) // per_item), _MOST_BYTES // per_item)

    def adapted(self, is_one_part: bool) -> Program:
        return with_leaner_updates(self, is_one_part)

    def allocate(self) -> dict[Buffer, Array]:
        rows = {buffer: self.most_rows(buffer.rows) for buffer in self.program.stored_buffers()}
        return memory.allocate(self.program, rows, self.dtype)

    @cached_property
    def _assembly(self) -> Assembly:
        return Assembly(self)

    @cached_property
    def _trials(self) -> _Trials:
        return _Trials(self._assembly.threads)

    @cached_property
    def _blas(self) -> ThreadpoolController | None:
        return ThreadpoolController() if any(goes_to_blas(op, self.most_moments) for op in self.program.ops()) else None

    @staticmethod
    def run(runs: Sequence[Run]) -> list[Array]:
        return [cast(CpuMachine, run.machine)._run(run) for run in runs]

    def _run(self, run: Run) -> Array:
        assembly, losses, board = self._assembly, np.zeros(len(run.batches)), np.zeros(BOARD_WORDS, np.int64)
        batches, feeds = np.ascontiguousarray(run.batches, np.int32), np.ascontiguousarray(run.feeds, np.float64)
        given = self.forest, self.moments, batches, assembly.code, feeds, run.stop_below, losses, board
        runner = partial(compiled_run(), *given)
        threads, began = self._trials.choose(), time.perf_counter()
        helpers = [Thread(target=runner, args=(True,), daemon=True) for _ in range(threads - 1)]
        # BLAS's own threads would make the rounding depend on their number.
        with self._blas.limit(limits=1) if self._blas else contextlib.nullcontext():
            try:
                for helper in helpers:
                    helper.start()
                done = runner(False)
            finally:
                board[IS_OVER] = 1
        self._trials.seconds[threads] = (time.perf_counter() - began) / (done * batches.shape[1])
        return losses[:done]
