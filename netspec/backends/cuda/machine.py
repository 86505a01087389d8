"""The GPU backend's machine."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from netspec.arrays import Array, round_up
from netspec.backends.cuda import device
from netspec.backends.cuda.call_table import CudaCallTable
from netspec.backends.cuda.calls import PhaseCall, phases_of
from netspec.backends.cuda.launch import LaunchEntry, run_together
from netspec.backends.machine import Machine, Run
from netspec.program.ops import Buffer, Product

_PACK, _CACHE_LINE = 4, 32  # in numbers
_MOST_BYTES = 2_000_000_000  # of one part of a batch
_NUMBERS_PER_BLOCK = 4096  # in a phase; with fewer, a block would spend more time meeting its team than working
_MULTIPLICATIONS_PER_NUMBER = 16  # that take as long as reading and writing one


class CudaMachine(Machine):
    to_device, to_host = staticmethod(device.to_device), staticmethod(device.to_host)

    @cached_property
    def _steps(self) -> list[list[list[PhaseCall]]]:
        return [phases_of(step) for step in self.program.steps]

    @cached_property
    def _buffers(self) -> list[Buffer]:
        used = (buffer for phases in self._steps for phase in phases for call in phase for buffer in call.stored)
        return list(dict.fromkeys([*self.program.observed.values(), *self.program.feeds, *used]))

    def items_at_once(self, batch: int) -> int:
        per_moment = sum(round_up(buffer.width, _PACK) * self.rows_per_moment(buffer.rows) for buffer in self._buffers)
        per_moment += sum(2 * int(np.diff(table.starts).max()) for table in self.contents.sparse.values())  # in tables
        return _MOST_BYTES // (self.longest * per_moment * self.dtype.itemsize)

    def allocate(self) -> dict[Buffer, Array]:
        shapes = {buffer: (self.most_rows(buffer.rows), round_up(buffer.width, _PACK)) for buffer in self._buffers}
        sizes = [round_up(math.prod(shape), _CACHE_LINE) for shape in shapes.values()]
        block, arrays, start = device.zeros(sum(sizes), self.dtype), {}, 0
        for (buffer, shape), size in zip(shapes.items(), sizes, strict=True):
            arrays[buffer] = block[start : start + math.prod(shape)].reshape(shape)[:, : buffer.width]
            start += size
        return arrays

    @cached_property
    def _code(self) -> CudaCallTable:
        return CudaCallTable(self, self._steps)

    @cached_property
    def _most_blocks(self) -> int:
        """Return how many blocks one network can keep busy, from the work in its average phase."""
        numbers, meetings = 0.0, 0
        for step, phases in zip(self.program.steps[1:], self._steps[1:], strict=True):
            meetings += len(phases) * self.most_turns(step.walk)
            for call in (call for phase in phases for call in phase):
                depth = call.work.a.width / _MULTIPLICATIONS_PER_NUMBER if isinstance(call.work, Product) else 0
                numbers += self.most_rows(call.rows) * call.ops[0].out.width * max(1, depth)
        return math.ceil(numbers / (meetings * _NUMBERS_PER_BLOCK))

    @staticmethod
    def run(runs: Sequence[Run]) -> list[Array]:
        """Networks share a launch if their kernels have the same source, whatever their sizes, data and numbers."""
        by_source: dict[str, dict[int, LaunchEntry]] = {}
        for number, run in enumerate(runs):
            machine = cast(CudaMachine, run.machine)
            by_source.setdefault(machine._code.source, {})[number] = LaunchEntry(
                run, machine._code, machine._most_blocks
            )
        losses: dict[int, Array] = {}
        for source, entries in by_source.items():
            losses.update(
                zip(entries, run_together(source, list(entries.values()), runs[0].machine.threads), strict=True)
            )
        return [losses[number] for number in range(len(runs))]
