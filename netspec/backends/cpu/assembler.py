"""One network's program as the table of kernel calls that the runner walks."""

import ctypes
import itertools
import os
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from netspec.arrays import starts_of_pieces
from netspec.backends.cpu.calls import Call, Calls, Pieces
from netspec.backends.cpu.runner import FIXED_ROWS, Code
from netspec.backends.cpu.stretches import stretches
from netspec.backends.machine import Machine
from netspec.formulas.expression import ZERO
from netspec.program.ops import (
    Map,
    Op,
    Reduce,
    Rows,
    Scatter,
    SparseProduct,
    crosses_ticks,
    ops_of,
    sums_over_batch,
)
from netspec.program.program import Program, Step, Walk


def _adds_to_result(op: Op) -> bool:
    """Tell the kernels that add to what their result holds, which must then be zeroed first."""
    match op:
        case Reduce():
            return op.out.rows == 1
        case SparseProduct():
            return op.transposed
    return isinstance(op, Scatter)


def _only_sent_onward(step: Step, program: Program) -> int:
    """Return how much work at the end of a backward walk serves only the tick before, which the first has not."""
    if step.walk is not Walk.BACKWARD:
        return 0
    elsewhere = {buffer for op in set(program.ops()) - set(step.ops) for buffer in op.reads}
    count = 0
    for work in reversed(step.work):
        if any(op.out in elsewhere and not (isinstance(op, Scatter) and crosses_ticks(op)) for op in ops_of(work)):
            break
        count += 1
    return count


class _Block(NamedTuple):
    calls: Sequence[Pieces]
    walk: Walk = Walk.WHOLE
    onward: Sequence[Pieces] = ()  # follow those calls on every turn but the last


class Assembly:
    """Holds the arrays that `code` has the addresses of, so it must outlive every run."""

    def __init__(self, machine: Machine) -> None:
        self._calls, self._row_sets, program = Calls(machine), machine.row_sets, machine.program
        cleared = {op.out for op in program.finish.ops}
        sums = (op for op in program.ops() if sums_over_batch(op) and op.out not in cleared)
        prepare = self._with_zeroing(program.prepare) + self._zeroing(sums)
        frozen, others = program.batch[: program.frozen_steps], program.batch[program.frozen_steps :]
        of_frozen, of_others = self._of_batch(frozen, program), self._of_batch(others, program)
        setup, finish = self._with_zeroing(program.setup), self._with_zeroing(program.finish)
        steps = [_Block(setup), _Block(prepare), *of_frozen, *of_others, _Block(finish)]
        halves = [half for step in steps for half in (step.calls, step.onward)]
        calls = [[self._encode(call, len(pieces)) for pieces in half for call in pieces] for half in halves]
        starts = starts_of_pieces(calls)
        self.threads = self._calls.threads
        self.code = Code(
            calls=np.array(list(itertools.chain(*calls)), np.int64).reshape(-1, 7),
            steps=np.column_stack([[step.walk.value for step in steps], starts[:-1:2], starts[2::2], starts[1::2]]),
            frozen_steps=len(of_frozen),
            has_noise=program.has_noise,
            feeds=np.array([machine.arrays[feed].ctypes.data for feed in program.feeds], np.int64),
            loss=0 if program.loss is None else machine.arrays[program.loss].ctypes.data,
            is_single_precision=machine.dtype.itemsize == 4,
            give_way=_give_way(),
        )

    def _of_batch(self, steps: Iterable[Step], program: Program) -> list[_Block]:
        blocks = []
        for step, is_chain in itertools.chain(*map(stretches, steps)):
            blocks.append(_Block(self._zeroing(op for op in step.ops if not sums_over_batch(op))))
            if is_chain:
                blocks.append(_Block([self._calls.chain(step)]))
            else:
                end = len(step.work) - _only_sent_onward(step, program)
                calls, onward = (self._calls.of(Step(step.walk, work)) for work in (step.work[:end], step.work[end:]))
                blocks.append(_Block(calls, step.walk, onward))
        return [block for block in blocks if block.calls or block.onward]

    def _encode(self, call: Call, pieces: int) -> tuple[int, ...]:
        rows = (self._row_sets.index(call.rows), 0) if isinstance(call.rows, Rows) else (FIXED_ROWS, call.rows)
        return *self._calls.addresses(call), *rows, call.share, call.shares, pieces

    def _with_zeroing(self, step: Step) -> list[Pieces]:
        return self._zeroing(step.ops) + self._calls.of(step)

    def _zeroing(self, ops: Iterable[Op]) -> list[Pieces]:
        return self._calls.of(Step(Walk.WHOLE, tuple(Map(op.out, ZERO) for op in ops if _adds_to_result(op))))


@cache
def _give_way() -> int:
    if os.name != "posix":
        return 0
    return ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value or 0
