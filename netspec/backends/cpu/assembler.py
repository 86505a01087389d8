"""One network's program as the table of kernel calls that the runner walks."""

import ctypes
import itertools
import os
from collections.abc import Iterable
from functools import cache

import numpy as np

from netspec.backends.cpu.calls import Call, Calls, Pieces
from netspec.backends.cpu.runner import FIXED_ROWS, Code
from netspec.backends.cpu.stretches import stretches
from netspec.backends.machine import Machine
from netspec.data.arrays import starts_of_pieces
from netspec.formulas.expression import ZERO
from netspec.program.ops import (
    Map,
    Op,
    Reduce,
    Rows,
    Scatter,
    SparseProduct,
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


class Assembly:
    """Holds the arrays that `code` has the addresses of, so it must outlive every run."""

    def __init__(self, machine: Machine) -> None:
        self._calls, self._row_sets, program = Calls(machine), machine.row_sets, machine.program
        setup, prepare = self._with_zeroing(program.setup), self._with_zeroing(program.prepare)
        prepare += self._zeroing(filter(sums_over_batch, program.ops()))
        frozen, others = map(
            self._of_batch, (program.batch[: program.frozen_steps], program.batch[program.frozen_steps :])
        )
        finish = self._with_zeroing(program.finish)
        steps = [(Walk.WHOLE, setup), (Walk.WHOLE, prepare), *frozen, *others, (Walk.WHOLE, finish)]
        calls = [[self._encode(call, len(pieces)) for pieces in step for call in pieces] for _, step in steps]
        starts = starts_of_pieces(calls)
        self.threads = self._calls.threads
        self.code = Code(
            calls=np.array(list(itertools.chain(*calls)), np.int64).reshape(-1, 7),
            steps=np.column_stack([[walk.value for walk, _ in steps], starts[:-1], starts[1:]]),
            frozen_steps=len(frozen),
            has_noise=program.has_noise,
            feeds=np.array([machine.arrays[feed].ctypes.data for feed in program.feeds], np.int64),
            loss=0 if program.loss is None else machine.arrays[program.loss].ctypes.data,
            is_single_precision=machine.dtype.itemsize == 4,
            give_way=_give_way(),
        )

    def _of_batch(self, given: Iterable[Step]) -> list[tuple[Walk, list[Pieces]]]:
        steps = []
        for step, is_chain in itertools.chain(*map(stretches, given)):
            steps.append((Walk.WHOLE, self._zeroing(op for op in step.ops if not sums_over_batch(op))))
            steps.append((step.walk, [self._calls.chain(step)] if is_chain else self._calls.of(step)))
        return [(walk, calls) for walk, calls in steps if calls]

    def _encode(self, call: Call, pieces: int) -> tuple[int, ...]:
        rows = (self._row_sets.index(call.rows), 0) if isinstance(call.rows, Rows) else (FIXED_ROWS, call.rows)
        return call.kernel, self._calls.hold(np.array(call.arguments, np.int64)), *rows, call.share, call.shares, pieces

    def _with_zeroing(self, step: Step) -> list[Pieces]:
        return self._zeroing(step.ops) + self._calls.of(step)

    def _zeroing(self, ops: Iterable[Op]) -> list[Pieces]:
        return self._calls.of(Step(Walk.WHOLE, tuple(Map(op.out, ZERO) for op in ops if _adds_to_result(op))))


@cache
def _give_way() -> int:
    if os.name != "posix":
        return 0
    return ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value or 0
