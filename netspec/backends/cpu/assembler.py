"""One network's program as the table of kernel calls that the runner walks."""

import ctypes
import itertools
import os
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from netspec.arrays import starts_of_pieces
from netspec.backends.cpu.calls import Calls, KernelCall, Pieces
from netspec.backends.cpu.liveness import stretches
from netspec.backends.cpu.runner import FIXED_ROWS, CallTable
from netspec.backends.machine import Machine
from netspec.formulas.expression import ZERO
from netspec.program.ops import (
    Elementwise,
    Op,
    Reduce,
    Rows,
    Scatter,
    SparseProduct,
    restarts_each_batch,
    sums_over_batch,
)
from netspec.program.program import Step, Walk


def _adds_to_result(op: Op) -> bool:
    """Tell the kernels that add to what their result holds, which must then be zeroed first."""
    match op:
        case Reduce():
            return op.out.rows == 1
        case SparseProduct():
            return op.transposed
    return isinstance(op, Scatter)


class _Block(NamedTuple):
    calls: Sequence[Pieces]
    walk: Walk = Walk.WHOLE


class Assembly:
    """Holds the arrays that `code` has the addresses of, so it must outlive every run."""

    def __init__(self, machine: Machine) -> None:
        self._calls, self._row_sets, program = Calls(machine), machine.row_sets, machine.program
        cleared = {op.out for op in program.finish.ops}
        sums = (op for op in program.ops() if restarts_each_batch(op) and op.out not in cleared)
        prepare = self._with_zeroing(program.prepare) + self._zeroing(sums)
        frozen, others = program.batch[: program.frozen_steps], program.batch[program.frozen_steps :]
        of_frozen, of_others = self._of_batch(frozen), self._of_batch(others)
        setup, finish = self._with_zeroing(program.setup), self._with_zeroing(program.finish)
        steps = [_Block(setup), _Block(prepare), *of_frozen, *of_others, _Block(finish)]
        calls = [[self._encode(call, len(pieces)) for pieces in step.calls for call in pieces] for step in steps]
        starts = starts_of_pieces(calls)
        self.threads = self._calls.threads
        self.code = CallTable(
            calls=np.array(list(itertools.chain(*calls)), np.int64).reshape(-1, 7),
            steps=np.column_stack([[step.walk.value for step in steps], starts[:-1], starts[1:]]),
            frozen_steps=len(of_frozen),
            has_noise=program.has_noise,
            feeds=np.array([machine.arrays[feed].ctypes.data for feed in program.feeds], np.int64),
            loss=0 if program.loss is None else machine.arrays[program.loss].ctypes.data,
            is_single_precision=machine.dtype.itemsize == 4,
            give_way=_give_way(),
        )

    def _of_batch(self, steps: Iterable[Step]) -> list[_Block]:
        blocks = []
        for step in stretches(steps):
            blocks.append(_Block(self._zeroing(op for op in step.ops if not sums_over_batch(op))))
            blocks.append(_Block(self._calls.of(step), step.walk))
        return [block for block in blocks if block.calls]

    def _encode(self, call: KernelCall, pieces: int) -> tuple[int, ...]:
        rows = (self._row_sets.index(call.rows), 0) if isinstance(call.rows, Rows) else (FIXED_ROWS, call.rows)
        return *self._calls.addresses(call), *rows, call.share, call.shares, pieces

    def _with_zeroing(self, step: Step) -> list[Pieces]:
        return self._zeroing(step.ops) + self._calls.of(step)

    def _zeroing(self, ops: Iterable[Op]) -> list[Pieces]:
        return self._calls.of(Step(Walk.WHOLE, tuple(Elementwise(op.out, ZERO) for op in ops if _adds_to_result(op))))


@cache
def _give_way() -> int:
    if os.name != "posix":
        return 0
    return ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value or 0
