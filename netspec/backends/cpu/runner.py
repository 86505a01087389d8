"""The loop over updates, compiled once for all programs: it grows each forest and calls the kernels in a table."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

from netspec.backends.compiling import compiled_over_forests
from netspec.backends.cpu import jit
from netspec.data.forest import Forest, Moments, grow
from netspec.formulas.evaluate import Array
from netspec.program.program import Walk

FIXED_ROWS = -1  # in place of a set of batch rows
_WHOLE, _FORWARD = Walk.WHOLE.value, Walk.FORWARD.value
_FLUSH_DENORMALS = 0x8040  # two bits of the x86 control register


class Code(NamedTuple):
    calls: Array  # per call: the kernel, its arguments, its set of rows, and their number if that is fixed
    steps: Array  # per step: its walk, its first call, and the end of its calls. Setup and prepare come first.
    feeds: Array  # addresses
    loss: int  # an address
    is_single_precision: bool


@intrinsic
def _call(_: Any, kernel: Any, arguments: Any, low: Any, high: Any, is_first_part: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        signature = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 4)
        builder.call(builder.inttoptr(values[0], signature.as_pointer()), values[1:])

    return numba.void(*[numba.int64] * 5), generate


@intrinsic
def _pointer(_: Any, address: Any, like: Any) -> Any:
    pointer = numba.types.CPointer(like.dtype)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(pointer))

    return pointer(numba.int64, like), generate


@intrinsic
def _swap_float_mode(_: Any, keep: Any, add: Any) -> Any:
    """Set the x86 control register to (old & keep) | add, and return the old value. Elsewhere, do nothing."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if not jit.is_x86():
            return values[1]
        slot = builder.alloca(ir.IntType(32))
        signature = ir.FunctionType(ir.VoidType(), [slot.type])
        builder.call(builder.module.declare_intrinsic("llvm.x86.sse.stmxcsr", fnty=signature), [slot])
        old = builder.load(slot)
        builder.store(builder.or_(builder.and_(old, values[0]), values[1]), slot)
        builder.call(builder.module.declare_intrinsic("llvm.x86.sse.ldmxcsr", fnty=signature), [slot])
        return old

    return numba.int32(numba.int32, numba.int32), generate


@register_jitable(_nrt=False)
def _walk(code: Code, step: int, forest: Forest, ticks: int, is_first_part: bool) -> None:
    calls, walk = code.calls, code.steps[step, 0]
    for turn in range(1 if walk == _WHOLE else ticks):
        tick = turn if walk == _FORWARD else ticks - 1 - turn
        for call in range(code.steps[step, 1], code.steps[step, 2]):
            if walk != _WHOLE:
                low, high = forest.tick_starts[tick], forest.tick_starts[tick + 1]
            else:
                low, high = 0, calls[call, 3] if calls[call, 2] == FIXED_ROWS else forest.rows[calls[call, 2]]
            _call(calls[call, 0], calls[call, 1], low, high, is_first_part)


@register_jitable(_nrt=False)
def _are_equal(a: Array, b: Array) -> bool:
    place = 0
    while place < len(a) and a[place] == b[place]:
        place += 1
    return place == len(a)


def _define_run(forest_source: str) -> Callable[..., int]:
    def run(
        forest: Forest, moments: Moments, batches: Array, code: Code, feeds: Array, stop_below: float, losses: Array
    ) -> int:
        """Return how many updates were made."""
        _ = forest_source
        # A step that has decayed to a denormal number would otherwise cost a hundred cycles on many processors.
        mode = _swap_float_mode(-1, _FLUSH_DENORMALS)
        finish, serial, done, ticks, is_reusable = len(code.steps) - 1, 0, 0, 0, False
        _walk(code, 0, forest, 0, True)
        while done < len(batches):
            for feed in range(len(code.feeds)):
                if code.is_single_precision:
                    _pointer(code.feeds[feed], np.float32)[0] = feeds[done, feed]
                else:
                    _pointer(code.feeds[feed], np.float64)[0] = feeds[done, feed]
            _walk(code, 1, forest, 0, True)
            start, stop = 0, batches.shape[1]
            while start < batches.shape[1]:
                if not (is_reusable and _are_equal(batches[done], batches[done - 1])):
                    stop, ticks, serial = grow(forest, moments, batches[done], start, serial)
                    is_reusable = stop - start == batches.shape[1] and len(moments.prefix) > 0  # one part, no noise
                for step in range(2, finish):
                    _walk(code, step, forest, ticks, start == 0)
                start = stop
            _walk(code, finish, forest, 0, True)
            if code.loss:
                single = code.is_single_precision
                losses[done] = _pointer(code.loss, np.float32)[0] if single else _pointer(code.loss, np.float64)[0]
            done += 1
            if not stop_below <= losses[done - 1] < np.inf:
                break
        _swap_float_mode(0, mode)
        return done

    return run


@cache
def compiled_run() -> Callable[..., int]:
    whole, table, real = np.zeros(1, np.int64), np.zeros((1, 1), np.int64), np.zeros((1, 1))
    return compiled_over_forests(_define_run, Code(table, table, whole, 0, True), real, 0.0, real[0])
